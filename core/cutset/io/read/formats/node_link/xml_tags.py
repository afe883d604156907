"""Locating the tags and attributes of well-formed XML that has no comments, instructions or CDATA."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.errors import LimitError
from cutset.core.runtime.machine import usable_cores
from cutset.io.text.arrays import group_places

_BLOCK_BYTES = 2**19
_MAX_THREADS = 4
_MAX_ATTRIBUTES = 1000
_OPEN, _CLOSE, _SLASH, _QUOTE, _APOSTROPHE = b"<>/\"'"
_NAMES = re.compile(r"""(?:<([^\s/]+)|["'])\s*([^\s=/]*)""")
"""The text before a tag's quoted value or its end: the element's name if it is first, and an attribute's."""


class Values(NamedTuple):
    """Attributes of one name: the elements that have them, and where each value starts and ends."""

    elements: Offsets
    starts: Offsets
    ends: Offsets


class Elements(NamedTuple):
    """For each element, where its start tag is, how deep it lies, and where its text starts and ends."""

    places: Offsets
    depths: NDArray[np.int32]
    text_starts: Offsets
    text_ends: Offsets


class Tags(NamedTuple):
    """The start tags of a text, counted from 0. The lists have a part for each block and spelling."""

    elements: Elements
    named: dict[str, list[Offsets]]
    """The elements of each name, without its prefix."""
    values: dict[str, list[Values]]
    depth: int
    """How many more elements are open at the end of the text than at its start."""


def find_tags(data: bytes, start: int) -> Tags:
    """Return the tags from the one at `start` on. Blocks of the text are scanned on several threads."""
    bounds = [start]
    while bounds[-1] < len(data):
        end = data.find(b"<", bounds[-1] + _BLOCK_BYTES)
        bounds.append(len(data) if end < 0 else end)
    if len(bounds) == 2:
        return _scan(data, *bounds)
    with ThreadPoolExecutor(min(usable_cores(), _MAX_THREADS)) as pool:
        return _joined(list(pool.map(partial(_scan, data), bounds, bounds[1:])))


def _joined(blocks: list[Tags]) -> Tags:
    named: dict[str, list[Offsets]] = {}
    values: dict[str, list[Values]] = {}
    count = depth = 0
    for block in blocks:
        block.elements.depths[:] += depth
        for name, groups in block.named.items():
            named.setdefault(name, []).extend(group + count for group in groups)
        for name, parts in block.values.items():
            values.setdefault(name, []).extend(
                part._replace(elements=part.elements + count) for part in parts
            )
        count, depth = count + len(block.elements.places), depth + block.depth
    columns = zip(*(block.elements for block in blocks), strict=True)
    return Tags(Elements(*map(np.concatenate, columns)), named, values, depth)


def _scan(data: bytes, start: int, end: int) -> Tags:
    """Return the tags between two places that are outside any tag."""
    codes = np.frombuffer(data, np.uint8, end - start, start)
    # "<" and ">" differ in one bit.
    is_mark = ((codes | 2) == _CLOSE) | (codes == _QUOTE)
    if data.find(b"'", start, end) >= 0:
        is_mark |= codes == _APOSTROPHE
    marks = np.flatnonzero(is_mark)
    symbols = codes.take(marks)
    marks += start
    whole = np.frombuffer(data, np.uint8)
    # Every "<" starts a tag, but ">" and quotes may also be part of a text or a value.
    tags = np.flatnonzero(symbols == _OPEN)
    tag_places = marks.take(tags)
    starts = np.flatnonzero(whole.take(tag_places + 1) != _SLASH)
    named, values, last_marks = _read_tags(data, marks, symbols, tags.take(starts))
    text_starts = marks.take(last_marks) + 1
    has_content = whole.take(text_starts - 2) != _SLASH
    steps = np.full(len(tags), -1, np.int32)
    steps[starts] = has_content
    depths = np.cumsum(steps, dtype=np.int32)
    text_ends = np.where(has_content, np.append(tag_places, end).take(starts + 1), text_starts)
    elements = Elements(tag_places.take(starts), depths.take(starts) - has_content, text_starts, text_ends)
    return Tags(elements, named, values, int(depths[-1]))


def _read_tags(
    data: bytes, marks: Offsets, symbols: NDArray[np.uint8], tags: Offsets
) -> tuple[dict[str, list[Offsets]], dict[str, list[Values]], Offsets]:
    """Return start tags by name, their attributes, and the mark that ends each.

    All tags move on by one attribute in each round. `marks` are the places of the brackets and quotes,
    which `symbols` are. `tags` count among them.
    """
    pieces = pa.LargeStringArray.from_buffers(len(marks) - 1, pa.py_buffer(marks), pa.py_buffer(data))
    named: dict[str, list[Offsets]] = {}
    values: dict[str, list[Values]] = {}
    rows, cursors, last_marks = np.arange(len(tags)), tags, np.empty(len(tags), np.int64)
    for _ in range(_MAX_ATTRIBUTES + 2):
        if not len(rows):
            return named, values, last_marks
        last_marks[rows] = following = cursors + 1
        goes_on = symbols.take(following) != _CLOSE
        closing = _closing_quotes(symbols, following, goes_on)
        for piece, group in group_places(pieces.take(cursors)):
            element, attribute = _NAMES.findall(piece)[0]
            if element:
                named.setdefault(element.rpartition(":")[2], []).append(group)
            if attribute:
                bounds = marks.take(following.take(group)) + 1, marks.take(closing.take(group))
                values.setdefault(attribute, []).append(Values(rows.take(group), *bounds))
        rows, cursors = rows[goes_on], closing[goes_on]
    raise LimitError(f"an XML tag has more than the limit of {_MAX_ATTRIBUTES:,} attributes")


def _closing_quotes(symbols: NDArray[np.uint8], opening: Offsets, is_quote: NDArray[np.bool_]) -> Offsets:
    """Return the mark that closes each quoted value. It is the next, unless the value holds other marks."""
    closing, quotes = opening + 1, symbols.take(opening)
    if len(later := np.flatnonzero(is_quote & (symbols.take(closing, mode="clip") != quotes))):
        for quote in (_QUOTE, _APOSTROPHE):
            rows, alike = later[quotes[later] == quote], np.flatnonzero(symbols == quote)
            closing[rows] = alike[np.searchsorted(alike, closing[rows])]
    return closing
