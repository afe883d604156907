"""Codes for a stream of text ids that is too long to hold. Arrow's own encoder needs them all at once."""

from secrets import randbits
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.graph.text_hash_table import encode_texts, rehash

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
            self.count = encode_texts(span, data, self._seed, *table, hashes, codes[first : first + _BATCH])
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
            rehash(old, self._slots)


def _at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger
