"""Greedy moves of single vertices: local moving, and Leiden's refinement within communities."""

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network
from cutset.core.primitives.community_weights import (
    CACHED_VERTICES,
    SIZE,
    best_community,
    book,
    expected,
    gather,
    look_ahead,
    score_of_staying,
)
from cutset.core.primitives.size_limits import Room, can_spare, carry
from cutset.core.runtime.intrinsics import Random, prefetch, shuffle, stopped, weight_at
from cutset.core.runtime.jit import kernel

WINDOW = 8192


@kernel
def visiting_order(order: int, state: Random) -> Indices:
    """Return the vertices in windows of consecutive numbers, shuffling the windows and each one's inside.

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
def find_unsettled(
    network: Network,
    labels: Indices,
    ledger: Floats,
    resolution: float,
    unsettled: Flags,
    start: int,
    end: int,
) -> None:
    """Flag the vertices of a range that might gain by a move: staying scores less than their other edges."""
    indptr, indices, weights, strength, total = network
    for vertex in range(np.uint64(start), np.uint64(end)):
        own, lead = labels[vertex], 0.0
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint64(1)])):
            if entry + np.uint64(48) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(48)])
            lead += weight_at(weights, entry) * (2 * (labels[indices[entry]] == own) - 1)
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        unsettled[vertex] = lead + score_of_staying(ledger, own, outgoing, incoming, resolution / total) < 0


@kernel
def move_vertices(
    network: Network,
    labels: Indices,
    ledger: Floats,
    order: Indices,
    waiting: Flags,
    room: Room,
    resolution: float,
    margin: float,
    rounds: int,
    may_open: bool,
    stop: Flags,
) -> float:
    """Move `waiting` vertices to their best communities, in `order`, and return the gain in Q.

    A move makes the neighbours outside its new community wait for another visit, up to `rounds` rounds.
    A move must gain `margin` times the vertex's strength, and keep within `room`.
    Changes `labels`, `ledger`, `waiting` and `room.held`. If `may_open`, the ledger needs a row per vertex;
    if not, it needs one per community, and none is opened or emptied.
    """
    indptr, indices, weights, strength, total = network
    touched = np.empty(len(ledger) + 1, np.uint32)
    visits, later = np.empty(labels.size + 1, np.uint32), np.empty(labels.size + 1, np.uint32)
    penalty, gained, queued = resolution / total, 0.0, 0
    vacant, lightest, anywhere = 0, np.uint32(0), order[:0]
    for vertex in order:
        later[queued] = vertex
        queued += waiting[vertex]
    for _ in range(rounds):
        visits, later, due, queued = later, visits, queued, 0
        for place in range(due):
            if stopped(stop):
                return 0.0
            if labels.size > CACHED_VERTICES:
                look_ahead(indptr, indices, weights, strength, labels, ledger, visits, place, due)
            vertex = visits[place]
            waiting[vertex] = 0
            own = labels[vertex]
            if (not may_open and ledger[own, SIZE] == 1) or not can_spare(room, vertex, own):
                continue
            outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
            count = gather(indptr, indices, weights, vertex, labels, ledger, touched, 0)
            staying = score_of_staying(ledger, own, outgoing, incoming, penalty)
            if not may_open:
                # The lightest community stands in for a new one. It is looked for a step at a time.
                vacant = (vacant + 1) % len(ledger)
                if expected(ledger, np.uint32(vacant), 1.0, 1.0) < expected(ledger, lightest, 1.0, 1.0):
                    lightest = np.uint32(vacant)
                touched[count] = lightest
                count += 1
            floor = staying + margin * (outgoing + incoming)
            best, highest = best_community(
                ledger,
                ledger,
                touched,
                count,
                vertex,
                outgoing,
                incoming,
                penalty,
                own,
                floor,
                room,
                anywhere,
            )
            if highest < 0 and may_open and ledger[own, SIZE] > 1:
                while ledger[vacant, SIZE] > 0:
                    vacant = (vacant + 1) % len(ledger)
                best, highest = np.uint32(vacant), 0.0
            if best == own:
                continue
            book(ledger, own, outgoing, incoming, -1.0)
            book(ledger, best, outgoing, incoming, 1.0)
            carry(room, vertex, own, best)
            labels[vertex] = best
            gained += highest - staying
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                neighbour = indices[entry]
                woken = (labels[neighbour] != best) & (waiting[neighbour] == 0)
                waiting[neighbour] |= woken
                later[np.uint64(queued)] = neighbour
                queued += woken
    return gained / total


@kernel
def refine_communities(
    network: Network,
    communities: Indices,
    labels: Indices,
    ledger: Floats,
    visits: Indices,
    resolution: float,
    stop: Flags,
) -> None:
    """Let each vertex that is still alone join the best piece of its own community, if none loses by it.

    `labels` start as 0..n−1. A piece keeps its founder, whose number it bears, so it stays connected.
    """
    indptr, indices, weights, strength, total = network
    touched = np.empty(labels.size + 1, np.uint32)
    penalty, no_limits = resolution / total, Room(ledger[:0], ledger[:0], 0.0, 0.0)
    for place in range(visits.size):
        if stopped(stop):
            break
        if labels.size > CACHED_VERTICES:
            look_ahead(indptr, indices, weights, strength, labels, ledger, visits, place, visits.size)
        vertex = visits[place]
        if ledger[vertex, SIZE] != 1:
            continue
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        count = gather(indptr, indices, weights, vertex, labels, ledger, touched, 0)
        best, _ = best_community(
            ledger,
            ledger,
            touched,
            count,
            vertex,
            outgoing,
            incoming,
            penalty,
            vertex,
            0.0,
            no_limits,
            communities,
        )
        book(ledger, vertex, outgoing, incoming, -1.0)
        book(ledger, best, outgoing, incoming, 1.0)
        labels[vertex] = best
