"""Tables with a row per vertex, in any of the table formats: vertex tables and partitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.faults import FaultLog
from cutset.io.read.sources.source import ReadBlocks
from cutset.io.read.tables.cells import split_table
from cutset.io.read.tables.conversions import Lines, check_ids, decode_column, typed_ids
from cutset.io.read.tables.delimiters import HeaderRecognizer
from cutset.io.read.tables.layout import TableLayout, find_layout, has_header
from cutset.io.read.tables.names import normalised
from cutset.io.text.arrays import as_ids

ID_NAMES = ("vertex", "id", "node", "vertexid", "nodeid", "name")


class HeaderRules(NamedTuple):
    """How the caller tells the header of its kind of table from a row of data."""

    recognize: HeaderRecognizer
    is_header: Callable[[TableLayout], bool]
    """Decides a first row that neither its names nor its types settle. It may raise `InputError`."""


@dataclass
class PerVertexTable:
    """A whole table, held as columns, with the line or row number that each row came from."""

    names: list[str]
    columns: list[pa.Array]
    lines: Lines
    typed: bool
    """Whether the file gave the columns' types. Otherwise all are text."""
    named: bool = True
    """Whether the table has a header. Otherwise the columns are named by their numbers from 1."""
    delimiter: str | None = None

    def new_fault_log(self) -> FaultLog:
        return FaultLog("row" if self.typed else "line")

    def find(self, candidates: Iterable[str]) -> int | None:
        """Return the column that has the earliest of some normalised names."""
        keys = [normalised(name) for name in self.names]
        return next((keys.index(name) for name in candidates if name in keys), None)

    def ids(self, index: int) -> pa.Array:
        """Return a column as vertex ids, refusing any row that has none."""
        ids, faults = (typed_ids if self.typed else as_ids)(self.columns[index]), self.new_fault_log()
        check_ids([ids], ["vertex"], self.lines, faults)
        faults.check()
        return ids


def from_arrow(table: pa.Table) -> PerVertexTable:
    """Wrap a table whose columns have their own names and types."""
    columns = [decode_column(column.combine_chunks()) for column in table.columns]
    if not columns:
        raise InputError("the table is empty")
    return PerVertexTable(table.column_names, columns, range(1, len(table) + 1), typed=True)


def from_text(blocks: ReadBlocks, rules: HeaderRules, *, delimiter: str | None) -> PerVertexTable:
    """Read a whole table of delimited text. Without a `delimiter`, it is detected."""
    layout = find_layout(blocks(), rules.recognize, delimiter=delimiter, skip_lines=0, header=None)
    if not layout.rows:
        raise InputError("the table is empty")
    header = layout.known_header or has_header(layout, 1)
    header = rules.is_header(layout) if header is None else header
    names = layout.rows[0].cells if header else [str(number + 1) for number in range(layout.width)]
    shape = layout.shape(header=header, width=len(names))
    cell_blocks, faults = list(split_table(blocks(), shape, range(len(names)))), FaultLog()
    for block in cell_blocks:
        faults.update(block.faults)
    faults.check()
    if not cell_blocks:
        raise InputError("the table is empty: it has only a header")
    columns = [
        pa.concat_arrays([block.columns[index].cast(pa.large_string()) for block in cell_blocks])
        for index in range(len(names))
    ]
    lines = np.concatenate([np.asarray(block.lines) for block in cell_blocks])
    return PerVertexTable(names, columns, lines, typed=False, named=header, delimiter=layout.delimiter)
