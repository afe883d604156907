"""Sharing out heavy vertices so that no part is overloaded, whatever that does to the cut."""

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.runtime.intrinsics import Random, random_below, stopped
from cutset.core.runtime.jit import kernel

_POOL = 12
"""Every way to share out this many items of two parts is tried."""
_CAUTIOUS = 20
"""After this many tries without progress, exchanges that gain nothing are made too, to get unstuck."""


@kernel
def exchange(
    weights: Floats, parts: Indices, rooms: Floats, patience: int, state: Random, flag: Flags
) -> bool:
    """Exchange items between an overloaded part and another, until none is overloaded or `patience` ends.

    `parts` and `rooms` change in place. Returns whether all fit.
    """
    count = rooms.size
    # Each part's items are a ring, which is turned as it is read, so that every item gets its chance.
    following, last = np.empty(weights.size, np.int64), np.empty(count, np.int64)
    sizes = np.zeros(count, np.int64)
    pool, changes = np.empty(weights.size, np.int64), np.empty(_POOL)
    for item in range(weights.size):
        pool[item] = item
    pooled, failures, crowded = weights.size, 0, 0
    while True:
        for slot in range(pooled):
            chosen = slot + random_below(state, pooled - slot)
            item, pool[chosen] = pool[chosen], pool[slot]
            part = parts[item]
            following[item] = following[last[part]] if sizes[part] else item
            if sizes[part]:
                following[last[part]] = item
            last[part] = item
            sizes[part] += 1
        for _ in range(count):
            if rooms[crowded] < 0:
                break
            crowded = (crowded + 1) % count
        if rooms[crowded] >= 0 or failures > patience or stopped(flag):
            return bool(rooms[crowded] >= 0)
        one, other = crowded, random_below(state, count)
        if failures > _CAUTIOUS and failures % 3 == 0:
            one, crowded = random_below(state, count), (crowded + 1) % count
        else:
            for _ in range(count if failures % 2 == 0 else 0):
                if rooms[other] > 0:
                    break
                other = (other + 1) % count
        pooled = 0
        for turn in range(2 * _POOL if one != other else 0):
            source = other if turn & 1 else one
            if sizes[source] and pooled < _POOL:
                item = following[last[source]]
                following[last[source]] = following[item]
                sizes[source] -= 1
                pool[pooled], changes[pooled] = item, -weights[item] if turn & 1 else weights[item]
                pooled += 1
        before = least = max(-rooms[one], 0.0) + max(-rooms[other], 0.0)
        best = subset = moved = fewest = 0
        passed = best_passed = 0.0
        for step in range(1, 1 << pooled):
            slot = 0
            while not step >> slot & 1:
                slot += 1
            subset ^= 1 << slot
            sign = 2 * (subset >> slot & 1) - 1
            passed += sign * changes[slot]
            moved += sign
            overload = max(-rooms[one] - passed, 0.0) + max(passed - rooms[other], 0.0)
            if overload <= least:
                rank = moved if failures <= _CAUTIOUS else -random_below(state, signed(1 << 20))
                if overload < least or rank < fewest:
                    least, best, best_passed, fewest = overload, subset, passed, rank
        rooms[one] += best_passed
        rooms[other] -= best_passed
        for slot in range(pooled):
            if best >> slot & 1:
                parts[pool[slot]] = one + other - parts[pool[slot]]
        failures = 0 if least < before else failures + 1
