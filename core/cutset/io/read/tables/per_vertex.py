"""Tables with a row per vertex, in any of the table formats: vertex tables and partitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.faults import Faults
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.cells import map_batches
from cutset.io.read.tables.columns import plain
from cutset.io.read.tables.layout import Layout, Recognizer, find_layout, has_header
from cutset.io.read.tables.values import Lines, check_ids, plain_type, typed_ids
from cutset.io.text.arrays import as_ids

ID_NAMES = ("vertex", "id", "node", "vertexid", "nodeid", "name")


class HeaderRules(NamedTuple):
    """How the caller tells the header of its kind of table from a row of data."""

    recognize: Recognizer
    is_header: Callable[[Layout], bool]
    """Decides a first row that neither its names nor its types settle. It may raise `InputError`."""


@dataclass
class PerVertexTable:
    names: list[str]
    columns: list[pa.Array]
    lines: Lines
    typed: bool
    """Whether the file gave the columns' types. Otherwise all are text."""
    named: bool = True
    delimiter: str | None = None

    @property
    def faults(self) -> Faults:
        return Faults("row" if self.typed else "line")

    def find(self, candidates: Iterable[str]) -> int | None:
        """Return the column that has the earliest of some plain names."""
        keys = [plain(name) for name in self.names]
        return next((keys.index(name) for name in candidates if name in keys), None)

    def ids(self, index: int) -> pa.Array:
        ids, faults = (typed_ids if self.typed else as_ids)(self.columns[index]), self.faults
        check_ids([ids], ["vertex"], self.lines, faults)
        faults.check()
        return ids


def from_arrow(table: pa.Table) -> PerVertexTable:
    """Wrap a table whose columns have their own names and types."""
    columns = [plain_type(column.combine_chunks()) for column in table.columns]
    if not columns:
        raise InputError("the table is empty")
    return PerVertexTable(table.column_names, columns, range(1, len(table) + 1), typed=True)


def from_text(
    blocks: Callable[[], Iterable[TextBlock]], rules: HeaderRules, *, delimiter: str | None
) -> PerVertexTable:
    """Read a whole table of delimited text. `blocks` starts the text again each time that it is called."""
    layout = find_layout(blocks(), rules.recognize, delimiter=delimiter, skip_lines=0, header=None)
    if not layout.rows:
        raise InputError("the table is empty")
    header = layout.known_header or has_header(layout, 1)
    header = rules.is_header(layout) if header is None else header
    names = layout.rows[0].cells if header else [str(number + 1) for number in range(layout.width)]
    shape = layout.shape(header=header, width=len(names))
    batches, faults = list(map_batches(blocks(), shape, range(len(names)), lambda one: one)), Faults()
    for batch in batches:
        faults.update(batch.faults)
    faults.check()
    if not batches:
        raise InputError("the table is empty: it has only a header")
    columns = [
        pa.concat_arrays([batch.columns[index].cast(pa.large_string()) for batch in batches])
        for index in range(len(names))
    ]
    lines = np.concatenate([np.asarray(batch.lines) for batch in batches])
    return PerVertexTable(names, columns, lines, typed=False, named=header, delimiter=layout.delimiter)
