"""Tables with a row per vertex, in any of the table formats: vertex tables and partitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.bad_lines import Faults
from cutset.io.read.detection import detect_format
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sources.source import Block, Source, open_source
from cutset.io.read.tables.cells import map_batches
from cutset.io.read.tables.columns import plain
from cutset.io.read.tables.layout import Layout, Recognizer, find_layout, has_header
from cutset.io.read.tables.values import Lines, as_ids, check_ids

ID_NAMES = ("vertex", "id", "node", "vertexid", "nodeid", "name")


@dataclass
class KeyedTable:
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
        from cutset.io.read.formats.columnar import typed_ids

        ids, faults = (typed_ids if self.typed else as_ids)(self.columns[index]), self.faults
        check_ids([ids], ["vertex"], self.lines, faults)
        faults.check()
        return ids


def read_keyed(
    path: Path,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    recognize: Recognizer,
    is_header: Callable[[Layout], bool],
) -> KeyedTable:
    """Read a whole table. `is_header` decides a first row that neither its names nor its types settle."""
    from cutset.io.read.formats.columnar import open_folder, open_table

    if path.is_dir():
        with open_folder(path, limits) as table:
            return _typed(table.read())
    with open_source(path, name, limits, options.encoding) as source:
        kind = detect_format(source)
        if kind in ("parquet", "arrow"):
            with open_table(source) as table:
                return _typed(table.read())
        if kind in ("json", "jsonl"):
            from cutset.io.read.formats.json_graphs import read_objects

            names, columns, lines = read_objects(source)
            return KeyedTable(names, columns, lines, typed=False)
        if kind not in ("csv", "xlsx", "metis"):
            raise InputError(f"expected a table with a row for each vertex, not a {kind} file")
        return _from_text(source, recognize, is_header, workbook=kind == "xlsx")


def _typed(table: pa.Table) -> KeyedTable:
    from cutset.io.read.formats.columnar import plain_type

    columns = [plain_type(column.combine_chunks()) for column in table.columns]
    if not columns:
        raise InputError("the table is empty")
    return KeyedTable(table.column_names, columns, range(1, len(table) + 1), typed=True)


def _from_text(
    source: Source, recognize: Recognizer, is_header: Callable[[Layout], bool], *, workbook: bool
) -> KeyedTable:
    blocks: Callable[[], Iterable[Block]] = source.blocks
    if workbook:
        from cutset.io.read.formats.excel import sheet_as_text

        blocks = sheet_as_text(source, None, recognize)[2].__iter__
    layout = find_layout(blocks(), recognize, delimiter="," if workbook else None, skip_lines=0, header=None)
    if not layout.rows:
        raise InputError("the table is empty")
    header = layout.known_header or has_header(layout, 1)
    header = is_header(layout) if header is None else header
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
    return KeyedTable(names, columns, lines, typed=False, named=header, delimiter=layout.delimiter)
