"""Fiduccia–Mattheyses searches among any number of parts.

Each search starts at one border vertex and spreads to the neighbours of what it moves, so a loss in one
place is undone without giving up the gains in another (Sanders and Schulz 2011).
"""

import math
from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.methods.balanced.refinement.gain_table import Links, gain_to, list_links, move
from cutset.core.primitives.heaps import pop, set_key, sift_up
from cutset.core.runtime.intrinsics import Random, shuffle, stopped
from cutset.core.runtime.jit import inline, kernel

_FREE, _QUEUED, _MOVED = range(3)
_SCANNED = 64
"""How much of the heap is searched for a vertex to leave an overloaded part."""
_FRUITLESS = 500
"""After this many searches in a row have failed, the next begins only once a single move has gained."""
_TOLL = 0.3
"""An edge to a full part counts this much less, since another vertex will have to make room."""


class Climbing(NamedTuple):
    """How far the searches go."""

    patience: int
    """A search ends after this many moves without a better state."""
    rounds: int
    """The first round starts a search all along the border, and later ones only beside the moves kept."""
    daring: float
    """A search also ends once it has lost this share of what held its first vertex in its part."""
    retries: int
    """How many more searches in a round may move a vertex whose move was undone."""
    degree: int
    """A vertex with more edges is too costly to move on trial: it moves only if that gains at once."""


@inline
def _best_move(links: Links, vertex: np.uint32, weight: float, toll: float) -> tuple[float, float, np.uint32]:
    """Return the key, the gain and the target of the best move to a neighbouring part; or −∞.

    The key is the gain, less the share `toll` of the link if the part is too full for the vertex.
    """
    first = np.uint64(links.spans[vertex, 0])
    best, joined, target = -math.inf, -math.inf, links.parts[first]
    for slot in range(first + np.uint64(1), np.uint64(links.spans[vertex, 1])):
        part, link = links.parts[slot], links.sums[slot]
        room = links.rooms[part]
        worth = link if room >= weight else link * (1 - toll) if room >= 0 else 0.0
        if worth > 0 and (worth > best or (worth == best and room > links.rooms[target])):
            best, joined, target = worth, link, part
    return best - links.sums[first], joined - links.sums[first], target


@kernel
def refine_multiway(
    network: CutNetwork, links: Links, border: Flags, climbing: Climbing, state: Random, flag: Flags
) -> float:
    """Lower the cut without overloading or emptying a part, and return by how much.

    A vertex may enter a full part, and then the next must leave it: so parts trade even with no slack.
    """
    patience, rounds, daring, retries, degree = climbing
    indptr, indices, _, vertex_weights = network
    labels, rooms = links.labels, links.rooms
    order = border.size
    status, wanted = np.empty(order, np.uint8), np.empty(order, np.uint8)
    seeds, failures = np.empty(order + 1, np.uint32), np.empty(order, np.uint8)
    moves, origins = np.empty(order, np.uint32), np.empty(order, np.uint32)
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    for position in range(order):
        wanted[position] = border[position]
    gained, fruitless = 0.0, 0
    for _ in range(rounds):
        count = 0
        for position in range(order):
            seeds[np.uint64(count)] = position
            count += wanted[position]
            wanted[position] = status[position] = failures[position] = 0
        shuffle(seeds[:count], state)
        before = gained
        for number in range(count):
            vertex = seeds[number]
            if status[vertex] != _FREE:
                continue
            if stopped(flag):
                return gained
            list_links(network, links, vertex)
            key, gain, target = _best_move(links, vertex, vertex_weights[vertex], _TOLL)
            floor = -daring * links.sums[np.uint64(links.spans[vertex, 0])]
            if key < floor or (failures[vertex] and key <= 0):
                continue
            greedy = fruitless > _FRUITLESS or indptr[vertex + 1] - indptr[vertex] > degree
            if greedy and (gain <= 0 or rooms[target] < vertex_weights[vertex]):
                continue
            keys[0], members[0], end = key, vertex, 1
            made = kept = 0
            now = best = evenness = best_evenness = 0.0
            undoing, crowded = False, -1
            while True:
                at = 0
                if crowded >= 0 and not undoing:
                    at = end
                    for position in range(min(end, _SCANNED)):
                        if labels[members[position]] == crowded and (at == end or keys[position] > keys[at]):
                            at = position
                undoing = undoing or at == end or made - kept > patience or stopped(flag)
                if undoing:
                    if made == kept:
                        break
                    made -= 1
                    vertex, target = moves[made], origins[made]
                    failures[vertex] += 1
                    status[vertex] = _FREE if failures[vertex] <= retries else _MOVED
                else:
                    promised = keys[at]
                    sift_up(keys, members, slots, 0, at, math.inf, signed(members[at]))
                    vertex = pop(keys, members, slots, 0, end)
                    end -= 1
                    own, weight = labels[vertex], vertex_weights[vertex]
                    relieved = crowded < 0 or rooms[own] + weight >= 0
                    key, gain, target = _best_move(links, vertex, weight, _TOLL if relieved else 1.0)
                    status[vertex] = _FREE
                    undoing = now + promised - best < floor
                    if undoing or target == own or (key < promised and crowded < 0) or links.sizes[own] == 1:
                        continue
                    if relieved:
                        crowded = signed(target) if rooms[target] < weight else -1
                    now += gain
                    evenness += weight * (rooms[target] - weight - rooms[own])
                    moves[made], origins[made], status[vertex] = vertex, own, _MOVED
                    made += 1
                    if crowded < 0 and (now > best or (now == best and evenness >= best_evenness)):
                        kept, best, best_evenness = made, now, evenness
                move(network, links, border, vertex, target)
                if undoing or greedy:
                    continue
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    other = indices[entry]
                    standing = status[other]
                    if standing == _MOVED or (standing == _FREE and labels[other] == target != crowded):
                        continue
                    if indptr[other + np.uint32(1)] - indptr[other] > degree:
                        continue
                    list_links(network, links, other)
                    if (
                        standing == _FREE
                        and labels[other] != target
                        and gain_to(links, other, target) < floor
                    ):
                        continue
                    key = _best_move(links, other, vertex_weights[other], _TOLL)[0]
                    if standing == _QUEUED or key > -math.inf:
                        at = signed(slots[other]) if standing == _QUEUED else end
                        set_key(keys, members, slots, 0, end, at, key, signed(other))
                        end, status[other] = end + (at == end), _QUEUED
            for position in range(end):
                status[members[position]] = _FREE
            for position in range(kept):
                vertex = moves[position]
                wanted[vertex] = 1
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    wanted[indices[entry]] = 1
            gained += best
            fruitless = 0 if best > 0 else fruitless + 1
        if gained - before <= 0.01 * gained:
            break
    return gained
