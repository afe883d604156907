"""Moves of single vertices on several threads, with the same outcome on any number of them.

A sweep visits vertices in fixed batches, and a thread takes one chunk of a batch at a time. The threads
propose a batch's moves while the labels do not change. Then one of them makes the moves in order, each only
if it still gains.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network, Offsets
from cutset.core.objectives.gains import (
    LINK,
    SIZE,
    is_signed,
    move_vertex,
    null_change,
    null_product,
    own_null_product,
    strength_of,
    volume,
)
from cutset.core.primitives.degree_order import LONG_ROW, sort_by_length
from cutset.core.primitives.neighbour_communities import best_community, prefetch_neighbours, sum_links
from cutset.core.runtime.intrinsics import prefetch, stopped
from cutset.core.runtime.jit import inline, kernel
from cutset.core.runtime.work_sharing import end_turn, take_turn

BATCHES_PER_BLOCK = 8
"""A block of vertices is spread over this many batches, so that few neighbours choose at the same time."""
RUN_LENGTH = 8
"""Consecutive vertices go to a batch this many at a time, as they share cache lines."""
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Sweep(NamedTuple):
    """One visit to each of some vertices."""

    vertices: Indices
    """The vertices in rising order. They are cut into blocks of `BATCHES_PER_BLOCK` chunks."""
    blocks: Indices
    """The blocks' numbers, in the order of their visits. A chunk is drawn from one block."""
    salt: np.uint64
    """A random word that decides which runs of a block go to which batch."""
    within: Indices
    """If not empty, this is Leiden's refinement within these communities, as in `refine_communities`."""
    active: Flags
    """If not empty, a visit clears a vertex's flag, and a move sets flags as in `move_vertices`."""
    penalty: float
    margin: float
    """As in `move_vertices`."""


class Proposals(NamedTuple):
    """The moves chosen in a batch, with a row for each of its chunks."""

    counts: Offsets
    vertices: Indices
    targets: Indices
    link_gains: Floats
    """How much more weight a vertex has to its target than to its own community."""
    gained: Floats
    """One number: an estimate of how much the moves so far have raised Q, times m."""


def allocate_proposals(chunks: int, chunk_size: int) -> Proposals:
    """Return space for the moves of a batch. Each chunk's count has its own cache line."""
    vertices, targets = np.empty((chunks, chunk_size), np.uint32), np.empty((chunks, chunk_size), np.uint32)
    counts = np.zeros((chunks, 8), np.int64)
    return Proposals(counts, vertices, targets, np.empty((chunks, chunk_size)), np.zeros(1))


@kernel
def sweep_vertices(
    network: Network,
    labels: Indices,
    totals: Floats,
    sweep: Sweep,
    proposals: Proposals,
    links: Floats,
    turns: Offsets,
    stop: Flags,
) -> None:
    """Take part in a sweep, which changes `labels`, `totals` and `sweep.active`, and opens no community.

    `links` is this thread's own table for `sum_links`. It is all zeros before and after.
    """
    chunks, chunk_size = proposals.vertices.shape
    steps = (sweep.blocks.size + chunks - 1) // chunks * BATCHES_PER_BLOCK
    listed, visits = np.empty(chunk_size, np.uint32), np.empty(chunk_size, np.uint32)
    cursor, touched = np.empty(LONG_ROW + 2, np.int64), np.empty(labels.size + 1, np.uint32)
    while True:
        # Step s proposes the moves of batch s − 1. Its closing turn clears the flags of batch s, and makes
        # those moves. So step 0 only clears the flags of the first batch.
        step, chunk = take_turn(turns, chunks)
        if step > steps or stopped(stop):
            end_turn(turns)
            return
        if chunk == chunks:
            for chunk in range(chunks if sweep.active.size else 0):
                for place in range(_list_chunk(sweep, step, chunk, chunks, listed)):
                    sweep.active[listed[place]] = 0
            _make_moves(network, labels, totals, sweep, proposals)
        elif step:
            count = _prefetch_movable(
                network, labels, totals, sweep, listed, _list_chunk(sweep, step - 1, chunk, chunks, listed)
            )
            sort_by_length(network.indptr, listed, 0, count, cursor, visits)
            _propose_moves(network, labels, totals, sweep, visits, count, links, touched, proposals, chunk)
        end_turn(turns)


