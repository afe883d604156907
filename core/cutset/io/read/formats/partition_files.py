"""The partitions that METIS, Pajek, Infomap and MCL write, which are not tables of a vertex and its label."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError
from cutset.core.results.foreign_ids import by_number, by_position
from cutset.io.read.formats.words import start_of_text
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import WHITESPACE, split_line, split_words
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.names import normalised
from cutset.io.read.tables.per_vertex import ID_NAMES
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import counted, shown

_TOP_BYTES = 2**16
_COMMENTS = r"(?:[ \t]*+(?:[#%].*+)?\n)*+"
_PAJEK_HEADING = re.compile(
    rf"{_COMMENTS}(?:\*partition.*\n\s*)?\*vertices[ \t]+(\d{{1,18}})\s", re.IGNORECASE
)
_LABEL_PER_LINE = re.compile(rf"{_COMMENTS}(?:[ \t]*+-?\d++[ \t]*+\n{_COMMENTS})++")
_INFOMAP_TREE = re.compile(rf'{_COMMENTS}(?:path,flow,name,.*\n)?\d+(?::\d+)+[ ,][-+.\de]+[ ,]"')
_TREE_ROW = r'^(?P<community>\d+)(?::\d+)+[ ,][^ ,]+[ ,]".*"[ ,](?P<vertex>\d+)$'
_INFOMAP_MODULES = re.compile(rf"(?:#.*+\n)*?# *node(?:_id)? (?:module|cluster) flow:?[ \t]*\n{_COMMENTS}\d")
_MODULE_ROW = r"^(?P<vertex>\d+)\s+(?P<community>\d+)(?:\s+\S+)?$"


def read_foreign_partition(source: Source) -> pa.Table | None:
    """Return the `vertex` and `community` of one of these files, or None for any other."""
    top = start_of_text(source, _TOP_BYTES)
    top = top + "\n" if len(source.head) <= _TOP_BYTES else top[: top.rfind("\n") + 1]
    if heading := _PAJEK_HEADING.match(top):
        return _labels_by_line(source, int(heading[1]))
    if _LABEL_PER_LINE.fullmatch(top):
        return _labels_by_line(source, None)
    if _INFOMAP_TREE.match(top):
        return _infomap_rows(source, _TREE_ROW)
    if _INFOMAP_MODULES.match(top):
        return _infomap_rows(source, _MODULE_ROW)
    return _clusters(source) if _are_clusters(_split_clusters(top or source.text())) else None


def _are_clusters(rows: list[list[str]]) -> bool:
    """Whether each row lists a community. A table has a header, a repeated label or columns of two types."""
    cells, widths = [cell for row in rows for cell in row], set(map(len, rows))
    if max(widths, default=0) < 3 or len(set(cells)) < len(cells):
        return False
    if any(normalised(cell) in ID_NAMES for row in rows[:3] for cell in row):
        return False
    return len(widths) > 1 or len({(cell.isdecimal(), is_number(cell)) for cell in cells}) == 1


def _split_clusters(text: str) -> list[list[str]]:
    """Split MCL's output, whose names may hold spaces if it has tabs. Return nothing for CSV."""
    if "\t" not in text and ("," in text or ";" in text):
        return []
    delimiter = "\t" if "\t" in text else WHITESPACE
    rows = (split_line(line, delimiter) for line in text.split("\n") if not line.startswith("# "))
    return [list(filter(None, cells)) for cells in rows if any(cells)]


def _clusters(source: Source) -> pa.Table:
    rows = _split_clusters(source.text())
    vertices = as_ids(pa.array([cell for row in rows for cell in row], pa.large_string()))
    if len(vertices.unique()) < len(vertices):
        raise InputError("the lines look like communities, as MCL lists them, but some vertex is in several")
    return pa.table({"vertex": vertices, "community": np.repeat(np.arange(len(rows)), list(map(len, rows)))})


def _data_lines(source: Source) -> tuple[pa.Array, Offsets]:
    """Return the lines that are neither empty nor comments, and their numbers."""
    _, _, lines = split_words(TextBlock(1, source.text().encode()))
    rows = np.flatnonzero(pc.match_substring_regex(lines, "^[^#%]"))
    return lines.take(rows), rows + 1


def _check_lines(lines: pa.Array, numbers: Offsets, pattern: str, expected: str) -> None:
    if len(bad := np.flatnonzero(pc.invert(pc.match_substring_regex(lines, pattern)))):
        raise InputError(f"line {numbers[bad[0]]}: expected {expected}, not {shown(lines[bad[0]].as_py())}")


def _labels_by_line(source: Source, declared: int | None) -> pa.Table:
    """Read a label on each line, for the vertices in order: METIS's file, or Pajek's under its heading."""
    lines, numbers = _data_lines(source)
    if declared is not None:
        headings = 1 + lines[0].as_py().lower().startswith("*partition")
        lines, numbers = lines[headings:], numbers[headings:]
    _check_lines(lines, numbers, r"^-?\d{1,18}$", "the number of a community")
    labels = lines.cast(pa.int64())
    if declared not in (None, len(labels)):
        raise InputError(f"the file declares {declared:,} vertices, but has {counted(len(labels), 'label')}")
    if declared is None and len(labels.unique()) == len(labels):
        raise InputError("a partition needs the columns vertex and community, and this is one list of ids")
    return by_position(labels)


def _infomap_rows(source: Source, pattern: str) -> pa.Table:
    """Read each vertex's number and its top-level module."""
    lines, numbers = _data_lines(source)
    start = int(lines[0].as_py().startswith("path,"))
    # A tree with flow lists the links of each module after the vertices.
    end = min(np.flatnonzero(pc.starts_with(lines, "*")), default=len(lines))
    _check_lines(lines[start:end], numbers[start:end], pattern, "a vertex and its module, as Infomap writes")
    rows = pc.extract_regex(lines[start:end], pattern)
    return by_number(as_ids(rows.field("vertex")), as_ids(rows.field("community")))
