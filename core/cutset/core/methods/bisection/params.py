"""The parameters, estimates and registry entries of `spectral-modularity` and `kernighan-lin`."""

from math import log2, sqrt

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.methods.memory_bounds import lanczos_bytes, level_bytes
from cutset.core.methods.method import Estimate, Method, Params, Parts, Resolution

TASK_EDGES = 1000
"""A part with fewer edges than this is not worth more than one task."""


class SpectralModularityParams(Params):
    connected_without = ("k",)

    resolution: Resolution = 1.0
    k: Parts = None
    refine: bool = Field(True, description="Refine each split, and the result, by Kernighan–Lin.")


class KernighanLinParams(Params):
    connected_without = ("k",)

    resolution: Resolution = 1.0
    k: Parts = Field(
        None, description="Exactly this many communities; unset bisects, or lets `initial` gain or lose some."
    )


def bisection_fans_out(size: GraphSize, k: int | None) -> bool:
    """Return whether recursive bisection into `k` parts has subproblems that are worth separate tasks."""
    return size.edges >= 2 * TASK_EDGES and (k is None or k > 2)


def peeled_vertices(size: GraphSize, k: int | None, *, twins_only: bool = False) -> float:
    """Return the vertices that splitting a hub's community visits, if each split takes off only one.

    With `twins_only`, that happens only to neighbours that nothing tells apart, such as a star's leaves.
    """
    hub: float = size.largest_degree or 0
    if twins_only and size.neighbour_pairs and not size.weighted:
        # The sum of the squared degrees counts twins as one.
        hub = max(hub - sqrt(max(size.neighbour_pairs)), 0)
    splits = min((k or 1) - 1, hub)
    return splits * (hub - splits / 2)


def _seconds(size: GraphSize, parts: float, per_edge: float, per_vertex: float) -> float:
    """Return the time of the levels of a recursion, each of which covers the graph once."""
    # Past a million edges, the arrays that a pass reads at random no longer fit in the processor's cache.
    cache_penalty: float = max(1.0, size.edges / 1e6) ** 0.4
    return (1 + log2(parts)) * cache_penalty * (per_edge * size.edges + per_vertex * size.vertices)


def _estimate_spectral(size: GraphSize, params: SpectralModularityParams) -> Estimate:
    # Modularity resolves communities down to about √(m / resolution) edges.
    parts = params.k or min(size.vertices, 1 + sqrt(params.resolution * size.edges))
    seconds = _seconds(size, parts, 8e-8, 6e-7) * (1 if params.refine else 2)
    seconds += (5e-4 if params.k else 2.2e-4) * parts + 1.5e-7 * peeled_vertices(
        size, params.k, twins_only=True
    )
    return Estimate(_refinement_bytes(size) + 100 * size.vertices + lanczos_bytes(size), seconds)


def _estimate_kernighan_lin(size: GraphSize, params: KernighanLinParams) -> Estimate:
    parts = params.k or 2
    seconds = _seconds(size, parts, 1.5e-7, 7e-7) + 3e-3 * (parts - 1) + 3e-7 * peeled_vertices(size, parts)
    # One start comes from a multilevel cycle, whose levels are held beside a copy of the part.
    levels = level_bytes(size, _refinement_bytes_per_edge(size) - 20)
    return Estimate(_refinement_bytes(size) + 12_000 * parts, seconds, unstructured_bytes=levels)


def _refinement_bytes_per_edge(size: GraphSize) -> int:
    return 70 if size.kind == "directed" else 45 if size.weighted else 25


def _refinement_bytes(size: GraphSize) -> float:
    return _refinement_bytes_per_edge(size) * size.edges + 170 * size.vertices


METHODS = (
    Method(
        "spectral-modularity",
        "Newman's method: split by the modularity matrix's leading eigenvector, refine, and repeat.",
        SpectralModularityParams,
        "cutset.core.methods.bisection.spectral_modularity:spectral_modularity",
        _estimate_spectral,
        fans_out=lambda size, params: bisection_fans_out(size, params.k),
    ),
    Method(
        "kernighan-lin",
        "Passes of best single moves on modularity: bisects a graph, or refines a partition that you bring.",
        KernighanLinParams,
        "cutset.core.methods.bisection.kernighan_lin:kernighan_lin",
        _estimate_kernighan_lin,
        fans_out=lambda size, params: bisection_fans_out(size, params.k or 2),
        takes_initial=True,
    ),
)
