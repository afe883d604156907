"""Louvain, Leiden and modularity. Cutset's `leiden` answers for both of the methods."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from networkx.algorithms.community.quality import NotAPartition
from numpy.typing import NDArray

from cutset.core import Graph, Result
from cutset.core.multilevel.agglomeration import levels_within
from cutset.core.objectives.modularity import Modularity
from cutset.core.results.numbering import by_falling_size
from cutset.core.results.tally import tally
from cutset.core.run import partition
from cutset.networkx_backend.arguments import Nodes, as_graph, as_labels, as_sets, draw_seed

DEFAULT_THRESHOLD = 1e-7
"""networkx's. Up to this, a threshold only guards against endless tiny gains, and drops no level."""
RESTART_EDGES, MAX_RUNS = 5_000, 4


def louvain_partitions(
    network: Any, weight: Any, resolution: float, threshold: float, seed: Any
) -> Iterator[list[Nodes]]:
    # This is no generator itself, since a call can be declined only before it returns.
    if not len(network):
        return iter([[]])
    graph = as_graph(network, weight)
    result = _best_run(graph, resolution, seed)
    return (as_sets(graph, labels) for labels in _rising_levels(graph, result, resolution, threshold))


def louvain_communities(
    network: Any, weight: Any, resolution: float, threshold: float, max_level: int | None, seed: Any
) -> list[Nodes]:
    if max_level is not None and max_level <= 0:
        raise ValueError("max_level argument must be a positive integer or None")
    if max_level is not None or threshold > DEFAULT_THRESHOLD or not len(network):
        return [*islice(louvain_partitions(network, weight, resolution, threshold, seed), max_level)][-1]
    graph = as_graph(network, weight)
    return as_sets(graph, _best_run(graph, resolution, seed).labels)


def leiden_partitions(network: Any, weight: Any, resolution: float, seed: Any) -> Iterator[list[Nodes]]:
    return louvain_partitions(network, weight, resolution, DEFAULT_THRESHOLD, seed)


def leiden_communities(
    network: Any, weight: Any, resolution: float, max_level: int | None, seed: Any
) -> list[Nodes]:
    return louvain_communities(network, weight, resolution, DEFAULT_THRESHOLD, max_level, seed)


def modularity(
    network: Any, communities: Iterable[Collection[Hashable]], weight: Any, resolution: float
) -> float:
    # The graph comes first: a call that is declined must not have used up an iterator.
    graph, groups = as_graph(network, weight), list(communities)
    if (labels := as_labels(graph, groups)) is None:
        raise NotAPartition(network, groups)
    if (value := tally(graph, labels).modularity(resolution)) is None:
        raise ZeroDivisionError("a graph whose edges weigh nothing has no modularity")
    return float(value)


def _best_run(graph: Graph, resolution: float, random: Any) -> Result:
    """Run `leiden`. On a small graph its runs differ most and cost least, so take the best of several."""
    first, runs = draw_seed(random), min(max(RESTART_EDGES // (graph.size.edges + graph.order), 1), MAX_RUNS)
    results = (partition(graph, "leiden", resolution=resolution, seed=first + run) for run in range(runs))
    return max(results, key=lambda result: result.summary.quality or 0.0)


def _rising_levels(
    graph: Graph, result: Result, resolution: float, threshold: float
) -> Iterator[NDArray[np.int64]]:
    """Yield nested partitions of rising modularity, up to the result's or the first that gains too little."""

    def quality(labels: NDArray[np.integer[Any]]) -> float:
        return tally(graph, labels).modularity(resolution) or 0.0

    reached, highest = quality(np.arange(graph.order)), quality(result.labels)
    for labels in levels_within(graph.network, result.labels, Modularity(resolution), result.summary.seed):
        before, reached = reached, quality(labels)
        if reached >= highest or labels.max() == result.labels.max():
            break
        yield by_falling_size(labels)
        if threshold > DEFAULT_THRESHOLD and reached - before <= threshold:
            return
    yield result.labels
