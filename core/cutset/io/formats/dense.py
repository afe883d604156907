"""Matrices written out in full as a table, with or without names for their rows and columns."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.ids import number_ids
from cutset.io.draft import Draft, bipartite_draft
from cutset.io.faults import Faults, listed, shown
from cutset.io.matrices import numbered_matrix, settle_direction
from cutset.io.options import ReadOptions
from cutset.io.source import Block
from cutset.io.tables.cells import map_batches
from cutset.io.tables.columns import find_numbered_ends, is_weight_name
from cutset.io.tables.layout import Layout
from cutset.io.tables.values import WeightParser, as_ids, check_ids, is_number

_NO_ENTRY = ("", "-", "NA")
_EITHER = "the table could be a matrix or a list of edges; set --format to matrix or edgelist"


def is_matrix(layout: Layout, options: ReadOptions) -> bool:
    """Whether a table's first rows are those of a matrix. Refuses a table that reads well both ways."""
    if options.format == "matrix":
        return True
    chosen = options.source_column or options.target_column or options.weight_column
    width, rows = layout.width, [row.cells for row in layout.rows]
    if chosen or options.format == "edgelist" or layout.known_header or width < 3 or len(rows) < 2:
        return False
    entries = [cell for cells in rows[1:] for cell in cells[1:40]]
    if not all(cell in _NO_ENTRY or is_number(cell) for cell in entries):
        return False
    has_names, has_labels = _margins(layout, options)
    if not has_names and not has_labels:
        return _bare_numbers_are_matrix([cells for cells in rows if len(cells) == width], width)
    names, labels = rows[0][-(width - has_labels) :], [cells[0] for cells in rows[has_names:]]
    if has_labels and has_names and 2 * len(set(labels) & set(names)) > min(len(labels), len(names)):
        return len(set(labels)) == len(labels)
    if has_names and width < 6 and (any(map(is_weight_name, names)) or find_numbered_ends(names)):
        return False
    if not has_labels:
        return _bare_numbers_are_matrix(rows[1:], width)
    if len(set(labels)) < len(labels):
        return False
    second = [cells[1] for cells in rows[has_names:] if len(cells) > 1]
    zeros = sum(cell in _NO_ENTRY or not cell.strip("0.,") for cell in entries)
    if width > 3 and (5 * zeros >= len(entries) or width > 5 or not all(map(str.isdigit, second))):
        return True
    if not has_names or (width == 3 and all(map(is_number, labels))):
        return False
    if not rows[0][0] or len(rows[0]) < width:
        return True
    raise InputError(_EITHER)


def _margins(layout: Layout, options: ReadOptions) -> tuple[bool, bool]:
    """Whether the first row names the columns, and whether the first column names the rows."""
    first, below = layout.rows[0].cells, layout.column(0, header=True)
    text_below = not all(cell in _NO_ENTRY or is_number(cell) for cell in below)
    filled = all(first[1:]) and len(set(first[1:])) == len(first) - 1
    names_recur = len(below) > 1 and below[: len(first) - 1] == first[1 : len(below) + 1]
    if options.header is False:
        return False, text_below
    if len(first) == layout.width - 1 and (text_below or below[: len(first)] == first[: len(below)]):
        return True, True
    if filled and (not first[0] or (names_recur and not is_number(first[0]))):
        return True, True
    text_above = not all(cell in _NO_ENTRY or is_number(cell) for cell in first[1:])
    return bool(options.header) or text_above, text_below


def _bare_numbers_are_matrix(rows: list[list[str]], width: int) -> bool:
    if any(len(cells) != width for cells in rows) or not rows:
        return False
    zero = [
        [cell in _NO_ENTRY or not cell.lower().partition("e")[0].strip("0.,") for cell in cells]
        for cells in rows
    ]
    ends = {cell for cells in rows for cell in cells[:2]}
    if len(rows) == width:
        symmetric = rows == [list(column) for column in zip(*rows, strict=True)]
        hollow = all(zero[index][index] for index in range(width))
        binary = len({cell for cells in rows for cell in cells}) <= 2 and any(map(any, zero))
        if width > 4 or binary or (symmetric and hollow):
            return True
        if symmetric or hollow:
            raise InputError(_EITHER)
        return False
    if (
        len(ends) <= 2
        and len(rows) > 4
        and any(map(any, zero))
        and (width > 3 or any(row[2] for row in zero))
    ):
        return True
    pairs = {tuple(cells[:2]) for cells in rows}
    if width <= 4 or (len(pairs) == len(rows) and all(map(str.isdigit, ends)) and width <= 12):
        return False
    if width > 12 or 3 * sum(map(sum, zero)) >= width * len(rows) or not all(map(str.isdigit, ends)):
        return True
    raise InputError(_EITHER)


