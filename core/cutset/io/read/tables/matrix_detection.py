"""Telling a matrix from a list of edges, by a table's first rows."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.columns import are_arrows
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.ends import Column, sharing
from cutset.io.read.tables.layout import SAMPLE_LINES, TableLayout, is_counter
from cutset.io.read.tables.names import find_numbered_ends, is_id_name, is_time_name, is_weight_name

NO_ENTRY = ("", "-", "NA")
"""The cells that stand for no edge."""
_AMBIGUOUS = "the table could be a matrix or a list of edges; set --format to matrix or edgelist"
_WIDEST_EDGE_LIST = 12
_WHOLE_NUMBER = re.compile(r"[+-]?\d+(?:\.0*)?")


class MatrixHeaders(NamedTuple):
    has_column_names: bool
    """Whether the first row names the columns."""
    has_row_names: bool
    """Whether the first column names the rows."""
    width: int


def find_matrix_headers(layout: TableLayout, options: ReadOptions) -> MatrixHeaders:
    """Return whether a matrix has names for its columns and its rows, and how many cells a row has."""
    first, below = layout.rows[0].cells, layout.column(0, header=True)
    width = max(layout.width, len(first))
    if len(layout.rows) != width and not any(layout.column(width - 1, header=False)):
        first, width = first[: width - 1], width - 1
    text_below = 2 * sum(map(_is_entry, below)) < len(below)
    has_row_numbers = not text_below and _has_numbers_as_row_names(layout, width)
    if options.header is False:
        return MatrixHeaders(False, text_below or has_row_numbers, width)
    if len(first) == width - 1 and (
        text_below or below[: len(first)] == first[: len(below)] or (width > 4 and is_counter(below, [1]))
    ):
        return MatrixHeaders(True, True, width)
    distinct = all(first[1:]) and len(set(first[1:])) == len(first) - 1
    recurring = len(below) > 1 and below[: len(first) - 1] == first[1 : len(below) + 1]
    if distinct and all(below) and (first[:1] == [""] or (recurring and not is_number(first[0]))):
        return MatrixHeaders(True, True, width)
    if has_row_numbers:
        return MatrixHeaders(not all(map(_is_entry, first[1:])) or (distinct and recurring), True, width)
    if not text_below and _has_numbers_as_names(layout, width):
        return MatrixHeaders(True, False, width)
    text_above = 2 * sum(map(_is_entry, first[1:])) < len(first) - 1
    return MatrixHeaders(bool(options.header) or text_above, text_below, width)


def _has_numbers_as_row_names(layout: TableLayout, width: int) -> bool:
    """Whether the first column gives whole numbers as the names of the rows, and is no column of entries."""
    rows = [row.cells[:width] for row in layout.rows]
    names = [cells[0] for cells in rows[1:]]
    if width < 5 or len(set(names)) < len(names) or not Column(names).is_whole:
        return False
    if any(len(cells) < width for cells in rows) or len(names) < 3:
        return False
    entries = [cell for cells in rows[1:] for cell in cells[1:40]]
    is_sparse = 3 * sum(map(_is_zero, entries)) >= len(entries)
    # A matrix of distances has a distinct first column too, but its diagonal starts in that column.
    fits_a_square = len(rows) == width - 1 or SAMPLE_LINES // 2 < len(rows) < width
    has_shifted_diagonal = (
        fits_a_square
        and len({cells[place + 1] for place, cells in enumerate(rows)}) == 1
        and not _has_zero_diagonal(rows)
    )
    return has_shifted_diagonal or (
        is_sparse and (width > _WIDEST_EDGE_LIST or len(rows) in (width - 1, width))
    )


def _has_numbers_as_names(layout: TableLayout, width: int) -> bool:
    """Whether the first row gives whole numbers as the names of the columns of a square matrix."""
    first, *rows = (row.cells[:width] for row in layout.rows)
    if len(set(first)) < width or not all(map(str.isdecimal, first)):
        return False
    # The first row of a symmetric matrix is also its first column.
    if all(cells[0] == name for cells, name in zip(rows, first[1:], strict=False)) and width > 2:
        return False
    if is_counter(first) and width > _WIDEST_EDGE_LIST:
        return True
    if len(rows) != min(width, SAMPLE_LINES - 1) or any(len(cells) < width for cells in rows):
        return False
    zero_diagonal = _has_zero_diagonal(rows)
    decimals = all("." in cell for cells in rows for cell in cells)
    return zero_diagonal or decimals or (is_counter(first) and width > 4)


def is_matrix(layout: TableLayout, options: ReadOptions) -> bool:
    """Whether a table is a matrix and not a list of edges. Raises if both readings fit."""
    if options.format == "matrix":
        return True
    chosen = options.source_column or options.target_column or options.weight_column
    if chosen or options.format in ("edgelist", "adjlist") or len(layout.rows) < 2:
        return False
    if _is_two_by_two(layout, options):
        return True
    if layout.width < 3:
        return False
    if layout.width < 5 and are_arrows(layout.column(1, header=False)):
        return False
    has_column_names, has_row_names, width = find_matrix_headers(layout, options)
    rows = [row.cells[:width] for row in layout.rows]
    column_names, row_names = rows[0][-(width - 1) :], [cells[0] for cells in rows[has_column_names:]]
    entries = [cell for cells in rows[1:] for cell in cells[1:40]]
    if width < 3 or 4 * sum(map(_is_entry, entries)) < 3 * len(entries):
        return False
    # pandas writes a table of edges whose columns have no names just as it writes a narrow matrix.
    if rows[0] in (["", "0", "1"], ["", "0", "1", "2"]) and len(rows) != width:
        raise InputError(_AMBIGUOUS)
    if (
        has_column_names
        and _mostly_overlap(row_names, column_names)
        and len(set(row_names)) == len(row_names)
    ):
        return True
    if layout.known_header:
        return False
    square = [cells[has_row_names:] for cells in rows[1:]]
    if has_column_names and len(square) == width - has_row_names > 2 and _has_zero_diagonal(square):
        return True
    if (
        has_column_names
        and _mostly_overlap([cells[-1] for cells in rows[1:]], column_names[:-1])
        and not _is_entry(rows[1][-1])
    ):
        raise InputError("the matrix must have the names of its rows in its first column, not its last")
    if (
        has_column_names
        and width < 6
        and (any(map(_is_edge_attribute_name, column_names)) or find_numbered_ends(rows[0]))
    ):
        return False
    second = [cell for cells in rows[has_column_names:] for cell in cells[1:2]]
    if not any(map(_is_entry, second)):
        return False
    if not has_row_names:
        return _bare_numbers_are_matrix(
            [cells for cells in rows[has_column_names:] if len(cells) == width], width
        )
    if len(set(row_names)) < len(row_names) or not all(map(_is_entry, second)):
        return False
    if has_column_names and width <= _WIDEST_EDGE_LIST and all(map(str.isdecimal, row_names)):
        # What look like the names of rows may be the index that pandas and R write before an edge table.
        if is_id_name(column_names[0]) and width < 7 and not all(map(is_id_name, column_names[2:] or ["-"])):
            return False
        ends = [cell for cells in rows[1:] for cell in cells[1:3]]
        if all(map(str.isdecimal, ends)) and len(set(ends)) > 2 and not all(map(is_number, column_names)):
            raise InputError(_AMBIGUOUS)
    # What look like the names of rows may be the ids of edges.
    third = [cell for cells in rows[has_column_names:] for cell in cells[2:3]]
    has_corner = not has_column_names or (len(rows[0]) == width and rows[0][0] != "")
    if (
        has_corner
        and 3 < width <= _WIDEST_EDGE_LIST
        and len(row_names) != width - 1
        and _look_like_ends(second, third)
    ):
        raise InputError(_AMBIGUOUS)
    sparse = 5 * sum(map(_is_zero, entries)) >= len(entries)
    if width > 3 and (sparse or width > 5 or not all(map(str.isdigit, second))):
        return True
    if not has_column_names:
        return False
    if not rows[0][0] or len(rows[0]) < width:
        return True
    if width == 3:
        return False
    raise InputError(_AMBIGUOUS)


def _look_like_ends(sources: list[str], targets: list[str]) -> bool:
    """Whether two columns of numbers share ids, and make distinct edges and hardly any loops."""
    pairs = {pair for pair in zip(sources, targets, strict=False) if pair[0] != pair[1]}
    are_ids = all(map(str.isdecimal, sources + targets)) and sharing(Column(sources), Column(targets)) >= 0.3
    return are_ids and 10 * len(pairs) >= 9 * len(sources) > 36


def _is_two_by_two(layout: TableLayout, options: ReadOptions) -> bool:
    """Whether a table is a 2 by 2 matrix with names on at most one side, which looks like two edges."""
    rows = [row.cells for row in layout.rows]
    if layout.known_header or len(rows) > 3 or len({len(cells) for cells in rows}) > 1:
        return False
    names: list[str] = []
    if len(rows) == 3:
        names = rows.pop(0)
    elif layout.width == 3:
        names, rows = [cells[0] for cells in rows], [cells[1:] for cells in rows]
    cells = [*rows[0], *rows[1]]
    if len(cells) != 4 or not all(map(is_number, cells)) or any(map(is_number, names)):
        return False
    if len(set(names)) < len(names) or find_numbered_ends(names) or (options.header and not names):
        return False
    whole = all(_WHOLE_NUMBER.fullmatch(cell) for cell in cells)
    one_link = _is_zero(cells[0]) and _is_zero(cells[3]) and cells[1] == cells[2]
    if not whole and (one_link or _rows_sum_to_one(rows)):
        return True
    # As edges or as a matrix, this is one edge from 0 to 1.
    if cells == ["0", "1", "1", "0"] and not names:
        return False
    if one_link or set(cells) == {"0", "1"} or (not whole and layout.width == 2):
        raise InputError(_AMBIGUOUS)
    return False


def _is_edge_attribute_name(name: str) -> bool:
    return is_weight_name(name) or is_time_name(name)


def _is_entry(cell: str) -> bool:
    return cell in NO_ENTRY or is_number(cell)


def _is_zero(cell: str) -> bool:
    return cell in NO_ENTRY or (is_number(cell) and not cell.lower().partition("e")[0].strip("0.,"))


def _has_zero_diagonal(rows: Sequence[Sequence[str]]) -> bool:
    return all(place < len(cells) and _is_zero(cells[place]) for place, cells in enumerate(rows))


def loose_name(name: str) -> str:
    """Return a name in lower case, as R's `make.names` spells it: "Ada Lee" is "ada.lee", and "7" is "x7"."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}").casefold()


