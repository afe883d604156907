"""Packing heavy vertices so that no part is overloaded, without regard to the cut."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices
from cutset.core.methods.balanced.casts import int64
from cutset.core.runtime.intrinsics import Random, random_below, stopped
from cutset.core.runtime.jit import kernel

_POOL_SIZE = 12
"""A swap takes up to this many items from two parts, and tries every way to divide them."""
_TRIES_BEFORE_RANDOM = 20
"""After this many tries without progress, swaps that gain nothing are made too, to get unstuck."""


@kernel
def swap_until_packed(
    weights: Floats, parts: Indices, slacks: Floats, patience: int, state: Random, flag: Flags
) -> bool:
    """Swap items between parts, until none is overloaded or `patience` tries in a row have failed.

    `parts` and `slacks` change in place. Returns whether all fit.
    """
    count = slacks.size
    # Each part's items form a circular list, which rotates as it is read, so that every item is tried.
    next_item, last = np.empty(weights.size, np.int64), np.empty(count, np.int64)
    sizes = np.zeros(count, np.int64)
    pool, changes = np.empty(weights.size, np.int64), np.empty(_POOL_SIZE)
    for item in range(weights.size):
        pool[item] = item
    pooled, failures, overloaded_part = weights.size, 0, 0
    while True:
        for slot in range(pooled):
            chosen = slot + random_below(state, pooled - slot)
            item, pool[chosen] = pool[chosen], pool[slot]
            part = parts[item]
            next_item[item] = next_item[last[part]] if sizes[part] else item
            if sizes[part]:
                next_item[last[part]] = item
            last[part] = item
            sizes[part] += 1
        for _ in range(count):
            if slacks[overloaded_part] < 0:
                break
            overloaded_part = (overloaded_part + 1) % count
        if slacks[overloaded_part] >= 0 or failures > patience or stopped(flag):
            return bool(slacks[overloaded_part] >= 0)
        one, other = overloaded_part, random_below(state, count)
        if failures > _TRIES_BEFORE_RANDOM and failures % 3 == 0:
            one, overloaded_part = random_below(state, count), (overloaded_part + 1) % count
        else:
            for _ in range(count if failures % 2 == 0 else 0):
                if slacks[other] > 0:
                    break
                other = (other + 1) % count
        pooled = 0
        for turn in range(2 * _POOL_SIZE if one != other else 0):
            source = other if turn & 1 else one
            if sizes[source] and pooled < _POOL_SIZE:
                item = next_item[last[source]]
                next_item[last[source]] = next_item[item]
                sizes[source] -= 1
                pool[pooled], changes[pooled] = item, -weights[item] if turn & 1 else weights[item]
                pooled += 1
        before = least = max(-slacks[one], 0.0) + max(-slacks[other], 0.0)
        best = subset = moved = fewest = 0
        shifted = best_shifted = 0.0
        # Go through the subsets of the pool in Gray-code order, so that each step moves one item.
        for step in range(1, 1 << pooled):
            slot = 0
            while not step >> slot & 1:
                slot += 1
            subset ^= 1 << slot
            sign = 2 * (subset >> slot & 1) - 1
            shifted += sign * changes[slot]
            moved += sign
            overload = max(-slacks[one] - shifted, 0.0) + max(shifted - slacks[other], 0.0)
            if overload <= least:
                rank = moved if failures <= _TRIES_BEFORE_RANDOM else -random_below(state, int64(1 << 20))
                if overload < least or rank < fewest:
                    least, best, best_shifted, fewest = overload, subset, shifted, rank
        slacks[one] += best_shifted
        slacks[other] -= best_shifted
        for slot in range(pooled):
            if best >> slot & 1:
                parts[pool[slot]] = one + other - parts[pool[slot]]
        failures = 0 if least < before else failures + 1
