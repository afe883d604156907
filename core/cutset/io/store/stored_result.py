"""A stored result, on any fsspec filesystem.

A result is a folder with `assignments.parquet`, in the order of the graph's vertices, and a file for each
further table. The layout's version and the summary are JSON in the metadata of the first, which is written
last.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable
from cutset.core.errors import unknown_name
from cutset.core.results.levels import name_at
from cutset.core.results.result import KEY_COLUMNS, NEXT_STABLE_ID, Result, chosen_columns
from cutset.core.results.summary import Summary
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK, StoredBlocks, StoredTable, write_stored

RESULT_LAYOUT = 1
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,19}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def save_result(result: Result, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a result in the folder `path`."""
    save_result_blocks([result], {name: [table] for name, table in result.tables.items()}, filesystem, path)


def save_result_blocks(
    blocks: Iterable[Result],
    tables: Mapping[str, Iterable[pa.Table]],
    filesystem: AbstractFileSystem,
    path: str,
) -> None:
    """Store a result whose vertices, and the rows of whose further `tables`, come a block at a time."""
    filesystem.makedirs(path, exist_ok=True)
    for name, rows in tables.items():
        write_stored(rows, filesystem, _table_path(path, name))
    first = next(following := iter(blocks))
    facts = {
        "layout": RESULT_LAYOUT,
        "summary": first.summary.model_dump(mode="json"),
        "columns": list(first.columns),
        "tables": list(tables),
    }
    rows = (block.to_arrow("all") for block in chain([first], following))
    write_stored(rows, filesystem, f"{path}/assignments.parquet", facts)


def load_result(filesystem: AbstractFileSystem, path: str) -> Result:
    """Load the whole of a result that `save_result` stored."""
    stored = StoredTable(filesystem, f"{path}/assignments.parquet")
    facts = stored.checked_facts(RESULT_LAYOUT)
    tables = {name: load_table(filesystem, path, name) for name in facts["tables"]}
    return Result.from_arrow(Summary.model_validate(facts["summary"]), stored.read(), tables)


def load_table(filesystem: AbstractFileSystem, path: str, name: str) -> pa.Table:
    """Load one of a stored result's further tables."""
    try:
        return open_table(filesystem, path, name).read()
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
        facts = self._table.checked_facts(RESULT_LAYOUT)
        self.summary = Summary.model_validate(facts["summary"])
        self.extra_columns: list[str] = facts["columns"]
        self.tables: list[str] = facts["tables"]
        self.num_rows = self._table.num_rows
        self.schema = self._schema(chosen_columns(self.extra_columns, ()))

    def with_columns(self, columns: Sequence[str], *, counter: bool = True) -> Self:
        """Return the rows of `Result.to_arrow(columns)`. `counter` keeps `next_stable_id`, for files."""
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
        return find_vertices(self._table, ids, self.schema.names)

    def take(self, rows: NDArray[np.int64]) -> pa.Table:
        """Return the rows of these numbers, in the order given."""
        return self._table.take(rows, self.schema.names)

    def labels(self, level: int = 1) -> NDArray[np.uint32]:
        """Return every vertex's community at a level, without reading the ids."""
        groups = self._table.scan([name_at(level)])
        return np.concatenate([rows.column(0).to_numpy().astype(np.uint32) for rows in groups])

    def in_blocks(self, length: int | None = None) -> BlockTable:
        """Return the rows as a table that is read in blocks of about `length` rows."""
        return StoredBlocks(self._table, self.schema.names, length or VERTICES_PER_BLOCK)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Yield all rows, a row group at a time."""
        return self._table.to_batches(self.schema.names)

    def _schema(self, further: Sequence[str]) -> pa.Schema:
        return pa.schema(field for field in self._table.schema if field.name in (*KEY_COLUMNS, *further))


def find_vertices(table: StoredTable, ids: Iterable[str], columns: Sequence[str]) -> pa.Table:
    """Return the rows of these ids, as they are written, from a table whose first column is `vertex`."""
    kind = table.schema.field("vertex").type
    keys: set[Any] = set(ids)
    if pa.types.is_integer(kind):
        limits = np.iinfo(str(kind))
        numbers = (int(key) for key in keys if _WHOLE.fullmatch(key))
        keys = {number for number in numbers if limits.min <= number <= limits.max}
    else:
        keys = {key for key in keys if not _SURROGATE.search(key)}
    return table.find(keys, columns)


def _table_path(path: str, name: str) -> str:
    return f"{path}/table-{quote(name, safe='')}.parquet"
