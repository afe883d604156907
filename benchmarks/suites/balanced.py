"""`balanced` beside METIS and KaMinPar on meshes, and on graphs of other shapes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil, floor
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.graphs import Scorer
from benchmarks.harness import Bench, duration, note, table, timed, within
from cutset.core import Graph, partition

BEST_KNOWN = {
    "3elt": 87,
    "uk": 18,
    "add32": 10,
    "whitaker3": 126,
    "crack": 182,
    "4elt": 137,
    "fe_pwt": 340,
    "copter2": None,
}
"""Bisections at 3% imbalance, from Walshaw's graph partitioning archive."""
PARTS = (2, 16, 64)
IMBALANCE = 0.03
PEER_SECONDS = 10

Run = Callable[[int], tuple[float, np.ndarray]]
"""Takes a seed, and gives the seconds and the labels."""


class Figures(NamedTuple):
    seconds: float
    cut: float
    overloaded: bool

    @property
    def cells(self) -> list[str]:
        return [duration(self.seconds), f"{self.cut:,.0f}{'†' * self.overloaded}"]


def run(bench: Bench) -> str:
    meshes = {name: bench.graph(name) for name in list(BEST_KNOWN)[: 3 if bench.quick else None]}
    for k in PARTS:
        _cutset(meshes["uk"], k, "strong")(0)
    # The shapes come first because they fork, which is unsafe once KaMinPar has started its threads.
    shapes = _shapes(bench)
    return (
        "## Balanced cuts\n\n"
        f"Medians over {len(bench.seeds)} seeds at 3% imbalance. "
        "Cutset's time is the whole `partition` call, and a peer's is\n"
        "its partitioning call on a graph already in its own form. Every cut and balance is recomputed\n"
        "from the labels, and † marks a peer that overloaded a part on some seed. Ratios are Cutset's\n"
        "figure over the peer's.\n\n"
        + "\n".join(
            [_beside_metis(bench, meshes), _beside_kaminpar(bench, meshes), _best_known(meshes), shapes]
        )
    )


def _limit(graph: Graph, k: int) -> int:
    return max(floor((1 + IMBALANCE) * graph.order / k), ceil(graph.order / k))


def _cutset(graph: Graph, k: int, effort: str, threads: int = 1) -> Run:
    def once(seed: int) -> tuple[float, np.ndarray]:
        # A copy has nothing cached from the run before.
        seconds, result = timed(
            partition, replace(graph), "balanced", k=k, effort=effort, seed=seed, threads=threads
        )
        sizes = np.bincount(result.labels)
        assert len(sizes) == k and sizes.min() > 0 and sizes.max() <= _limit(graph, k)
        return seconds, result.labels

    return once


def _metis(graph: Graph, k: int, recursive: bool) -> Run:
    import pymetis

    assert not len(graph.adjacency.weights)
    rows = pymetis.CSRAdjacency(*(array.astype(pymetis.zero_copy_dtype()) for array in graph.adjacency[:2]))

    def once(seed: int) -> tuple[float, np.ndarray]:
        options = pymetis.Options(ufactor=30, seed=seed)
        seconds, (_, labels) = timed(pymetis.part_graph, k, rows, recursive=recursive, options=options)
        return seconds, np.asarray(labels)

    return once


def _kaminpar(bench: Bench, name: str, graph: Graph, k: int, threads: int) -> Run:
    import kaminpar

    def once(seed: int) -> tuple[float, np.ndarray]:
        loaded = kaminpar.load_graph(str(bench.path(name)), kaminpar.GraphFileFormat.METIS)
        kaminpar.reseed(seed)
        solver = kaminpar.KaMinPar(threads, kaminpar.strong_context())
        seconds, labels = timed(solver.compute_partition, loaded, [_limit(graph, k)] * k)
        return seconds, np.asarray(labels)

    return once


def _measure(graph: Graph, k: int, once: Run, seeds: range) -> Figures:
    scorer, runs = Scorer(graph.to_scipy()), [once(seed) for seed in seeds]
    return Figures(
        median(seconds for seconds, _ in runs),
        median(scorer.cut(labels) for _, labels in runs),
        any(np.bincount(labels).max() > _limit(graph, k) for _, labels in runs),
    )


