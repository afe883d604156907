"""Writing result files: a table of `vertex` and `community`, as Parquet, CSV or an Excel workbook."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import IO, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cutset.core.errors import ParameterError, unknown_name
from cutset.core.graph.sides import integer_sides_of, with_integer_columns
from cutset.io.text.arrays import can_be_text, is_text
from cutset.io.text.formula_escaping import escape_formulas, looks_escaped
from cutset.io.write.destination import Destination, format_by_name, whole_or_nothing
from cutset.io.write.workbook import check_sheet_size, write_workbook

_FORMATS = ("parquet", "csv", "xlsx")


class BatchSource(Protocol):
    """An Arrow table, or anything else that can give its rows more than once."""

    schema: pa.Schema
    num_rows: int

    def to_batches(self) -> Iterable[pa.RecordBatch]: ...


def assignment_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a result file's name asks for."""
    return format_by_name(path, _FORMATS, "a result file")


def check_result_fits(path: str | os.PathLike[str], vertices: int) -> None:
    """Refuse a result file that cannot hold so many vertices, before their communities are sought."""
    if os.fspath(path).lower().endswith(".xlsx"):
        check_sheet_size(vertices)


def write_assignments(
    table: BatchSource,
    destination: Destination,
    *,
    format: str | None = None,
    exact: bool = False,
    bom: bool = False,
) -> int:
    """Write a table to a binary file, or to a path, which then holds all of it or stays as it was.

    In CSV, unless `exact`, a text cell that a spreadsheet would run gets a leading apostrophe.
    Returns how many did. `bom` begins a CSV file with the mark by which Excel knows UTF-8.
    """
    if format is None:
        format = assignment_format(destination) if isinstance(destination, str | os.PathLike) else "parquet"
    if format not in _FORMATS:
        raise unknown_name("result format", format, _FORMATS)
    escaped = 0
    with whole_or_nothing(destination) as file:
        if format == "csv":
            for chunk, count in csv_chunks(table, exact=exact, bom=bom):
                file.write(chunk)
                escaped += count
        else:
            for _ in write_batches(table, file, format):
                pass
    return escaped


def write_batches(table: BatchSource, file: IO[bytes] | RawIOBase, format: str) -> Iterator[None]:
    """Write a table as `parquet` or `xlsx`, and yield now and then, so that the bytes can be passed on."""
    if format == "xlsx":
        _check_flat(table.schema, "Excel")
        yield from write_workbook(table.schema, table.num_rows, table.to_batches(), file)
        return
    schema = table.schema
    if integer_sides_of(schema):
        schema = with_integer_columns(schema.empty_table()).schema
    repeating = [name for name in table.schema.names if name != "vertex"]
    with pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for batch in table.to_batches():
            writer.write_batch(with_integer_columns(batch))
            yield


def csv_chunks(table: BatchSource, *, exact: bool = False, bom: bool = False) -> Iterator[tuple[bytes, int]]:
    """Yield a table as chunks of CSV, each with the number of its cells that were escaped as formulas."""
    _check_flat(table.schema, "CSV")
    text = [index for index, kind in enumerate(table.schema.types) if is_text(kind)]
    # A quoted header tells `read_assignment` that leading apostrophes are part of the ids.
    quote_header = exact and any(
        looks_escaped(batch[index]).true_count for batch in table.to_batches() for index in text
    )
    names = pa.array(table.schema.names)
    cells = (pa.record_batch({"name": [name]}) for name in escape_formulas(names)[0].to_pylist())
    yield BOM_UTF8 * bom + b",".join(_as_csv(cell, quoted=quote_header)[:-1] for cell in cells) + b"\n", 0
    for batch in table.to_batches():
        columns, escaped = batch.columns, 0
        for index in () if exact else text:
            columns[index], count = escape_formulas(columns[index])
            escaped += count
        yield _as_csv(pa.record_batch(columns, schema=batch.schema)), escaped


def _check_flat(schema: pa.Schema, file: str) -> None:
    for column in schema:
        if pa.types.is_nested(column.type):
            raise ParameterError(
                f"{file} cannot hold {column.name!r}, which has several values a row: use Parquet"
            )
        if not can_be_text(column.type):
            raise ParameterError(
                f"{file} cannot hold {column.name!r}, whose type is {column.type}: use Parquet"
            )


def _as_csv(batch: pa.RecordBatch, *, quoted: bool = False) -> bytes:
    # Semicolons and tabs are quoted too: some spreadsheets split on them, which would start a new cell.
    quoted = quoted or any(
        pc.match_substring_regex(column, r'[",;\t\r\n]|^$').true_count
        for column in batch.columns
        if is_text(column.type)
    )
    sink = pa.BufferOutputStream()
    style = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    pyarrow.csv.write_csv(batch, sink, style)
    return bytes(sink.getvalue())
