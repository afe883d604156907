"""Parquet files, and Arrow files and streams."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.errors import InputError
from cutset.core.graph.ids import uuids_as_text
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.compression import check_unpacked_size
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.columns import choose_columns
from cutset.io.read.tables.conversions import decode_column, typed_ids
from cutset.io.read.tables.layout import spread_rows
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_arrow
from cutset.io.text.arrays import can_be_text
from cutset.io.text.messages import shown

_BLOCK_ROWS = 2**18
_SAMPLED_ROWS = 2**15
"""The sample that columns are chosen by is drawn from so many rows at the top."""
_BUFFER_BYTES = 2**20
"""Without a buffer Arrow reads a whole row group at once, however large."""


@dataclass(frozen=True)
class TypedTable:
    """An open table whose columns have names and types, and can be read a block at a time."""

    schema: pa.Schema
    batches: Callable[[Sequence[str], int], Iterator[pa.RecordBatch]]
    """Yields the named columns, in batches of at most about the given number of rows."""
    rows: int | None = None
    """How many rows it has, if the file says."""

    def read(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(self.schema.names, _BLOCK_ROWS), self.schema)


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    with open_table(source) as table:
        return read_edges(table, options, new_sink)


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    with open_table(source) as table:
        return from_arrow(table.read())


@contextmanager
def open_table(source: Source) -> Iterator[TypedTable]:
    """Open a Parquet or Arrow file."""
    with source.seekable() as file, reporting_corruption():
        start = file.read(6)
        if start.startswith(b"PAR1") or source.suffix == ".parquet":
            parquet = open_parquet(file)
            check_parquet_size([parquet.metadata], file.seek(0, 2), source.limits)
            yield _plain_table(
                TypedTable(
                    parquet.schema_arrow,
                    lambda names, rows: parquet.iter_batches(rows, columns=names, use_threads=False),
                    parquet.metadata.num_rows,
                )
            )
            return

        open_arrow = pa.ipc.open_file if start == b"ARROW1" else pa.ipc.open_stream

        def batches(names: Sequence[str], _: int) -> Iterator[pa.RecordBatch]:
            size, packed = 0, file.seek(0, 2)
            file.seek(0)
            reader = open_arrow(file)
            for batch in (
                map(reader.get_batch, range(reader.num_record_batches)) if start == b"ARROW1" else reader
            ):
                check_unpacked_size(size := size + batch.get_total_buffer_size(), packed, source.limits)
                # Arrow trusts the offsets in a file unless asked to check them.
                batch.validate(full=True)
                yield batch.select(names)

        file.seek(0)
        yield _plain_table(TypedTable(open_arrow(file).schema, batches))


def open_parquet(file: Path | IO[bytes], metadata: pq.FileMetaData | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(file, metadata=metadata, pre_buffer=False, buffer_size=_BUFFER_BYTES)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of a column's values, whichever way they are encoded. UUIDs are text."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    return pa.large_string() if pa.types.is_string_view(kind) or kind == pa.uuid() else kind


def plain_column(cells: pa.Array) -> pa.Array:
    """Return a column in its `plain_type`."""
    return uuids_as_text(cells) if cells.type == pa.uuid() else cells.cast(plain_type(cells.type))


def _plain_table(table: TypedTable) -> TypedTable:
    schema = pa.schema(field.with_type(plain_type(field.type)) for field in table.schema)

    def batches(names: Sequence[str], rows: int) -> Iterator[pa.RecordBatch]:
        for batch in table.batches(names, rows):
            fields = [field.with_type(plain_type(field.type)) for field in batch.schema]
            yield pa.record_batch(list(map(plain_column, batch.columns)), schema=pa.schema(fields))

    return TypedTable(schema, batches, table.rows) if pa.uuid() in table.schema.types else table


def read_edges(table: TypedTable, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    """Choose the columns of an edge table, and pass its rows to a sink."""
    names = table.schema.names
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {shown(max(names, key=names.count))}")

    def sample(index: int) -> list[str]:
        first = next(filter(len, table.batches([names[index]], _SAMPLED_ROWS)), None)
        if first is None or not can_be_text(first[0].type):
            return []
        cells = decode_column(first[0][:_SAMPLED_ROWS])
        return list(cells.take(spread_rows(len(cells))).cast(pa.large_string()).fill_null("").to_pylist())

    columns = choose_columns(names, options, sample)
    edges, row = EdgeTableBuilder(columns, options, new_sink, unit="row"), 1
    wanted = [names[index] for index in columns.used]
    for batch in table.batches(wanted, _BLOCK_ROWS):
        cells = [decode_column(batch[name]) for name in wanted]
        cells[:2] = map(typed_ids, cells[:2])
        edges.add(cells, range(row, row + len(batch)))
        row += len(batch)
    return edges.finish()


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
