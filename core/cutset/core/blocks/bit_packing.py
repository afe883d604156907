"""Storing an array in as few bits as its values need, and restoring it exactly.

Values are taken as unsigned integers, a block at a time. A block that never falls is stored as the steps
between its values. Zero has the code 0, and any other value is counted from the block's least, without the
low bits that none of them has set. So floats that hold small whole numbers shrink too.

A block's codes are dealt in turn to `_LANES` streams of bits, whose words are interleaved. Neighbouring codes
then have the same place in neighbouring words, which lets the compiler use vector instructions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.runtime.jit import inline, kernel

Words = NDArray[np.uint64]
Unsigned = NDArray[np.unsignedinteger[Any]]

_LANES = 64
_BLOCK = 64 * _LANES
_HEADER = 5
"""A block starts with its least value, shift and width, whether it has steps, and its first value."""


def pack(array: NDArray[Any]) -> Words:
    """Return the words that stand for a contiguous array, whose items have 4 or 8 bytes."""
    values = _as_unsigned(array)
    words = np.empty(-(-len(values) // _BLOCK) * (_HEADER + 8 * values.itemsize * _LANES), np.uint64)
    return words[: _pack_blocks(values, words, np.empty(_BLOCK, values.dtype))]


def unpack(words: Words, array: NDArray[Any]) -> int:
    """Fill an array of the packed one's type and size from the start of `words`. Return how many it took."""
    return _unpack_blocks(words, _as_unsigned(array))


def _as_unsigned(array: NDArray[Any]) -> Unsigned:
    # A read-only array would compile the kernel a second time.
    return np.require(array, requirements="W").reshape(-1).view(f"u{array.itemsize}")


@inline
def _bit_length(word: np.uint64) -> np.uint64:
    length = np.uint64(0)
    while word:
        word >>= np.uint64(1)
        length += np.uint64(1)
    return length


@inline
def _measure(values: Unsigned) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Return the least value above zero, the low bits that no value has set, and the bits of a code."""
    one = np.uint64(1)
    below_least, most, used = ~np.uint64(0), np.uint64(0), np.uint64(0)
    for place in range(np.uint64(values.size)):
        value = np.uint64(values[place])
        # Zero wraps round, and so is never the least.
        below_least, most, used = min(below_least, value - one), max(most, value), used | value
    if not used:
        return used, used, used
    least, shift = below_least + one, _bit_length(used ^ (used - one)) - one
    return least, shift, _bit_length(((most - least) >> shift) + one)


@inline
def _words_of(count: int, width: np.uint64) -> int:
    return _HEADER + ((count + _LANES - 1) // _LANES * int(width) + 63) // 64 * _LANES


@kernel
def _pack_blocks(values: Unsigned, words: Words, spare: Unsigned) -> int:
    """Fill the start of `words`, and return how many were needed. `spare` is scratch space for a block."""
    at = 0
    for start in range(0, values.size, _BLOCK):
        block = values[start : start + _BLOCK]
        first, steps = block[0], spare[: block.size]
        rising = _rises(block)
        if rising:
            steps[0] = 0
            for place in range(np.uint64(block.size - 1)):
                steps[place + np.uint64(1)] = block[place + np.uint64(1)] - block[place]
            block = steps
        least, shift, width = _measure(block)
        length = _words_of(block.size, width)
        header, body = words[at : at + _HEADER], words[at + _HEADER : at + length]
        header[0], header[1], header[2], header[3], header[4] = least, shift, width, rising, first
        _write_codes(block, least - (np.uint64(1) << shift), shift, width, body)
        at += length
    return at


@inline
def _rises(values: Unsigned) -> bool:
    place, end = np.uint64(1), np.uint64(values.size)
    while place < end and values[place] >= values[place - np.uint64(1)]:
        place += np.uint64(1)
    return bool(place == end)


@inline
def _write_codes(values: Unsigned, base: np.uint64, shift: np.uint64, width: np.uint64, body: Words) -> None:
    for place in range(np.uint64(body.size)):
        body[place] = 0
    for start in range(0, values.size if width else 0, _LANES):
        bit = np.uint64(start // _LANES) * width
        word, offset = bit // np.uint64(64) * np.uint64(_LANES), bit % np.uint64(64)
        first, lanes = np.uint64(start), np.uint64(min(values.size - start, _LANES))
        for lane in range(lanes):
            value = np.uint64(values[first + lane])
            body[word + lane] |= ((value - base) >> shift if value else value) << offset
        for lane in range(lanes if offset + width > np.uint64(64) else np.uint64(0)):
            value = np.uint64(values[first + lane])
            code = (value - base) >> shift if value else value
            body[word + np.uint64(_LANES) + lane] = code >> (np.uint64(64) - offset)


@kernel
def _unpack_blocks(words: Words, values: Unsigned) -> int:
    at = 0
    for start in range(0, values.size, _BLOCK):
        block = values[start : start + _BLOCK]
        least, shift, width, rising = words[at], words[at + 1], words[at + 2], words[at + 3]
        _read_codes(words[at + _HEADER :], least - (np.uint64(1) << shift), shift, width, block)
        if rising:
            value = words[at + 4]
            for place in range(np.uint64(block.size)):
                value += block[place]
                block[place] = value
        at += _words_of(block.size, width)
    return at


@inline
def _read_codes(body: Words, base: np.uint64, shift: np.uint64, width: np.uint64, values: Unsigned) -> None:
    if not width:
        for place in range(np.uint64(values.size)):
            values[place] = 0
        return
    mask = ~np.uint64(0) >> (np.uint64(64) - width)
    for start in range(0, values.size, _LANES):
        bit = np.uint64(start // _LANES) * width
        low, offset = bit // np.uint64(64) * np.uint64(_LANES), bit % np.uint64(64)
        # A code that lies within one word takes that word twice, and the mask drops the second.
        high = (bit + width - np.uint64(1)) // np.uint64(64) * np.uint64(_LANES)
        back, first = (np.uint64(64) - offset) % np.uint64(64), np.uint64(start)
        for lane in range(np.uint64(min(values.size - start, _LANES))):
            code = ((body[low + lane] >> offset) | (body[high + lane] << back)) & mask
            values[first + lane] = base + (code << shift) if code else code
