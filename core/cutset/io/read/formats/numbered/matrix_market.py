"""Matrix Market, in coordinate and array form.

SciPy's reader cannot say which line holds a bad weight, and silently rounds a fraction in an integer matrix,
so the entries are split like any other table.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.builders.matrix import numbered_matrix_draft, symmetric_matrix_draft
from cutset.io.read.draft import Draft, with_reverse_arcs
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.cells import WHITESPACE, TableShape, split_table
from cutset.io.read.tables.conversions import as_positions
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import shown

_BANNER = re.compile(r"\s*%%?matrixmarket\s+matrix\s+(coordinate|array)\s+([\w-]{1,20})\s+([\w-]{1,20})\s*")


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    lines = ((line, text) for line, text in source.lines() if text.strip())
    is_coordinate, pattern, symmetric = _read_banner(lines)
    line, (height, width, *rest) = _read_size(lines, is_coordinate=is_coordinate)
    source.check_vertices(height if height == width and not options.bipartite else height + width)
    if symmetric and height != width:
        raise InputError(f"line {line}: a symmetric matrix must be square, not {height} by {width}")
    declared = rest[0] if is_coordinate else height * (height + 1) // 2 if symmetric else height * width
    cells = 2 * is_coordinate + (not pattern)
    parser, faults, found = WeightParser(".", signed=options.signed), FaultLog(), 0
    rows, columns, values = [np.empty(0, np.uint32)], [np.empty(0, np.uint32)], [np.empty(0)]
    weighted = not pattern and not (is_coordinate and options.weighted is False)
    for block in split_table(source.blocks(), TableShape(WHITESPACE, cells, line + 1), range(cells)):
        faults.update(block.faults)
        found += len(block.lines)
        if is_coordinate:
            rows.append(as_positions(block.columns[0], height, block.lines, faults))
            columns.append(as_positions(block.columns[1], width, block.lines, faults))
        if weighted:
            values.append(parser.parse(block.columns[-1], block.lines, faults))
    faults.check()
    if found != declared:
        raise InputError(f"line {line} declares {declared:,} entries, but the file has {found:,}")
    row, column, value = np.concatenate(rows), np.concatenate(columns), np.concatenate(values)
    if not is_coordinate:
        filled = np.flatnonzero(value)
        across, down = np.triu_indices(height) if symmetric else np.divmod(np.arange(found), max(height, 1))
        row, column, value = down[filled].astype(np.uint32), across[filled].astype(np.uint32), value[filled]
    weights = value if weighted else None
    if symmetric and options.bipartite:
        row, column, weights = with_reverse_arcs(row, column, weights, np.ones(len(row), bool))
    elif symmetric:
        return symmetric_matrix_draft(pa.array(np.arange(1, height + 1)), row, column, weights)
    return numbered_matrix_draft((height, width), row, column, weights, options, base=1)


def _read_size(lines: Iterator[tuple[int, str]], *, is_coordinate: bool) -> tuple[int, list[int]]:
    """Return the line that has the numbers of rows, columns and any entries, and those numbers."""
    comment, (line, text) = (1, ""), next(lines, (1, ""))
    while text.lstrip().startswith("%"):
        comment, (line, text) = (line, text.lstrip("% \t")), next(lines, (line, ""))
    size, in_comment = _whole_numbers(text), _whole_numbers(comment[1])
    is_size = len(size) == 2 + is_coordinate
    # Network Repository makes the size a comment. An entry can look like a size, so the entries are counted.
    if is_coordinate and len(in_comment) == 3:
        if not is_size:
            return comment[0], in_comment
        following = sum(not other.lstrip().startswith("%") for _, other in lines)
        if following + 1 == in_comment[2] and not (following == size[2] and size[:2] == in_comment[:2]):
            return comment[0], in_comment
    if not is_size:
        raise InputError(f"line {line}: expected the size of the matrix, not {shown(text)}")
    return line, size


def _whole_numbers(text: str) -> list[int]:
    """Return the numbers on a line, or none if it holds anything else."""
    words = text.split()
    return list(map(int, words)) if all(re.fullmatch("[0-9]{1,30}", word) for word in words) else []


def _read_banner(lines: Iterator[tuple[int, str]]) -> tuple[bool, bool, bool]:
    """Return whether the matrix is in coordinate form, has no values, and is symmetric."""
    line, text = next(lines, (1, ""))
    if not (banner := _BANNER.fullmatch(text.lower())):
        raise InputError(f"line {line}: expected a %%MatrixMarket banner, not {shown(text)}")
    form, field, symmetry = banner.groups()
    fields = ("real", "double", "integer", "unsigned-integer", "pattern" if form == "coordinate" else "real")
    if field not in fields or symmetry not in ("general", "symmetric"):
        raise InputError(f"line {line}: the entries of a {field} {symmetry} matrix cannot be edge weights")
    return form == "coordinate", field == "pattern", symmetry == "symmetric"
