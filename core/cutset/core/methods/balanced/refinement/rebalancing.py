"""Taking vertices out of overloaded parts, at the least cost to the cut."""

import math

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags, Offsets
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.methods.balanced.refinement.gain_table import Links, list_links, move
from cutset.core.primitives.heaps import pop, set_key
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel

_RELAYS = 6
"""How far an overload may be handed on through full parts. Beyond that, vertices jump to a part with room."""


@inline
def _best_exit(links: Links, steps: Offsets, vertex: np.uint32, weight: float) -> tuple[float, np.uint32]:
    """Return a key for the vertex's leaving, and the neighbouring part to take it: its own, if none will."""
    first = np.uint64(links.spans[vertex, 0])
    own = links.parts[first]
    best, target = 0.0, own
    for slot in range(first + np.uint64(1), np.uint64(links.spans[vertex, 1])):
        part = links.parts[slot]
        if links.sums[slot] > best and (links.rooms[part] >= weight or 0 < steps[part] < steps[own]):
            best, target = links.sums[slot], part
    gain = best - links.sums[first]
    return gain * weight if gain > 0 else gain / weight, target


@inline
def _count_steps(links: Links, border: Flags, grain: float, steps: Offsets, most: int) -> None:
    """Set each part's distance, through its neighbours, from one with room for `grain`; 0 if over `most`."""
    for part in range(steps.size):
        steps[part] = 0 if links.rooms[part] >= grain else most + 1
    for step in range(most):
        waiting = False
        for part in range(steps.size):
            waiting |= links.rooms[part] < 0 and steps[part] > most
        for vertex in range(border.size if waiting else 0):
            if border[vertex] and steps[links.labels[vertex]] > most:
                for slot in range(links.spans[vertex, 0] + 1, links.spans[vertex, 1]):
                    if steps[links.parts[slot]] == step:
                        steps[links.labels[vertex]] = step + 1
    for part in range(steps.size):
        steps[part] *= steps[part] <= most


@kernel
def relieve(network: CutNetwork, links: Links, border: Flags, grain: float, flag: Flags) -> None:
    """Move vertices until no part is overloaded, or none of an overloaded part's fits anywhere else.

    The links of `border` must be listed. `grain` is the weight of a typical vertex, or 0 for no relays.
    """
    indptr, indices, _, vertex_weights = network
    labels, rooms = links.labels, links.rooms
    order = labels.size
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    queued, steps = np.empty(order, np.uint8), np.empty(rooms.size, np.int64)
    for relays in range(_RELAYS if grain else 0, -1, -1):
        _count_steps(links, border, grain, steps, relays)
        end = 0
        for position in range(order):
            vertex = np.uint32(position)
            queued[vertex] = rooms[labels[vertex]] < 0 and vertex_weights[vertex] > 0
            if queued[vertex]:
                if stopped(flag):
                    return
                list_links(network, links, vertex)
                key = _best_exit(links, steps, vertex, vertex_weights[vertex])[0]
                set_key(keys, members, slots, 0, end, end, key, position)
                end += 1
        if end == 0:
            return
        overloaded = spare = 0
        for part in range(rooms.size):
            overloaded += rooms[part] < 0
        too_heavy = math.inf
        while end and overloaded and not stopped(flag):
            key = keys[0]
            vertex = pop(keys, members, slots, 0, end)
            end -= 1
            own, weight = labels[vertex], vertex_weights[vertex]
            queued[vertex] = 0
            if rooms[own] >= 0 or links.sizes[own] == 1:
                continue
            fresh, target = _best_exit(links, steps, vertex, weight)
            if fresh < key:
                set_key(keys, members, slots, 0, end, end, fresh, signed(vertex))
                end, queued[vertex] = end + 1, 1
                continue
            if target == own:
                for _ in range(rooms.size if weight < too_heavy else 0):
                    if rooms[spare] >= weight:
                        break
                    spare = (spare + 1) % rooms.size
                if rooms[spare] < weight:
                    too_heavy = min(too_heavy, weight)
                    continue
                target = np.uint32(spare)
            overloaded += 0 <= rooms[target] < weight
            move(network, links, border, vertex, target)
            if rooms[own] >= 0:
                overloaded -= 1
                too_heavy = math.inf if rooms[own] >= too_heavy else too_heavy
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                other = indices[entry]
                if queued[other]:
                    key = _best_exit(links, steps, other, vertex_weights[other])[0]
                    set_key(keys, members, slots, 0, end, signed(slots[other]), key, signed(other))
