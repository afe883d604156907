"""The layouts in which graphs and results are kept, on any fsspec filesystem.

A graph is a folder of two Parquet files. `vertices.parquet` is `Graph.vertices`, and `edges.parquet`
has the distinct edges in sorted order, as positions in it. A result is a folder with
`assignments.parquet`, in the same order, and a file for each further table. The layout's version and
the figures that are not tabular are JSON in the Parquet metadata of the file that is written last.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from cutset.core.edges import Merging, assemble, edge_blocks
from cutset.core.errors import CutsetError, unknown_name
from cutset.core.graph import Graph
from cutset.core.result import KEY_COLUMNS, NEXT_STABLE_ID, Result, Summary, chosen_columns
from cutset.io.stored_table import FACTS_KEY, StoredTable, read_facts

GRAPH_LAYOUT = 1
RESULT_LAYOUT = 1
VERTICES_PER_GROUP = 2**15
"""Small enough that reading one row group to answer a query takes about a millisecond."""
EDGES_PER_GROUP = 2**20
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,19}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def save_graph(graph: Graph, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a graph in the folder `path`."""
    filesystem.makedirs(path, exist_ok=True)
    fields = [("source", pa.uint32()), ("target", pa.uint32()), ("weight", pa.float64())]
    schema = pa.schema(pa.field(*field, nullable=False) for field in fields[: 2 + graph.size.weighted])
    with (
        filesystem.open(f"{path}/edges.parquet", "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=["weight"],
            column_encoding=dict.fromkeys(("source", "target"), "DELTA_BINARY_PACKED"),
        ) as writer,
    ):
        for block in edge_blocks(graph.adjacency, graph.loops, EDGES_PER_GROUP, directed=graph.directed):
            writer.write_batch(pa.record_batch(list(block[: len(schema)]), schema=schema))
    facts = {
        "layout": GRAPH_LAYOUT,
        "edge_files": ["edges.parquet"],
        "edges": graph.size.edges,
        "weighted": graph.size.weighted,
        "directed": graph.directed,
        "row_vertices": graph.row_vertices,
        "merging": asdict(graph.merging),
    }
    _write(graph.vertices, filesystem, f"{path}/vertices.parquet", facts)


def load_graph(filesystem: AbstractFileSystem, path: str) -> Graph:
    """Load a graph that `save_graph` stored."""
    with _open(filesystem, f"{path}/vertices.parquet") as file:
        facts, vertices = _facts(file, GRAPH_LAYOUT), _read(file)
    kinds = [np.uint32, np.uint32, np.float64][: 2 + facts["weighted"]]
    columns: list[Any] = [np.empty(facts["edges"], kind) for kind in kinds]
    filled = 0
    for name in facts["edge_files"]:
        with _open(filesystem, f"{path}/{name}") as file:
            for group in range(file.num_row_groups):
                rows = file.read_row_group(group, use_threads=False)
                for column, values in zip(columns, rows.columns, strict=True):
                    column[filled : filled + len(rows)] = values.to_numpy()
                filled += len(rows)
    if filled != facts["edges"]:
        raise CutsetError(f"the stored graph is damaged: it has {filled:,} of {facts['edges']:,} edges")
    weights = columns[2] if facts["weighted"] else None
    adjacency, loops = assemble(len(vertices), columns[0], columns[1], weights, directed=facts["directed"])
    merging = Merging(**facts["merging"])
    return Graph(vertices, adjacency, loops, facts["directed"], facts["row_vertices"], merging)


def save_result(result: Result, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a result in the folder `path`."""
    filesystem.makedirs(path, exist_ok=True)
    for name, table in result.tables.items():
        _write(table, filesystem, _table_path(path, name))
    facts = {
        "layout": RESULT_LAYOUT,
        "summary": result.summary.model_dump(mode="json"),
        "columns": list(result.columns),
        "tables": list(result.tables),
    }
    _write(result.to_arrow("all"), filesystem, f"{path}/assignments.parquet", facts)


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
        facts = _checked(self._table.facts, RESULT_LAYOUT)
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

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Yield all rows, a row group at a time."""
        return (batch for rows in self._table.scan(self.schema.names) for batch in rows.to_batches())

    def _schema(self, further: Sequence[str]) -> pa.Schema:
        return pa.schema(field for field in self._table.schema if field.name in (*KEY_COLUMNS, *further))


def _table_path(path: str, name: str) -> str:
    return f"{path}/table-{quote(name, safe='')}.parquet"


def _write(table: pa.Table, filesystem: AbstractFileSystem, path: str, facts: Any = None) -> None:
    if facts is not None:
        table = table.replace_schema_metadata({FACTS_KEY: json.dumps(facts)})
    repeating = [name for name in table.column_names if name != "vertex"]
    with filesystem.open(path, "wb") as file:
        pq.write_table(table, file, row_group_size=VERTICES_PER_GROUP, use_dictionary=repeating)


@contextmanager
def _open(filesystem: AbstractFileSystem, path: str) -> Iterator[pq.ParquetFile]:
    with filesystem.open(path, "rb") as file:
        yield pq.ParquetFile(file, pre_buffer=False)


def _read(file: pq.ParquetFile) -> pa.Table:
    return file.read(use_threads=False).replace_schema_metadata().combine_chunks()


def _facts(file: pq.ParquetFile, layout: int) -> dict[str, Any]:
    return _checked(read_facts(file.metadata), layout)


def _checked(facts: dict[str, Any], layout: int) -> dict[str, Any]:
    if facts.get("layout") != layout:
        raise CutsetError(f"the stored data has layout {facts.get('layout')}; this version reads {layout}")
    return facts