def read_matrix(blocks: Iterable[Block], layout: Layout, options: ReadOptions) -> Draft:
    has_names, has_labels = _margins(layout, options)
    first = layout.rows[0].cells
    width = max(layout.width, len(first))
    count = width - has_labels
    if count < 1 or (has_names and len(first) < count):
        raise InputError(f"line {layout.rows[0].line}: the row does not fit a matrix of {width} cells a row")
    parser, faults = WeightParser(options.decimal, delimiter=layout.delimiter), Faults()
    labels, rows, columns, values, height = [], [], [], [], 0
    for batch in map_batches(
        blocks, layout.shape(header=has_names, width=width), range(width), lambda one: one
    ):
        faults.update(batch.faults)
        if not len(batch.lines):
            continue
        if has_labels:
            labels.append(batch.columns[0].cast(pa.large_string()))
            check_ids(labels[-1:], ["name"], batch.lines, faults)
        for line in batch.short_lines:
            faults.add("width", line, f"the row has fewer than the table's {width} cells")
        cells = pa.concat_arrays(batch.columns[has_labels:])
        column, row = np.divmod(
            np.flatnonzero(pc.invert(pc.is_in(cells, pa.array(["", "0", "0.0"])))), len(batch.lines)
        )
        cells = cells.take(column * len(batch.lines) + row)
        # R and spreadsheets mark the diagonal as not applicable.
        kept = (column != row + height) | ~pc.is_in(cells, pa.array(_NO_ENTRY)).to_numpy(zero_copy_only=False)
        order = np.flatnonzero(kept)[np.argsort(row[kept], kind="stable")]
        values.append(parser.parse(cells.take(order), np.asarray(batch.lines)[row[order]], faults))
        rows.append(row[order] + height)
        columns.append(column[order])
        height += len(batch.lines)
    parser.finish(faults)
    faults.check()
    if not height:
        raise InputError("the matrix is empty: it has no rows")
    weights = np.concatenate(values)
    source, target = (np.concatenate(part)[weights > 0].astype(np.uint32) for part in (rows, columns))
    entries = source, target, weights[weights > 0]
    if has_names or has_labels:
        names = pa.array(first[-count:], pa.large_string()) if has_names else None
        draft = _named(pa.concat_arrays(labels) if labels else None, names, (height, count), entries, options)
    else:
        draft = numbered_matrix((height, count), *entries, options, base=0)
    draft.facts |= {"format": "matrix", "header": has_names}
    return draft


def _named(
    labels: pa.Array | None,
    names: pa.Array | None,
    shape: tuple[int, int],
    entries: tuple[Indices, Indices, Floats],
    options: ReadOptions,
) -> Draft:
    square = shape[0] == shape[1] and not options.bipartite
    sides = []
    for own, other, count, kind in ((labels, names, shape[0], "rows"), (names, labels, shape[1], "columns")):
        given = other if own is None and square else own
        ids, (rank,) = number_ids([np.arange(count) if given is None else as_ids(given)])
        if len(ids) < count:
            raise InputError(
                f"two {kind} of the matrix are named {shown(ids[np.bincount(rank).argmax()].as_py())}"
            )
        sides.append((ids, rank))
    (row_ids, row_rank), (column_ids, column_rank) = sides
    source, target, weights = row_rank[entries[0]], column_rank[entries[1]], entries[2]
    if square and row_ids.equals(column_ids):
        return settle_direction(Draft(row_ids, source, target, weights))
    draft = bipartite_draft(row_ids, column_ids, source, target, weights)
    numbered = pa.types.is_integer(draft.ids.type) and not square
    if options.bipartite or numbered:
        return draft
    in_rows, in_columns = ({str(name) for name in ids.to_pylist()} for ids in (row_ids, column_ids))
    if 2 * len(in_rows & in_columns) >= min(shape):
        only = [
            f"only a {kind} is named {listed(sorted(odd))}"
            for kind, odd in (("row", in_rows - in_columns), ("column", in_columns - in_rows))
            if odd
        ]
        raise InputError(
            f"the matrix's rows and columns have nearly the same names, but {' and '.join(only)}; "
            "make them agree, or set --bipartite to keep them apart"
        )
    if square:
        draft.warnings.append(
            "the matrix is square, but read as bipartite: its rows and columns differ in name"
        )
    return draft
