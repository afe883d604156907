"""Localised Fiduccia–Mattheyses (FM) searches among any number of parts.

Each search starts at one boundary vertex and spreads to the neighbours of what it moves, so a loss in one
place is undone without giving up the gains in another (Sanders and Schulz 2011).
"""

import math
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Flags
from cutset.core.methods.balanced.casts import int64
from cutset.core.methods.balanced.refinement.gain_table import GainTable, gain_to, list_links, move
from cutset.core.primitives.heaps import pop, set_key, sift_up
from cutset.core.runtime.intrinsics import Random, shuffle, stopped
from cutset.core.runtime.jit import inline, kernel

_FREE, _QUEUED, _MOVED = range(3)
_MAX_SCAN = 64
"""How many entries of the heap are searched for a vertex that can leave an overloaded part."""
_MAX_FRUITLESS = 500
"""After this many searches in a row have failed, only single moves are tried, until one gains."""
_FULL_PART_PENALTY = 0.3
"""A link to a full part counts this share less, since another vertex will have to make room."""


class FmSettings(NamedTuple):
    """How far the searches go."""

    patience: int
    """A search ends after this many moves without a better state."""
    rounds: int
    """The first round starts a search all along the boundary, and later ones only beside the moves kept."""
    max_loss_share: float
    """A search also ends once it has lost this share of its first vertex's link to its own part."""
    retries: int
    """How many more searches in a round may move a vertex whose move was undone."""
    max_degree: int
    """A vertex with more edges costs too much to move and move back, so it moves only for a direct gain."""


@inline
def _best_move(
    table: GainTable, vertex: np.uint32, weight: float, penalty: float
) -> tuple[float, float, np.uint32]:
    """Return the key, the gain and the target of the best move to a neighbouring part; or −∞.

    The key is the gain, less the share `penalty` of the link if the part is too full for the vertex.
    """
    first = np.uint64(table.spans[vertex, 0])
    best, joined, target = -math.inf, -math.inf, table.parts[first]
    for slot in range(first + np.uint64(1), np.uint64(table.spans[vertex, 1])):
        part, link = table.parts[slot], table.sums[slot]
        slack = table.slacks[part]
        score = link if slack >= weight else link * (1 - penalty) if slack >= 0 else 0.0
        if score > 0 and (score > best or (score == best and slack > table.slacks[target])):
            best, joined, target = score, link, part
    return best - table.sums[first], joined - table.sums[first], target


@kernel
def refine_multiway(
    network: CutNetwork, table: GainTable, boundary: Flags, fm: FmSettings, state: Random, flag: Flags
) -> float:
    """Lower the cut without overloading or emptying a part, and return by how much.

    A vertex may enter a full part if the next move is out of that part, so parts can swap vertices even when
    they have no slack.
    """
    patience, rounds, max_loss_share, retries, max_degree = fm
    indptr, indices, _, vertex_weights = network
    labels, slacks = table.labels, table.slacks
    order = boundary.size
    status, is_seed = np.empty(order, np.uint8), np.empty(order, np.uint8)
    seeds, failures = np.empty(order + 1, np.uint32), np.empty(order, np.uint8)
    moves, origins = np.empty(order, np.uint32), np.empty(order, np.uint32)
    keys, members, slots = np.empty(order), np.empty(order, np.uint32), np.empty(order, np.uint32)
    for position in range(order):
        is_seed[position] = boundary[position]
    gained, fruitless = 0.0, 0
    for _ in range(rounds):
        count = 0
        for position in range(order):
            seeds[np.uint64(count)] = position
            count += is_seed[position]
            is_seed[position] = status[position] = failures[position] = 0
        shuffle(seeds[:count], state)
        before = gained
        for number in range(count):
            vertex = seeds[number]
            if status[vertex] != _FREE:
                continue
            if stopped(flag):
                return gained
            list_links(network, table, vertex)
            key, gain, target = _best_move(table, vertex, vertex_weights[vertex], _FULL_PART_PENALTY)
            min_gain = -max_loss_share * table.sums[np.uint64(table.spans[vertex, 0])]
            if key < min_gain or (failures[vertex] and key <= 0):
                continue
            greedy = fruitless > _MAX_FRUITLESS or indptr[vertex + 1] - indptr[vertex] > max_degree
            if greedy and (gain <= 0 or slacks[target] < vertex_weights[vertex]):
                continue
            # Search from this vertex. The loop makes moves, and then undoes those after the best state.
            keys[0], members[0], end = key, vertex, 1
            made = kept = 0
            gained_now = best = balance_gain = best_balance_gain = 0.0
            undoing, overloaded_part = False, -1
            while True:
                at = 0
                if overloaded_part >= 0 and not undoing:
                    at = end
                    for position in range(min(end, _MAX_SCAN)):
                        if labels[members[position]] == overloaded_part and (
                            at == end or keys[position] > keys[at]
                        ):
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
                    expected_key = keys[at]
                    sift_up(keys, members, slots, 0, at, math.inf, int64(members[at]))
                    vertex = pop(keys, members, slots, 0, end)
                    end -= 1
                    own, weight = labels[vertex], vertex_weights[vertex]
                    restores_balance = overloaded_part < 0 or slacks[own] + weight >= 0
                    key, gain, target = _best_move(
                        table, vertex, weight, _FULL_PART_PENALTY if restores_balance else 1.0
                    )
                    status[vertex] = _FREE
                    undoing = gained_now + expected_key - best < min_gain
                    if (
                        undoing
                        or target == own
                        or (key < expected_key and overloaded_part < 0)
                        or table.sizes[own] == 1
                    ):
                        continue
                    if restores_balance:
                        overloaded_part = int64(target) if slacks[target] < weight else -1
                    gained_now += gain
                    balance_gain += weight * (slacks[target] - weight - slacks[own])
                    moves[made], origins[made], status[vertex] = vertex, own, _MOVED
                    made += 1
                    if overloaded_part < 0 and (
                        gained_now > best or (gained_now == best and balance_gain >= best_balance_gain)
                    ):
                        kept, best, best_balance_gain = made, gained_now, balance_gain
                move(network, table, boundary, vertex, target)
                if undoing or greedy:
                    continue
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    other = indices[entry]
                    other_status = status[other]
                    if other_status == _MOVED or (
                        other_status == _FREE and labels[other] == target != overloaded_part
                    ):
                        continue
                    if indptr[other + np.uint32(1)] - indptr[other] > max_degree:
                        continue
                    list_links(network, table, other)
                    if (
                        other_status == _FREE
                        and labels[other] != target
                        and gain_to(table, other, target) < min_gain
                    ):
                        continue
                    key = _best_move(table, other, vertex_weights[other], _FULL_PART_PENALTY)[0]
                    if other_status == _QUEUED or key > -math.inf:
                        at = int64(slots[other]) if other_status == _QUEUED else end
                        set_key(keys, members, slots, 0, end, at, key, int64(other))
                        end, status[other] = end + (at == end), _QUEUED
            for position in range(end):
                status[members[position]] = _FREE
            for position in range(kept):
                vertex = moves[position]
                is_seed[vertex] = 1
                for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                    is_seed[indices[entry]] = 1
            gained += best
            fruitless = 0 if best > 0 else fruitless + 1
        if gained - before <= 0.01 * gained:
            break
    return gained
