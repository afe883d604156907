"""A hash table that gives each distinct text a code, counting from 0 in order of first appearance.

A slot is 0, or holds 32 bits of a text's hash above its code plus 1. The hash's top bits choose the slot,
so the table can grow without reading the texts again. Text `code` is `pool[starts[code]:starts[code + 1]]`.
"""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Offsets
from cutset.core.runtime.intrinsics import prefetch
from cutset.core.runtime.jit import inline, kernel

Slots = NDArray[np.uint64]
Bytes = NDArray[np.uint8]


@inline
def _home_slot(word: np.uint64, slots: Slots) -> np.uint64:
    return ((word >> np.uint64(32)) * np.uint64(slots.size)) >> np.uint64(32)


@inline
def _code(word: np.uint64) -> int:
    return int(np.int64(word & np.uint64(0xFFFFFFFF))) - 1


@kernel
def rehash(old: Slots, slots: Slots) -> None:
    """Enter the slots of `old` in the empty, larger table `slots`, whose size is a power of two."""
    for word in old:
        if word:
            place = _home_slot(word, slots)
            while slots[place]:
                place = (place + np.uint64(1)) & np.uint64(slots.size - 1)
            slots[place] = word


@kernel
def encode_texts(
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
