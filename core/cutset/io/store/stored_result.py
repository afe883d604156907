"""A stored result, on any fsspec filesystem.

A result is a folder with `assignments.parquet`, in the order of the graph's vertices, and a file for each
further table. The layout's version and the summary are JSON in the metadata of the first, which is written
last.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable, in_blocks
from cutset.core.errors import unknown_name
from cutset.core.results.alignment import EarlierRun
from cutset.core.results.levels import name_at
from cutset.core.results.result import (
    DORMANT,
    KEY_COLUMNS,
    NEXT_STABLE_ID,
    Result,
    attribute_columns,
    chosen_columns,
)
from cutset.core.results.summary import Summary
from cutset.io.store.files import make_folder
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
    make_folder(filesystem, path)
    for name, rows in tables.items():
        write_stored(rows, filesystem, _table_path(path, name))
    first = next(following := iter(blocks))
    facts = result_facts(first.summary, list(first.columns), list(tables))
    rows = (block.to_arrow("all") for block in chain([first], following))
    write_stored(rows, filesystem, f"{path}/assignments.parquet", facts)


def result_facts(summary: Summary, columns: list[str], tables: list[str]) -> dict[str, Any]:
    """Return what `assignments.parquet` carries beside its rows."""
    facts = {"layout": RESULT_LAYOUT, "summary": summary.model_dump(mode="json")}
    return facts | {"columns": columns, "tables": tables}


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


def open_earlier_run(filesystem: AbstractFileSystem, path: str, *, whole: bool) -> EarlierRun:
    """Return a stored result as a run to align to, either loaded `whole` or to be read in blocks."""
    rows, dormant = StoredAssignments(filesystem, path), None
    if DORMANT in rows.tables and (table := open_table(filesystem, path, DORMANT)).num_rows:
        names = table.schema.names
        dormant = in_blocks(table.read()) if whole else StoredBlocks(table, names, VERTICES_PER_BLOCK)
    return EarlierRun(in_blocks(rows.read()) if whole else rows.in_blocks(), dormant)


class StoredAssignments:
    """A stored result's rows, read a part at a time. `write_assignments` takes it in place of a table.

    The columns are those of `Result.to_arrow()`. Attributes are not stored with a result: `open_vertices`
    opens its graph's table of vertices, which has the same order, once one of them is wanted.
    """

    def __init__(
        self,
        filesystem: AbstractFileSystem,
        path: str,
        open_vertices: Callable[[], StoredTable] | None = None,
    ) -> None:
        self._open_vertices = open_vertices
        self._table = StoredTable(filesystem, f"{path}/assignments.parquet")
        facts = self._table.checked_facts(RESULT_LAYOUT)
        self.summary = Summary.model_validate(facts["summary"])
        self.extra_columns: list[str] = facts["columns"]
        self.tables: list[str] = facts["tables"]
        self.num_rows = self._table.num_rows
        self._choose(chosen_columns(self.extra_columns, ()))

    @cached_property
    def vertices(self) -> StoredTable:
        """The graph's table of vertices."""
        assert self._open_vertices is not None
        return self._open_vertices()

    @cached_property
    def attributes(self) -> dict[str, str]:
        """The graph's attributes, as `attribute_columns` gives them."""
        names = [] if self._open_vertices is None else self.vertices.schema.names
        return attribute_columns(names, self.extra_columns)

    def with_columns(self, columns: Sequence[str], *, counter: bool = True) -> Self:
        """Return the rows of `Result.to_arrow(columns)`. `counter` keeps `next_stable_id`, for files."""
        attributes = () if {*columns} <= {"all", *self.extra_columns} else self.attributes
        names, chosen = chosen_columns(self.extra_columns, columns, attributes), copy(self)
        chosen._choose([name for name in names if counter or name != NEXT_STABLE_ID])
        return chosen

    def read(self) -> pa.Table:
        """Return all rows."""
        return self.slice(0, self.num_rows)

    def slice(self, offset: int, length: int) -> pa.Table:
        """Return up to `length` rows from `offset`, reading only the row groups that hold them."""
        return self._rows(lambda table, columns: table.slice(offset, length, columns))

    def find(self, ids: Iterable[str]) -> pa.Table:
        """Return the rows of the vertices whose ids are written so: "7" finds 7, and "07" does not."""
        wanted = set(ids)
        return self._rows(lambda table, columns: find_vertices(table, wanted, columns), "vertex")

    def positions(self, vertex: str, side: str | None = None) -> list[int]:
        """Return the numbers of the rows of an id as it is written: two if it is both a row and a column."""
        rows = [row for key in _as_keys(self._table, [vertex]) for row in self._table.rows_of(key)]
        return [row for row in rows if side is None or self._table.slice(row, 1)["side"][0].as_py() == side]

    def take(self, rows: NDArray[np.int64]) -> pa.Table:
        """Return the rows of these numbers, in the order given."""
        return self._rows(lambda table, columns: table.take(rows, columns))

    def labels(self, level: int = 1) -> NDArray[np.uint32]:
        """Return every vertex's community at a level, without reading the ids."""
        groups = self._table.scan([name_at(level)])
        return np.concatenate([rows.column(0).to_numpy().astype(np.uint32) for rows in groups])

    def in_blocks(self, length: int | None = None) -> BlockTable:
        """Return the rows as a table that is read in blocks of about `length` rows, without attributes."""
        return StoredBlocks(self._table, self._own, length or VERTICES_PER_BLOCK)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Yield all rows, a row group at a time."""
        start = 0
        for rows in self._table.scan(self._own):
            attributes = self.vertices.slice(start, len(rows), self._joined) if self._joined else None
            yield from self._beside(rows, attributes).to_batches()
            start += len(rows)

    def _choose(self, further: Sequence[str]) -> None:
        own = [field for field in self._table.schema if field.name in (*KEY_COLUMNS, *further)]
        self._own = [field.name for field in own]
        joined = {column: self.attributes[column] for column in further if column not in self._own}
        self._joined = list(joined.values())
        attributes = (self.vertices.schema.field(name).with_name(column) for column, name in joined.items())
        self.schema = pa.schema([*own, *attributes])

    def _rows(self, read: Callable[[StoredTable, Sequence[str]], pa.Table], *keys: str) -> pa.Table:
        """Read the same rows of the result and of the graph. `read` needs the columns `keys` to find them."""
        attributes = read(self.vertices, [*keys, *self._joined]) if self._joined else None
        return self._beside(read(self._table, self._own), attributes)

    def _beside(self, rows: pa.Table, attributes: pa.Table | None) -> pa.Table:
        if attributes is None:
            return rows
        return pa.table([*rows.columns, *attributes.select(self._joined).columns], schema=self.schema)


def find_vertices(table: StoredTable, ids: Iterable[str], columns: Sequence[str]) -> pa.Table:
    """Return the rows of these ids, as they are written, from a table whose first column is `vertex`."""
    return table.find(_as_keys(table, ids), columns)


def _as_keys(table: StoredTable, ids: Iterable[str]) -> set[Any]:
    """Return the ids in the type of a table's column `vertex`, without those that it cannot have."""
    kind = table.schema.field("vertex").type
    keys: set[Any] = set(ids)
    if pa.types.is_integer(kind):
        limits = np.iinfo(str(kind))
        numbers = (int(key) for key in keys if _WHOLE.fullmatch(key))
        keys = {number for number in numbers if limits.min <= number <= limits.max}
    else:
        keys = {key for key in keys if not _SURROGATE.search(key)}
    return keys


def _table_path(path: str, name: str) -> str:
    return f"{path}/table-{quote(name, safe='')}.parquet"
