"""Writing a stored Parquet file, and reading a few of its rows without the rest."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable
from cutset.core.errors import CutsetError
from cutset.io.store.files import open_file

FACTS_KEY = b"cutset"
VERTICES_PER_GROUP = 2**15
"""Small enough that reading one row group to answer a query takes about a millisecond."""
VERTICES_PER_BLOCK = 2**18
_REQUESTS_AT_ONCE = 8


def write_stored(
    blocks: Iterable[pa.Table], filesystem: AbstractFileSystem, path: str, facts: Any = None
) -> None:
    """Write a table that has a row for each vertex, or another that belongs to a graph or a result."""
    with open_file(filesystem, path, "wb") as file:
        write_blocks(blocks, file, VERTICES_PER_GROUP, ["vertex"], facts)


def write_blocks(
    blocks: Iterable[pa.Table],
    file: IO[bytes],
    group_rows: int,
    distinct: Sequence[str],
    facts: Any = None,
    **options: Any,
) -> None:
    """Write one or more tables as one Parquet file. The `distinct` columns gain nothing by a dictionary."""
    following = iter(blocks)
    first = next(following)
    schema = first.schema if facts is None else first.schema.with_metadata({FACTS_KEY: json.dumps(facts)})
    repeating = [name for name in schema.names if name not in distinct]
    # Distinct integers are mostly in order. Stored as differences, they take a fifth of the space and time.
    rising = [field.name for field in schema if field.name in distinct and pa.types.is_integer(field.type)]
    options["column_encoding"] = dict.fromkeys(rising, "DELTA_BINARY_PACKED")
    with pq.ParquetWriter(file, schema, use_dictionary=repeating, **options) as writer:
        for block in chain([first], filter(len, following)):
            writer.write_table(block, group_rows)


class StoredTable:
    """A file that never changes. Its footer is read once, and any number of threads may share it."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self._filesystem, self._path = filesystem, path
        self._metadata = None
        with self._open() as file:
            self._metadata = metadata = file.metadata
            self.schema: pa.Schema = file.schema_arrow.remove_metadata()
        self.facts: dict[str, Any] = json.loads((metadata.metadata or {}).get(FACTS_KEY, "{}"))
        """The JSON that the file carries beside its rows."""
        self.num_rows: int = metadata.num_rows
        self._groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        self._starts = np.cumsum([0, *(group.num_rows for group in self._groups)]).tolist()

    def checked_facts(self, layout: int, *earlier: int) -> dict[str, Any]:
        """Return `facts`, unless the file was written in another layout than this one or an `earlier` one."""
        if (found := self.facts.get("layout")) not in (layout, *earlier):
            raise CutsetError(f"the stored data has layout {found}; this version reads {layout}")
        return self.facts

    def slice(self, offset: int, length: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Return up to `length` rows from `offset`."""
        if length <= 0 or offset >= self.num_rows:
            return self._joined([], columns)
        return self._joined(self.scan(columns, start=offset, stop=offset + length), columns)

    def take(self, rows: NDArray[np.int64], columns: Sequence[str] | None = None) -> pa.Table:
        """Return the rows of these numbers, in the order given."""
        if 2 * len(rows) > self.num_rows:
            # For most of the rows, reading all of them is quicker than sorting the numbers by row group.
            return self.read(columns).take(rows)
        order = np.argsort(rows)
        ascending = rows[order]
        bounds = np.searchsorted(ascending, self._starts)
        groups = np.flatnonzero(np.diff(bounds)).tolist()

        def take_from(some: Sequence[int]) -> list[pa.Table]:
            return [
                table.take(ascending[bounds[group] : bounds[group + 1]] - self._starts[group])
                for group, table in zip(some, self._read(some, columns), strict=True)
            ]

        if self._filesystem.async_impl and len(groups) > 1:
            # Remote storage takes long over each request, and serves many at once.
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
                shares = np.array_split(groups, min(len(groups), _REQUESTS_AT_ONCE))
                parts = list(chain.from_iterable(threads.map(take_from, (one.tolist() for one in shares))))
        else:
            parts = take_from(groups)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._joined(parts, columns).take(places)

    def scan(
        self, columns: Sequence[str] | None = None, *, start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` up to `stop`, a row group at a time."""
        start, stop = max(start, 0), self.num_rows if stop is None else min(stop, self.num_rows)
        groups = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop))
        for group, rows in zip(groups, self._read(groups, columns), strict=True):
            first = self._starts[group]
            yield rows[max(start - first, 0) : stop - first]

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Return all rows, each column in one piece."""
        with self._open() as file:
            return file.read(columns, use_threads=False).replace_schema_metadata().combine_chunks()

    def to_batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        return (batch for table in self.scan(columns) for batch in table.to_batches())

    def find(self, keys: Iterable[Any], columns: Sequence[str]) -> pa.Table:
        """Return the rows whose first column is one of `keys`, from the row groups whose range holds one."""
        name, wanted = self.schema.names[0], sorted(keys)
        candidates = {}
        for group, (least, most) in enumerate(self.ranges):
            if least is None:
                candidates[group] = wanted
            elif (first := bisect_left(wanted, least)) < len(wanted) and wanted[first] <= most:
                candidates[group] = wanted[first : bisect_right(wanted, most)]
        parts = [
            table.filter(pc.is_in(table[name], pa.array(inside, self.schema.types[0])))
            for inside, table in zip(candidates.values(), self._read(candidates, columns), strict=True)
        ]
        return self._joined(parts, columns)

    def between(self, least: Any, most: Any, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Yield the row groups whose first column may have a value in this range."""
        return self._read(self._groups_between(least, most), columns)

    def rows_of(self, key: Any) -> list[int]:
        """Return the numbers of the rows whose first column is `key`."""
        groups, wanted = self._groups_between(key, key), pa.scalar(key, self.schema.types[0])
        return [
            self._starts[group] + row
            for group, table in zip(groups, self._read(groups, self.schema.names[:1]), strict=True)
            for row in pc.indices_nonzero(pc.equal(table.column(0), wanted)).to_pylist()
        ]

    @contextmanager
    def group_reader(self, columns: Sequence[str] | None = None) -> Iterator[Callable[[int], pa.Table]]:
        """Open the file, and give a function that reads the row group of a number."""
        with self._open() as file:
            yield lambda group: file.read_row_group(
                group, columns, use_threads=False
            ).replace_schema_metadata()

    @cached_property
    def ranges(self) -> list[tuple[Any, Any]]:
        """The least and greatest of the first column in each row group. Parquet omits very long ones."""
        statistics = (group.column(0).statistics for group in self._groups)
        return [
            (found.min, found.max) if found and found.has_min_max else (None, None) for found in statistics
        ]

    def _groups_between(self, least: Any, most: Any) -> list[int]:
        ranges = enumerate(self.ranges)
        return [group for group, (low, high) in ranges if low is None or (low <= most and least <= high)]

    def _read(self, groups: Iterable[int], columns: Sequence[str] | None) -> Iterator[pa.Table]:
        with self.group_reader(columns) as read:
            yield from map(read, groups)

    def _joined(self, parts: Iterable[pa.Table], columns: Sequence[str] | None) -> pa.Table:
        if found := list(parts):
            return pa.concat_tables(found)
        return self.schema.empty_table().select(columns or self.schema.names)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with open_file(self._filesystem, self._path, "rb") as file:
            yield pq.ParquetFile(file, metadata=self._metadata, pre_buffer=False)


@dataclass(frozen=True)
class StoredBlocks(BlockTable):
    """Some columns of a stored table of vertices, read in blocks of about `length` rows."""

    table: StoredTable
    columns: Sequence[str]
    length: int

    def blocks(self) -> Iterator[pa.Table]:
        return self._joined(self.table.scan(self.columns))

    def near(self, ids: pa.ChunkedArray) -> Iterator[pa.Table]:
        if pa.types.is_integer(ids.type) != pa.types.is_integer(self.table.schema.field("vertex").type):
            # Integers and text sort differently, so the row groups' ranges say nothing about these ids.
            return self.blocks()
        return self._joined(self.table.between(pc.min(ids).as_py(), pc.max(ids).as_py(), self.columns))

    def empty(self) -> pa.Table:
        return self.table.schema.empty_table().select(self.columns)

    def count_rows(self) -> int:
        return self.table.num_rows

    def _joined(self, groups: Iterator[pa.Table]) -> Iterator[pa.Table]:
        while some := list(islice(groups, -(-self.length // VERTICES_PER_GROUP))):
            yield pa.concat_tables(some)
