"""What a result says about each community: its figures, its members, its links and its subgraph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.edges import Merging, assemble, edge_blocks
from cutset.core.errors import InputError
from cutset.core.graph import Graph
from cutset.core.metrics import tally
from cutset.core.result import NEXT_STABLE_ID, STABLE_ID, Result

_BLOCK = 2**22


def community_figures(graph: Graph, result: Result) -> pa.Table:
    """Return a row per community: `size`, `internal_weight`, `cut`, `volume`, `conductance`, `modularity`.

    `modularity` is the community's term of Q, and `modularity_share` that term over Q. `cut`, `volume` and
    `conductance` are networkx's. A figure that would divide by zero is null.

    >>> from cutset.core import partition
    >>> graph = Graph.from_edges([(0, 1), (2, 3)])
    >>> community_figures(graph, partition(graph))["modularity"].to_pylist()
    [0.25, 0.25]
    """
    labels = _labels(graph, result)
    sums = tally(graph, labels)
    sizes = np.bincount(labels)
    terms = sums.modularity_terms()
    # Round-off leaves a Q of zero a little off it, and shares of that would be noise.
    whole = terms.sum() if abs(terms.sum()) > 1e-12 else np.nan
    columns: dict[str, NDArray[Any]] = {
        "community": np.arange(len(sizes)),
        "size": sizes,
        "internal_weight": sums.internal,
        "cut": sums.leaving + sums.entering,
        "volume": sums.volume(),
        "conductance": sums.conductance(),
        "modularity": terms,
        "modularity_share": terms / whole,
    }
    if STABLE_ID in result.columns:
        columns[STABLE_ID] = np.empty_like(sizes)
        columns[STABLE_ID][labels] = result.columns[STABLE_ID]
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def community_members(graph: Graph, result: Result) -> pa.Table:
    """Return every vertex by community, the most central first: that of highest `internal_degree`.

    `degree` is the weight of a vertex's edges in both directions, with a loop twice, and `internal_degree`
    the part of it that stays in the community. Ties are in order of id.
    """
    labels = _labels(graph, result)
    degree, internal = np.zeros((2, graph.order))
    for source, target, weights in edge_blocks(graph.adjacency, graph.loops, _BLOCK, directed=graph.directed):
        inside = weights * (labels[source] == labels[target])
        for end in (source, target):
            np.add.at(degree, end, weights)
            np.add.at(internal, end, inside)
    order = np.lexsort((-internal, labels))
    members = result.to_arrow()
    members = members.select([name for name in members.column_names if name != NEXT_STABLE_ID])
    members = members.append_column("internal_degree", pa.array(internal))
    return members.append_column("degree", pa.array(degree)).take(order)


def community_links(graph: Graph, result: Result) -> pa.Table:
    """Return the `weight` and `edges` from each `source` community to each `target`, heaviest first.

    Unless the graph is directed, each pair is listed once, with the lower number as its source.
    """
    labels = _labels(graph, result)
    keys, totals = [np.empty(0, np.int64)], [np.empty(0)]
    for source, target, weights in edge_blocks(graph.adjacency, graph.loops, _BLOCK, directed=graph.directed):
        one, other = labels[source], labels[target]
        if not graph.directed:
            one, other = np.minimum(one, other), np.maximum(one, other)
        crossing = one != other
        keys.append(one[crossing] << 32 | other[crossing])
        totals.append(weights[crossing])
    pairs, which, edges = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    weight = np.bincount(which, np.concatenate(totals)).astype(np.float64)
    links = pa.table({"source": pairs >> 32, "target": pairs & 0xFFFFFFFF, "weight": weight, "edges": edges})
    return links.take(np.argsort(-weight, kind="stable"))


def community_subgraph(graph: Graph, result: Result, community: int) -> Graph:
    """Return a community's vertices, with their attributes and the edges among them, as a graph."""
    inside = _labels(graph, result) == community
    kept = np.flatnonzero(inside)
    if not len(kept):
        raise InputError(no_such_community(community, result.summary.communities))
    position = np.cumsum(inside, dtype=np.uint32) - np.uint32(1)
    blocks = [(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0))]
    for source, target, weights in edge_blocks(graph.adjacency, graph.loops, _BLOCK, directed=graph.directed):
        within = inside[source] & inside[target]
        blocks.append((position[source[within]], position[target[within]], weights[within]))
    source, target, weights = map(np.concatenate, zip(*blocks, strict=True))
    adjacency, loops = assemble(len(kept), source, target, weights, directed=graph.directed)
    return replace(
        graph,
        vertices=graph.vertices.take(kept),
        adjacency=adjacency,
        loops=loops,
        row_vertices=None if graph.row_vertices is None else int(np.searchsorted(kept, graph.row_vertices)),
        merging=Merging(rows=len(source)),
        objects=None if graph.objects is None else graph.objects[kept],
    )


def no_such_community(community: object, count: int) -> str:
    return f"there is no community {community!r}: the result has {count:,}, numbered from 0"


def _labels(graph: Graph, result: Result) -> NDArray[np.int64]:
    if not result.vertices.equals(graph.keys):
        raise InputError("the result is of another graph: their vertices differ")
    return result.labels
