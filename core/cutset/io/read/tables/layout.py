"""Finding the layout of a table in text: its delimiter, its header, and the comments and titles above it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from cutset.core.errors import InputError
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.cells import (
    COMMENT_MARKS,
    WHITESPACE,
    Row,
    TableShape,
    blocks_from,
    split_line,
    split_rows,
)
from cutset.io.read.tables.columns import find_numbered_ends, is_weight_name
from cutset.io.read.tables.conversions import is_number
from cutset.io.text.messages import shown

SAMPLE_LINES = 64
_TITLE_LINES = 12
_DELIMITERS = ("\t", ";", ",", "|", WHITESPACE)
_DECIMAL_COMMAS = re.compile(r"\s*[^,\s]+\s+[^,\s]+(?:\s+(?:[^,\s]+|[-\d.]+,[\de-]+))+\s*")

HeaderRecognizer = Callable[[Sequence[str]], object]
"""Returns a true value for a row that has the names expected in the header of this kind of table."""


@dataclass
class TableLayout:
    """A sample from the top of a table, and what it shows about how the table is written."""

    delimiter: str
    rows: list[Row]
    """The table's first rows, starting with its header if it has one."""
    comments: list[str]
    """The comments above it."""
    known_header: bool = False
    """Whether the first row was recognised as a header by its names."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        """How many cells most rows have. The first row, which may be a header, only breaks a tie."""
        counts = Counter(len(row.cells) for row in self.rows[1:] or self.rows)
        return max(counts, key=lambda width: (counts[width], width == len(self.rows[0].cells), width))

    def shape(self, *, header: bool, width: int) -> TableShape:
        first = self.rows[0]
        below = 1 + sum(cell.count("\n") for cell in first.cells) if header else 0
        return TableShape(self.delimiter, width, first.line + below)

    def drop_titles(self, count: int) -> None:
        """Remove the first rows from the sample, with a note for each."""
        for line, cells in self.rows[:count]:
            self.notes.append(f"line {line} is skipped as a title: {shown(' '.join(cells).strip())}")
        del self.rows[:count]

    def column(self, index: int, *, header: bool) -> list[str]:
        """Return a column's cells in the sample, leaving out the first row if it is a `header`."""
        return [row.cells[index] if index < len(row.cells) else "" for row in self.rows[header:]]


def find_layout(
    blocks: Iterable[TextBlock],
    recognize: HeaderRecognizer,
    *,
    delimiter: str | None,
    skip_lines: int,
    header: bool | None,
) -> TableLayout:
    """Work out the layout from the first lines of a text. It has no rows if the text is only comments."""
    comments, sample = _split_leading_comments(_numbered_lines(blocks_from(blocks, skip_lines + 1)))
    if header is False:
        recognize = _never
    if delimiter is None:
        delimiter = _choose_delimiter([text for _, text in sample if text.strip()], recognize)
        # If the header is a single known name, the table has one column, and spaces belong to the ids.
        if delimiter == WHITESPACE and len(top := sample[0][1].split()) == 1 and recognize(top):
            delimiter = ","
    rows = _sample_rows(sample, delimiter)
    layout = TableLayout(delimiter, rows, [text for _, text in comments])
    known = next(
        (index for index, row in enumerate(rows[:_TITLE_LINES]) if _is_header(row, layout, recognize)), None
    )
    # A header that comes below rows of data is only a repeat, from files that were concatenated.
    if known is not None and not (known and _are_data(rows[:known], rows[known:])):
        layout.known_header = True
        layout.drop_titles(known)
    elif rows:
        layout.drop_titles(_count_titles(layout))
        _restore_commented_rows(layout, comments, recognize, header=header)
    return layout


