"""`ensemble` beside VieClus, and against the best published modularity."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import numpy as np

from benchmarks.graphs import BEST_PUBLISHED, Scorer
from benchmarks.harness import Bench, duration, note, table
from cutset.core import Graph, partition

OUR_SECONDS, THEIR_SECONDS, LONG_SECONDS = 6, 60, 120
VIECLUS_SEEDS = 1
"""Each seed takes twelve minutes of one core."""
QUICK = ["karate", "email"]
QUICK_SHARE = 1 / 30


def run(bench: Bench) -> str:
    names, share = (QUICK, QUICK_SHARE) if bench.quick else (list(BEST_PUBLISHED), 1)
    partition(bench.graph("email"), "ensemble", rounds=24)
    return (
        "## Ensemble\n\n"
        "Every Q is recomputed from the labels and compared to six decimals. "
        "Every community that Cutset returned was connected.\n\n"
        f"{_race(bench, names, OUR_SECONDS * share, THEIR_SECONDS * share)}\n"
        f"{_records(bench, names, LONG_SECONDS * share)}"
    )


def _race(bench: Bench, names: list[str], our_seconds: float, their_seconds: float) -> str:
    rows, held = [], 0
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        peers = {
            name: [pool.submit(_vieclus, bench, name, seed, their_seconds) for seed in range(VIECLUS_SEEDS)]
            for name in names
        }
        runs = {
            name: [pool.submit(_ours, bench, name, seed, our_seconds) for seed in bench.seeds]
            for name in names
        }
        for name in names:
            ours, theirs = [run.result() for run in runs[name]], median(run.result() for run in peers[name])
            held += median(ours) >= theirs
            scores = [f"{value:.6f}" for value in (median(ours), min(ours), theirs)]
            rows.append([name, *scores, f"{median(ours) - theirs:+.6f}"])
            note(*rows[-1])
    return (
        f"`ensemble` with {our_seconds:g} s (the median of {len(bench.seeds)} seeds) beside VieClus with "
        f"{their_seconds:g} s (seeds: {VIECLUS_SEEDS}). Each run has one thread, and two run at a time.\n\n"
        f"{table(['Graph', 'Q', 'Worst seed', 'VieClus Q', 'Difference'], rows)}\n"
        f"Q is no lower on **{held} of {len(names)}** graphs.\n"
    )


def _records(bench: Bench, names: list[str], seconds: float) -> str:
    rows, met = [], 0
    for name in names:
        graph, published = bench.graph(name), BEST_PUBLISHED[name]
        scores, times = zip(*(_chase(graph, published, seed, seconds) for seed in bench.seeds), strict=True)
        met += median(scores) >= published
        reached = f"{sum(score >= published for score in scores)} of {len(scores)}"
        spans = [duration(span) if span < np.inf else "never" for span in (median(times), max(times))]
        rows.append([name, f"{published:.6f}", f"{median(scores):.6f}", reached, *spans])
        note(*rows[-1])
    header = ["Graph", "Best published Q", "Q when stopped", "Seeds that reach it", "Median time", "Longest"]
    return (
        f"`ensemble` on two threads with up to {seconds:g} s. The best Q so far never falls, so the limit "
        "starts low and is raised until a run reaches the published Q. Times are from that run's trace.\n\n"
        f"{table(header, rows)}\nThe published Q is met or beaten on **{met} of {len(names)}** graphs.\n"
    )


def _chase(graph: Graph, published: float, seed: int, seconds: float) -> tuple[float, float]:
    """Return the Q of the first run that reaches `published`, or of the longest, and when it reached it."""
    for limit in seconds / np.array([480, 120, 20, 5, 1]):
        result = partition(graph, "ensemble", seed=seed, threads=2, time_limit=limit)
        if (score := _checked(graph, result.labels)) >= published:
            trace = result.tables["trace"]
            reached = trace["best_modularity"].to_numpy().round(6) >= published
            return score, trace["seconds"].to_numpy()[reached][0]
    return score, np.inf


def _checked(graph: Graph, labels: np.ndarray) -> float:
    scorer = Scorer(graph.to_scipy())
    assert scorer.connected(labels)
    return round(scorer.modularity(labels), 6)


def _ours(bench: Bench, name: str, seed: int, seconds: float) -> float:
    graph = bench.graph(name)
    partition(bench.graph("karate"), "ensemble", rounds=24)
    return _checked(graph, partition(graph, "ensemble", seed=seed, threads=1, time_limit=seconds).labels)


def _vieclus(bench: Bench, name: str, seed: int, seconds: float) -> float:
    os.environ["OMP_NUM_THREADS"] = "1"
    # It prints from C++ whatever it is asked, and this process has nothing else to say.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    import vieclus

    matrix = bench.graph(name).to_scipy()
    rows = matrix.indptr.tolist(), matrix.data.astype(int).tolist(), matrix.indices.tolist()
    _, labels = vieclus.cluster([1] * matrix.shape[0], *rows, seed=seed, time_limit=seconds)
    return round(Scorer(matrix).modularity(np.array(labels)), 6)
