"""Communities within communities: each one is clustered as a graph of its own, all in one run."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cutset.core.executor import Context
from cutset.core.graph.arrays import Csr, Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.methods.leiden.multilevel import Optimiser, find_communities
from cutset.core.results.numbering import by_falling_size


def nested_levels(
    context: Context, optimiser: Optimiser, cycles: int, labels: Indices, levels: int
) -> dict[str, NDArray[np.int64]]:
    """Return the labels `level_2` to `level_<levels>`, each of which divides the one before."""
    found = {}
    for level in range(2, levels + 1):
        context.progress(f"level {level}", None)
        labels = find_communities(_separated(context.graph, labels), optimiser, cycles)
        found[f"level_{level}"] = by_falling_size(labels)
    return found


def _separated(graph: Graph, labels: Indices) -> Network:
    """Return the network without the edges between communities, in which each is judged by its own m."""
    indptr, indices, weights = graph.adjacency
    kept = np.flatnonzero(np.repeat(labels, np.diff(indptr)) == labels[indices])
    inside = Csr(np.searchsorted(kept, indptr), indices[kept], weights[kept] if len(weights) else weights)
    network = replace(graph, adjacency=inside).network
    # Q has out · in / m. Scaling both strengths by √(m / own m) puts the community's own m there.
    own = np.bincount(labels, network.strength[:, 0])
    factor = np.sqrt(network.total / np.where(own > 0, own, network.total))
    return network._replace(strength=network.strength * factor[labels, None])
