"""Parquet files, and Arrow files and streams."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.errors import InputError
from cutset.core.graph.foreign.tables import without_views
from cutset.core.graph.ids import uuids_as_text
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.first_rows import MAX_COLUMNS, MAX_ROWS, note_first_rows
from cutset.io.read.formats.arrow_sizes import FILE_SIGNATURE, arrow_sizes
from cutset.io.read.formats.parquet_batches import BATCH_BYTES, batch_rows, open_parquet, parquet_batches
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.rows.choosing import RowChooser
from cutset.io.read.rows.row_groups import gaps_between, named_predicates, plan_groups, runs_of
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.compression import check_unpacked_size
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.columns import choose_columns
from cutset.io.read.tables.conversions import decode_column, typed_ids
from cutset.io.read.tables.layout import spread_rows
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_arrow
from cutset.io.text.arrays import can_be_text, longest_value
from cutset.io.text.messages import shown

_BLOCK_ROWS = 2**18
_BATCHES_AHEAD = 2
_SAMPLED_ROWS = 2**15
"""The sample that columns are chosen by is drawn from so many rows at the top."""
_SMALLEST_MATRIX = 5
"""A smaller square may well be a few edges under numbered columns."""


class ReadBatches(Protocol):
    def __call__(
        self, names: Sequence[str], rows: int, tested: Collection[str] = ()
    ) -> Iterator[pa.RecordBatch]:
        """Yield the named columns, in batches of at most about so many rows.

        Those that are wanted only to be `tested` may be left out of a batch in which every cell would pass.
        """


@dataclass(frozen=True)
class TypedTable:
    """An open table whose columns have names and types, and can be read a block at a time."""

    schema: pa.Schema
    batches: ReadBatches
    rows: int
    gaps: Mapping[int, int] = field(default_factory=dict)
    """How many further rows `batches` skips, by the number of rows that it yields before them."""

    def all_batches(self) -> Iterator[pa.RecordBatch]:
        return self.batches(self.schema.names, _BLOCK_ROWS)

    def read(self) -> pa.Table:
        return pa.Table.from_batches(self.all_batches(), self.schema)


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    with open_table(source, options) as table:
        return read_edges(table, options, new_sink)


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    with open_table(source) as table:
        return from_arrow(table.read())


@contextmanager
def open_table(source: Source, options: ReadOptions | None = None) -> Iterator[TypedTable]:
    """Open a Parquet or Arrow file, without the row groups in which `options` can choose no row."""
    with source.seekable() as file, reporting_corruption():
        start, packed = file.read(6), file.seek(0, 2)
        if start.startswith(b"PAR1") or source.suffix == ".parquet":
            table = _open_parquet(file, packed, source.limits, options)
        else:
            table = _open_arrow(file, packed, source.limits, is_stream=start != FILE_SIGNATURE)
        yield decoded_table(table, packed, source.limits)


def table_in_memory(table: pa.Table, limits: ReadLimits) -> TypedTable:
    """Open an Arrow table as its file would be opened. It was never packed, so it may decode to any ratio."""

    def batches(names: Sequence[str], rows: int, tested: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        for whole in table.select(names).to_batches():
            yield from _slices(whole, rows)

    return decoded_table(TypedTable(table.schema, batches, len(table)), limits.max_decompressed_bytes, limits)


def _slices(batch: pa.RecordBatch, rows: int) -> Iterator[pa.RecordBatch]:
    """Cut a batch into some of at most so many rows, and fewer if its values are long."""
    step = batch_rows(sum(map(longest_value, batch.columns)), rows)
    return (batch.slice(start, step) for start in range(0, len(batch), step))


def _open_parquet(
    file: IO[bytes], packed: int, limits: ReadLimits, options: ReadOptions | None
) -> TypedTable:
    parquet = open_parquet(file)
    metadata, schema = parquet.metadata, parquet.schema_arrow
    check_parquet_size([metadata], packed, limits)
    (plan,) = plan_groups([metadata], named_predicates(options, schema.names) if options else [])
    gaps = gaps_between([metadata], [plan])

    def batches(names: Sequence[str], rows: int, tested: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        for groups, unread in runs_of(plan, tested):
            yield from parquet_batches(
                file, metadata, groups, [name for name in names if name not in unread], rows
            )

    return TypedTable(schema, batches, metadata.num_rows - sum(gaps.values()), gaps)


def _open_arrow(file: IO[bytes], packed: int, limits: ReadLimits, *, is_stream: bool) -> TypedTable:
    def open_reader() -> pa.ipc.RecordBatchStreamReader | pa.ipc.RecordBatchFileReader:
        file.seek(0)
        return pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)

    def batches(names: Sequence[str], rows: int, tested: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        reader = open_reader()
        for whole in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
            # Arrow trusts the offsets in a file unless asked to check them.
            (batch := whole.select(names)).validate(full=True)
            yield from _slices(batch, rows)

    schema, sizes = open_reader().schema, arrow_sizes(file)
    check_unpacked_size(max(sizes.total_bytes, 8 * sizes.rows), packed, limits)
    claim_memory(
        "one batch of this Arrow file", 2 * sizes.held_bytes, "write it in smaller batches, or as Parquet"
    )
    return TypedTable(schema, batches, sizes.rows)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of a column's values, whichever way they are encoded. UUIDs are text."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return pa.large_string() if pa.types.is_string_view(kind) or kind == pa.uuid() else kind


def plain_column(cells: pa.Array) -> pa.Array:
    """Return a column in its `plain_type`."""
    if cells.type == pa.uuid():
        return uuids_as_text(cells)
    return cells.cast(without_views(cells.type)).cast(plain_type(cells.type))


def decoded_table(table: TypedTable, packed: int, limits: ReadLimits) -> TypedTable:
    """Return a table with each column in its `plain_type`. What they decode to counts against the limits."""

    def plain_schema(schema: pa.Schema) -> pa.Schema:
        return pa.schema(field.with_type(plain_type(field.type)) for field in schema)

    def batches(names: Sequence[str], rows: int, tested: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        held, held_rows, held_from, size = list[pa.RecordBatch](), 0, 0, 0
        for batch in table.batches(names, rows, tested):
            if held and batch.schema.names != held[0].schema.names:
                yield joined(held)
                held, held_rows, held_from = [], 0, size
            if (schema := plain_schema(batch.schema)) != batch.schema:
                batch = pa.record_batch(list(map(plain_column, batch.columns)), schema=schema)
            check_unpacked_size(size := size + batch.nbytes, packed, limits)
            # A few long values make every batch short, and short batches are slow to work on.
            held.append(batch)
            if (held_rows := held_rows + len(batch)) >= rows or size - held_from >= BATCH_BYTES / 4:
                yield joined(held)
                held, held_rows, held_from = [], 0, size
        if held:
            yield joined(held)

    def joined(held: list[pa.RecordBatch]) -> pa.RecordBatch:
        return held[0] if len(held) == 1 else pa.concat_batches(held)

    return TypedTable(plain_schema(table.schema), batches, table.rows, table.gaps)


def read_edges(table: TypedTable, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    """Choose the columns of an edge table, and pass its rows to a sink."""
    names = table.schema.names
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {shown(max(names, key=names.count))}")

    def sample(index: int) -> list[str]:
        if not can_be_text(table.schema.types[index]):
            return []
        if (first := next(filter(len, table.batches([names[index]], _SAMPLED_ROWS)), None)) is None:
            return []
        cells = decode_column(first[0][:_SAMPLED_ROWS])
        return list(cells.take(spread_rows(len(cells))).cast(pa.large_string()).fill_null("").to_pylist())

    note_first_rows(names, lambda: _first_rows(table))
    if options.source_column is None and _is_square_matrix(names, table.rows, sample):
        raise InputError(
            "this is a square matrix, and only a table in text may be one: save it as CSV, or give a pandas "
            "frame with the rows' names as its index. If it lists edges, set --source-column and "
            "--target-column"
        )
    columns = choose_columns(names, options, sample)
    edges, row = EdgeTableBuilder(columns, options, new_sink, unit="row"), 1
    chooser = RowChooser(columns, options, edges.faults, typed=True, gaps=table.gaps)
    wanted = [names[index] for index in chooser.columns]
    tested = set(wanted) - {names[index] for index in chooser.carried}
    batches = table.batches(list(dict.fromkeys(wanted)), _BLOCK_ROWS, tested)
    with _reading_ahead(batches) if table.rows > 4 * _BLOCK_ROWS else nullcontext(batches) as following:
        for batch in following:
            cells = [decode_column(batch[name]) if name in batch.schema.names else None for name in wanted]
            cells, lines = chooser.choose(cells, range(row, row + len(batch)))
            cells[:2] = map(typed_ids, cells[:2])
            edges.add(cells, lines)
            row += len(batch)
    draft = edges.finish()
    chooser.report(draft)
    return draft


def _is_square_matrix(names: list[str], rows: int, sample: Callable[[int], list[str]]) -> bool:
    """Tell whether there is a column for each row, under its number or the name that an outer column has."""
    if rows < _SMALLEST_MATRIX:
        return False
    if len(names) == rows + 1:
        return any(len(own := {*sample(index)}) > 1 and own <= {*names} for index in (0, rows))
    return len(names) == rows and all(map(str.isdecimal, names))


def _first_rows(table: TypedTable) -> list[list[str]]:
    """Return the top of a table as text. A column that cannot be text shows its type."""
    fields = list(table.schema)[:MAX_COLUMNS]
    names = [field.name for field in fields if can_be_text(field.type)]
    with reporting_corruption():
        if (top := next(filter(len, table.batches(names, MAX_ROWS)), None)) is None:
            return []
        cells = {
            name: top[name][:MAX_ROWS].cast(pa.large_string()).fill_null("").to_pylist() for name in names
        }
    return [
        [cells[field.name][row] if field.name in cells else f"({field.type})" for field in fields]
        for row in range(min(len(top), MAX_ROWS))
    ]


@contextmanager
def _reading_ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[Iterator[pa.RecordBatch]]:
    """Decode the next few batches on another thread, whose claims of memory are judged as this one's are."""
    read_next = partial(copy_context().run, next, batches, None)

    def following() -> Iterator[pa.RecordBatch]:
        reading = deque(pool.submit(read_next) for _ in range(_BATCHES_AHEAD))
        while (batch := reading.popleft().result()) is not None:
            reading.append(pool.submit(read_next))
            yield batch

    with ThreadPoolExecutor(1, "cutset-decode") as pool:
        yield following()


def check_parquet_size(parts: list[pq.FileMetaData], packed: int, limits: ReadLimits) -> None:
    # Runs of equal values take no room in Parquet, so the rows count as well as the declared bytes.
    declared = sum(
        part.row_group(group).total_byte_size for part in parts for group in range(part.num_row_groups)
    )
    check_unpacked_size(max(declared, 8 * sum(part.num_rows for part in parts)), packed, limits)


@contextmanager
def reporting_corruption(server_path: str = "\0") -> Iterator[None]:
    """Turn Arrow's errors into an `InputError`, leaving `server_path` out of the message."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).replace(server_path, "").strip()[:200]
        raise InputError(f"the table is truncated, corrupt or of the wrong type ({cause})") from error
