"""`leiden` on one and two threads beside its peers, and how its time and memory grow."""

import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import geometric_mean, mean, median
from typing import Any, NamedTuple

import graspologic_native
import networkit
import numpy as np
from scipy.sparse import triu

from benchmarks.graphs import LARGE_PUBLIC, Scorer, generated
from benchmarks.harness import Bench, added_peak_bytes, duration, note, table, timed, to_igraph
from benchmarks.shapes import awkward_shapes
from cutset.core import Graph, partition


class Run(NamedTuple):
    seconds: float
    modularity: float


Race = dict[str, Run]
"""The medians of each entrant on one graph."""
Entrant = Callable[[int], tuple[float, Any]]
"""Takes a seed, and returns its seconds and its labels."""


def run(bench: Bench) -> str:
    names = LARGE_PUBLIC[:2] if bench.quick else LARGE_PUBLIC + generated(1, 10)
    partition(bench.graph("fe_pwt"))
    races, growth = {}, []
    for name in names:
        graph = bench.graph(name, directed=False)
        peaks = [
            added_peak_bytes(lambda graph=graph, threads=threads: partition(replace(graph), threads=threads))
            for threads in (1, 2)
        ]
        races[name] = _race(graph, _ours(graph) | _peers(graph), bench.seeds)
        note(name, races[name])
        if name.endswith("-10M"):
            large, small = races[name]["standard 1"], races[name.replace("-10M", "-1M")]["standard 1"]
            per_edge = (f"{peak / graph.size.edges:.1f}" for peak in peaks)
            growth.append([name, f"{large.seconds / small.seconds:.1f}×", *per_edge])
    return (
        "## Leiden\n\n"
        "Cutset's time includes numbering and scoring the result. Every Q is recomputed with SciPy.\n"
        "Cutset's communities are checked to be connected, and to be the same on 1 and 2 threads.\n"
        "igraph runs `community_leiden` with modularity and 2 iterations, and NetworKit has its defaults.\n"
        "graspologic-native runs 2 iterations, once.\n"
        "The last row has geometric means of ratios, and means of Q.\n\n"
        "### The default effort\n\n"
        + _compared(races, "igraph", [("standard 1", "1 thread"), ("standard 2", "2 threads")])
        + "\nOn 2 threads, beside NetworKit on 2 and graspologic-native on its one:\n\n"
        + _compared(races, "ParallelLeiden", [("standard 2", "`leiden`")], also="graspologic")
        + "\n### `effort=fast`\n\nOn 1 thread:\n\n"
        + _compared(races, "PLM 1", [("fast 1", "`leiden`")])
        + "\nOn 2 threads:\n\n"
        + _compared(races, "PLM 2", [("fast 2", "`leiden`")])
        + "\n### Growth\n\n"
        + table(
            [
                "Graph",
                "2 threads against 1",
                "Time against a tenth of the edges",
                "Added peak bytes per edge",
                "on 2 threads",
            ],
            [
                [
                    name,
                    f"{races[name]['standard 1'].seconds / races[name]['standard 2'].seconds:.2f}× faster",
                    *rest,
                ]
                for name, *rest in growth
            ],
        )
        + "\n### Awkward shapes\n\nOne run on 2 threads.\n\n"
        + _shapes(bench)
    )


def _ours(graph: Graph) -> dict[str, Entrant]:
    def entrant(effort: str, threads: int) -> Entrant:
        def enter(seed: int) -> tuple[float, Any]:
            # A copy has nothing cached from the run before.
            seconds, result = timed(partition, replace(graph), seed=seed, threads=threads, effort=effort)
            return seconds, result.labels

        return enter

    return {
        f"{effort} {threads}": entrant(effort, threads)
        for effort in ("standard", "fast")
        for threads in (1, 2)
    }


