"""`leiden` beside igraph's Leiden, and how its time and memory grow."""

import random
from dataclasses import replace
from statistics import geometric_mean, median

from benchmarks.graphs import LARGE_PUBLIC, Scorer, generated
from benchmarks.harness import Bench, added_peak_bytes, duration, note, table, timed, to_igraph
from cutset.core import Graph, partition


def run(bench: Bench) -> str:
    names = LARGE_PUBLIC[:2] if bench.quick else LARGE_PUBLIC + generated(1, 10)
    partition(bench.graph("karate"))
    rows, ratios, seconds, growth = [], [], {}, []
    for name in names:
        graph = bench.graph(name, directed=False)
        edges = graph.size.edges
        peak = added_peak_bytes(lambda graph=graph: partition(replace(graph), threads=1))
        standard, fast, peer = _race(bench, graph)
        seconds[name] = standard[0]
        ratios.append(peer[0] / standard[0])
        cells = [
            cell for time, quality in (peer, standard, fast) for cell in (duration(time), f"{quality:.4f}")
        ]
        rows.append([name, f"{edges:,}", *cells[:4], f"{ratios[-1]:.1f}×", *cells[4:]])
        if name.endswith("-10M"):
            longer = seconds[name] / seconds[name.replace("-10M", "-1M")]
            growth.append([name, f"{longer:.1f}×", f"{peak / edges:.1f}"])
        note(*rows[-1])
    header = ["Graph", "Edges", "igraph", "Q", "`leiden`", "Q", "Faster by", "`effort=fast`", "Q"]
    return (
        "## Leiden\n\n"
        "One thread, beside igraph's `community_leiden` with modularity and 2 iterations. Cutset's time\n"
        "includes numbering and scoring the result. Its communities are checked to be connected.\n\n"
        f"{table(header, rows)}\nGeometric mean: **{geometric_mean(ratios):.1f}× faster**.\n\n"
        + table(["Graph", "Time against a tenth of the edges", "Added peak bytes per edge"], growth)
    )


def _race(bench: Bench, graph: Graph) -> list[tuple[float, float]]:
    """Return the median seconds and Q of `leiden`, of its fast form, and of igraph."""
    scorer, peer = Scorer(graph.to_scipy()), to_igraph(graph)
    weights = "weight" if graph.size.weighted else None
    runs: list[list[tuple[float, float]]] = [[], [], []]
    for seed in bench.seeds:
        for effort, measured in zip(("standard", "fast"), runs, strict=False):
            # A copy has nothing cached from the run before.
            time, result = timed(partition, replace(graph), seed=seed, threads=1, effort=effort)
            assert scorer.connected(result.labels)
            measured.append((time, scorer.modularity(result.labels)))
        random.seed(seed)
        time, found = timed(peer.community_leiden, "modularity", weights=weights, n_iterations=2)
        runs[2].append((time, scorer.modularity(found.membership)))
    return [
        (median(time for time, _ in measured), median(quality for _, quality in measured))
        for measured in runs
    ]
