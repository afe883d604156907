"""Choosing the delimiter of a table in text, from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress

from cutset.core.errors import InputError
from cutset.io.read.tables.cells import WHITESPACE, split_line
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.ends import SHARING_POINTS, adjacent_sharing
from cutset.io.text.messages import listed

TITLE_LINES = 12
"""How far down a header may be."""
_DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)
_DECIMAL_COMMAS = re.compile(r"\s*[^,\s]+\s+[^,\s]+(?:\s+(?:[^,\s]+|[-\d.]+,[\de-]+))+\s*")
_STRAY_POINTS = {"\t": 12, ";": 3, ",": 3, ", ": 1, "|": 1}
"""The points against a delimiter that leaves one of these in an id. Ids hold bars, but hardly ever tabs."""
_MARGIN = 1

HeaderRecognizer = Callable[[Sequence[str]], object]
"""Returns a true value for a row that has the names expected in the header of this kind of table."""


def choose_delimiter(lines: list[str], recognize: HeaderRecognizer) -> str:
    """Return the delimiter that gives a known header, or else the most rows of one width.

    Those that tie are weighed by the cells that they give. Raises if none clearly wins.
    """
    lines = [text for text in lines if not text.lstrip().startswith(("# ", "% "))]
    whole, body = "\n".join(lines), lines[1:] or lines
    present = [mark for mark in _DELIMITERS if mark in whole or (mark == WHITESPACE and "\t" in whole)]
    if len(present) < 2 or (present == ["\t", WHITESPACE] and " " not in whole):
        return present[0] if present else ","
    tables, scores = {}, {}
    for mark in present:
        with suppress(InputError):
            tables[mark] = [split_line(text, mark) for text in lines]
            scores[mark] = _regularity(tables[mark], recognize)
    best = max(scores, key=scores.__getitem__, default=",")
    tied = [mark for mark in scores if scores[mark] == scores[best]]
    if len(tied) < 2 or not scores[best][1]:
        return best
    if WHITESPACE in tied and _spaces_separate(tied, body):
        return WHITESPACE
    if "\t" in tied and WHITESPACE in tied:
        tied.remove(WHITESPACE)
    points = {mark: _points(tables[mark][-len(body) :], mark, tied) for mark in tied}
    close = [mark for mark in tied if points[mark] > max(points.values()) - _MARGIN]
    if len(close) > 1 and close[0] != "\t":
        raise InputError(
            f"the cells could be separated by {' or '.join(map(repr, close))}; set --delimiter. "
            f"The first lines are {listed(lines[:3])}"
        )
    return close[0]


def _regularity(rows: list[list[str]], recognize: HeaderRecognizer) -> tuple[bool, int]:
    """Return whether the rows have a known header, and how many have the commonest width."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
    named = any(len(cells) in (width, width - 1) and recognize(cells) for cells in rows[:TITLE_LINES])
    # One row may disagree at no cost, since a title or a short header does so under any delimiter.
    return named and 2 * agreeing >= len(rows), min(agreeing, max(len(rows) - 1, 2))


def _spaces_separate(tied: list[str], lines: list[str]) -> bool:
    """Whether the commas are only decimal marks, or the tabs only some of the white space between numbers."""
    whole = "\n".join(lines)
    if tied[0] == ",":
        return ", " not in whole and all(map(_DECIMAL_COMMAS.fullmatch, lines))
    if tied[0] != "\t":
        return False
    inner_spaces = any(" " in cell.strip() for text in lines for cell in text.split("\t"))
    return " # " in whole or (inner_spaces and all(map(is_number, whole.split())) and len(tied) == 2)


def _points(rows: list[list[str]], mark: str, tied: list[str]) -> float:
    """Weigh the rows that a delimiter gives: ends share ids, and hold none of the other delimiters."""
    rivals = {
        stray: points for stray, points in _STRAY_POINTS.items() if stray[0] in tied and stray[0] != mark
    }

    def stray_points(cell: str) -> float:
        text = "" if is_number(cell) else cell
        without_lists = text.replace(", ", " ")
        found = (
            points for stray, points in rivals.items() if stray in (without_lists if stray == "," else text)
        )
        return max(found, default=0)

    # The later cells may be free text, where a stray mark says less.
    strays = sum(
        max(stray_points(cell) / (1 + (place > 1)) for place, cell in enumerate(row)) for row in rows if row
    )
    # Cutting ids such as sp|P04637 in two makes a constant of their prefix.
    is_constant = len(rows) > 2 and len({tuple(row[:1]) for row in rows}) == 1
    return (
        SHARING_POINTS * adjacent_sharing([row for row in rows if len(row) > 1])
        - strays / len(rows)
        - is_constant
    )
