"""`split_above` beside graspologic-native's hierarchical Leiden."""

from statistics import median
from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu

from benchmarks.graphs import LARGE_PUBLIC, Scorer
from benchmarks.harness import Bench, duration, note, table, timed
from cutset.core import Graph, partition
from cutset.core.results.levels import count_levels, name_at

LIMITS = (10, 100)
"""GraphRAG's default is 10."""
SEEDS = 3
QUICK = ["email", "PGPgiantcompo"]


def run(bench: Bench) -> str:
    names = QUICK if bench.quick else ["PGPgiantcompo", *LARGE_PUBLIC]
    seeds = bench.seeds[:SEEDS]
    rows, speedups = [], []
    for name in names:
        graph = bench.graph(name, directed=False)
        scorer, edges = Scorer(graph.to_scipy()), _edge_list(graph.to_scipy())
        for limit in LIMITS:
            ours, theirs = [], []
            for seed in seeds:
                seconds, levels = _ours(graph, limit, seed)
                assert all(map(scorer.connected, levels))
                top, parts = levels[0], levels[min(1, len(levels) - 1)]
                splits = _modularity_of_splits(scorer, top, parts, limit)
                ours.append([seconds, splits, *_figures(scorer, limit, levels)])
                seconds, levels = _graspologic(edges, graph.order, limit, seed)
                splits = _modularity_of_splits(
                    scorer, top, _graspologic_splits(scorer, top, limit, seed), limit
                )
                theirs.append([seconds, splits, *_figures(scorer, limit, levels)])
            times, *scores, depth, oversized = np.median([ours, theirs], axis=1).T
            speedups.append(times[1] / times[0])
            rows.append(
                [
                    name,
                    limit,
                    " / ".join(map(duration, times)),
                    f"{speedups[-1]:.1f}×",
                    *("{:.4f} / {:.4f}".format(*pair) for pair in scores),
                    *("{:,.0f} / {:,.0f}".format(*pair) for pair in (depth, oversized)),
                ]
            )
            note(*rows[-1])
    header = ["Graph", "N", "Time", "Speed-up", "Q of the splits", "Top Q", "Lowest Q", "Levels", "Above N"]
    return (
        "## Levels\n\n"
        "`leiden` with `split_above=N` on two threads, and after each slash graspologic-native's "
        f"`hierarchical_leiden`, which has one. Figures are medians of {len(seeds)} seeds. Each starts from "
        "its own input in memory: a `Graph`, or a list of edges.\n\n"
        f"{table(header, rows)}\n"
        f"The median speed-up is **{median(speedups):.1f}×**, and the least is {min(speedups):.1f}×.\n\n"
        "For the Q of the splits, both divide Cutset's oversized top communities, each as a graph of its "
        "own, and these are weighted by their edges. The top and the lowest level are scored on the whole "
        "graph. The last column counts the communities that are still too large at the lowest level. "
        "graspologic leaves those whole, which spares edges that Cutset must cut. Every community of "
        "Cutset's was connected.\n"
    )


def _edge_list(matrix: csr_array) -> list[tuple[str, str, float]]:
    upper = triu(matrix, format="coo")
    return list(zip(map(str, upper.row), map(str, upper.col), upper.data.tolist(), strict=True))


def _ours(graph: Graph, limit: int, seed: int) -> tuple[float, list[np.ndarray]]:
    # The first run loads kernels, and pays for tidying the heap after the peer's millions of small objects.
    partition(graph, "leiden", threads=2, split_above=limit)
    # It also caches the graph's network, whose building belongs to the time.
    vars(graph).pop("network", None)
    seconds, result = timed(partition, graph, "leiden", seed=seed, threads=2, split_above=limit)
    lower = [result.columns[name_at(level)] for level in range(2, count_levels(result.columns) + 1)]
    return seconds, [result.labels, *lower]


def _graspologic(edges: list[Any], order: int, limit: int, seed: int) -> tuple[float, list[np.ndarray]]:
    from graspologic_native import hierarchical_leiden

    # It splits the clusters that are as large as its limit too.
    seconds, entries = timed(hierarchical_leiden, edges, max_cluster_size=limit + 1, seed=seed + 1)
    level, vertex, cluster = np.array([(entry.level, int(entry.node), entry.cluster) for entry in entries]).T
    # It omits isolated vertices, and at each level those whose cluster is final.
    labels, levels = cluster.max() + 1 + np.arange(order), []
    for number in range(level.max() + 1):
        labels[vertex[level == number]] = cluster[level == number]
        levels.append(np.unique(labels, return_inverse=True)[1])
    return seconds, levels


def _graspologic_splits(scorer: Scorer, parents: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """Return the parts into which graspologic divides each of the oversized `parents`."""
    from graspologic_native import leiden

    matrix, parts = scorer.entries.tocsr(), parents.copy()
    for parent in np.flatnonzero(np.bincount(parents) > limit):
        members, first = np.flatnonzero(parents == parent), parts.max() + 1
        for vertex, part in leiden(_edge_list(matrix[members][:, members]), seed=seed + 1)[1].items():
            parts[members[int(vertex)]] = first + part
    return parts


def _figures(scorer: Scorer, limit: int, levels: list[np.ndarray]) -> list[float]:
    oversized = np.count_nonzero(np.bincount(levels[-1]) > limit)
    return [scorer.modularity(levels[0]), scorer.modularity(levels[-1]), len(levels), oversized]


def _modularity_of_splits(scorer: Scorer, parents: np.ndarray, parts: np.ndarray, limit: int) -> float:
    """Return the mean modularity of the `parts` in the subgraphs of the oversized `parents`, by weight."""
    row, column, weight = scorer.entries.row, scorer.entries.col, scorer.entries.data
    inside = (parents[row] == parents[column]) & (np.bincount(parents) > limit)[parents[row]]
    row, column, weight = row[inside], column[inside], weight[inside]
    part_volume, parent_volume = (
        np.bincount(labels[row], weight)[labels[row]] for labels in (parts, parents)
    )
    return float(weight @ ((parts[row] == parts[column]) - part_volume / parent_volume) / weight.sum())
