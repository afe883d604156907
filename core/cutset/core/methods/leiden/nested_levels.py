"""Communities within communities: each one is clustered as a graph of its own, all in one run."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Indices
from cutset.core.executor import Context
from cutset.core.graph.graph import Graph
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.results.numbering import by_falling_size


def nested_levels(
    context: Context, optimiser: SerialOptimiser, labels: Indices, levels: int
) -> dict[str, NDArray[np.int64]]:
    """Return the labels `level_2` to `level_<levels>`, each of which divides the one before."""
    found = {}
    for level in range(2, levels + 1):
        context.progress(f"level {level}", None)
        network = optimiser.objective.network_of_subgraphs(_without_cut_edges(context.graph, labels), labels)
        labels = optimiser.find_communities(network)
        del network
        found[f"level_{level}"] = by_falling_size(labels)
    return found


def _without_cut_edges(graph: Graph, labels: Indices) -> Graph:
    """Return the graph without the edges between communities."""
    indptr, indices, weights = graph.adjacency
    kept = np.flatnonzero(np.repeat(labels, np.diff(indptr)) == labels[indices])
    inside = Csr(np.searchsorted(kept, indptr), indices[kept], weights[kept] if len(weights) else weights)
    return replace(graph, adjacency=inside)
