"""`annealing` beside igraph's spinglass, and against the best published modularity."""

import random
from statistics import geometric_mean, median

from benchmarks.graphs import BEST_PUBLISHED, Scorer
from benchmarks.harness import Bench, duration, table, timed, to_igraph
from cutset.core import partition

SMALL = ["karate", "dolphins", "polbooks", "football"]
RACED = ["jazz", "celegans_metabolic", "email"]


def run(bench: Bench) -> str:
    rows, ratios = [], []
    partition(bench.graph("karate"), "annealing")
    for name in SMALL + RACED[: 1 if bench.quick else None]:
        graph = bench.graph(name)
        scorer = Scorer(graph.to_scipy())
        ours = [timed(partition, graph, "annealing", seed=seed, threads=1) for seed in bench.seeds]
        seconds = median(seconds for seconds, _ in ours)
        scores = [scorer.modularity(result.labels) for _, result in ours]
        row = [
            name,
            f"{BEST_PUBLISHED[name]:.6f}",
            f"{median(scores):.6f}",
            f"{min(scores):.6f}",
            duration(seconds),
        ]
        if name in RACED:
            peer, theirs = to_igraph(graph), []
            for seed in bench.seeds:
                random.seed(seed)
                theirs.append(timed(peer.community_spinglass))
            ratios.append(median(seconds for seconds, _ in theirs) / seconds)
            quality = median(scorer.modularity(found.membership) for _, found in theirs)
            row += [f"{quality:.6f}", duration(ratios[-1] * seconds), f"{ratios[-1]:.0f}×"]
        rows.append(row + [""] * (8 - len(row)))
    header = ["Graph", "Best published Q", "Q", "Worst seed", "Time", "Spinglass Q", "Its time", "Faster by"]
    return (
        "## Annealing\n\n"
        "`annealing` and igraph's `community_spinglass`, both with their defaults, on one thread.\n\n"
        f"{table(header, rows)}\nGeometric mean: **{geometric_mean(ratios):.0f}× faster**.\n"
    )
