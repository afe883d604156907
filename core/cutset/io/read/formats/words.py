"""Text as columns of words, for the formats whose lines are not the rows of one table."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import split_words
from cutset.io.text.arrays import concatenated_bytes, is_empty

PLACEHOLDER = "\0"
"""Stands for a quoted word while the rest is split. No text that reaches a reader holds it."""


class Words(NamedTuple):
    cells: pa.Array
    lines: Offsets
    quoted: NDArray[np.bool_]


def start_of_text(source: Source, size: int) -> str:
    """Return the text in a file's first bytes, with line feeds, for recognising its format."""
    start = source.head[:size]
    # Finding the encoding takes a pass over megabytes, which plain ASCII does not need.
    text = start.decode("ascii" if start.isascii() and b"\0" not in start else source.encoding, "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def split_quoted_words(block: TextBlock, pattern: re.Pattern[bytes], spaced: dict[bytes, bytes]) -> Words:
    """Split a text at white space, but not inside quotes, which are removed.

    `pattern` has one group, which matches a quoted word or a comment. A comment does not start with a quote,
    and is dropped. Outside both, each key of `spaced` is first replaced by its value.
    """
    parts, strings = pattern.split(block.data), []
    for place in range(1, len(parts), 2):
        if parts[place][0] in b"\"'":
            strings.append(parts[place][1:-1])
            parts[place] = b" \0 " + b"\n" * parts[place].count(b"\n")
        else:
            parts[place] = b""
    data = b"".join(parts)
    for symbol, replacement in spaced.items():
        data = data.replace(symbol, replacement)
    cells, counts, _ = split_words(TextBlock(block.line, data))
    quoted = np.zeros(len(cells), bool)
    if strings:
        mask = pc.equal(cells, PLACEHOLDER)
        cells = pc.replace_with_mask(cells, mask, pa.array(strings, cells.type))
        quoted = mask.to_numpy(zero_copy_only=False)
    return Words(cells, np.repeat(block.line + np.arange(len(counts)), counts), quoted)


def split_cells(data: bytes, delimiter: str) -> tuple[pa.Array, Offsets, pa.Array]:
    """Return what `split_words` does, for cells between delimiters. They lose their padding."""
    whole = pa.array([data], pa.large_string())
    lines = pc.utf8_rtrim_whitespace(pc.split_pattern(whole, "\n").flatten())
    split, blank = pc.split_pattern(lines, delimiter), is_empty(lines)
    counts = np.diff(split.offsets.to_numpy()).astype(np.int64) - blank
    return pc.utf8_trim_whitespace(split.filter(~blank).flatten()), counts, lines


def spread(starts: Offsets, counts: Offsets) -> tuple[Offsets, Offsets]:
    """Return every place in some runs of consecutive places, and the run that each is in."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(runs)) + (starts - (np.cumsum(counts) - counts))[runs], runs


def nth_words(words: pa.Array, starts: Offsets, counts: Offsets, place: int) -> pa.Array:
    """Return the word at one place of each line, counted from 0, or null where the line is too short."""
    return words.take(pa.array(starts + place, mask=counts <= place))


def unescaped(cells: pa.Array, entity: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> pa.Array:
    """Replace the entities, which start with "&", in the few cells that have any."""
    if not (concatenated_bytes(cells) == ord("&")).any():
        return cells
    escaped = pc.match_substring(cells, "&")
    plain = [entity.sub(replace, cell) for cell in cells.filter(escaped).to_pylist()]
    return pc.replace_with_mask(cells, escaped, pa.array(plain, cells.type))
