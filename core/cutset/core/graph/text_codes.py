"""A hash table for a stream of text ids that is too long to hold. Arrow's encoder needs them all at once.

A slot is 0, or holds 32 bits of a text's hash above its code plus 1. The hash's top bits choose the slot,
so the table can grow without reading the texts again. Text `code` is `pool[starts[code]:starts[code + 1]]`.
"""

from secrets import randbits
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Offsets
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel

Slots = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

_BATCH = 2**15
_LARGE_TABLE = 2**24
"""From this many slots the table is kept fuller, as memory matters more than short probes."""


class TextCodes:
    """Gives each distinct text a code, counting from 0 in order of first appearance."""

    def __init__(self, capacity: int = 0) -> None:
        """Reserve `capacity` bytes of text. Unused pages cost nothing, whereas growing makes a copy."""
        # A random seed keeps a file from being crafted to collide. The codes do not depend on it.
        self._seed = np.uint64(randbits(64))
        self._slots = np.zeros(4 * _BATCH, np.uint64)
        self._pool, self._starts = np.empty(capacity, np.uint8), np.zeros(1 + capacity // 8, np.int64)
        self.count = 0

    def encode(self, texts: pa.Array) -> Indices:
        """Return the code of each cell of a large_string array that has no nulls."""
        _, bounds, content = texts.buffers()
        offsets = np.frombuffer(bounds, np.int64, len(texts) + 1, 8 * texts.offset)
        data = np.frombuffer(content or b"", np.uint8)
        # Arrow's buffers are sometimes writable, which would be a second signature to compile.
        offsets.flags.writeable = data.flags.writeable = False
        codes, hashes = np.empty(len(texts), np.uint32), np.empty(_BATCH, np.uint64)
        for first in range(0, len(texts), _BATCH):
            span = offsets[first : first + _BATCH + 1]
            self._reserve(int(span[-1] - span[0]))
            table = self._slots, self._pool, self._starts, self.count
            self.count = _encode_texts(span, data, self._seed, *table, hashes, codes[first : first + _BATCH])
        return codes

    @property
    def text_bytes(self) -> int:
        return int(self._starts[self.count])

    def dictionary(self) -> pa.Array:
        """Return the texts in order of their codes."""
        return pa.LargeStringArray.from_buffers(
            self.count, pa.py_buffer(self._starts), pa.py_buffer(self._pool)
        )

    def _reserve(self, size: int) -> None:
        """Grow the arrays to take one more batch, which has `size` bytes of text."""
        self._pool = _at_least(self._pool, int(self._starts[self.count]) + size)
        self._starts = _at_least(self._starts, self.count + _BATCH + 1)
        load = 1 / 2 if len(self._slots) < _LARGE_TABLE else 2 / 3
        if self.count + _BATCH > load * len(self._slots) and len(self._slots) < 2**32:
            old, self._slots = self._slots, np.zeros(2 * len(self._slots), np.uint64)
            _rehash(old, self._slots)


def _at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


@inline
def _home_slot(word: np.uint64, slots: Slots) -> np.uint64:
    return ((word >> np.uint64(32)) * np.uint64(slots.size)) >> np.uint64(32)


@inline
def _code(word: np.uint64) -> int:
    return int(np.int64(word & np.uint64(0xFFFFFFFF))) - 1


@kernel
def _rehash(old: Slots, slots: Slots) -> None:
    """Enter the slots of `old` in the empty, larger table `slots`, whose size is a power of two."""
    for word in old:
        if word:
            place = _home_slot(word, slots)
            while slots[place]:
                place = (place + np.uint64(1)) & np.uint64(slots.size - 1)
            slots[place] = word


@kernel
def _encode_texts(
    offsets: Offsets,
    data: Bytes,
    seed: np.uint64,
    slots: Slots,
    pool: Bytes,
    starts: Offsets,
    count: int,
    hashes: Slots,
    codes: Indices,
) -> int:
    """Fill `codes` for the texts in `data`, and return the new count. The table must have room for all."""
    for text in range(codes.size):
        word = seed
        for byte in range(offsets[text], offsets[text + 1]):
            word = (word ^ np.uint64(data[np.uint64(byte)])) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes[text] = word >> np.uint64(32) << np.uint64(32)
    for text in range(codes.size):
        # A look-up misses the cache three times in a row, so each step is started for a later text.
        if text + 24 < codes.size:
            prefetch(slots, _home_slot(hashes[text + 24], slots))
            prefetch(starts, _code(slots[_home_slot(hashes[text + 16], slots)]))
            prefetch(pool, starts[max(_code(slots[_home_slot(hashes[text + 8], slots)]), 0)])
        first, length = np.uint64(offsets[text]), np.uint64(offsets[text + 1] - offsets[text])
        place = _home_slot(hashes[text], slots)
        while slots[place]:
            code = _code(slots[place])
            same_hash = (slots[place] ^ hashes[text]) >> np.uint64(32) == 0
            if same_hash and starts[code + 1] - starts[code] == length:
                start, same = np.uint64(starts[code]), np.uint64(0)
                while same < length and pool[start + same] == data[first + same]:
                    same += np.uint64(1)
                if same == length:
                    break
            place = (place + np.uint64(1)) & np.uint64(slots.size - 1)
        if not slots[place]:
            for byte in range(np.int64(length)):
                pool[starts[count] + byte] = data[offsets[text] + byte]
            starts[count + 1] = starts[count] + np.int64(length)
            count += 1
            slots[place] = hashes[text] | np.uint64(count)
        codes[text] = _code(slots[place])
    return count
