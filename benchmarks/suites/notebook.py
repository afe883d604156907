"""`cutset.partition` on a networkx or igraph graph, conversion included, beside the library's own method."""

import gc
import random
import subprocess
import sys
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

import igraph
import networkx as nx
import numpy as np

import cutset
from benchmarks.graphs import Scorer
from benchmarks.harness import Bench, duration, note, table, timed

GRAPHS = [f"{kind}-{millions}M" for millions in (0.01, 0.1, 1) for kind in ("lfr", "knn", "delaunay")]
METHODS = ("leiden", "auto")
_IMPORT = "from time import perf_counter as now; start = now(); import cutset; print(now() - start)"


class Run(NamedTuple):
    seconds: float
    modularity: float


def run(bench: Bench) -> str:
    rows: dict[str, list[list[str]]] = {"networkx": [], "igraph": []}
    for name in GRAPHS[:3] if bench.quick else GRAPHS:
        edges = np.unique(bench.edges(name), return_inverse=True)[1].reshape(-1, 2)
        scorer = Scorer(cutset.as_graph(edges).to_scipy())
        # Only one library's graph is alive at a time, since Python's collector would walk through the other.
        for library, build, own_method in (
            ("igraph", lambda rows: igraph.Graph(edges=rows), _igraph_leiden),
            ("networkx", nx.Graph, _networkx_louvain),
        ):
            rows[library].append([name, *_race(build(edges.tolist()), own_method, scorer)])
            note(library, *rows[library][-1])
    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT])) for _ in range(5)]
    ours = [title for method in METHODS for title in (f"`{method}`", "Faster by", "Q")]
    return f"""## From networkx and igraph

`cutset.partition(graph, method)` on two threads, from the other library's graph to the result.
"Conversion" is the part of that time which `cutset.as_graph` takes. Every Q is recomputed with SciPy.
`auto` chooses its own resolution, so it does not aim at the highest Q. A call of over 3 s runs once.
`import cutset` takes {duration(median(imports))}.

Beside networkx's `louvain_communities`:

{table(["Graph", "networkx", "Q", "Conversion", *ours], rows["networkx"])}
Beside igraph's `community_leiden`, with modularity and its default of 2 iterations:

{table(["Graph", "igraph", "Q", "Conversion", *ours], rows["igraph"])}"""


def _race(graph: Any, own_method: Callable[[Any, int], tuple[float, Any]], scorer: Scorer) -> list[str]:
    def medians(enter: Callable[[int], tuple[float, Any]]) -> Run:
        gc.collect()
        runs = []
        for seed in range(5):
            seconds, labels = enter(seed)
            runs.append(Run(seconds, scorer.modularity(labels)))
            if seconds > 3:
                break
        return Run(*map(median, zip(*runs, strict=True)))

    peer = medians(lambda seed: own_method(graph, seed))
    conversion = median(timed(cutset.as_graph, graph)[0] for _ in range(3))
    cells = [duration(peer.seconds), f"{peer.modularity:.4f}", duration(conversion)]
    for method in METHODS:

        def enter(seed: int, method: str = method) -> tuple[float, Any]:
            seconds, result = timed(cutset.partition, graph, method, seed=seed, threads=2)
            return seconds, result.labels

        # This loads or compiles the kernels.
        enter(0)
        ours = medians(enter)
        cells += [duration(ours.seconds), f"{peer.seconds / ours.seconds:.1f}×", f"{ours.modularity:.4f}"]
    return cells


def _networkx_louvain(graph: Any, seed: int) -> tuple[float, Any]:
    seconds, communities = timed(nx.community.louvain_communities, graph, seed=seed, backend="networkx")
    labels = np.empty(len(graph), np.int64)
    for label, members in enumerate(communities):
        labels[list(members)] = label
    return seconds, labels


def _igraph_leiden(graph: Any, seed: int) -> tuple[float, Any]:
    random.seed(seed)
    seconds, found = timed(graph.community_leiden, "modularity")
    return seconds, found.membership
