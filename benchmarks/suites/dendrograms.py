"""`girvan-newman` beside igraph, and `hierarchical` beside SciPy."""

from functools import partial
from statistics import median

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import diags_array, eye_array, triu

from benchmarks.harness import Bench, added_peak_bytes, duration, note, table, timed, to_igraph, within
from cutset.core import Graph, Result, partition

PUBLISHED = {"karate": 0.401, "jazz": 0.405, "celegans_metabolic": 0.403, "email": 0.532}
PEER_SECONDS = 120
PEER_VERTICES = 25_000
"""Beyond this SciPy's two copies of all distances pass 5 GB."""


def run(bench: Bench) -> str:
    return f"""## Dendrograms

One thread, graph already loaded, kernels compiled. Cutset's time is the median of three runs and includes
scoring every level and cutting the tree. Each peer runs once and only builds its tree.

`girvan-newman` beside igraph's `community_edge_betweenness`, which is given {PEER_SECONDS} seconds. The
published Q is from Newman (2006).

{_girvan_newman(bench)}
`hierarchical` (cosine, average, rows of A + I) beside a sparse product followed by SciPy's `linkage`, which
is faster than `pdist` on these graphs. SciPy is not run above {PEER_VERTICES:,} vertices, where it needs over
5 GB. Memory is what the call adds to the process at its peak.

{_hierarchical(bench)}"""


def _girvan_newman(bench: Bench) -> str:
    rows = []
    for name in list(PUBLISHED)[: 2 if bench.quick else None]:
        note("girvan-newman", name)
        graph = bench.graph(name)
        seconds, result = _ours(bench, graph, "girvan-newman")
        peer = within(PEER_SECONDS, partial(_igraph, graph))
        if isinstance(peer, str):
            beside = [peer, f"over {PEER_SECONDS / seconds:.0f}×" if peer.startswith("over") else "", ""]
        else:
            beside = [duration(peer[0]), f"{peer[0] / seconds:.1f}×", f"{peer[1]:.4f}"]
        quality = f"{result.modularity:.4f}"
        rows.append([name, f"{graph.size.edges:,}", duration(seconds), *beside, quality, PUBLISHED[name]])
    return table(
        ["Graph", "Edges", "Cutset", "igraph", "Speed-up", "igraph Q", "Cutset Q", "Published Q"], rows
    )


def _hierarchical(bench: Bench) -> str:
    names = ["power", "PGPgiantcompo", "as-22july06", "Cornell5", "cond-mat-2005", "star"]
    rows = []
    for name in names[: 1 if bench.quick else None]:
        note("hierarchical", name)
        graph = _star(1_000_000) if name == "star" else bench.graph(name)
        seconds, result = _ours(bench, graph, "hierarchical")
        memory = added_peak_bytes(partial(partition, graph, "hierarchical", threads=1))
        peer = within(PEER_SECONDS, partial(_scipy, graph)) if graph.order <= PEER_VERTICES else "not run"
        beside = [peer, ""] if isinstance(peer, str) else [duration(peer), f"{peer / seconds:.1f}×"]
        figures = [f"{memory / 1e6:,.0f} MB", f"{result.modularity:.4f}"]
        rows.append([name, f"{graph.order:,}", duration(seconds), *beside, *figures])
    return table(["Graph", "Vertices", "Cutset", "SciPy", "Speed-up", "Cutset memory", "Q"], rows)


def _ours(bench: Bench, graph: Graph, method: str) -> tuple[float, Result]:
    partition(bench.graph("polbooks"), method, threads=1)
    runs = [timed(partition, graph, method, threads=1) for _ in range(1 if bench.quick else 3)]
    return median(seconds for seconds, _ in runs), runs[0][1]


def _igraph(graph: Graph) -> tuple[float, float]:
    seconds, tree = timed(to_igraph(graph).community_edge_betweenness)
    return seconds, tree.as_clustering().modularity


def _scipy(graph: Graph) -> float:
    def cluster(matrix):
        order = matrix.shape[0]
        rows = matrix + eye_array(order)
        rows = diags_array(1 / np.sqrt(rows.power(2).sum(axis=1))) @ rows
        cosines = triu(rows @ rows.T, 1, format="coo")
        low, high = cosines.row.astype(np.int64), cosines.col
        distances = np.ones(order * (order - 1) // 2)
        distances[low * (2 * order - 3 - low) // 2 + high - 1] = np.maximum(1 - cosines.data, 0)
        return linkage(distances, "average")

    return timed(cluster, graph.to_scipy())[0]


def _star(order: int) -> Graph:
    leaves = np.arange(1, order)
    return Graph.from_edges(np.column_stack([np.zeros_like(leaves), leaves]))
