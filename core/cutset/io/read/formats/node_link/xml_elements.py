"""The elements of an XML file, as columns.

Expat checks that the whole file is well formed and declares no entities. A call into Python for each element
would take ten times as long as that check, so the tags of the checked text are then located with NumPy.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from html import escape
from typing import Any, NamedTuple
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError, LimitError
from cutset.io.read.formats.words import unescaped
from cutset.io.read.sources.source import Source
from cutset.io.text.arrays import concatenated_bytes

_BLOCK_BYTES = 2**19
_MAX_ATTRIBUTES_OF_A_TAG = 1000
_MAX_LEVELS = 8
"""How far above an element the one that it belongs to may be. yEd has a group's label five levels down."""
_OPEN, _CLOSE, _SLASH, _QUOTE, _APOSTROPHE = b"<>/\"'"
_NAMES = re.compile(r"""(?:<([^\s/]+)|["'])\s*([^\s=/]*)""")
"""The text before a tag's quoted value or its end: the element's name if it is first, and an attribute's."""
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]+)|#([0-9]+)|([^;]*));")
_PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}
_NO_ENTITIES = "XML entities are not allowed, because they can expand without limit or load other files"


class _Values(NamedTuple):
    """Attributes of one name: the elements that have them, and where each value starts and ends."""

    elements: Offsets
    starts: Offsets
    ends: Offsets


class _Tags(NamedTuple):
    """The start tags of a stretch of the text."""

    places: Offsets
    kinds: NDArray[np.int32]
    """The code of each element's name."""
    depths: NDArray[np.int32]
    text_starts: Offsets
    text_ends: Offsets


