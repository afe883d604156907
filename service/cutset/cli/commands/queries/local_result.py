"""Queries on a result file. It is stored and indexed in a temporary folder, as a service would keep it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from numpy.typing import NDArray
from pydantic_core import from_json

from cutset.api.common import to_json
from cutset.api.queries.query import IndexName, ResultQuery
from cutset.core import Graph, InputError, Result
from cutset.core.blocks.block_table import MemoryTable
from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.core.methods.method import Outcome, Params
from cutset.core.results.assignment import ABSENT, look_up, with_labels
from cutset.core.results.levels import check_level, count_levels, count_name, name_at
from cutset.core.results.result import is_level_or_id
from cutset.core.run import conclude
from cutset.io import StoredAssignments, save_graph, save_result
from cutset.io.earlier_runs import read_earlier_run
from cutset.io.store.edge_index import EdgeIndex, write_edge_index
from cutset.io.store.result_index import ResultFolder, ResultIndex, write_index
from cutset.io.store.search_index import SearchIndex, write_search_index
from cutset.io.stored_graph import GraphFiles

_ADVICE = "give the graph and the reading options that the run had"


class LocalResult:
    """The `ResultReaders` of a folder that holds a graph and its result."""

    index: ResultIndex
    edges: EdgeIndex
    search: SearchIndex

    def __init__(self, folder: Path) -> None:
        self._folder, self._place = folder, (LocalFileSystem(), str(folder))
        self._written: set[tuple[IndexName, int]] = set()

    @cached_property
    def graph(self) -> GraphFiles:
        return GraphFiles(*self._place)

    @cached_property
    def assignments(self) -> StoredAssignments:
        return StoredAssignments(*self._place, lambda: self.graph.vertices)

    def ask(self, query: ResultQuery) -> dict[str, Any]:
        check_level(query.level, count_levels(self.assignments.extra_columns))
        for name in query.indexes:
            if (name, query.level) not in self._written:
                self._write(name, query.level)
        if "index" in query.indexes:
            self.index = ResultIndex(*self._place, query.level)
        if "edges" in query.indexes:
            self.edges = EdgeIndex(*self._place, query.level)
        if "search" in query.indexes:
            self.search = SearchIndex(*self._place)
        return dict(from_json(to_json(query.run(self))))

    def _write(self, name: IndexName, level: int) -> None:
        stages = GraphStages(InlineExecutor(Context.without_graph()), MemoryScratch(), self.graph, 1)
        folder = ResultFolder(
            *self._place, lambda name: (self._folder / name).open("wb"), lambda: self.graph.vertices, level
        )
        {"index": write_index, "edges": write_edge_index, "search": write_search_index}[name](stages, folder)
        self._written.add((name, level))


@contextmanager
def open_local_result(path: Path, graph: Graph) -> Iterator[LocalResult]:
    result = _read_result(path, graph)
    with TemporaryDirectory() as folder:
        save_graph(graph, LocalFileSystem(), folder)
        save_result(result, LocalFileSystem(), folder)
        yield LocalResult(Path(folder))


def _read_result(path: Path, graph: Graph) -> Result:
    """Return a file as a result of the graph. Its communities keep their numbers, or it is refused."""
    rows = read_earlier_run(path)
    if isinstance(rows, Result):
        made, given = (rows.summary.modularity_form, rows.summary.edges), (graph.kind, graph.size.edges)
        if made != given:
            raise InputError(
                f"the graph of {path} was {made[0]} with {made[1]:,} edges, and this one is {given[0]} with "
                f"{given[1]:,}: {_ADVICE}"
            )
        rows = rows.to_arrow("all")
    rows = rows.take(_rows_of_vertices(path, rows, graph))
    levels = [name_at(level) for level in range(1, count_levels(rows.column_names) + 1)]
    for name in (*levels, *filter(is_level_or_id, rows.column_names)):
        column = rows[name]
        if column.null_count or not pa.types.is_integer(column.type):
            raise InputError(f"{path}: a result has a whole number in every row of its column {name}")
    for name in levels:
        if not _by_falling_size(rows[name].to_numpy()):
            raise InputError(
                f"{path}: its column {name} is not numbered from 0 by falling size, as a result of `run` is"
            )
    labels = rows["community"].to_numpy().astype(np.int64)
    counts = {count_name(level): len(rows[name].unique()) for level, name in enumerate(levels[1:], 2)}
    scored = conclude(
        graph, Outcome(labels, details=counts), method="supplied", params=Params(), seed=0, tasks=0
    )
    return replace(scored, labels=labels, columns=Result.from_arrow(scored.summary, rows).columns)


def _rows_of_vertices(path: Path, rows: pa.Table, graph: Graph) -> NDArray[Any]:
    """Return the number of each vertex's row, if the file and the graph have the same vertices."""
    if ("side" in rows.column_names) != (graph.kind == "bipartite"):
        has = "has no" if graph.kind == "bipartite" else "has a"
        raise InputError(f"{path} {has} column side, and the graph is {graph.kind}: {_ADVICE}")
    places, _ = look_up(graph.keys, MemoryTable(with_labels(rows, np.arange(len(rows)))))
    found = int(np.count_nonzero(places != ABSENT))
    if not found == len(rows) == graph.order:
        raise InputError(
            f"{path} has {len(rows):,} vertices and the graph {graph.order:,}, with {found:,} in common: "
            f"{_ADVICE}"
        )
    return places


def _by_falling_size(labels: NDArray[Any]) -> bool:
    if labels.min() < 0 or labels.max() >= len(labels):
        return False
    return bool((np.diff(np.bincount(labels.astype(np.int64))) <= 0).all())
