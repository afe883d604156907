"""Matrix Market, in coordinate and array form.

SciPy's reader cannot say which line holds a bad weight, and rounds a fraction in an integer matrix
without a word, so the entries go through the same splitting as any other table.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.builders.matrix import numbered_matrix, one_triangle
from cutset.io.read.draft import Draft
from cutset.io.read.faults import Faults
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.cells import WHITESPACE, Shape, map_batches
from cutset.io.read.tables.values import as_positions
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import shown

_BANNER = re.compile(r"\s*%%?matrixmarket\s+matrix\s+(coordinate|array)\s+(\w{1,20})\s+([\w-]{1,20})\s*")


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    lines = ((line, text) for line, text in source.lines() if text.strip())
    sparse, pattern, symmetric = _read_banner(lines)
    line, text = next(((line, text) for line, text in lines if not text.lstrip().startswith("%")), (1, ""))
    if not re.fullmatch(r"(\s*\b\d{1,30}\b){%d}\s*" % (2 + sparse), text, re.ASCII):  # noqa: UP031
        raise InputError(f"line {line}: expected the size of the matrix, not {shown(text)}")
    height, width, *rest = map(int, text.split())
    source.check_vertices(height if height == width and not options.bipartite else height + width)
    if symmetric and height != width:
        raise InputError(f"line {line}: a symmetric matrix must be square, not {height} by {width}")
    declared = rest[0] if sparse else height * (height + 1) // 2 if symmetric else height * width
    cells = 2 * sparse + (not pattern)
    parser, faults, found = WeightParser("."), Faults(), 0
    rows, columns, values = [np.empty(0, np.uint32)], [np.empty(0, np.uint32)], [np.empty(0)]
    weighted = not pattern and not (sparse and options.weighted is False)
    for batch in map_batches(
        source.blocks(), Shape(WHITESPACE, cells, line + 1), range(cells), lambda one: one
    ):
        faults.update(batch.faults)
        found += len(batch.lines)
        if sparse:
            rows.append(as_positions(batch.columns[0], height, batch.lines, faults))
            columns.append(as_positions(batch.columns[1], width, batch.lines, faults))
        if weighted:
            values.append(parser.parse(batch.columns[-1], batch.lines, faults))
    faults.check()
    if found != declared:
        raise InputError(f"line {line} declares {declared:,} entries, but the file has {found:,}")
    row, column, value = np.concatenate(rows), np.concatenate(columns), np.concatenate(values)
    if not sparse:
        filled = np.flatnonzero(value)
        across, down = np.triu_indices(height) if symmetric else np.divmod(np.arange(found), max(height, 1))
        row, column, value = down[filled].astype(np.uint32), across[filled].astype(np.uint32), value[filled]
    if symmetric and options.bipartite:
        off = row != column
        row, column = np.concatenate([row, column[off]]), np.concatenate([column, row[off]])
        value = np.concatenate([value, value[off]]) if weighted else value
    elif symmetric:
        return one_triangle(pa.array(np.arange(1, height + 1)), row, column, value if weighted else None)
    return numbered_matrix((height, width), row, column, value if weighted else None, options, base=1)


def _read_banner(lines: Iterator[tuple[int, str]]) -> tuple[bool, bool, bool]:
    """Return whether the matrix is in coordinate form, has no values, and is symmetric."""
    line, text = next(lines, (1, ""))
    if not (banner := _BANNER.fullmatch(text.lower())):
        raise InputError(f"line {line}: expected a %%MatrixMarket banner, not {shown(text)}")
    form, field, symmetry = banner.groups()
    fields = ("real", "double", "integer", "pattern" if form == "coordinate" else "real")
    if field not in fields or symmetry not in ("general", "symmetric"):
        raise InputError(f"line {line}: the entries of a {field} {symmetry} matrix cannot be edge weights")
    return form == "coordinate", field == "pattern", symmetry == "symmetric"