def _peers(graph: Graph) -> dict[str, Entrant]:
    matrix, weighted, for_igraph = graph.to_scipy(), graph.size.weighted, to_igraph(graph)

    def by_igraph(seed: int) -> tuple[float, Any]:
        random.seed(seed)
        weights = "weight" if weighted else None
        seconds, found = timed(for_igraph.community_leiden, "modularity", weights=weights, n_iterations=2)
        return seconds, found.membership

    def by_graspologic(seed: int) -> tuple[float, Any]:
        rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
        seconds, (_, found) = timed(
            graspologic_native.leiden_csr, *rows, graph.order, iterations=2, seed=seed + 1
        )
        return seconds, [found[vertex] for vertex in range(graph.order)]

    return {"igraph": by_igraph, "graspologic": by_graspologic, **_networkit(graph)}


def _networkit(graph: Graph) -> dict[str, Entrant]:
    upper = triu(graph.to_scipy(), format="coo")
    ends = upper.row.astype(np.uint64), upper.col.astype(np.uint64)
    peer = networkit.GraphFromCoo((upper.data, ends), n=graph.order, weighted=graph.size.weighted)
    assert peer.numberOfEdges() == graph.size.edges

    def entrant(algorithm: Any, threads: int) -> Entrant:
        def enter(seed: int) -> tuple[float, Any]:
            networkit.setNumberOfThreads(threads)
            networkit.setSeed(seed, True)
            seconds, found = timed(lambda: algorithm(peer).run().getPartition())
            return seconds, found.getVector()

        return enter

    louvain, leiden = networkit.community.PLM, networkit.community.ParallelLeiden
    return {"PLM 1": entrant(louvain, 1), "PLM 2": entrant(louvain, 2), "ParallelLeiden": entrant(leiden, 2)}


def _race(graph: Graph, entrants: dict[str, Entrant], seeds: range) -> Race:
    scorer, runs = Scorer(graph.to_scipy()), defaultdict(list)
    for seed in seeds:
        checked = {}
        for name, enter in entrants.items():
            if name == "graspologic" and seed:
                continue
            seconds, labels = enter(seed)
            if (effort := name.split()[0]) in checked:
                assert np.array_equal(labels, checked[effort])
            elif effort in ("standard", "fast"):
                assert scorer.connected(labels)
                checked[effort] = labels
            runs[name].append(Run(seconds, scorer.modularity(labels)))
    return {name: Run(*map(median, zip(*measured, strict=True))) for name, measured in runs.items()}


def _compared(races: dict[str, Race], peer: str, ours: list[tuple[str, str]], also: str | None = None) -> str:
    """Tabulate entrants that find the same labels, each under its title, beside a peer or two."""
    peers = [peer, also] if also else [peer]
    header = ["Graph", "Cutset's Q", *(title for _, title in ours)]
    for name in peers:
        header += [
            name.split()[0],
            "its Q",
            *(f"{title} faster by" if len(ours) > 1 else "Faster by" for _, title in ours),
        ]

    def row(title: str, some: list[Race]) -> list[str]:
        def quality(name: str) -> str:
            return f"{mean(race[name].modularity for race in some):.4f}"

        def time(name: str) -> str:
            return duration(some[0][name].seconds) if len(some) == 1 else ""

        cells = [title, quality(ours[0][0]), *(time(name) for name, _ in ours)]
        for other in peers:
            ratios = (
                geometric_mean(race[other].seconds / race[name].seconds for race in some) for name, _ in ours
            )
            cells += [time(other), quality(other), *(f"{ratio:.1f}×" for ratio in ratios)]
        return cells

    return table(
        header, [*(row(name, [race]) for name, race in races.items()), row("**All**", [*races.values()])]
    )


def _shapes(bench: Bench) -> str:
    rows = []
    for name, graph in awkward_shapes(10_000 if bench.quick else 1_000_000):
        entrants = _ours(graph) | _networkit(graph)
        race = _race(graph, {key: entrants[key] for key in ("standard 2", "fast 2", "PLM 2")}, range(1))
        cells = (cell for run in race.values() for cell in (duration(run.seconds), f"{run.modularity:.4f}"))
        rows.append([name, f"{graph.size.edges:,}", *cells])
        note(*rows[-1])
    return table(["Graph", "Edges", "`leiden`", "Q", "`effort=fast`", "Q", "PLM", "Q"], rows)
