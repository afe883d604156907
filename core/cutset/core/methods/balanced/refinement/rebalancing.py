"""Taking vertices out of overloaded parts, at the least cost to the cut."""

import math

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Offsets
from cutset.core.methods.balanced.casts import int64
from cutset.core.methods.balanced.refinement.gain_table import GainTable, list_links, move
from cutset.core.primitives.heaps import pop, set_key
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

_MAX_HOPS = 6
"""Overload may be passed on through this many full parts. Past that, it goes straight to a part with room."""


@inline
def _best_move(table: GainTable, hops: Offsets, vertex: np.uint32, weight: float) -> tuple[float, np.uint32]:
    """Return the priority of the vertex's best move, and its target; or its own part if there is none."""
    first = np.uint64(table.spans[vertex, 0])
    own = table.parts[first]
    best, target = 0.0, own
    for slot in range(first + np.uint64(1), np.uint64(table.spans[vertex, 1])):
        part = table.parts[slot]
        if table.sums[slot] > best and (table.slacks[part] >= weight or 0 < hops[part] < hops[own]):
            best, target = table.sums[slot], part
    gain = best - table.sums[first]
    return gain * weight if gain > 0 else gain / weight, target


@inline
def _count_hops(table: GainTable, boundary: Flags, mean_weight: float, hops: Offsets, max_hops: int) -> None:
    """Set each part's distance from one that has room for `mean_weight`, or 0 if it is above `max_hops`."""
    for part in range(hops.size):
        hops[part] = 0 if table.slacks[part] >= mean_weight else max_hops + 1
    for hop in range(max_hops):
        waiting = False
        for part in range(hops.size):
            waiting |= table.slacks[part] < 0 and hops[part] > max_hops
        for vertex in range(boundary.size if waiting else 0):
            if boundary[vertex] and hops[table.labels[vertex]] > max_hops:
                for slot in range(table.spans[vertex, 0] + 1, table.spans[vertex, 1]):
                    if hops[table.parts[slot]] == hop:
                        hops[table.labels[vertex]] = hop + 1
    for part in range(hops.size):
        hops[part] *= hops[part] <= max_hops


@kernel
def rebalance(
    network: CutNetwork, table: GainTable, boundary: Flags, mean_weight: float, flag: Flags
) -> None:
    """Move vertices until no part is overloaded, or no vertex of an overloaded part fits anywhere else.

    The links of `boundary` must be listed. `mean_weight` is the weight of a typical vertex. If it is 0, no
    overload is passed on through full parts.
    """
    indptr, indices, _, vertex_weights = network
    labels, slacks = table.labels, table.slacks
    order = labels.size
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    queued, hops = np.empty(order, np.uint8), np.empty(slacks.size, np.int64)
    for max_hops in range(_MAX_HOPS if mean_weight else 0, -1, -1):
        _count_hops(table, boundary, mean_weight, hops, max_hops)
        end = 0
        for position in range(order):
            vertex = np.uint32(position)
            queued[vertex] = slacks[labels[vertex]] < 0 and vertex_weights[vertex] > 0
            if queued[vertex]:
                if stopped(flag):
                    return
                list_links(network, table, vertex)
                key = _best_move(table, hops, vertex, vertex_weights[vertex])[0]
                set_key(keys, members, slots, 0, end, end, key, position)
                end += 1
        if end == 0:
            return
        overloaded = roomy_part = 0
        for part in range(slacks.size):
            overloaded += slacks[part] < 0
        too_heavy = math.inf
        while end and overloaded and not stopped(flag):
            key = keys[0]
            vertex = pop(keys, members, slots, 0, end)
            end -= 1
            own, weight = labels[vertex], vertex_weights[vertex]
            queued[vertex] = 0
            if slacks[own] >= 0 or table.sizes[own] == 1:
                continue
            current_key, target = _best_move(table, hops, vertex, weight)
            if current_key < key:
                set_key(keys, members, slots, 0, end, end, current_key, int64(vertex))
                end, queued[vertex] = end + 1, 1
                continue
            if target == own:
                for _ in range(slacks.size if weight < too_heavy else 0):
                    if slacks[roomy_part] >= weight:
                        break
                    roomy_part = (roomy_part + 1) % slacks.size
                if slacks[roomy_part] < weight:
                    too_heavy = min(too_heavy, weight)
                    continue
                target = np.uint32(roomy_part)
            overloaded += 0 <= slacks[target] < weight
            move(network, table, boundary, vertex, target)
            if slacks[own] >= 0:
                overloaded -= 1
                too_heavy = math.inf if slacks[own] >= too_heavy else too_heavy
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                other = indices[entry]
                if queued[other]:
                    key = _best_move(table, hops, other, vertex_weights[other])[0]
                    set_key(keys, members, slots, 0, end, int64(slots[other]), key, int64(other))