def _race(bench: Bench, meshes: dict[str, Graph], header: list[str], runs: Callable[..., list[Run]]) -> str:
    """Return the table of each mesh and k, and that of the mean ratios. `runs` gives pairs: peer, Cutset."""
    rows, found = [], {k: [] for k in PARTS}
    for k in PARTS:
        for name, graph in meshes.items():
            measured: dict[Run, Figures] = {}
            contest = runs(name, graph, k)
            for once in dict.fromkeys(contest):
                measured[once] = _measure(graph, k, once, bench.seeds)
            found[k].append([measured[once] for once in contest])
            rows.append([name, k, *(cell for figures in measured.values() for cell in figures.cells)])
            note(*rows[-1])
    means = []
    for parts, results in {**found, "All": [result for k in PARTS for result in found[k]]}.items():
        ratios = [
            geometric_mean(result[peer + 1][figure] / result[peer][figure] for result in results)
            for peer in range(0, len(header), 2)
            for figure in range(2)
        ]
        means.append([parts, *(f"{ratio:.3f}" for ratio in ratios)])
    columns = [cell for name in dict.fromkeys(header) for cell in (name, "Cut")]
    compared = [cell for name in header[::2] for cell in (f"Time over {name}", "Cut")]
    return f"{table(['Mesh', 'k', *columns], rows)}\nGeometric means:\n\n{table(['k', *compared], means)}"


def _beside_metis(bench: Bench, meshes: dict[str, Graph]) -> str:
    def runs(name: str, graph: Graph, k: int) -> list[Run]:
        ours = _cutset(graph, k, "fast")
        return [_metis(graph, k, False), ours, _metis(graph, k, True), ours]

    header = ["METIS k-way", "`fast`", "METIS recursive", "`fast`"]
    return "### `effort=fast` and METIS\n\nOne thread; pymetis with `ufactor=30`.\n\n" + _race(
        bench, meshes, header, runs
    )


def _beside_kaminpar(bench: Bench, meshes: dict[str, Graph]) -> str:
    def runs(name: str, graph: Graph, k: int) -> list[Run]:
        return [
            once
            for threads in (1, 2)
            for once in (_kaminpar(bench, name, graph, k, threads), _cutset(graph, k, "strong", threads))
        ]

    header = [
        f"{name}, {threads}" for threads in ("1 thread", "2 threads") for name in ("KaMinPar", "`strong`")
    ]
    return (
        "### `effort=strong` and KaMinPar\n\nKaMinPar's `strong` preset, with the same limit on a part.\n\n"
        + _race(bench, meshes, header, runs)
    )


def _best_known(meshes: dict[str, Graph]) -> str:
    rows = []
    for name, graph in meshes.items():
        if best := BEST_KNOWN[name]:
            scorer, once = Scorer(graph.to_scipy()), _cutset(graph, 2, "strong")
            least = min(scorer.cut(once(seed)[1]) for seed in range(10))
            rows.append([name, best, f"{least:.0f}", f"{least / best - 1:.1%}"])
    header = ["Mesh", "Best known", "`strong`, best of 10 seeds", "Above by"]
    return f"### The best known bisections\n\n{table(header, rows)}"


def _shapes(bench: Bench) -> str:
    side = 100 if bench.quick else 1000
    line = np.arange(side * side)
    grid = line[: (side * 7 // 10) ** 2].reshape(side * 7 // 10, -1)
    shapes = {
        "star": partial(_joined, (0 * line[1:], line[1:])),
        "path": partial(_joined, (line[:-1], line[1:])),
        "grid": partial(_joined, (grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:])),
        "separate edges": partial(_joined, (2 * line, 2 * line + 1)),
    }
    for name in ["as-22july06"] + ["email-Enron", "delaunay-1M", "lfr-1M"] * (not bench.quick):
        shapes[name] = partial(bench.graph, name, directed=False)
    rows, k, seeds = [], 16, bench.seeds[:1]
    for name, build in shapes.items():
        graph = build()
        graph = replace(graph, adjacency=graph.adjacency._replace(weights=np.empty(0)))
        peer = within(PEER_SECONDS, partial(_measure, graph, k, _metis(graph, k, False), seeds))
        rows.append([name, f"{graph.size.edges:,}", *([peer, ""] if isinstance(peer, str) else peer.cells)])
        for effort in ("fast", "standard", "strong"):
            rows[-1] += _measure(graph, k, _cutset(graph, k, effort), seeds).cells
        note(*rows[-1])
    header = [cell for name in ("METIS k-way", "`fast`", "`standard`", "`strong`") for cell in (name, "Cut")]
    return (
        f"### Other shapes\n\nk = {k} without weights, one thread, one seed. METIS is stopped after "
        f"{PEER_SECONDS} s.\n\n{table(['Graph', 'Edges', *header], rows)}"
    )


def _joined(*ends: tuple[np.ndarray, np.ndarray]) -> Graph:
    return Graph.from_edges(np.vstack([np.column_stack([one.ravel(), other.ravel()]) for one, other in ends]))
