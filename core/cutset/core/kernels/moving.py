"""Greedy moves of single vertices: local moving, and Leiden's refinement within communities."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.kernels.jit import kernel
from cutset.core.kernels.neighbourhood import (
    CACHED_VERTICES,
    LINK,
    SIZE,
    book,
    expected,
    gather,
    look_ahead,
)
from cutset.core.kernels.primitives import stopped

MARGIN = 1e-9
"""A move must gain this share of the vertex's strength, so that round-off cannot undo and redo it."""


@kernel
def move_round(
    network: Network,
    labels: Indices,
    ledger: Floats,
    visits: Indices,
    waiting: Flags,
    resolution: float,
    may_open: bool,
    stop: Flags,
) -> float:
    """Move each of `visits` to its best community, and return the gain in m·Q.

    A visit clears the vertex's `waiting` flag, and a move sets that of the neighbours left outside its
    new community. Unless `may_open`, the number of communities stays as it is.
    """
    indptr, indices, weights, strength, total = network
    touched = np.empty(len(ledger) + 1, np.uint32)
    penalty, gained, vacant = resolution / total, 0.0, 0
    for place in range(visits.size):
        if stopped(stop):
            break
        if labels.size > CACHED_VERTICES:
            look_ahead(indptr, indices, weights, strength, labels, ledger, visits, place, visits.size)
        vertex = visits[place]
        waiting[vertex] = 0
        own = labels[vertex]
        if not may_open and ledger[own, SIZE] == 1:
            continue
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        count = gather(indptr, indices, weights, vertex, labels, ledger, touched, 0)
        staying = ledger[own, LINK] - penalty * (
            expected(ledger, own, outgoing, incoming) - 2 * outgoing * incoming
        )
        best, highest = own, staying + MARGIN * (outgoing + incoming)
        for slot in range(count):
            # The vertex's own community, with the vertex still in it, scores no more than `staying`.
            community = touched[slot]
            score = ledger[community, LINK] - penalty * expected(ledger, community, outgoing, incoming)
            ledger[community, LINK] = 0.0
            if score > highest:
                best, highest = community, score
        if highest < 0 and may_open and ledger[own, SIZE] > 1:
            while vacant < len(ledger) and ledger[vacant, SIZE] > 0:
                vacant += 1
            if vacant < len(ledger):
                best, highest = np.uint32(vacant), 0.0
            else:
                waiting[vertex] = 1
        if best != own:
            book(ledger, own, outgoing, incoming, -1.0)
            book(ledger, best, outgoing, incoming, 1.0)
            labels[vertex] = best
            gained += highest - staying
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                neighbour = indices[entry]
                waiting[neighbour] |= labels[neighbour] != best
    return gained


@kernel
def refine_round(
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
    penalty = resolution / total
    for place in range(visits.size):
        if stopped(stop):
            break
        if labels.size > CACHED_VERTICES:
            look_ahead(indptr, indices, weights, strength, labels, ledger, visits, place, visits.size)
        vertex = visits[place]
        if ledger[vertex, SIZE] != 1:
            continue
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        best, highest, community = vertex, 0.0, communities[vertex]
        for slot in range(gather(indptr, indices, weights, vertex, labels, ledger, touched, 0)):
            piece = touched[slot]
            score = ledger[piece, LINK] - penalty * expected(ledger, piece, outgoing, incoming)
            ledger[piece, LINK] = 0.0
            if score > highest and communities[piece] == community:
                best, highest = piece, score
        book(ledger, vertex, outgoing, incoming, -1.0)
        book(ledger, best, outgoing, incoming, 1.0)
        labels[vertex] = best
