"""Splitting the text of a table into cells.

Each block takes the fastest of three paths that fits it. Arrow's CSV reader splits a block whose rows are all
regular. Arrow's string kernels split one that is aligned with runs of spaces. Any other block is split row by
row in Python, which is slow but can skip comments and name the line of a fault.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from cutset.core.errors import InputError
from cutset.core.runtime.machine import usable_cores
from cutset.io.read.faults import FaultLog
from cutset.io.read.sources.source import TextBlock
from cutset.io.read.tables.conversions import Lines
from cutset.io.text.arrays import is_empty

Output = TypeVar("Output")

WHITESPACE = " "
"""As a delimiter, a space stands for any run of spaces and tabs."""
COMMENT_MARKS = ("#", "%", "//")
"""The marks that start a comment. Inside a table a space must follow, since "#ai" may be an id."""
_COMMENT = r"[ \t]*(?:[#%]+|//)(?: |$)"
is_comment = re.compile(_COMMENT).match
_find_words = re.compile(r'"(?:[^"]|"")*"(?![^ \t])|[^ \t]+').findall
_MAX_THREADS = 8


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class TableShape:
    """A table's delimiter, its number of columns, and the line at which its data starts."""

    delimiter: str
    width: int
    first_line: int


@dataclass
class CellBlock:
    """The cells of one block of text, for the columns that were asked for."""

    columns: list[pa.Array]
    lines: Lines
    skipped: int = 0
    """How many lines were empty or comments."""
    faults: FaultLog = field(default_factory=FaultLog)
    short_lines: Sequence[int] = ()
    """The lines that had too few cells, and were padded with empty ones."""


def split_line(text: str, delimiter: str) -> list[str]:
    """Split one line into cells, without their padding and quotes."""
    if delimiter == WHITESPACE:
        words: list[str] = text.split() if text.isascii() and '"' not in text else _find_words(text)
        if "#" in text and "#" in words[2:]:
            del words[words.index("#", 2) :]
        return [_unquoted(word) for word in words] if '"' in text else words
    if '"' not in text:
        return [cell.strip() for cell in text.split(delimiter)]
    return _split_quoted([text], delimiter, strict=False)


