"""Greedy moves of single vertices: local moving, and Leiden's refinement within communities."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.objectives.gains import (
    LINK,
    SIZE,
    community_volume,
    is_signed,
    move_vertex,
    own_null_product,
    strength_of,
    volume,
)
from cutset.core.primitives.neighbour_communities import (
    CACHED_VERTICES,
    PREFETCH_DISTANCE,
    TIE,
    best_community,
    list_if_unlinked,
    prefetch_visits,
    sum_links,
)
from cutset.core.primitives.size_limits import SizeLimits, may_leave, move_load
from cutset.core.runtime.intrinsics import Random, prefetch, shuffle, stopped, weight_at
from cutset.core.runtime.jit import kernel

WINDOW = 8192
"""The number of consecutive vertices that are visited together, in random order."""
SIGNED_CANDIDATES = 8
"""With a fixed number of communities, a vertex of a signed network tries this many besides its neighbours'.

The best one may be any that holds none of its enemies.
"""


@kernel
def visiting_order(order: int, state: Random) -> Indices:
    """Return the vertices in windows of consecutive numbers, with the windows and their contents shuffled.

    Plain index order finds worse partitions of crawled graphs, and a full shuffle misses the cache.
    """
    windows = np.empty((order + WINDOW - 1) // WINDOW, np.uint32)
    for number in range(windows.size):
        windows[number] = number
    shuffle(windows, state)
    visits = np.empty(order, np.uint32)
    end = 0
    for window in windows:
        start, first = end, int(window) * WINDOW
        for vertex in range(first, min(order, first + WINDOW)):
            visits[end] = vertex
            end += 1
        shuffle(visits[start:end], state)
    return visits


@kernel
def flag_movable(
    network: Network,
    labels: Indices,
    totals: Floats,
    penalty: float,
    movable: Flags,
    start: int,
    end: int,
) -> None:
    """Flag the vertices of a range that might gain by a move.

    No other community can score more than the weight of all the edges that leave the vertex's own. A signed
    network has no such bound, so all its vertices are flagged.
    """
    indptr, indices, weights, strength, _, _ = network
    if is_signed(strength):
        for number in range(start, end):
            movable[number] = 1
        return
    for vertex in range(np.uint64(start), np.uint64(end)):
        own, surplus = labels[vertex], 0.0
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint64(1)])):
            if entry + np.uint64(48) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(48)])
            surplus += weight_at(weights, entry) * (2 * (labels[indices[entry]] == own) - 1)
        product = own_null_product(totals, own, strength_of(strength, np.uint32(vertex)))
        movable[vertex] = surplus < penalty * product


@kernel
def move_vertices(
    network: Network,
    labels: Indices,
    totals: Floats,
    visit_order: Indices,
    active: Flags,
    limits: SizeLimits,
    penalty: float,
    margin: float,
    rounds: int,
    may_open: bool,
    stop: Flags,
) -> float:
    """Move `active` vertices to their best communities, in `visit_order`, and return the gain in Q.

    A move activates the neighbours outside its new community for the next round, up to `rounds` rounds.
    In a signed network it activates them all, since an enemy inside may now want to leave.
    It must gain `margin` times the vertex's volume, and keep within `limits`. If `may_open`, `totals`
    needs a row per vertex. If not, it needs one per community, and none is opened or emptied.
    Changes `labels`, `totals`, `active` and `limits.community_loads`.
    """
    indptr, indices, weights, strength, total, _ = network
    touched = np.empty(len(totals) + 1 + SIGNED_CANDIDATES, np.uint32)
    visits, next_visits = np.empty(labels.size + 1, np.uint32), np.empty(labels.size + 1, np.uint32)
    gained, queued, signed = 0.0, 0, is_signed(strength)
    # The cursor goes round the labels, in search of an empty community or of the lightest.
    cursor, lightest = 0, np.uint32(0)
    for vertex in visit_order:
        next_visits[queued] = vertex
        queued += active[vertex]
    for _ in range(rounds):
        visits, next_visits, visit_count, queued = next_visits, visits, queued, 0
        for place in range(visit_count):
            if stopped(stop):
                return 0.0
            if labels.size > CACHED_VERTICES:
                if place + PREFETCH_DISTANCE < visit_count:
                    prefetch(strength, strength.shape[1] * visits[np.uint64(place + PREFETCH_DISTANCE)])
                prefetch_visits(
                    indptr, indices, weights, labels, totals, visits, place, np.int64(visit_count)
                )
            vertex = visits[place]
            active[vertex] = 0
            own = labels[vertex]
            if (not may_open and totals[own, SIZE] == 1) or not may_leave(limits, vertex, own):
                continue
            own_strength = strength_of(strength, vertex)
            count = sum_links(indptr, indices, weights, vertex, labels, totals, touched, np.int64(0), signed)
            own_link = totals[own, LINK]
            staying = own_link - penalty * own_null_product(totals, own, own_strength)
            if not may_open:
                # The lightest community takes the place of a new one. Each visit checks one more.
                cursor = (cursor + 1) % len(totals)
                if community_volume(totals, np.uint32(cursor)) < community_volume(totals, lightest):
                    lightest = np.uint32(cursor)
                count = list_if_unlinked(totals, touched, count, lightest)
                for offset in range(min(SIGNED_CANDIDATES, len(totals)) if signed else 0):
                    other = np.uint32((cursor + offset) % len(totals))
                    count = list_if_unlinked(totals, touched, count, other)
            threshold = staying + margin * volume(own_strength)
            best, highest = best_community(
                totals, totals, touched, count, vertex, own_strength, penalty, own, threshold, limits, None
            )
            if highest < -TIE * abs(own_link) and may_open and totals[own, SIZE] > 1:
                while totals[cursor, SIZE] > 0:
                    cursor = (cursor + 1) % len(totals)
                best, highest = np.uint32(cursor), 0.0
            if best == own:
                continue
            move_vertex(labels, totals, vertex, own_strength, best)
            move_load(limits, vertex, own, best)
            gained += highest - staying
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                neighbour = indices[entry]
                activated = ((labels[neighbour] != best) | signed) & (active[neighbour] == 0)
                active[neighbour] |= activated
                next_visits[np.uint64(queued)] = neighbour
                queued += activated
    return gained / total


@kernel
def refine_communities(
    network: Network,
    communities: Indices,
    labels: Indices,
    totals: Floats,
    visits: Indices,
    penalty: float,
    stop: Flags,
) -> None:
    """Let each vertex that is still alone join the best subcommunity of its community, unless that loses.

    `labels` start as 0..n−1. A subcommunity is labelled by its first vertex, which can no longer leave,
    so it stays connected.
    """
    indptr, indices, weights, strength, _, _ = network
    touched, signed = np.empty(labels.size + 1, np.uint32), is_signed(strength)
    for place in range(visits.size):
        if stopped(stop):
            break
        if labels.size > CACHED_VERTICES:
            if place + PREFETCH_DISTANCE < visits.size:
                prefetch(strength, strength.shape[1] * visits[np.uint64(place + PREFETCH_DISTANCE)])
            prefetch_visits(indptr, indices, weights, labels, totals, visits, place, visits.size)
        vertex = visits[place]
        if totals[vertex, SIZE] != 1:
            continue
        own_strength = strength_of(strength, vertex)
        count = sum_links(indptr, indices, weights, vertex, labels, totals, touched, np.int64(0), signed)
        best, _ = best_community(
            totals, totals, touched, count, vertex, own_strength, penalty, vertex, 0.0, None, communities
        )
        move_vertex(labels, totals, vertex, own_strength, best)
