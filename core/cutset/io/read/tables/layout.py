"""Finding the layout of a table in text: its delimiter, its header, and the comments and titles above it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice, zip_longest

from cutset.core.errors import InputError
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.cells import (
    COMMENT_MARKS,
    WHITESPACE,
    Row,
    TableShape,
    blocks_from,
    is_comment,
    split_line,
    split_rows,
)
from cutset.io.read.tables.conversions import is_number
from cutset.io.read.tables.delimiters import TITLE_LINES, HeaderRecognizer, choose_delimiter
from cutset.io.read.tables.ends import SAMPLE_ROWS, Column
from cutset.io.read.tables.id_spellings import NEVER_IDS
from cutset.io.read.tables.names import find_numbered_ends, is_weight_name
from cutset.io.text.messages import shown

SAMPLE_LINES = 64
_RUN_LINES = 32
_RUNS = SAMPLE_ROWS // _RUN_LINES
"""Columns are weighed on so many runs of consecutive rows."""
_RUN = re.compile(rb"(?:.*\n){1,%d}" % _RUN_LINES)


@dataclass
class TableLayout:
    """A sample from the top of a table, and what it shows about how the table is written."""

    delimiter: str
    rows: list[Row]
    """The table's first rows, starting with its header if it has one."""
    comments: list[str]
    """The comments above it."""
    first_block: TextBlock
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

    def sample_columns(self, shape: TableShape) -> list[list[str]]:
        """Return each column's cells in rows of data. With a choice of ends, they span the first block."""
        rows = [cells for line, cells in self.rows if line >= shape.first_line]
        block = next(blocks_from([self.first_block], shape.first_line), None)
        if block and shape.width > 2 and len(rows) > _RUN_LINES:
            spread = [split_line(text, self.delimiter) for text in _spread_lines(block.data)]
            # A line that is only part of a quoted cell seldom has the table's width.
            fewest = shape.width if "\n" in "".join(chain.from_iterable(rows)) else 1
            rows = max(rows, [cells for cells in spread if len(cells) >= fewest and any(cells)], key=len)
        if self.rows[0].line < shape.first_line:
            rows = [cells for cells in rows if cells != self.rows[0].cells]
        columns = zip_longest([""] * shape.width, *rows, fillvalue="")
        return [list(cells[1:]) for cells in islice(columns, shape.width)]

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
    remaining = blocks_from(blocks, skip_lines + 1)
    first_block = next(remaining, TextBlock(1, b""))
    comments, sample = _split_leading_comments(_numbered_lines(chain([first_block], remaining)))
    if header is False:
        recognize = _never
    if delimiter is None:
        delimiter = choose_delimiter([text for _, text in sample if text.strip()], recognize)
        # If the header is a single known name, the table has one column, and spaces belong to the ids.
        if delimiter == WHITESPACE and len(top := sample[0][1].split()) == 1 and recognize(top):
            delimiter = ","
    rows = _sample_rows(sample, delimiter)
    layout = TableLayout(delimiter, rows, [text for _, text in comments], first_block)
    known = next(
        (index for index, row in enumerate(rows[:TITLE_LINES]) if _is_header(row, layout, recognize)), None
    )
    # A header that comes below rows of data is only a repeat, from files that were concatenated.
    if known is not None and not (known and _are_data(rows[:known], rows[known:])):
        layout.known_header = True
        layout.drop_titles(known)
    elif rows:
        layout.drop_titles(_count_titles(layout))
        _restore_commented_rows(layout, comments, recognize, header=header)
    return layout


def spread_rows(count: int) -> list[int]:
    """Return which of `count` rows make the sample: runs from all over them, since they may be sorted."""
    if count <= SAMPLE_ROWS:
        return list(range(count))
    return [run * count // _RUNS + row for run in range(_RUNS) for row in range(_RUN_LINES)]


def _spread_lines(data: bytes) -> list[str]:
    """Return runs of lines from all over a block, as `spread_rows` would."""
    runs, end = [], 0
    for run in range(_RUNS):
        if match := _RUN.match(data, max(end, data.rfind(b"\n", 0, run * len(data) // _RUNS) + 1)):
            runs.append(match[0])
            end = match.end()
    return list(filterfalse(is_comment, b"".join(runs).decode().split("\n")))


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
        if text.lstrip(" \t").startswith(COMMENT_MARKS) and not text.startswith(NEVER_IDS):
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
    for count, (_, cells) in enumerate(rows[: min(TITLE_LINES, len(rows) - 1)]):
        filled = [cell for cell in cells if cell]
        shaped = len(filled) > 1 and (len(cells) in (width, width - 1) or layout.delimiter != WHITESPACE)
        if width == 1 or shaped:
            return count
        ids = {cell for row in rows[count + 1 :] for cell in row.cells[:2]}
        if filled[0] in ids or is_number(filled[0]) or (len(filled) > 2 and ids.issuperset(filled[1:])):
            return count
    return min(TITLE_LINES, len(rows) - 1)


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
    # "u7" above "u12" and "u3" is one more id.
    is_like_the_rest = all(
        re.search(r"\d", cell) and Column([cell]).forms <= Column(layout.column(index, header=True)).forms
        for index, cell in enumerate(first[:id_columns])
    )
    return False if is_like_the_rest or any(map(is_number, first[:id_columns])) else None
