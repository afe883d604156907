"""Small runs that between them reach the kernels, so that all are compiled before a job needs one."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, Literal, get_args, get_origin

import networkx as nx
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array, save_npz

from cutset.core import Graph, ParameterError, partition
from cutset.core.dendrogram import Dendrogram
from cutset.core.graph.id_codes import IdCodes
from cutset.core.graph.text_codes import TextCodes
from cutset.core.methods.method import Method
from cutset.core.methods.registry import METHODS
from cutset.core.multilevel.compiled import MANY_NETWORKS
from cutset.core.runtime.machine import usable_cores
from cutset.io import export_graph, read_graph
from cutset.workers.cluster.process import prepare_process

_TEXTS = {
    # Short tables are built without a kernel.
    "csv": "source,target\n" + "".join(f"{vertex},{vertex + 1}\n" for vertex in range(20_000)),
    "tsv": "a\tb\nb\tc\n",
    "edgelist": "1 2\n2 3\n",
    "jsonl": '{"source": 1, "target": 2}\n',
    "matrix": "0 1 1\n1 0 1\n1 1 0\n",
    "mtx": "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n",
    "metis": "2 1\n2\n1\n",
    "gml": "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]\n",
    "pajek": "*Vertices 2\n*Edges\n1 2\n",
    "sif": "a pp b\n",
    "json": '{"nodes": [{"id": 1}, {"id": 2}], "links": [{"source": 1, "target": 2}]}',
}
_SETTINGS: list[dict[str, Any]] = [
    {},
    {"k": 2},
    {"k": 3},
    {"k": 9},
    {"k": 3, "min_size": 33, "max_size": 34},
    {"split_above": 4},
]
_LARGE = ("leiden", "spectral-modularity", "kernighan-lin", "fiedler", "markov")
"""The methods that take other paths on a large mesh."""
_MOST_PROCESSES = 4
"""More would only wait for the kernels that all methods share."""


def exercises() -> Iterator[tuple[str, Callable[[], None]]]:
    yield "readers", _read_every_format
    for name, method in METHODS.items():
        yield name, partial(_run, method)
    yield "many small graphs", _run_many_small_graphs
    yield "rare paths", _take_rare_paths


def warm_all() -> Iterator[tuple[str, float]]:
    """Run the exercises in several processes, as each compiles on one core. Yield names and times."""
    names = [name for name, _ in exercises()]
    count = min(usable_cores(), _MOST_PROCESSES)
    with ProcessPoolExecutor(count, get_context("spawn"), prepare_process) as pool:
        yield from zip(names, pool.map(_warm, names), strict=True)


def _warm(name: str) -> float:
    started = perf_counter()
    dict(exercises())[name]()
    return perf_counter() - started


def _run_many_small_graphs() -> None:
    graph = Graph.from_edges([(0, 1), (1, 2)])
    for _ in range(MANY_NETWORKS):
        partition(graph, "leiden", threads=1)


def _take_rare_paths() -> None:
    # Only a file with many megabytes of text ids reaches these, and a table that grows.
    TextCodes().encode(pa.array(np.arange(100_000)).cast(pa.large_string()))
    IdCodes().encode(pa.array([1, 2]))
    star = Graph.from_networkx(nx.star_graph(100))
    path_graph = Graph.from_networkx(nx.path_graph(100))
    partition(path_graph, threads=1, shards=2, initial=partition(path_graph, threads=1, shards=2))
    Dendrogram.of(partition(star, "hierarchical", threads=1, include_self=False)).linkage()
    with suppress(ParameterError):
        # No two parts can share these weights, which only a search for a packing shows.
        partition(Graph.from_edges(["ab", "cd"]).with_vertex_weights([5, 3, 3, 3]), "balanced", threads=1)
    # Half a million vertices in no order are renumbered first, and then moved by a team of threads.
    path = np.random.default_rng(0).permutation(2**19)
    edges = [np.column_stack([path[:-step], path[step:]]) for step in (1, 2, 3)]
    partition(Graph.from_edges(np.vstack(edges)), threads=2)


def _read_every_format() -> None:
    edges = pa.table({"source": [1, 2], "target": [2, 3]})
    with TemporaryDirectory() as temporary:
        names = (*_TEXTS, "parquet", "arrow", "npz", "xlsx", "graphml", "gexf")
        paths = {name: Path(temporary, f"graph.{name}") for name in names}
        for name, text in _TEXTS.items():
            paths[name].write_text(text)
        pq.write_table(edges, paths["parquet"])
        with pa.ipc.new_file(str(paths["arrow"]), edges.schema) as writer:
            writer.write_table(edges)
        save_npz(paths["npz"], csr_array(1 - np.eye(3)))
        book = openpyxl.Workbook()
        for row in (("source", "target"), (1, 2)):
            book.active.append(row)
        book.save(paths["xlsx"])
        for name in ("graphml", "gexf"):
            export_graph(Graph.from_arrow(edges), None, paths[name])
        for name, path in paths.items():
            read_graph(path, format=name)


def _run(method: Method[Any]) -> None:
    fields = method.params.model_fields
    choices = [
        {name: value}
        for name, field in fields.items()
        if get_origin(field.annotation) is Literal
        for value in get_args(field.annotation)
    ]
    settings = [params for params in (*_SETTINGS, *choices) if params.keys() <= fields.keys()]
    edges = np.array(nx.planted_partition_graph(5, 20, 0.5, 0.04, seed=0).edges)
    both_ways = np.vstack([edges, edges[::2, ::-1]])
    small = [Graph.from_edges(edges), Graph.from_edges(both_ways, directed=True)]
    for graph in [*small, Graph.from_edges(both_ways, bipartite=True)]:
        for params in settings if graph.kind in method.takes else ():
            try:
                result = partition(graph, method.name, threads=1, **params)
            except ParameterError:
                # A choice may suit only another kind of graph.
                continue
            if method.takes_initial and not params:
                partition(graph, method.name, threads=1, initial=result)
    if method.name in _LARGE:
        mesh = nx.convert_node_labels_to_integers(nx.grid_2d_graph(60, 400))
        partition(Graph.from_networkx(mesh), method.name, threads=1, k=4)