class XmlElements:
    """A document's elements, numbered in the order of their start tags. Names come without their prefix."""

    def __init__(self, source: Source, root: str, encoding: str | None) -> None:
        self._data, start = _checked_elements(_as_utf8(source.stream().read(), encoding), root)
        self._codes_by_name: dict[str, int] = {}
        self._values: dict[str, list[_Values]] = {}
        self._count = self._depth = 0
        blocks = []
        while start < len(self._data):
            end = self._data.find(b"<", start + _BLOCK_BYTES) % (len(self._data) + 1)
            blocks.append(self._scan(start, end))
            start = end
        self._tags = _Tags(*map(np.concatenate, zip(*blocks, strict=True)))

    def named(self, name: str) -> Offsets:
        """Return the elements that have this name."""
        if name not in self._codes_by_name:
            return np.empty(0, np.int64)
        return np.flatnonzero(self._tags.kinds == self._codes_by_name[name])

    def lines(self, elements: Offsets) -> Sequence[int]:
        return _LineNumbers(self._data, self._tags.places[elements])

    def attribute(self, elements: Offsets, name: str) -> pa.Array:
        """Return an attribute of some elements, with null for those that lack it."""
        if name not in self._values or not len(elements):
            return pa.nulls(len(elements), pa.large_string())
        starts, ends = np.zeros((2, self._count), np.int64)
        for values in self._values[name]:
            starts[values.elements], ends[values.elements] = values.starts, values.ends
        starts, ends = starts[elements], ends[elements]
        present = ends > 0
        if present.all():
            return self._slices(starts, ends, in_tag=True)
        cells = self._slices(starts[present], ends[present], in_tag=True)
        return cells.take(pa.array(np.cumsum(present) - 1, mask=~present))

    def attributes(self, elements: Offsets, *names: str) -> list[dict[str, str]]:
        """Return a few elements as dictionaries of those of the named attributes that each has."""
        columns = [self.attribute(elements, name).to_pylist() for name in names]
        return [
            {name: value for name, value in zip(names, values, strict=True) if value is not None}
            for values in zip(*columns, strict=True)
        ]

    def text(self, elements: Offsets) -> pa.Array:
        """Return the text of some elements, up to any child and without its padding."""
        starts, ends = self._tags.text_starts[elements], self._tags.text_ends[elements]
        return pc.utf8_trim_whitespace(self._slices(starts, ends, in_tag=False))

    def inside(self, elements: Offsets, owners: Offsets, *, levels: int = 1) -> tuple[Offsets, Offsets]:
        """Return the elements at most `levels` below one of `owners`, and the nearest owner's place."""
        if not len(elements) or not len(owners):
            return elements[:0], owners[:0]
        places = np.full(self._count, -1)
        places[owners] = np.arange(len(owners))
        ancestors, found = elements, np.full(len(elements), -1)
        for _ in range(min(levels, _MAX_LEVELS)):
            ancestors = self._parents[ancestors]
            found = np.where(found < 0, places[ancestors], found)
        return elements[found >= 0], found[found >= 0]

    @cached_property
    def _parents(self) -> Offsets:
        """Each element's parent, which is the last before it that is one level up. The root is its own."""
        keys = self._tags.depths.astype(np.int64) * self._count + np.arange(self._count)
        ordered = np.sort(keys)
        return ordered[np.maximum(np.searchsorted(ordered, keys - self._count) - 1, 0)] % self._count

    def _scan(self, start: int, end: int) -> _Tags:
        """Return the start tags between two places that are outside any tag, and record their attributes."""
        codes = np.frombuffer(self._data, np.uint8, end - start, start)
        # "<" and ">" differ in one bit.
        is_mark = ((codes | 2) == _CLOSE) | (codes == _QUOTE)
        if self._data.find(b"'", start, end) >= 0:
            is_mark |= codes == _APOSTROPHE
        marks = np.flatnonzero(is_mark)
        symbols = codes.take(marks)
        # In well-formed XML without comments, every "<" starts a tag.
        tags = np.flatnonzero(symbols == _OPEN)
        tag_places = marks.take(tags)
        is_start = codes.take(tag_places + 1) != _SLASH
        starts = np.flatnonzero(is_start)
        kinds, last_marks = self._read_tags(codes, marks, symbols, tags.take(starts), start)
        tag_ends = marks.take(last_marks)
        has_content = codes.take(tag_ends - 1) != _SLASH
        steps = np.full(len(tags), -1, np.int32)
        steps[starts] = has_content
        depths = self._depth + np.cumsum(steps, dtype=np.int32)
        text_ends = np.where(has_content, np.append(tag_places, len(codes)).take(starts + 1), tag_ends + 1)
        self._count, self._depth = self._count + len(starts), int(depths[-1])
        places = tag_places.take(starts) + start
        return _Tags(
            places, kinds, depths.take(starts) - has_content, tag_ends + (start + 1), text_ends + start
        )

    def _read_tags(
        self, codes: NDArray[np.uint8], marks: Offsets, symbols: NDArray[np.uint8], tags: Offsets, start: int
    ) -> tuple[NDArray[np.int32], Offsets]:
        """Return the code of each tag's name and the mark that ends it. All tags take one attribute a round.

        `marks` are the places of the brackets and quotes, which `symbols` are. `tags` count among them.
        """
        pieces = pa.LargeStringArray.from_buffers(len(marks) - 1, pa.py_buffer(marks), pa.py_buffer(codes))
        kinds, last_marks = np.empty(0, np.int32), np.empty(len(tags), np.int64)
        rows, cursors = np.arange(len(tags)), tags
        for round in range(_MAX_ATTRIBUTES_OF_A_TAG + 2):
            if not len(rows):
                return kinds, last_marks
            quotes = symbols.take(cursors + 1)
            last_marks[rows] = cursors + 1
            goes_on = np.flatnonzero(quotes != _CLOSE)
            encoded = pieces.take(cursors.take(goes_on) if round else cursors).dictionary_encode()
            spellings = encoded.indices.to_numpy()
            names = [_NAMES.findall(piece)[0] for piece in encoded.dictionary.to_pylist()]
            if not round:
                known = self._codes_by_name
                distinct = [known.setdefault(name.rpartition(":")[2], len(known)) for name, _ in names]
                kinds, spellings = np.array(distinct, np.int32).take(spellings), spellings.take(goes_on)
            rows, opening = rows.take(goes_on), cursors.take(goes_on) + 1
            cursors = _closing_quotes(symbols, opening, quotes.take(goes_on))
            values = _Values(
                rows + self._count, marks.take(opening) + (start + 1), marks.take(cursors) + start
            )
            self._record([name for _, name in names], spellings, values)
        raise LimitError(f"an XML tag has more than the limit of {_MAX_ATTRIBUTES_OF_A_TAG:,} attributes")

    def _record(self, names: list[str], codes: NDArray[np.int32], values: _Values) -> None:
        """File values under their attributes' names, which `codes` give as places in `names`."""
        if len(names) == 1:
            self._values.setdefault(names[0], []).append(values)
            return
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for name, places in zip(names, groups, strict=False):
            self._values.setdefault(name, []).append(_Values(*(column.take(places) for column in values)))

    def _slices(self, starts: Offsets, ends: Offsets, *, in_tag: bool) -> pa.Array:
        """Return stretches of the text, which come in order, with their character references replaced."""
        if not len(starts):
            return pa.array([], pa.large_string())
        bounds = np.stack([starts, ends], axis=1).ravel()
        with_gaps = pa.LargeStringArray.from_buffers(
            len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self._data)
        )
        cells = with_gaps.take(np.arange(0, len(bounds), 2))
        if in_tag and concatenated_bytes(cells).min(initial=255) < ord(" "):
            cells = pc.replace_substring_regex(cells, "[\t\n]", " ")
        return unescaped(cells, _REFERENCE, _character)


