"""The layouts in which graphs and results are kept, on any fsspec filesystem.

A graph is a folder, which `stored_graph` describes. A result is a folder with `assignments.parquet`,
in the order of the graph's vertices, and a file for each further table. The layout's version and the
figures that are not tabular are JSON in the Parquet metadata of the file that is written last.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import islice
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.errors import unknown_name
from cutset.core.graph.edges import assemble, edge_blocks
from cutset.core.graph.graph import Graph
from cutset.core.results.result import KEY_COLUMNS, NEXT_STABLE_ID, Result, Summary, chosen_columns
from cutset.io.store.parquet_file import (
    VERTICES_PER_GROUP,
    StoredTable,
    checked_layout,
    read_facts,
    write_stored_blocks,
)
from cutset.io.stored_graph import EDGES_PER_GROUP, GraphFiles, write_edge_file, write_vertices

RESULT_LAYOUT = 1
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,19}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def save_graph(graph: Graph, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a graph in the folder `path`."""
    filesystem.makedirs(path, exist_ok=True)
    blocks = edge_blocks(graph.adjacency, graph.loops, EDGES_PER_GROUP, directed=graph.directed)
    write_vertices(
        filesystem,
        path,
        graph.vertices,
        [write_edge_file(filesystem, path, "edges.parquet", blocks, weighted=graph.size.weighted)],
        directed=graph.directed,
        row_vertices=graph.row_vertices,
        merging=graph.merging,
    )


def load_graph(filesystem: AbstractFileSystem, path: str) -> Graph:
    """Load the whole of a stored graph."""
    stored = GraphFiles(filesystem, path)
    size, filled = stored.size, 0
    source, target = np.empty(size.edges, np.uint32), np.empty(size.edges, np.uint32)
    weights = np.empty(size.edges) if size.weighted else None
    for block in stored.edges():
        span = slice(filled, filled := filled + len(block.source))
        source[span], target[span] = block.source, block.target
        if weights is not None:
            weights[span] = block.weights
    adjacency, loops = assemble(size.vertices, source, target, weights, directed=stored.directed)
    vertices = stored.vertices.read()
    return Graph(vertices, adjacency, loops, stored.directed, stored.row_vertices, stored.merging)


