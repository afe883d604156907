"""Codes for a stream of text ids that is too long to hold. Arrow's own encoder cannot be fed in pieces."""

from secrets import randbits
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.graph.arrays import Indices
from cutset.core.graph.text_hash_table import intern, rehash

_STEP = 2**15
_LARGE_TABLE = 2**24
"""From so many slots, memory matters more than short probes."""


class TextCodes:
    def __init__(self, room: int = 0) -> None:
        """Room that is not used takes no memory, and growing takes twice as much for a moment."""
        # The codes do not depend on the seed, which keeps a file from being built to collide.
        self._seed = np.uint64(randbits(64))
        self._slots = np.zeros(4 * _STEP, np.uint64)
        self._pool, self._starts = np.empty(room, np.uint8), np.zeros(1 + room // 8, np.int64)
        self.count = 0

    def encode(self, texts: pa.Array) -> Indices:
        """Return the code of each cell of a large_string array that has no nulls."""
        _, bounds, content = texts.buffers()
        offsets = np.frombuffer(bounds, np.int64, len(texts) + 1, 8 * texts.offset)
        data = np.frombuffer(content or b"", np.uint8)
        # Arrow's buffers are sometimes writable, which would be a second signature to compile.
        offsets.flags.writeable = data.flags.writeable = False
        codes, hashes = np.empty(len(texts), np.uint32), np.empty(_STEP, np.uint64)
        for first in range(0, len(texts), _STEP):
            part = offsets[first : first + _STEP + 1]
            self._make_room(int(part[-1] - part[0]))
            table = self._slots, self._pool, self._starts, self.count
            self.count = intern(part, data, self._seed, *table, hashes, codes[first : first + _STEP])
        return codes

    @property
    def text_bytes(self) -> int:
        return int(self._starts[self.count])

    def dictionary(self) -> pa.Array:
        """Return the texts in order of their codes."""
        return pa.LargeStringArray.from_buffers(
            self.count, pa.py_buffer(self._starts), pa.py_buffer(self._pool)
        )

    def _make_room(self, size: int) -> None:
        self._pool = _at_least(self._pool, int(self._starts[self.count]) + size)
        self._starts = _at_least(self._starts, self.count + _STEP + 1)
        load = 1 / 2 if len(self._slots) < _LARGE_TABLE else 2 / 3
        if self.count + _STEP > load * len(self._slots) and len(self._slots) < 2**32:
            old, self._slots = self._slots, np.zeros(2 * len(self._slots), np.uint64)
            rehash(old, self._slots)


def _at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger
