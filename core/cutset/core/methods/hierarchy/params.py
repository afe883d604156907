"""The parameters, estimates and registry entries of `girvan-newman` and `hierarchical`."""

from typing import Literal

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.graph.symmetrize import Symmetrize
from cutset.core.methods.method import Count, Estimate, Method, Params, Parts, Resolution

TABLE_VERTICES = 12_000
"""`girvan-newman` holds 10 bytes for each pair of vertices in a component up to this size."""

Linkage = Literal["average", "single", "complete"]
Similarity = Literal["cosine", "correlation", "euclidean"]

_LINKAGE_SECONDS = {"average": (5.5e-9, 1e-6), "single": (1.6e-9, 3e-7), "complete": (1.4e-8, 1e-6)}
"""For each pair of vertices with a common neighbour, and for each edge."""


class GirvanNewmanParams(Params):
    k: Parts = None
    resolution: Resolution = 1.0
    samples: Count = Field(
        None, description="Estimate betweenness from this many sources; unset uses every vertex."
    )
    symmetrize: Symmetrize = "add"


class HierarchicalParams(Params):
    k: Parts = None
    resolution: Resolution = 1.0
    similarity: Similarity = Field(
        "cosine", description="Between rows of the adjacency matrix. Only cosine needs no dense matrix."
    )
    linkage: Linkage = Field(
        "average", description="Two groups are as similar as their average, nearest or furthest pair."
    )
    include_self: bool = Field(True, description="Count each vertex as its own neighbour: rows of A + I.")
    side: Literal["row", "column"] = Field(
        "row",
        description="The side of a bipartite graph to cluster. The other follows its heaviest community.",
    )
    symmetrize: Symmetrize = "add"


def cache_entries(edges: int) -> int:
    """Return how many similarities complete linkage may hold, at 12 bytes each."""
    return 20_000_000 + 20 * edges


def _girvan_newman_estimate(size: GraphSize, params: GirvanNewmanParams) -> Estimate:
    memory = 250.0 * size.edges + 200 * size.vertices
    vertices, edges = min(size.vertices, size.edges + 1), float(size.edges)
    if size.components and size.largest_component:
        vertices, cycles = size.largest_component, size.edges - size.vertices + size.components
        if not cycles:
            # Trees need no search. Weights can make each removal take off a single leaf.
            return Estimate(memory, size.edges * (3e-5 + size.weighted * vertices * 2e-8))
        # At worst, every edge is in a component as large as the largest, and as dense as can be.
        edges = min(vertices - 1 + cycles, vertices * (vertices - 1) / 2)
    sources = min(params.samples or vertices, vertices)
    table_rows = min(sources, TABLE_VERTICES)
    memory += 10 * table_rows * min(vertices, 2 * table_rows)
    # Updating costs about a thirtieth of a search from every vertex.
    if vertices == table_rows:
        return Estimate(memory, size.edges * (edges * vertices * 1.2e-10 + 1e-5))
    return Estimate(memory, size.edges * ((edges + vertices) * (sources + 10) * 2.5e-9 + 1e-4))


def _hierarchical_estimate(size: GraphSize, params: HierarchicalParams) -> Estimate:
    memory = 200.0 * size.edges + 300 * size.vertices
    if size.neighbour_pairs is not None:
        pairs = size.neighbour_pairs[params.side == "column"]
    else:
        # Real graphs have several times the sum of squared degrees that a regular graph has.
        pairs = min(40 * size.edges**2 / size.vertices, 2.0 * size.edges * size.vertices)
    per_pair, per_edge = _LINKAGE_SECONDS[params.linkage]
    seconds = per_pair * pairs + per_edge * size.edges + 2e-7 * size.vertices
    if params.similarity != "cosine":
        return Estimate(memory + 4.0 * size.vertices**2, seconds + size.vertices**2 * 1e-8)
    if params.linkage == "complete":
        memory += 12 * min(cache_entries(size.edges), pairs / 2 + 2 * size.edges, size.vertices**2)
    return Estimate(memory, seconds)


METHODS = (
    Method(
        "girvan-newman",
        "Removes the edge that most shortest paths cross, again and again. Keeps the whole dendrogram.",
        GirvanNewmanParams,
        "cutset.core.methods.hierarchy.girvan_newman.driver:girvan_newman",
        _girvan_newman_estimate,
        fans_out=lambda size, params: size.edges > 4_000,
        estimates_by_shape=True,
    ),
    Method(
        "hierarchical",
        "Joins the two groups with the most similar neighbours, again and again. Keeps the whole dendrogram.",
        HierarchicalParams,
        "cutset.core.methods.hierarchy.agglomerative.driver:hierarchical",
        _hierarchical_estimate,
        estimates_by_shape=True,
    ),
)