def is_counter(cells: list[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether cells count up from one of `starts`."""
    return any(cells == [str(start + step) for step in range(len(cells))] for start in starts)


def _never(_: Sequence[str]) -> bool:
    return False


def _numbered_lines(blocks: Iterable[TextBlock]) -> Iterator[tuple[int, str]]:
    for first, data in blocks:
        for line, match in enumerate(re.finditer(rb"(.*)\n", data), first):
            yield line, match[1].decode()


def _split_leading_comments(
    lines: Iterator[tuple[int, str]],
) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
    """Return the comments at the top, and a sample of the lines after them."""
    comments: list[tuple[int, str]] = []
    for line, text in lines:
        if text.lstrip(" \t").startswith(COMMENT_MARKS):
            comments.append((line, text))
            del comments[SAMPLE_LINES:-SAMPLE_LINES]
        elif text.strip(' \t,;"'):
            return comments, list(islice(chain([(line, text)], lines), SAMPLE_LINES))
    return comments, []


def _sample_rows(sample: list[tuple[int, str]], delimiter: str) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(row for row in split_rows(sample, delimiter) if any(row.cells))
    except InputError:
        # The sample may end inside a quoted cell. A real fault is met again when the table is read.
        if not rows:
            raise
    return rows


def _choose_delimiter(lines: list[str], recognize: HeaderRecognizer) -> str:
    """Return the delimiter that gives a known header, or else the most rows of one width."""
    lines = [text for text in lines if not text.lstrip().startswith(("# ", "% "))]
    whole = "\n".join(lines)
    present = [mark for mark in _DELIMITERS if mark in whole or (mark == WHITESPACE and "\t" in whole)]
    if len(present) < 2 or (present == ["\t", WHITESPACE] and " " not in whole):
        return present[0] if present else ","
    scores = {}
    for mark in present:
        with suppress(InputError):
            rows = [split_line(text, mark) for text in lines]
            widths = Counter(len(cells) for cells in rows if len(cells) > 1)
            width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
            named = any(
                len(cells) in (width, width - 1) and recognize(cells) for cells in rows[:_TITLE_LINES]
            )
            # One row may disagree at no cost, since a title or a short header does so under any delimiter.
            scores[mark] = (named and 2 * agreeing >= len(rows), min(agreeing, max(len(rows) - 1, 2)))
    best = max(scores, key=scores.__getitem__, default=",")
    body = lines[1:] or lines
    tied = [mark for mark in scores if mark != WHITESPACE and scores[mark] == scores[best]]
    if len(tied) > 1 and scores[best][1]:
        best = _break_tie(tied, body)
    if scores.get(WHITESPACE) == scores.get(best):
        if best == "," and all(map(_DECIMAL_COMMAS.fullmatch, body)) and ", " not in whole:
            return WHITESPACE
        if best == "\t" and " # " in whole:
            return WHITESPACE
        if best == "\t" and all(is_number(word) for text in body for word in text.split()):
            inner_spaces = any(" " in cell.strip() for text in body for cell in text.split("\t"))
            return WHITESPACE if inner_spaces else best
    return best


def _break_tie(tied: list[str], lines: list[str]) -> str:
    """Return the delimiter that leaves none of the others inside an id."""

    def is_clean(mark: str, *, allow_comma_space: bool) -> bool:
        ids = [cell for text in lines for cell in split_line(text, mark)[:2] if not is_number(cell)]
        text = "\n".join(ids).replace(", ", " ") if allow_comma_space else "\n".join(ids)
        return not any(other in text for other in tied if other != mark)

    for allow_comma_space in (False, True):
        if clean := [mark for mark in tied if is_clean(mark, allow_comma_space=allow_comma_space)]:
            tied = clean
            break
    # Ids hold commas and bars, but hardly ever tabs.
    if len(tied) == 1 or tied[0] == "\t":
        return tied[0]
    raise InputError(f"the cells could be separated by {' or '.join(map(repr, tied))}; set --delimiter")


def _is_header(row: Row, layout: TableLayout, recognize: HeaderRecognizer) -> bool:
    if not recognize(row.cells):
        return False
    # A sentence such as "Calls from Ann to Bob" has the words of a header, but not the table's width.
    return layout.delimiter != WHITESPACE or len(row.cells) in (layout.width, layout.width - 1)


def _are_data(above: list[Row], below: list[Row]) -> bool:
    """Whether the rows `above` a header have the width of the table `below` it, and share ids with it."""
    ids = {cell for row in below for cell in row.cells[:2] if cell}
    shaped = [row.cells[:2] for row in above if len(row.cells) == len(below[0].cells) and all(row.cells[:2])]
    return len(shaped) == len(above) and any(map(ids.intersection, shaped))


def _count_titles(layout: TableLayout) -> int:
    """Count the rows at the top that have neither the table's shape nor any of its ids."""
    width, rows = layout.width, layout.rows
    for count, (_, cells) in enumerate(rows[: min(_TITLE_LINES, len(rows) - 1)]):
        filled = [cell for cell in cells if cell]
        shaped = len(filled) > 1 and (len(cells) in (width, width - 1) or layout.delimiter != WHITESPACE)
        recurs = any(filled[0] in row.cells[:2] for row in rows[count + 1 :])
        if width == 1 or shaped or recurs or is_number(filled[0]):
            return count
    return min(_TITLE_LINES, len(rows) - 1)


def _restore_commented_rows(
    layout: TableLayout, comments: list[tuple[int, str]], recognize: HeaderRecognizer, *, header: bool | None
) -> None:
    """Move the last comments into the table if they are its header, or rows whose ids start with a mark."""
    width = layout.width
    marks_in_ids = {
        cell[0] for row in layout.rows for cell in row.cells[:2] if cell.startswith(COMMENT_MARKS)
    }
    for line, text in reversed(comments):
        if header is not False and (
            names := _header_in_comment(layout, line, text, recognize, header=header)
        ):
            layout.rows.insert(0, Row(line, names))
            layout.known_header = True
            return
        cells = next(split_rows([(line, text.replace('"', "'"))], layout.delimiter)).cells
        if len(cells) != width:
            return
        if cells[0][:1] not in marks_in_ids:
            if not any(cell in row.cells for cell in cells[1:2] for row in layout.rows):
                return
            if header is not False:
                layout.warnings.append(f"line {line} is skipped as a comment; --no-header reads it as a row")
                return
        layout.rows.insert(0, Row(line, split_line(text, layout.delimiter)))


def _header_in_comment(
    layout: TableLayout, line: int, text: str, recognize: HeaderRecognizer, *, header: bool | None
) -> list[str] | None:
    """Return the names in a comment, if it is the table's header."""
    names = split_line(text.lstrip("#%/ \t"), layout.delimiter)
    ids = {cell for row in layout.rows for cell in row.cells[:2]}
    hashtags = any(cell.startswith(COMMENT_MARKS) for cell in (*ids, *names))
    likely = find_numbered_ends(names) or any(map(is_weight_name, names[2:]))
    known = recognize(names) or (likely and not hashtags and ids.isdisjoint(names))
    if len(names) == layout.width:
        return names if known else None
    if len(names) != layout.width - 1 or len(names) < 2 or split_line(text, layout.delimiter)[0] != "#":
        return None
    # The mark itself may head a column of row numbers.
    numbered = is_counter(layout.column(0, header=False))
    if layout.delimiter != WHITESPACE:
        return ["", *names] if known or numbered else None
    if known and numbered and header is None:
        raise InputError(
            f"line {line}: '#' could head a column of row numbers or start a comment; "
            "set --header or --no-header"
        )
    return ["", *names] if known and numbered else None


def has_header(layout: TableLayout, id_columns: int) -> bool | None:
    """Whether a first row of unknown names is a header. None if the sample cannot tell."""
    first = layout.rows[0].cells
    # Files that were joined end to end repeat their header.
    rest = [row for row in layout.rows if row.cells != first]
    ids = {cell for row in rest for cell in row.cells[:id_columns]}
    if not rest or (first[0] and ids.intersection(first[:id_columns])):
        return False
    if not first[0]:
        below = layout.column(0, header=True)
        numbered = len(first) > id_columns and is_counter(below, [0])
        return numbered or (all(below) and not ids.intersection(first[1:id_columns]))
    # pandas names unnamed columns 0, 1, 2 and so on.
    if first[0] == "0" and is_counter(first) and not any(map(is_number, ids)):
        return True
    numeric = []
    for index, cell in enumerate(first):
        below = [value for row in rest for value in row.cells[index : index + 1] if value]
        if cell and below and 10 * sum(map(is_number, below)) >= 8 * len(below):
            numeric.append(is_number(cell))
    if numeric:
        return not numeric[0]
    return False if any(map(is_number, first[:id_columns])) else None