def split_rows(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """Yield a row for each record. A comment has no cells."""
    remaining = iter(lines)
    for line, text in remaining:
        if is_comment(text):
            yield Row(line, [])
        elif delimiter != WHITESPACE and '"' in text and _ends_inside_quotes(text, delimiter):
            try:
                yield Row(line, _split_quoted(chain([text], (more for _, more in remaining)), delimiter))
            except InputError:
                raise InputError(f"line {line}: a quotation mark opens a cell and none closes it") from None
        else:
            yield Row(line, split_line(text, delimiter))


def split_words(block: TextBlock) -> tuple[pa.Array, NDArray[np.int64], pa.Array]:
    """Return all of a block's words, how many are on each line, and the lines without their padding."""
    ends = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1
    offsets = pa.py_buffer(np.concatenate([[0], ends]))
    lines = pc.ascii_trim_whitespace(
        pa.LargeStringArray.from_buffers(len(ends), offsets, pa.py_buffer(block.data))
    )
    split = pc.ascii_split_whitespace(lines)
    words, blank = split.flatten(), is_empty(lines)
    counts = np.diff(split.offsets.to_numpy()).astype(np.int64) - blank
    return (words.filter(~is_empty(words)) if blank.any() else words), counts, lines


def blocks_from(blocks: Iterable[TextBlock], first_line: int) -> Iterator[TextBlock]:
    """Leave out the lines before `first_line`."""
    for block in blocks:
        if block.line < first_line:
            *skipped, rest = block.data.split(b"\n", first_line - block.line)
            block = TextBlock(block.line + len(skipped), rest)
        if block.data:
            yield block


def split_table(
    blocks: Iterable[TextBlock],
    shape: TableShape,
    columns: Sequence[int],
    convert: Callable[[CellBlock], None] | None = None,
) -> Iterator[CellBlock]:
    """Split a table's blocks on several threads, and yield their cells in order.

    `convert` changes each block of cells in place, on the thread that split it.
    """

    def split(block: TextBlock) -> CellBlock:
        cells = (
            _split_with_arrow(block, shape, columns)
            or _split_aligned(block, shape, columns)
            or _split_by_row(block, shape, columns)
        )
        if convert is not None:
            convert(cells)
        return cells

    return map_blocks(split, blocks_from(blocks, shape.first_line))


def map_blocks(work: Callable[[TextBlock], Output], blocks: Iterator[TextBlock]) -> Iterator[Output]:
    """Apply `work` to a few blocks at a time, each on a thread, and yield the outputs in order."""
    first = list(islice(blocks, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    threads = min(usable_cores(), _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Output]] = deque()
        for block in chain(first, blocks):
            running.append(pool.submit(work, block))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _split_with_arrow(block: TextBlock, shape: TableShape, columns: Sequence[int]) -> CellBlock | None:
    """Split a block with Arrow's CSV reader. Return None if the result could differ from `_split_by_row`."""
    data, delimiter = block.data, shape.delimiter
    if (b"#" in data or b"%" in data or b"/" in data) and _has_comment(data):
        return None
    codes, quoted = np.frombuffer(data, np.uint8), b'"' in data
    if delimiter == WHITESPACE:
        blank = codes <= ord(" ")
        if quoted or blank[0] or (blank[1:] & blank[:-1]).any():
            return None
        data = data.replace(b"\t", b" ")
    elif quoted and (b' "' in data or data.count(b'"') % 2):
        return None
    cells = _read_csv(data, shape, columns)
    if cells is None:
        return None
    rows = len(cells[0])
    if delimiter != WHITESPACE and (
        b" " in data or (delimiter != "\t" and b"\t" in data) or not data.isascii()
    ):
        cells = [pc.utf8_trim_whitespace(column) for column in cells]
    count = int(np.count_nonzero(breaks := codes == ord("\n")))
    lines: Lines = range(block.line, block.line + count)
    if rows < count:
        lines = block.line + np.flatnonzero(np.diff(np.flatnonzero(breaks), prepend=-1) > 1)
    if rows != len(lines) or is_empty(cells[0]).any():
        return None
    return CellBlock(cells, lines, count - rows)


def _read_csv(data: bytes, shape: TableShape, columns: Sequence[int]) -> list[pa.Array] | None:
    names = [str(index) for index in range(shape.width)]
    wanted = [names[index] for index in dict.fromkeys(columns)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=shape.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table):
        return None
    return [table[names[index]].chunk(0) for index in columns]


def _has_comment(data: bytes) -> bool:
    whole = pa.array([data], pa.large_binary())
    return bool(pc.match_substring_regex(whole, f"(?m)^{_COMMENT}").true_count)


def _split_aligned(block: TextBlock, shape: TableShape, columns: Sequence[int]) -> CellBlock | None:
    """Split rows that are aligned with runs of spaces, skipping comments. Return None unless all are full."""
    if shape.delimiter != WHITESPACE or b'"' in block.data:
        return None
    words, counts, lines = split_words(block)
    kept = (counts > 0) & ~pc.match_substring_regex(lines, f"^{_COMMENT}").to_numpy(zero_copy_only=False)
    if (counts[kept] != shape.width).any():
        return None
    starts = (np.cumsum(counts) - counts)[kept]
    cells = [words.take(starts + index) for index in columns]
    return CellBlock(cells, block.line + np.flatnonzero(kept), len(kept) - len(starts))


def _split_by_row(block: TextBlock, shape: TableShape, columns: Sequence[int]) -> CellBlock:
    """Split any block, padding the rows that are too short and recording those that are too long."""
    rows, lines, short, skipped, faults = [], [], [], 0, FaultLog()
    for line, cells in split_rows(block.lines(), shape.delimiter):
        if not any(cells):
            skipped += 1
        elif len(cells) == shape.width or (len(cells) > shape.width and not any(cells[shape.width :])):
            rows.append(cells)
            lines.append(line)
        elif cells[0].startswith(COMMENT_MARKS):
            skipped += 1
        elif len(cells) < shape.width:
            rows.append(cells + [""] * (shape.width - len(cells)))
            lines.append(line)
            short.append(line)
        else:
            cause = f"the row has {len(cells)} cells, but the table has {shape.width} columns"
            advice = "; give every row a weight or none, or set --format adjlist" if shape.width == 2 else ""
            faults.add("width", line, cause + advice)
    arrays = [pa.array([row[index] for row in rows], pa.string()) for index in columns]
    return CellBlock(arrays, np.array(lines, np.int64), skipped, faults, short)


def _split_quoted(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> list[str]:
    terminated = (text + "\n" for text in lines)
    try:
        cells = next(csv.reader(terminated, delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error as error:
        raise InputError(f"a quoted cell cannot be read ({error})") from error
    return [cell.strip() for cell in cells]


def _ends_inside_quotes(text: str, delimiter: str) -> bool:
    """Whether a quoted cell is still open at the end of a line, so that the parser asks for another."""
    following = iter([text, ""])
    _split_quoted(following, delimiter, strict=False)
    return next(following, None) is None


def _unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if len(word) > 1 and word[0] == word[-1] == '"' else word
