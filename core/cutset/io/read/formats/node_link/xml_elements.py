"""The elements of an XML file, as columns.

Expat checks that the whole file is well formed and declares no entities. A call into Python for each element
would take ten times as long as that check, so the tags of the checked text are then located with NumPy.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.core.errors import LimitError
from cutset.io.read.formats.node_link.xml_checking import NO_ENTITIES, as_utf8, checked_elements
from cutset.io.read.formats.node_link.xml_tags import find_tags
from cutset.io.read.formats.words import unescaped
from cutset.io.read.sources.source import Source
from cutset.io.text.arrays import concatenated_bytes

_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]+)|#([0-9]+)|([^;]*));")
_PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}


class XmlElements:
    """A document's elements, numbered in the order of their start tags. Names come without their prefix."""

    def __init__(self, source: Source, root: str, encoding: str | None) -> None:
        self._data, start = checked_elements(as_utf8(source.stream().read(), encoding), root)
        self._elements, self._named, self._values, _ = find_tags(self._data, start)
        self._count = len(self._elements.places)

    def named(self, name: str) -> Offsets:
        """Return the elements that have this name, in order."""
        return np.sort(np.concatenate([np.empty(0, np.int64), *self._named.get(name, [])]), kind="stable")

    def lines(self, elements: Offsets) -> Sequence[int]:
        return _LineNumbers(self._data, self._elements.places[elements])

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
        starts, ends = self._elements.text_starts[elements], self._elements.text_ends[elements]
        return pc.utf8_trim_whitespace(self._slices(starts, ends, in_tag=False))

    def inside(self, elements: Offsets, owners: Offsets, *, levels: int = 1) -> tuple[Offsets, Offsets]:
        """Return the elements at most `levels` below one of `owners`, and the nearest owner's place."""
        if not len(elements) or not len(owners):
            return elements[:0], owners[:0]
        places = np.full(self._count, -1)
        places[owners] = np.arange(len(owners))
        ancestors, found = elements, np.full(len(elements), -1)
        for _ in range(levels):
            ancestors = self._parents[ancestors]
            found = np.where(found < 0, places[ancestors], found)
        return elements[found >= 0], found[found >= 0]

    @cached_property
    def _parents(self) -> Offsets:
        """Each element's parent, which is the last before it that is one level up. The root is its own."""
        keys = self._elements.depths.astype(np.int64) * self._count + np.arange(self._count)
        ordered = np.sort(keys)
        return ordered[np.maximum(np.searchsorted(ordered, keys - self._count) - 1, 0)] % self._count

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


def _character(reference: re.Match[str]) -> str:
    hexadecimal, decimal, name = reference.groups()
    if name is None:
        return chr(int(hexadecimal, 16) if hexadecimal else int(decimal.lstrip("0")))
    if name not in _PREDEFINED:
        raise LimitError(NO_ENTITIES)
    return _PREDEFINED[name]