class _LineNumbers(Sequence[int]):
    """The lines of some places in a text. They are counted only when an error needs one."""

    def __init__(self, data: bytes, places: Offsets) -> None:
        self._data, self._places = data, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._numbers[index]

    @cached_property
    def _numbers(self) -> Offsets:
        line_ends = np.flatnonzero(np.frombuffer(self._data, np.uint8) == ord("\n"))
        return np.searchsorted(line_ends, self._places) + 1


def _closing_quotes(symbols: NDArray[np.uint8], opening: Offsets, quotes: NDArray[np.uint8]) -> Offsets:
    """Return the mark that closes each quoted value. It is the next, unless the value holds other marks."""
    closing = opening + 1
    if len(later := np.flatnonzero(symbols.take(closing) != quotes)):
        for quote in (_QUOTE, _APOSTROPHE):
            rows, alike = later[quotes[later] == quote], np.flatnonzero(symbols == quote)
            closing[rows] = alike[np.searchsorted(alike, closing[rows])]
    return closing


def _character(reference: re.Match[str]) -> str:
    hexadecimal, decimal, name = reference.groups()
    if name is None:
        return chr(int(hexadecimal, 16) if hexadecimal else int(decimal.lstrip("0")))
    if name not in _PREDEFINED:
        raise LimitError(_NO_ENTITIES)
    return _PREDEFINED[name]


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return XML as UTF-8 with line feeds, from the given encoding or else the one that it declares."""
    from bs4.dammit import EncodingDetector

    data, marked = EncodingDetector.strip_byte_order_mark(data)
    encoding = encoding or marked or EncodingDetector.find_declared_encoding(data) or "utf-8"
    try:
        if encoding.lower() != "utf-8":
            data = data.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        raise InputError(f"line 1: the XML's encoding cannot be read ({error}); save it as UTF-8") from error
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _checked_elements(data: bytes, root: str) -> tuple[bytes, int]:
    """Check a document. Return it with only tags and escaped text from its root on, and the root's place.

    Everything stays on the line where it was.
    """
    parser = expat.ParserCreate("utf-8")
    # The start and end of each stretch that is not tags or escaped text, and what replaces it.
    edits: list[tuple[int, int, bytes]] = []
    root_place = 0

    def skip_to(closer: bytes, opener_length: int) -> None:
        start = parser.CurrentByteIndex
        end = data.index(closer, start + opener_length) + len(closer)
        edits.append((start, end, b"\n" * data.count(b"\n", start, end)))

    def start_root(name: str, _: Any) -> None:
        nonlocal root_place
        if name.rpartition(":")[2] != root:
            raise InputError(f"line {parser.CurrentLineNumber}: expected <{root}>, not <{name[:40]}>")
        root_place = parser.CurrentByteIndex
        parser.StartElementHandler = None
        parser.CommentHandler = lambda _: skip_to(b"-->", len("<!--"))
        parser.ProcessingInstructionHandler = lambda *_: skip_to(b"?>", len("<?"))

    def escape_cdata() -> None:
        start = parser.CurrentByteIndex
        # A section that never closes is reported by the parser.
        if (end := data.find(b"]]>", start)) >= 0:
            content = data[start + len("<![CDATA[") : end].decode(errors="replace")
            edits.append((start, end + len("]]>"), escape(content, quote=False).encode()))

    def refuse_entity(*_: Any) -> None:
        raise LimitError(f"line {parser.CurrentLineNumber}: {_NO_ENTITIES}")

    def refuse_default(element: str, attribute: str, kind: str, default: str | None, required: int) -> None:
        if default is not None:
            raise InputError(f"line {parser.CurrentLineNumber}: defaults in a DOCTYPE cannot be read")

    parser.StartElementHandler, parser.StartCdataSectionHandler = start_root, escape_cdata
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.AttlistDeclHandler = refuse_default
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"line {error.lineno}: the XML is truncated or malformed ({cause})") from error
    view, parts, kept_from = memoryview(data), [], 0
    for start, end, replacement in edits:
        parts += [view[kept_from:start], memoryview(replacement)]
        kept_from = end
    return b"".join([*parts, view[kept_from:]]) if edits else data, root_place
