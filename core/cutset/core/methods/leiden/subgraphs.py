"""Some communities of a graph, as one graph without the edges between them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Indices
from cutset.core.graph.graph import Graph
from cutset.core.runtime.jit import kernel


def community_subgraphs(graph: Graph, labels: NDArray[np.integer[Any]], kept: NDArray[np.int64]) -> Graph:
    """Return the graph of the vertices `kept`, in rising order, with the edges inside their communities.

    They must be whole communities.
    """
    numbers = np.empty(graph.order, np.uint32)
    numbers[kept] = np.arange(len(kept))
    indptr, _, weights = graph.adjacency
    capacity = int((indptr[kept + 1] - indptr[kept]).sum()) + 1
    inside = Csr(
        np.zeros(len(kept) + 1, np.int64),
        np.empty(capacity, np.uint32),
        np.empty(capacity if len(weights) else 0),
    )
    entries = _copy_inner_edges(graph.adjacency, labels.astype(np.uint32), kept, numbers, inside)
    return replace(
        graph,
        vertices=graph.keys if len(kept) == graph.order else graph.keys.take(kept),
        adjacency=Csr(inside.indptr, inside.indices[:entries], inside.weights[:entries]),
        loops=graph.loops[kept],
        row_vertices=None if graph.row_vertices is None else int(np.searchsorted(kept, graph.row_vertices)),
        objects=None,
    )


@kernel
def _copy_inner_edges(
    rows: Csr, labels: Indices, kept: NDArray[np.int64], numbers: Indices, inside: Csr
) -> int:
    """Fill `inside`, whose arrays of entries have a spare slot, and return how many entries it has."""
    indptr, indices, weights = rows
    filled = np.uint64(0)
    for position in range(kept.size):
        own = labels[kept[position]]
        for entry in range(np.uint64(indptr[kept[position]]), np.uint64(indptr[kept[position] + 1])):
            # Every entry is written and only those inside are kept, which spares a branch.
            inside.indices[filled] = indices[entry]
            if weights.size:
                inside.weights[filled] = weights[entry]
            filled += np.uint64(labels[indices[entry]] == own)
        inside.indptr[position + 1] = filled
    for entry in range(filled):
        inside.indices[entry] = numbers[inside.indices[entry]]
    return int(filled)