def _mostly_overlap(row_names: list[str], column_names: list[str]) -> bool:
    shared = set(map(loose_name, row_names)) & set(map(loose_name, column_names))
    return len(shared) > 1 and 2 * len(shared) > min(len(row_names), len(column_names))


def _rows_sum_to_one(rows: Iterable[Sequence[str]]) -> bool:
    """Whether each row adds up to 1, but for rounding, as in a transition matrix."""
    try:
        return all(abs(sum(float(cell.replace(",", ".")) for cell in cells) - 1) < 0.021 for cells in rows)
    except ValueError:
        return False


def _bare_numbers_are_matrix(rows: list[list[str]], width: int) -> bool:
    """Whether rows of numbers with no names are a matrix. Raises if they could as well be edges."""
    if not rows:
        return False
    if width > _WIDEST_EDGE_LIST or (len(rows) == width > 4):
        return True
    ends = {cell for cells in rows for cell in cells[:2]}
    zeros = sum(_is_zero(cell) for cells in rows for cell in cells)
    if len(rows) == width:
        fractions = not all(map(str.isdigit, ends))
        if fractions and (_rows_sum_to_one(rows) or _rows_sum_to_one(zip(*rows, strict=True))):
            return True
        symmetric = rows == [list(column) for column in zip(*rows, strict=True)]
        zero_diagonal = _has_zero_diagonal(rows)
        if (zeros and len({cell for cells in rows for cell in cells}) <= 2) or (symmetric and zero_diagonal):
            return True
        small = all(cell.startswith("0") or cell in ("1", "1.0") for cell in ends)
        if symmetric or zero_diagonal or (fractions and (small or zeros >= width)):
            raise InputError(_AMBIGUOUS)
        return False
    if len(ends) <= 2 and len(rows) > 4 and any(_is_zero(cells[2]) for cells in rows):
        return True
    whole = all(map(str.isdigit, ends))
    # An edge table mostly has distinct pairs. More repeats are allowed in a long one, which may be a log of
    # events, than in a short one, which may be a matrix of counts.
    least_tenths = 5 if len(rows) >= SAMPLE_LINES - 1 else 9
    distinct = 10 * len({tuple(cells[:2]) for cells in rows}) > least_tenths * len(rows)
    if width <= 4 or (whole and distinct) or _look_like_ends(*([cells[i] for cells in rows] for i in (1, 2))):
        return False
    if 3 * zeros >= width * len(rows) or not whole:
        return True
    raise InputError(_AMBIGUOUS)
