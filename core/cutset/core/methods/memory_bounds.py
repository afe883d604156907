"""The memory of steps that several methods share, on the graphs that need the most."""

from math import log

from cutset.core.graph.graph import GraphSize


def level_bytes(size: GraphSize, counted_per_edge: float) -> float:
    """Return what the multilevel loop's levels take in a random graph, past `counted_per_edge` for each edge.

    With no communities to contract, a level keeps nearly all the edges until it has about √m vertices.
    """
    levels = log(max(size.vertices / max(size.edges, 1) ** 0.5, 1), 3)
    per_edge = 18 + 11 * levels + 16 * (size.kind == "directed")
    return max(per_edge - counted_per_edge, 0) * size.edges


def lanczos_bytes(size: GraphSize) -> float:
    """Return the memory of the Lanczos basis: up to 1,500 vectors, within a fixed allowance."""
    return min(1500 * 8 * size.vertices, 2**27)
