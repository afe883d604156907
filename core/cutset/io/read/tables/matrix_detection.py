"""Telling a matrix from a list of edges, by a table's first rows."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.columns import (
    are_arrows,
    find_numbered_ends,
    is_id_name,
    is_time_name,
    is_weight_name,
)
from cutset.io.read.tables.layout import SAMPLE_LINES, Layout, counts_up
from cutset.io.read.tables.values import is_number

NO_ENTRY = ("", "-", "NA")
_EITHER = "the table could be a matrix or a list of edges; set --format to matrix or edgelist"
_WIDEST_EDGE_LIST = 12
_WHOLE = re.compile(r"[+-]?\d+(?:\.0*)?")


class Margins(NamedTuple):
    names: bool
    """Whether the first row names the columns."""
    labels: bool
    """Whether the first column names the rows."""
    width: int


def find_margins(layout: Layout, options: ReadOptions) -> Margins:
    """Return what surrounds the entries of a table that is a matrix."""
    first, below = layout.rows[0].cells, layout.column(0, header=True)
    width = max(layout.width, len(first))
    if len(layout.rows) != width and not any(layout.column(width - 1, header=False)):
        first, width = first[: width - 1], width - 1
    text_below = 2 * sum(map(_is_entry, below)) < len(below)
    if options.header is False:
        return Margins(False, text_below, width)
    if len(first) == width - 1 and (text_below or below[: len(first)] == first[: len(below)]):
        return Margins(True, True, width)
    distinct = all(first[1:]) and len(set(first[1:])) == len(first) - 1
    recurring = len(below) > 1 and below[: len(first) - 1] == first[1 : len(below) + 1]
    if distinct and all(below) and (first[:1] == [""] or (recurring and not is_number(first[0]))):
        return Margins(True, True, width)
    if not text_below and _has_numbers_as_names(layout, width):
        return Margins(True, False, width)
    text_above = 2 * sum(map(_is_entry, first[1:])) < len(first) - 1
    return Margins(bool(options.header) or text_above, text_below, width)


def _has_numbers_as_names(layout: Layout, width: int) -> bool:
    """Whether the first row gives whole numbers as the names of the columns of a square matrix."""
    first, *rows = (row.cells[:width] for row in layout.rows)
    if len(set(first)) < width or not all(map(str.isdecimal, first)):
        return False
    if counts_up(first) and width > _WIDEST_EDGE_LIST:
        return True
    if len(rows) != min(width, SAMPLE_LINES - 1) or any(len(cells) < width for cells in rows):
        return False
    hollow = all(_is_zero(cells[index]) for index, cells in enumerate(rows))
    decimals = all("." in cell for cells in rows for cell in cells)
    return hollow or decimals or (counts_up(first) and width > 4)


def is_matrix(layout: Layout, options: ReadOptions) -> bool:
    """Whether a table is a matrix. Refuses one that reads well both ways."""
    if options.format == "matrix":
        return True
    chosen = options.source_column or options.target_column or options.weight_column
    if chosen or options.format == "edgelist" or len(layout.rows) < 2:
        return False
    if _is_two_by_two(layout, options):
        return True
    if layout.width < 3:
        return False
    if layout.width < 5 and are_arrows(layout.column(1, header=False)):
        return False
    has_names, has_labels, width = find_margins(layout, options)
    rows = [row.cells[:width] for row in layout.rows]
    names, labels = rows[0][-(width - 1) :], [cells[0] for cells in rows[has_names:]]
    entries = [cell for cells in rows[1:] for cell in cells[1:40]]
    if width < 3 or 4 * sum(map(_is_entry, entries)) < 3 * len(entries):
        return False
    # pandas writes a table of edges whose columns have no names just as it writes a narrow matrix.
    if rows[0] in (["", "0", "1"], ["", "0", "1", "2"]) and len(rows) != width:
        raise InputError(_EITHER)
    if has_names and _overlap(labels, names) and len(set(labels)) == len(labels):
        return True
    if layout.known_header:
        return False
    if has_names and _overlap([cells[-1] for cells in rows[1:]], names[:-1]) and not _is_entry(rows[1][-1]):
        raise InputError("the matrix must have the names of its rows in its first column, not its last")
    if has_names and width < 6 and (any(map(_is_about_an_edge, names)) or find_numbered_ends(rows[0])):
        return False
    if not has_labels:
        return _bare_numbers_are_matrix([cells for cells in rows[has_names:] if len(cells) == width], width)
    second = [cell for cells in rows[has_names:] for cell in cells[1:2]]
    if len(set(labels)) < len(labels) or not all(map(_is_entry, second)):
        return False
    if has_names and width <= _WIDEST_EDGE_LIST and all(map(str.isdecimal, labels)):
        # The labels may be the row index that pandas and R write before a table of edges.
        if is_id_name(names[0]) and width < 7 and not all(map(is_id_name, names[2:] or ["-"])):
            return False
        ends = [cell for cells in rows[1:] for cell in cells[1:3]]
        if all(map(str.isdecimal, ends)) and len(set(ends)) > 2 and not all(map(is_number, names)):
            raise InputError(_EITHER)
    sparse = 5 * sum(map(_is_zero, entries)) >= len(entries)
    if width > 3 and (sparse or width > 5 or not all(map(str.isdigit, second))):
        return True
    if not has_names:
        return False
    if not rows[0][0] or len(rows[0]) < width:
        return True
    if width == 3:
        return False
    raise InputError(_EITHER)


def _is_two_by_two(layout: Layout, options: ReadOptions) -> bool:
    """Whether a table is a matrix of two vertices that is named on one side at most. Two edges look alike."""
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
    whole = all(_WHOLE.fullmatch(cell) for cell in cells)
    one_link = _is_zero(cells[0]) and _is_zero(cells[3]) and cells[1] == cells[2]
    if not whole and (one_link or _are_shares(rows)):
        return True
    # As edges or as a matrix, this is one edge from 0 to 1.
    if cells == ["0", "1", "1", "0"] and not names:
        return False
    if one_link or set(cells) == {"0", "1"} or (not whole and layout.width == 2):
        raise InputError(_EITHER)
    return False


def _is_about_an_edge(name: str) -> bool:
    return is_weight_name(name) or is_time_name(name)


def _is_entry(cell: str) -> bool:
    return cell in NO_ENTRY or is_number(cell)


def _is_zero(cell: str) -> bool:
    return cell in NO_ENTRY or (is_number(cell) and not cell.lower().partition("e")[0].strip("0.,"))


def _overlap(labels: list[str], names: list[str]) -> bool:
    shared = {label.casefold() for label in labels} & {name.casefold() for name in names}
    return len(shared) > 1 and 2 * len(shared) > min(len(labels), len(names))


def _are_shares(rows: Iterable[Sequence[str]]) -> bool:
    """Whether each row adds up to 1, but for rounding, as in a transition matrix."""
    try:
        return all(abs(sum(float(cell.replace(",", ".")) for cell in cells) - 1) < 0.021 for cells in rows)
    except ValueError:
        return False


def _bare_numbers_are_matrix(rows: list[list[str]], width: int) -> bool:
    if not rows:
        return False
    if width > _WIDEST_EDGE_LIST or (len(rows) == width > 4):
        return True
    ends = {cell for cells in rows for cell in cells[:2]}
    zeros = sum(_is_zero(cell) for cells in rows for cell in cells)
    if len(rows) == width:
        fractions = not all(map(str.isdigit, ends))
        if fractions and (_are_shares(rows) or _are_shares(zip(*rows, strict=True))):
            return True
        symmetric = rows == [list(column) for column in zip(*rows, strict=True)]
        hollow = all(_is_zero(rows[index][index]) for index in range(width))
        if (zeros and len({cell for cells in rows for cell in cells}) <= 2) or (symmetric and hollow):
            return True
        small = all(cell.startswith("0") or cell in ("1", "1.0") for cell in ends)
        if symmetric or hollow or (fractions and (small or zeros >= width)):
            raise InputError(_EITHER)
        return False
    if len(ends) <= 2 and len(rows) > 4 and any(_is_zero(cells[2]) for cells in rows):
        return True
    whole = all(map(str.isdigit, ends))
    # A long log of events repeats its pairs; a short table of counts may do so too.
    distinct = 10 * len({tuple(cells[:2]) for cells in rows}) > (
        5 if len(rows) >= SAMPLE_LINES - 1 else 9
    ) * len(rows)
    if width <= 4 or (whole and distinct):
        return False
    if 3 * zeros >= width * len(rows) or not whole:
        return True
    raise InputError(_EITHER)
