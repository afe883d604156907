"""`spectral-modularity` beside igraph's leading eigenvector and Newman's table, and `kernighan-lin`."""

import random
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import Bench, duration, note, table, timed, to_igraph, within
from cutset.core import Graph, partition

NEWMAN = {
    "karate": 0.419,
    "jazz": 0.442,
    "celegans_metabolic": 0.435,
    "email": 0.572,
    "PGPgiantcompo": 0.855,
    "cond-mat-2003": 0.723,
}
LARGE = (
    "cond-mat-2003",
    "cond-mat-2005",
    "email-Enron",
    "fe_pwt",
    "copter2",
    "Cornell5",
    "soc-Slashdot0902",
    "lfr-1M",
    "knn-1M",
    "delaunay-1M",
)
QUICK = ("cond-mat-2005", "Cornell5")
PEER_LIMIT = 20
PEER_BUDGET = 10


def run(bench: Bench) -> str:
    for method in ("spectral-modularity", "kernighan-lin"):
        partition(bench.graph("email"), method, threads=1)
    spectral, bisections, ratios = [], [], []
    for name in QUICK if bench.quick else LARGE:
        graph = bench.graph(name, directed=False) if name.startswith("soc-") else bench.graph(name)
        peer = to_igraph(graph)
        seconds, modularity = _ours(bench, graph, peer, "spectral-modularity")
        row = [name, f"{graph.size.edges:,}", duration(seconds), f"{modularity:.4f}"]
        theirs = _theirs(bench, peer)
        if isinstance(theirs, str):
            row += [theirs, "", f"over {PEER_LIMIT / seconds:.1f}×" if theirs.startswith("over") else ""]
        else:
            ratios.append(theirs[0] / seconds)
            row += [duration(theirs[0]), f"{theirs[1]:.4f}", f"{ratios[-1]:.1f}×"]
        note(*row)
        spectral.append(row)
        seconds, modularity = _ours(bench, graph, peer, "kernighan-lin")
        bisections.append([name, row[1], duration(seconds), f"{modularity:.4f}"])
    mean = f"{geometric_mean(ratios):.1f}×" if ratios else "not known"
    return f"""## Spectral modularity and Kernighan–Lin

`spectral-modularity` with its defaults, beside igraph's `community_leading_eigenvector`, which does not
refine. One thread, graph already loaded and taken as undirected, and every Q computed by igraph. Figures are
medians of {len(bench.seeds)} seeds. igraph is stopped at {PEER_LIMIT} s, and is not run again
on a graph where it has failed or has used {PEER_BUDGET} s in all.

{table(["Graph", "Edges", "Cutset", "Q", "igraph", "igraph's Q", "Speed-up"], spectral)}
Where igraph finishes, the geometric mean of the speed-ups is {mean}.

Modularity beside Newman's values for the method (2006), on each graph's largest component:

{table(["Graph", "Vertices", "Newman", "Cutset", "With `refine=false`"], _newman_rows(bench))}
One bisection by `kernighan-lin` with its defaults. No bisection can score above 0.5.

{table(["Graph", "Edges", "Time", "Q"], bisections)}"""


def _weights(peer: Any) -> str | None:
    return "weight" if peer.is_weighted() else None


def _ours(bench: Bench, graph: Graph, peer: Any, method: str) -> tuple[float, float]:
    runs = [timed(partition, graph, method, seed=seed, threads=1) for seed in bench.seeds]
    scores = [peer.modularity(result.labels.tolist(), _weights(peer)) for _, result in runs]
    return median(seconds for seconds, _ in runs), median(scores)


def _theirs(bench: Bench, peer: Any) -> tuple[float, float] | str:
    """Return igraph's median time and Q, or why its first run gave none."""

    def once(seed: int) -> tuple[float, float]:
        random.seed(seed)
        seconds, found = timed(peer.community_leading_eigenvector, weights=_weights(peer))
        return seconds, peer.modularity(found.membership, _weights(peer))

    runs: list[tuple[float, float]] = []
    for seed in bench.seeds:
        answer = within(PEER_LIMIT, partial(once, seed))
        if isinstance(answer, str):
            if not runs:
                return answer
            break
        runs.append(answer)
        if sum(seconds for seconds, _ in runs) > PEER_BUDGET:
            break
    return median(seconds for seconds, _ in runs), median(score for _, score in runs)


def _newman_rows(bench: Bench) -> list[list[str]]:
    rows = []
    for name, published in NEWMAN.items():
        matrix = bench.graph(name).to_scipy()
        components = connected_components(matrix)[1]
        kept = components == np.bincount(components).argmax()
        graph = Graph.from_scipy(matrix[kept][:, kept])
        peer = to_igraph(graph)
        results = (partition(graph, "spectral-modularity", refine=refine) for refine in (True, False))
        scores = [f"{peer.modularity(result.labels.tolist(), _weights(peer)):.4f}" for result in results]
        rows.append([name, f"{graph.order:,}", f"{published:.3f}", *scores])
    return rows
