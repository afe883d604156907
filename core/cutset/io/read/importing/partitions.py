"""Reading a partition: Cutset's own result files, other tables of labels, and other programs' files."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cutset.core.errors import InputError
from cutset.core.results.result import as_level_or_id
from cutset.io.read.faults import prefix_errors
from cutset.io.read.formats.partition_files import read_foreign_partition
from cutset.io.read.importing.detection import detect_format
from cutset.io.read.importing.dispatch import as_per_vertex_table, read_opened
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.layout import TableLayout
from cutset.io.read.tables.names import normalised
from cutset.io.read.tables.per_vertex import ID_NAMES, HeaderRules, PerVertexTable
from cutset.io.text.arrays import as_ids, is_empty, is_text
from cutset.io.text.formula_escaping import unescape_formulas
from cutset.io.text.messages import listed

if TYPE_CHECKING:
    from cutset.io.read.formats.parquet_and_arrow import TypedTable

_LABEL_NAMES = (
    *("community", "cluster", "part", "partition", "membership", "modularityclass"),
    *("communityid", "clusterid", "module", "group", "class", "label"),
)
_OWN_HEADER = re.compile(rb"vertex,community(,[^,\r\n]+)*\n")


def read_assignment(
    path: str | os.PathLike[str], *, filename: str | None = None, limits: ReadLimits | None = None
) -> pa.Table:
    """Return a file's table of `vertex`, `community` and, if it has them, `side`, levels and stable ids.

    A table with other names, or none, must have just the two columns. An empty label becomes null.
    The files of METIS, Pajek, Infomap and MCL are read too.
    """
    name = filename or os.fspath(path)
    with prefix_errors(name):
        if own := _read_own_csv(Path(path)):
            return _assignment(own)
        return read_opened(Path(path), name, ReadOptions(), limits or ReadLimits(), _read_other)


def assignment_in(table: pa.Table) -> pa.Table:
    """Return what `read_assignment` would for the Parquet file of a table in memory."""
    return read_opened(table, "", ReadOptions(), ReadLimits(), _read_other)


def _assignment(table: PerVertexTable) -> pa.Table:
    vertex, community = table.find(ID_NAMES), table.find(_LABEL_NAMES)
    if len(table.names) == 2:
        vertex = vertex if vertex is not None else 1 if community == 0 else 0
        community = 1 - vertex
    if vertex is None or community is None:
        raise InputError(f"a partition needs the columns vertex and community, not {listed(table.names)}")
    columns = {"vertex": table.ids(vertex), "community": _labels(table, community)}
    if (side := table.find(["side"])) is not None:
        columns["side"] = table.columns[side]
    for place, column in enumerate(table.names):
        if (key := as_level_or_id(column)) and len(table.names) > 2:
            columns.setdefault(key, _labels(table, place))
    return pa.table({key: _as_small_strings(values) for key, values in columns.items()})


def _labels(table: PerVertexTable, column: int) -> pa.Array:
    labels = table.columns[column]
    if is_text(labels.type) and not table.typed:
        labels = pc.if_else(is_empty(labels), None, labels)
        labels = labels.cast(as_ids(labels.drop_null()).type)
    return labels


def _read_own_csv(path: Path) -> PerVertexTable | None:
    """Read a CSV file that `write_assignments` wrote, or return None for any other file.

    Unlike in other tables, padding and comment marks are part of the ids.
    """
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.readline(2000).removeprefix(BOM_UTF8)
    if not _OWN_HEADER.fullmatch(names := header.replace(b'"', b"")):
        return None
    try:
        text = dict.fromkeys(names.decode().strip().split(","), pa.large_string())
        table = pyarrow.csv.read_csv(
            pa.OSFile(str(path)),
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(column_types=text),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if not len(table) or not pa.types.is_integer(as_ids(columns[1]).type):
        return None
    # A quoted header marks a file that was written without escaping.
    if not header.startswith(b'"'):
        columns[0] = unescape_formulas(columns[0])
    return PerVertexTable(table.column_names, columns, range(2, len(table) + 2), typed=False)


def _read_other(opened: "Source | TypedTable") -> pa.Table:
    # Detection knows only graphs. It takes other programs' partitions for one of these formats.
    if isinstance(opened, Source) and detect_format(opened).name in ("csv", "metis", "pajek"):
        foreign = read_foreign_partition(opened)
        if foreign is not None:
            return foreign
    table = as_per_vertex_table(opened, HeaderRules(_has_known_names, _is_header))
    # A result file that a spreadsheet has saved again may still have its escaping apostrophes.
    if not table.typed and table.names[:2] == ["vertex", "community"]:
        table.columns[0] = unescape_formulas(table.columns[0])
    return _assignment(table)


def _has_known_names(cells: Sequence[str]) -> bool:
    names = {normalised(cell) for cell in cells}
    return not names.isdisjoint(ID_NAMES) and (not names.isdisjoint(_LABEL_NAMES) or len(cells) == 2)


def _is_header(layout: TableLayout) -> bool:
    line, first = layout.rows[0]
    if len(first) != 2 or normalised(first[1]) in _LABEL_NAMES:
        return True
    if first[1] in layout.column(1, header=True):
        return False
    raise InputError(
        f"line {line}: {listed(first)} could be a header or a vertex; start with vertex,community"
    )


def _as_small_strings(values: pa.Array) -> pa.Array:
    """Cast text to Arrow's ordinary string type, which a graph's ids have, if it fits."""
    return values.cast(pa.string()) if is_text(values.type) and values.nbytes < 2**31 else values
