"""A hash table for a stream of integer ids.

A slot is 0, or holds a code plus 1. The id of a code is `words[code]`.
"""

from secrets import randbits

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel

Words = NDArray[np.uint64]


_BATCH = 2**16


class IntegerCodes:
    """Gives each distinct integer a code, counting from 0 in order of first appearance."""

    def __init__(self) -> None:
        # A random seed keeps a file from being crafted to collide. The codes do not depend on it.
        self._seed = np.uint64(randbits(64))
        self._slots, self._words = np.zeros(2 * _BATCH, np.uint32), np.empty(_BATCH, np.uint64)
        self._negative = self._unsigned = False
        self.count = 0

    def admit(self, chunk: pa.Array) -> bool:
        """Tell whether one 64-bit type holds the chunk and the ids so far. If so, remember which."""
        if not pa.types.is_integer(chunk.type):
            return False
        values = chunk.to_numpy()
        negative = self._negative or int(values.min()) < 0
        unsigned = self._unsigned or int(values.max()) >= 2**63
        if negative and unsigned:
            return False
        self._negative, self._unsigned = negative, unsigned
        return True

    def encode(self, integers: pa.Array) -> Indices:
        values = integers.to_numpy().astype(np.uint64)
        codes = np.empty(len(values), np.uint32)
        for start in range(0, len(values), _BATCH):
            if self.count + _BATCH > len(self._words):
                self._grow()
            span = slice(start, start + _BATCH)
            self.count = _encode_integers(
                values[span], self._seed, self._slots, self._words, self.count, codes[span]
            )
        return codes

    def dictionary(self) -> pa.Array:
        return pa.array(self._words[: self.count].view(np.uint64 if self._unsigned else np.int64))

    def _grow(self) -> None:
        known, capacity = self._words[: self.count], 2 * len(self._words)
        self._slots = np.zeros(min(2 * capacity, 2**32), np.uint32)
        self._words = np.empty(capacity, np.uint64)
        codes = np.empty(_BATCH, np.uint32)
        for start in range(0, len(known), _BATCH):
            _encode_integers(
                known[start : start + _BATCH], self._seed, self._slots, self._words, start, codes
            )


@inline
def _home_slot(word: np.uint64, seed: np.uint64, slots: Indices) -> np.uint64:
    word = (word ^ seed) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((word >> np.uint64(32)) * np.uint64(slots.size)) >> np.uint64(32)


@kernel
def _encode_integers(
    values: Words, seed: np.uint64, slots: Indices, words: Words, count: int, codes: Indices
) -> int:
    """Fill `codes` for `values`, and return the new count. The table must have room for all."""
    for index in range(values.size):
        # A look-up misses the cache twice in a row, so each step is started for a later value.
        if index + 32 < values.size:
            prefetch(slots, _home_slot(values[index + 32], seed, slots))
            prefetch(words, np.int64(slots[_home_slot(values[index + 16], seed, slots)]) - 1)
        value = values[index]
        place = _home_slot(value, seed, slots)
        while slots[place] and words[np.uint64(slots[place]) - np.uint64(1)] != value:
            place = (place + np.uint64(1)) & np.uint64(slots.size - 1)
        if not slots[place]:
            words[count] = value
            count += 1
            slots[place] = count
        codes[index] = slots[place] - 1
    return count