def save_result(result: Result, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a result in the folder `path`."""
    tables = {name: [table] for name, table in result.tables.items()}
    save_result_rows(result.summary, [result.to_arrow("all")], list(result.columns), tables, filesystem, path)


def save_result_rows(
    summary: Summary,
    rows: Iterable[pa.Table],
    columns: list[str],
    tables: Mapping[str, Iterable[pa.Table]],
    filesystem: AbstractFileSystem,
    path: str,
) -> None:
    """Store a result whose rows, with these further `columns`, and whose tables come in blocks."""
    filesystem.makedirs(path, exist_ok=True)
    for name, blocks in tables.items():
        write_stored_blocks(blocks, filesystem, _table_path(path, name))
    facts = {
        "layout": RESULT_LAYOUT,
        "summary": summary.model_dump(mode="json"),
        "columns": columns,
        "tables": list(tables),
    }
    write_stored_blocks(rows, filesystem, f"{path}/assignments.parquet", facts)


def load_result(filesystem: AbstractFileSystem, path: str) -> Result:
    """Load the whole of a result that `save_result` stored."""
    with _open(filesystem, f"{path}/assignments.parquet") as file:
        facts, table = _facts(file, RESULT_LAYOUT), _read(file)
    tables = {name: load_table(filesystem, path, name) for name in facts["tables"]}
    return Result.from_arrow(Summary.model_validate(facts["summary"]), table, tables)


def load_table(filesystem: AbstractFileSystem, path: str, name: str) -> pa.Table:
    """Load one of a stored result's further tables."""
    try:
        with _open(filesystem, _table_path(path, name)) as file:
            return file.read(use_threads=False)
    except FileNotFoundError:
        raise unknown_name("table", name, StoredAssignments(filesystem, path).tables) from None


def open_table(filesystem: AbstractFileSystem, path: str, name: str) -> StoredTable:
    """Open one of a stored result's further tables, to read a part at a time."""
    return StoredTable(filesystem, _table_path(path, name))


class StoredAssignments:
    """A stored result's rows, read a part at a time. `write_assignments` takes it in place of a table.

    The columns are those of `Result.to_arrow()`.
    """

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self._table = StoredTable(filesystem, f"{path}/assignments.parquet")
        facts = checked_layout(self._table.facts, RESULT_LAYOUT)
        self.summary = Summary.model_validate(facts["summary"])
        self.extra_columns: list[str] = facts["columns"]
        self.tables: list[str] = facts["tables"]
        self.num_rows = self._table.num_rows
        self.schema = self._schema(chosen_columns(self.extra_columns, ()))

    def with_columns(self, columns: Sequence[str], *, counter: bool = True) -> Self:
        """Return the rows of `Result.to_arrow(columns)`. Only files need the `counter` of stable ids."""
        chosen = copy(self)
        names = chosen_columns(self.extra_columns, columns)
        chosen.schema = self._schema([name for name in names if counter or name != NEXT_STABLE_ID])
        return chosen

    def read(self) -> pa.Table:
        """Return all rows."""
        return self.slice(0, self.num_rows)

    def slice(self, offset: int, length: int) -> pa.Table:
        """Return up to `length` rows from `offset`, reading only the row groups that hold them."""
        return self._table.slice(offset, length, self.schema.names)

    def find(self, ids: Iterable[str]) -> pa.Table:
        """Return the rows of the vertices whose ids are written so: "7" finds 7, and "07" does not."""
        kind = self.schema.field("vertex").type
        keys: set[Any] = set(ids)
        if pa.types.is_integer(kind):
            limits = np.iinfo(str(kind))
            numbers = (int(key) for key in keys if _WHOLE.fullmatch(key))
            keys = {number for number in numbers if limits.min <= number <= limits.max}
        else:
            keys = {key for key in keys if not _SURROGATE.search(key)}
        return self._table.find(keys, self.schema.names)

    def take(self, rows: NDArray[np.int64]) -> pa.Table:
        """Return the rows of these numbers, in the order given."""
        return self._table.take(rows, self.schema.names)

    def near(self, ids: pa.ChunkedArray, length: int) -> Iterator[pa.Table]:
        """Yield, about `length` at a time, rows that include those of these vertices."""
        groups = self._table.scan(self.schema.names)
        if pa.types.is_integer(ids.type) == pa.types.is_integer(self.schema.field("vertex").type):
            groups = self._table.between(pc.min(ids).as_py(), pc.max(ids).as_py(), self.schema.names)
        while some := list(islice(groups, -(-length // VERTICES_PER_GROUP))):
            yield pa.concat_tables(some)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Yield all rows, a row group at a time."""
        return (batch for rows in self._table.scan(self.schema.names) for batch in rows.to_batches())

    def _schema(self, further: Sequence[str]) -> pa.Schema:
        return pa.schema(field for field in self._table.schema if field.name in (*KEY_COLUMNS, *further))


def _table_path(path: str, name: str) -> str:
    return f"{path}/table-{quote(name, safe='')}.parquet"


@contextmanager
def _open(filesystem: AbstractFileSystem, path: str) -> Iterator[pq.ParquetFile]:
    with filesystem.open(path, "rb") as file:
        yield pq.ParquetFile(file, pre_buffer=False)


def _read(file: pq.ParquetFile) -> pa.Table:
    return file.read(use_threads=False).replace_schema_metadata().combine_chunks()


def _facts(file: pq.ParquetFile, layout: int) -> dict[str, Any]:
    return checked_layout(read_facts(file.metadata), layout)
