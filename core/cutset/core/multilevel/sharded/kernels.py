"""Kernels over one piece of a sharded network: the rows of the vertices from `first` on."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Indices, Offsets, Weights
from cutset.core.primitives.union_find import join_trees
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import inline, kernel

Words = NDArray[np.uint64]
_AHEAD = 48
"""How many entries ahead labels are prefetched."""


@inline
def _count_bits(word: np.uint64) -> np.uint64:
    """Count the set bits. The compiler makes one instruction of this."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@inline
def _bit(number: np.uint32) -> np.uint64:
    return np.uint64(1) << (np.uint64(number) & np.uint64(63))


@kernel
def flag_rows_near(indptr: Offsets, indices: Indices, bits: Flags, flags: Flags) -> None:
    """Flag each row with an entry that is set in `bits`, which count from each byte's highest bit."""
    for row in range(flags.size):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            other = indices[entry]
            if (bits[other >> np.uint32(3)] << (other & np.uint32(7))) & 128:
                flags[row] = 1
                break


@kernel
def point_at_communities(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    first: int,
    kept: Flags,
    labels: Indices,
    within: Indices,
    marks: Words,
) -> None:
    """Renumber the entries in place, so that they name rows of the piece or the ghosts that follow them.

    An entry whose vertex is outside the piece becomes the number of rows plus that vertex's label. The
    bit of every entry's label is set in `marks`. Rows that are not `kept` are emptied, and unless `within`
    is empty, entries whose ends have different values in it are dropped.
    """
    rows, start, written = np.uint64(kept.size), np.uint64(0), np.uint64(0)
    for row in range(kept.size):
        end = np.uint64(indptr[row + 1])
        for entry in range(start, end if kept[row] else start):
            if entry + np.uint64(_AHEAD) < np.uint64(indices.size):
                ahead = indices[entry + np.uint64(_AHEAD)]
                prefetch(labels, ahead)
                if within.size:
                    prefetch(within, ahead)
            other = indices[entry]
            if within.size and within[other] != within[first + row]:
                continue
            place, label = np.uint64(other) - np.uint64(first), labels[other]
            marks[label >> np.uint32(6)] |= _bit(label)
            indices[written] = place if place < rows else rows + np.uint64(label)
            if weights.size:
                weights[written] = weights[entry]
            written += np.uint64(1)
        indptr[row + 1], start = written, end


@kernel
def number_marked(
    marks: Words, own: Indices, indices: Indices, ranks: Indices, global_labels: Indices
) -> int:
    """Number from 0, in rising order, the labels that are in `marks` or `own`, and return how many.

    Changes `own`, and the labels in `indices` as `point_at_communities` left them. `global_labels` gets
    each number's label. `ranks` is scratch space, as long as `marks`.
    """
    for label in own:
        marks[label >> np.uint32(6)] |= _bit(label)
    count = 0
    for slot in range(marks.size):
        word, ranks[slot] = marks[slot], count
        while word:
            rest = word & (word - np.uint64(1))
            global_labels[count] = np.uint64(64 * slot) + _count_bits((word ^ rest) - np.uint64(1))
            word = rest
            count += 1
    rows = np.uint32(own.size)
    for row in range(own.size):
        own[row] = _rank(marks, ranks, own[row])
    for entry in range(indices.size):
        if indices[entry] >= rows:
            indices[entry] = rows + _rank(marks, ranks, np.uint32(indices[entry] - rows))
    return count


@inline
def _rank(marks: Words, ranks: Indices, label: np.uint32) -> np.uint32:
    """Return how many marked labels are below `label`. `ranks` has that count for each word of `marks`."""
    slot = label >> np.uint32(6)
    return np.uint32(ranks[slot] + _count_bits(marks[slot] & (_bit(label) - np.uint64(1))))


@kernel
def find_joins(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    first: int,
    labels: Indices,
    edges_per_row: int,
    parent: Indices,
    joins: Indices,
) -> int:
    """Join the trees of `parent` along up to `edges_per_row` positive edges of each row inside its community.

    Writes the edges that joined two trees in the rows of `joins`, and returns how many.
    """
    count = 0
    for row in range(indptr.size - 1):
        vertex, left = np.uint32(first + row), edges_per_row
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if entry + np.uint64(_AHEAD) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(_AHEAD)])
                prefetch(parent, indices[entry + np.uint64(_AHEAD)])
            other = indices[entry]
            if labels[other] == labels[vertex] and weight_at(weights, entry) > 0:
                if parent[other] != parent[vertex] and join_trees(parent, vertex, other):
                    joins[count, 0], joins[count, 1] = vertex, other
                    count += 1
                left -= 1
                if not left:
                    break
    return count