@inline
def _list_chunk(sweep: Sweep, batch: int, chunk: int, chunks: int, listed: Indices) -> int:
    """List the vertices of one chunk of a batch, and return how many they are."""
    place, count = batch // BATCHES_PER_BLOCK * chunks + chunk, 0
    if place < sweep.blocks.size:
        runs = listed.size // RUN_LENGTH
        for run in range(sweep.blocks[place] * runs, (sweep.blocks[place] + 1) * runs):
            shift = int(np.int64(((np.uint64(run) + sweep.salt) * _SCRAMBLE) >> np.uint64(40)))
            first = (run * BATCHES_PER_BLOCK + (batch + shift) % BATCHES_PER_BLOCK) * RUN_LENGTH
            for position in range(first, min(first + RUN_LENGTH, sweep.vertices.size)):
                listed[np.uint64(count)] = sweep.vertices[np.uint64(position)]
                count += 1
    return count


@inline
def _prefetch_movable(
    network: Network, labels: Indices, totals: Floats, sweep: Sweep, listed: Indices, count: int
) -> int:
    """Keep the listed vertices that may move, start loading their rows, and return how many they are."""
    for place in range(count):
        prefetch(network.indptr, listed[place])
        prefetch(labels, listed[place])
        prefetch(network.strength, network.strength.shape[1] * listed[place])
    kept = 0
    for place in range(count):
        vertex = listed[np.uint64(kept)] = listed[place]
        kept += not sweep.within.size or totals[vertex, SIZE] == 1
        prefetch(network.indices, network.indptr[vertex])
        if network.weights.size:
            prefetch(network.weights, network.indptr[vertex])
    return kept


@inline
def _propose_moves(
    network: Network,
    labels: Indices,
    totals: Floats,
    sweep: Sweep,
    visits: Indices,
    count: int,
    links: Floats,
    touched: Indices,
    proposals: Proposals,
    chunk: int,
) -> None:
    """Propose the best move of each vertex of a chunk, and activate the neighbours that it would leave."""
    indptr, indices, weights, strength, _, _ = network
    active, penalty, proposed = sweep.active, sweep.penalty, np.uint64(0)
    signed = is_signed(strength)
    for place in range(count):
        prefetch_neighbours(indptr, indices, labels, (totals, links), visits, place, count)
        vertex = visits[place]
        own, own_strength = labels[vertex], strength_of(strength, vertex)
        found = sum_links(indptr, indices, weights, vertex, labels, links, touched, np.int64(0), signed)
        own_link = links[own, LINK]
        threshold = (
            own_link
            - penalty * own_null_product(totals, own, own_strength)
            + sweep.margin * volume(own_strength)
        )
        best, highest = best_community(
            totals, links, touched, found, vertex, own_strength, penalty, own, threshold, None, sweep.within
        )
        if active.size and highest < 0:
            # It would be better off alone, which is left to `move_vertices`.
            active[vertex] = 1
        if best == own:
            continue
        proposals.vertices[chunk, proposed], proposals.targets[chunk, proposed] = vertex, best
        proposals.link_gains[chunk, proposed] = (
            highest + penalty * null_product(totals, best, own_strength) - own_link
        )
        proposed += np.uint64(1)
        if active.size:
            # Only flags that change are written, as every write takes their cache line from other threads.
            activated = np.uint64(0)
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                neighbour = touched[activated] = indices[entry]
                affected = (labels[neighbour] != best) | signed
                activated += np.uint64(affected & (active[neighbour] == 0))
            for slot in range(activated):
                active[touched[slot]] = 1
    proposals.counts[chunk, 0] = proposed


@inline
def _make_moves(
    network: Network, labels: Indices, totals: Floats, sweep: Sweep, proposals: Proposals
) -> None:
    """Make the proposed moves that still gain, into communities that have not been emptied."""
    counts, vertices, targets, link_gains, _ = proposals
    strength, gained = network.strength, 0.0
    for chunk in range(len(vertices)):
        for place in range(counts[chunk, 0]):
            vertex = vertices[chunk, place]
            prefetch(totals, totals.shape[1] * targets[chunk, place])
            prefetch(totals, totals.shape[1] * labels[vertex])
            prefetch(strength, strength.shape[1] * vertex)
        for place in range(counts[chunk, 0]):
            vertex, target = vertices[chunk, place], targets[chunk, place]
            own, own_strength = labels[vertex], strength_of(strength, vertex)
            gain = link_gains[chunk, place] - sweep.penalty * null_change(totals, own, target, own_strength)
            if gain > 0 and totals[target, SIZE] > 0 and (not sweep.within.size or totals[own, SIZE] == 1):
                move_vertex(labels, totals, vertex, own_strength, target)
                gained += gain
            elif sweep.active.size:
                sweep.active[vertex] = 1
    proposals.gained[0] += gained
