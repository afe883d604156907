"""Unchanged networkx code under the backend, and `cutset.scanpy.leiden`, beside the originals."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean, mean, median
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scanpy
from anndata import AnnData
from scipy.sparse import csr_array, csr_matrix
from sklearn.neighbors import kneighbors_graph

import cutset
from benchmarks.graphs import Scorer
from benchmarks.harness import Bench, duration, note, table, timed

GRAPHS = ["3elt", "PGPgiantcompo", "as-22july06", "cond-mat-2005", "Cornell5", "com-dblp"]
CELLS = [1_000, 10_000, 100_000]
OTHER_FUNCTIONS: list[tuple[str, str, Callable[[nx.Graph], object]]] = [
    ("modularity", "cond-mat-2005", lambda graph: nx.community.modularity(graph, _halves(graph))),
    ("girvan_newman", "football", lambda graph: list(nx.community.girvan_newman(graph))),
    ("kernighan_lin_bisection", "crack", partial(nx.community.kernighan_lin_bisection, seed=0)),
    ("fiedler_vector", "crack", partial(nx.fiedler_vector, seed=0)),
]
_IMPORT = """
import importlib.metadata, time
started = time.perf_counter()
import networkx
print(time.perf_counter() - started)
"""
_HIDE_BACKEND = """
import importlib.metadata as metadata
find = metadata.entry_points
metadata.entry_points = lambda **group: [point for point in find(**group) if point.name != "cutset"]
"""

Entrant = Callable[[int], tuple[float, float]]
"""Takes a seed, and returns its seconds and its Q."""


def run(bench: Bench) -> str:
    louvain = [_louvain(bench, name) for name in GRAPHS[: 3 if bench.quick else None]]
    leiden = [row for cells in CELLS[: 2 if bench.quick else None] for row in _scanpy(cells)]
    figures = ["Its time", "Cutset's", "Faster by", "Its Q", "Cutset's"]
    bare, installed = (_import_seconds(setup) for setup in (_HIDE_BACKEND, ""))
    return f"""## networkx and scanpy

Every time includes the conversion, and none the loading of kernels. Times are medians and Q is a mean, over
5 seeds, or 2 above 100,000 edges.
`import networkx` takes {duration(installed)} with the backend installed, and {duration(bare)} without.

### `louvain_communities`, with the backend in the priority list

{table(["Graph", "Edges", *figures], _with_mean(louvain))}
### networkx's other functions

{table(["Function", "Graph", "Its time", "Cutset's", "Faster by"], _others(bench))}
### `scanpy.tl.leiden` with `flavor="igraph"`

The cells are 20 Gaussian groups of unequal size, each cell joined to its 14 nearest. The groups are apart in
20 dimensions, and overlap in 4.

{table(["Dimensions, `n_iterations`", "Edges", *figures], _with_mean(leiden))}"""


def _race(name: str, edges: int, theirs: Entrant, ours: Entrant) -> list[Any]:
    ours(0)
    seconds, quality = [], []
    for entrant in (theirs, ours):
        times, qualities = zip(*map(entrant, range(5 if edges <= 100_000 else 2)), strict=True)
        seconds.append(median(times))
        quality.append(f"{mean(qualities):.4f}")
    note(*(row := [name, f"{edges:,}", *map(duration, seconds), seconds[0] / seconds[1], *quality]))
    return row


def _with_mean(rows: list[list[Any]]) -> list[list[Any]]:
    last = ["Geometric mean", "", "", "", geometric_mean(row[4] for row in rows), "", ""]
    return [[*row[:4], f"{row[4]:.1f}×", *row[5:]] for row in (*rows, last)]


def _as_networkx(bench: Bench, name: str) -> tuple[nx.Graph, Scorer]:
    matrix = (graph := bench.graph(name)).to_scipy()
    network = nx.from_scipy_sparse_array(matrix, edge_attribute="weight" if graph.size.weighted else None)
    return network, Scorer(matrix)


def _under(priority: list[str], function: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    with nx.config.backend_priority(algos=priority):
        return timed(function, *args, **kwargs)


def _louvain(bench: Bench, name: str) -> list[Any]:
    graph, scorer = _as_networkx(bench, name)

    def enter(priority: list[str], seed: int) -> tuple[float, float]:
        seconds, communities = _under(priority, nx.community.louvain_communities, graph, seed=seed)
        labels = np.full(len(graph), -1)
        for label, members in enumerate(communities):
            labels[list(members)] = label
        return seconds, scorer.modularity(labels)

    return _race(name, graph.number_of_edges(), partial(enter, []), partial(enter, ["cutset"]))


def _halves(graph: nx.Graph) -> list[set[int]]:
    return [set(range(len(graph) // 2)), set(range(len(graph) // 2, len(graph)))]


def _others(bench: Bench) -> Iterator[list[str]]:
    for function, name, call in OTHER_FUNCTIONS[: 1 if bench.quick else None]:
        graph, _ = _as_networkx(bench, name)
        _, ours, theirs = (_under(priority, call, graph)[0] for priority in (["cutset"], ["cutset"], []))
        yield [f"`{function}`", name, duration(theirs), duration(ours), f"{theirs / ours:.1f}×"]


def _neighbours(cells: int, dimensions: int) -> csr_matrix:
    """Return a graph like scanpy's: weights that fall with the distance, made symmetric by a fuzzy union."""
    random = np.random.default_rng(0)
    centres, shares = 2.5 * random.normal(size=(20, dimensions)), random.dirichlet(np.ones(20))
    points = centres[random.choice(20, cells, p=shares)] + random.normal(size=(cells, dimensions))
    nearest = kneighbors_graph(points, 14, mode="distance")
    beyond = nearest.data.reshape(cells, -1) - nearest.data.reshape(cells, -1).min(axis=1, keepdims=True)
    nearest.data = np.exp(-2 * beyond / beyond.mean(axis=1, keepdims=True)).ravel()
    return csr_matrix(nearest + nearest.T - nearest.multiply(nearest.T), dtype=np.float32).sorted_indices()


def _scanpy(cells: int) -> Iterator[list[Any]]:
    def enter(data: AnnData, leiden: Callable[..., None], iterations: int, seed: int) -> tuple[float, float]:
        seconds, _ = timed(leiden, data, flavor="igraph", n_iterations=iterations, random_state=seed)
        scorer = Scorer(csr_array(data.obsp["connectivities"], dtype=float))
        return seconds, scorer.modularity(data.obs["leiden"].cat.codes)

    for dimensions in (20, 4):
        matrix, obs = _neighbours(cells, dimensions), pd.DataFrame(index=list(map(str, range(cells))))
        data = AnnData(obs=obs, obsp={"connectivities": matrix}, uns={"neighbors": {}})
        for iterations in (2, -1):
            entrants = (partial(enter, data, tool.leiden, iterations) for tool in (scanpy.tl, cutset.scanpy))
            yield _race(f"{dimensions}, {iterations}", matrix.nnz // 2, *entrants)


def _import_seconds(setup: str) -> float:
    command = [sys.executable, "-c", setup + _IMPORT]
    return min(float(subprocess.check_output(command)) for _ in range(9))
