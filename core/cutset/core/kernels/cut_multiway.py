"""Fiduccia–Mattheyses searches among any number of parts.

Each search starts at one border vertex and spreads to the neighbours of what it moves, so a loss in one
place is undone without giving up the gains in another (Sanders and Schulz 2011).
"""

import math

import numpy as np

from cutset.core.arrays import Flags, Network
from cutset.core.kernels.cut_coarsening import WEIGHT
from cutset.core.kernels.cut_links import Links, list_links, move
from cutset.core.kernels.heaps import place, pop
from cutset.core.kernels.jit import inline, kernel
from cutset.core.kernels.primitives import Random, shuffle, stopped

_FREE, _QUEUED, _MOVED = range(3)


@inline
def _best_move(links: Links, vertex: np.uint32, weight: float) -> tuple[float, np.uint32]:
    """Return the gain and the target of the best move to a neighbouring part with room; or −∞."""
    first = np.uint64(links.spans[vertex, 0])
    best, target = -math.inf, links.parts[first]
    for slot in range(first + np.uint64(1), np.uint64(links.spans[vertex, 1])):
        part, link = links.parts[slot], links.sums[slot]
        room = links.rooms[part]
        if room >= weight and (link > best or (link == best and room > links.rooms[target])):
            best, target = link, part
    return best - links.sums[first], target


@kernel
def refine_multiway(
    network: Network,
    links: Links,
    border: Flags,
    patience: int,
    rounds: int,
    daring: float,
    state: Random,
    flag: Flags,
) -> float:
    """Lower the cut without overloading or emptying a part, and return by how much.

    A search ends after `patience` moves without a better state, or once it has lost `daring` times the edge
    weight that held its first vertex in its part. A vertex moves once a round. Later rounds start only next
    to the moves that the last one kept.
    """
    indptr, indices, _, strength, _ = network
    order = border.size
    status, wanted = np.zeros(order, np.uint8), np.empty(order, np.uint8)
    seeds, moves, origins = (
        np.empty(order + 1, np.uint32),
        np.empty(order, np.uint32),
        np.empty(order, np.uint32),
    )
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    for position in range(order):
        wanted[position] = border[position]
    gained = 0.0
    for _ in range(rounds):
        count = 0
        for position in range(order):
            seeds[np.uint64(count)] = position
            count += wanted[position]
            wanted[position] = status[position] = 0
        shuffle(seeds[:count], state)
        before = gained
        for number in range(count):
            vertex = seeds[number]
            if status[vertex] != _FREE:
                continue
            if stopped(flag):
                return gained
            list_links(network, links, vertex)
            gain, target = _best_move(links, vertex, strength[vertex, WEIGHT])
            floor = -daring * links.sums[np.uint64(links.spans[vertex, 0])]
            if gain < floor:
                continue
            keys[0], members[0], end = gain, vertex, 1
            made = kept = 0
            now = best = evenness = best_evenness = 0.0
            undoing = False
            while True:
                undoing = undoing or end == 0 or made - kept > patience or stopped(flag)
                if undoing:
                    if made == kept:
                        break
                    made -= 1
                    vertex, target = moves[made], origins[made]
                else:
                    key = keys[0]
                    vertex = pop(keys, members, slots, 0, end)
                    end -= 1
                    own, weight = links.labels[vertex], strength[vertex, WEIGHT]
                    gain, target = _best_move(links, vertex, weight)
                    status[vertex] = _FREE
                    if now + key - best < floor:
                        undoing = True
                    if undoing or gain < key or links.sizes[own] == 1:
                        continue
                    now += gain
                    evenness += weight * (links.rooms[target] - weight - links.rooms[own])
                    moves[made], origins[made], status[vertex] = vertex, own, _MOVED
                    made += 1
                    if now > best or (now == best and evenness >= best_evenness):
                        kept, best, best_evenness = made, now, evenness
                move(network, links, border, vertex, target)
                if undoing:
                    continue
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    other = indices[entry]
                    standing = status[other]
                    if standing == _MOVED or (standing == _FREE and links.labels[other] == target):
                        continue
                    list_links(network, links, other)
                    gain = _best_move(links, other, strength[other, WEIGHT])[0]
                    if standing == _QUEUED or gain > -math.inf:
                        at = np.int64(slots[other]) if standing == _QUEUED else end
                        place(keys, members, slots, 0, end, at, gain, np.int64(other))
                        end, status[other] = end + (at == end), _QUEUED
            for position in range(end):
                status[members[position]] = _FREE
            for position in range(kept):
                vertex = moves[position]
                wanted[vertex] = 1
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    wanted[indices[entry]] = 1
            gained += best
        if gained - before <= 0.01 * gained:
            break
    return gained
