"""A hash table that gives each distinct 64-bit word a code, counting from 0 in order of first appearance.

A slot is 0, or holds a code plus 1. Word `code` is `words[code]`.
"""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel

Words = NDArray[np.uint64]


@inline
def _home_slot(word: np.uint64, seed: np.uint64, slots: Indices) -> np.uint64:
    word = (word ^ seed) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return ((word >> np.uint64(32)) * np.uint64(slots.size)) >> np.uint64(32)


@kernel
def encode_integers(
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
