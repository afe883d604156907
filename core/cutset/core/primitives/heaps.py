"""Binary max-heaps of vertices whose keys can change. Several heaps can share one set of arrays."""

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.runtime.jit import inline, kernel

Position = int | np.int64

# A heap fills `keys` and `members` from `base`, and `slots[vertex]` is a member's position in them.


@inline
def _put(keys: Floats, members: Indices, slots: Indices, at: Position, key: float, vertex: Position) -> None:
    keys[np.uint64(at)] = key
    members[np.uint64(at)] = vertex
    slots[np.uint64(vertex)] = at


@inline
def sift_up(
    keys: Floats, members: Indices, slots: Indices, base: int, at: Position, key: float, vertex: Position
) -> None:
    """Put `vertex` at the position `at` or above. It passes equal keys, so the latest comes out first."""
    while at > base:
        parent = np.uint64(base + ((at - base - 1) >> 1))
        if keys[parent] > key:
            break
        _put(keys, members, slots, at, keys[parent], np.int64(members[parent]))
        at = np.int64(parent)
    _put(keys, members, slots, at, key, vertex)


@inline
def sift_down(
    keys: Floats,
    members: Indices,
    slots: Indices,
    base: int,
    end: int,
    at: Position,
    key: float,
    vertex: Position,
) -> None:
    """Put `vertex` at the position `at` or below, in the heap that ends before `end`."""
    while 2 * at - base + 1 < end:
        left = 2 * at - base + 1
        child = np.uint64(left + (keys[np.uint64(min(left + 1, end - 1))] > keys[np.uint64(left)]))
        if keys[child] <= key:
            break
        _put(keys, members, slots, at, keys[child], np.int64(members[child]))
        at = np.int64(child)
    _put(keys, members, slots, at, key, vertex)


@kernel
def fill_lightest_parts(loads: Floats, weights: Floats) -> Indices:
    """Give each of `weights` in turn to the part whose load is then least, and return their parts."""
    count = loads.size
    keys, members, slots = np.empty(count), np.empty(count, np.uint32), np.empty(count, np.uint32)
    for part in range(count - 1, -1, -1):
        sift_down(keys, members, slots, 0, count, part, -loads[part], part)
    parts = np.empty(weights.size, np.uint32)
    for item in range(weights.size):
        parts[item] = members[0]
        sift_down(keys, members, slots, 0, count, 0, keys[0] - weights[item], np.int64(members[0]))
    return parts


@inline
def set_key(
    keys: Floats,
    members: Indices,
    slots: Indices,
    base: int,
    end: int,
    at: Position,
    key: float,
    vertex: Position,
) -> None:
    """Change the key of `vertex`, which is at the position `at`, or insert it if `at` is `end`."""
    if at == end or key >= keys[np.uint64(at)]:
        sift_up(keys, members, slots, base, at, key, vertex)
    else:
        sift_down(keys, members, slots, base, end, at, key, vertex)


@inline
def pop(keys: Floats, members: Indices, slots: Indices, base: int, end: int) -> np.uint32:
    """Remove and return the top of the heap that ends before `end`."""
    top: np.uint32 = members[np.uint64(base)]
    last = np.uint64(end - 1)
    sift_down(keys, members, slots, base, end - 1, base, keys[last], np.int64(members[last]))
    return top
