"""Moves of single vertices on several threads, with the same outcome on any number of them.

A sweep visits vertices in fixed batches. The threads choose a batch's moves against labels that stand still,
and then one of them makes the moves in order, each only if it still gains.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network, Offsets
from cutset.core.primitives.community_weights import (
    IN,
    LINK,
    OUT,
    SIZE,
    best_community,
    book,
    chance_at_home,
    expected,
    gather,
    look_across,
)
from cutset.core.primitives.degree_order import LONG_ROW, sort_by_length
from cutset.core.primitives.size_limits import Room
from cutset.core.runtime.intrinsics import prefetch, stopped
from cutset.core.runtime.jit import inline, kernel
from cutset.core.runtime.work_sharing import end_turn, take_turn

STRIDE = 8
"""A block of vertices is spread over this many batches, so that few neighbours choose at the same time."""
RUN = 8
"""Consecutive vertices go to a batch this many at a time, as they share cache lines."""
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Sweep(NamedTuple):
    due: Indices
    """The vertices to visit, rising. They are cut into blocks of `STRIDE` times a part's vertices."""
    blocks: Indices
    """The blocks' numbers, in the order of their visits. A part of a batch is drawn from one block."""
    salt: np.uint64
    within: Indices
    """If not empty, only lone vertices move, and only to a piece whose founder has the same value here."""
    waiting: Flags
    """If not empty, a visit clears a vertex's flag, and a move sets those of the neighbours left behind."""
    room: Room
    """It must set no limits."""
    penalty: float
    margin: float


class Proposals(NamedTuple):
    """The moves chosen in a batch, with a row for each of its parts."""

    counts: Offsets
    vertices: Indices
    targets: Indices
    leads: Floats
    """How much more weight a vertex has to its target than to its own community."""
    gained: Floats
    """One number: about how much the moves so far have raised Q, times m."""


def open_proposals(parts: int, span: int) -> Proposals:
    """Return room for the moves of `parts` parts of `span` vertices. Each count has its own cache line."""
    vertices, targets = np.empty((parts, span), np.uint32), np.empty((parts, span), np.uint32)
    return Proposals(np.zeros((parts, 8), np.int64), vertices, targets, np.empty((parts, span)), np.zeros(1))


@kernel
def book_alone(ledger: Floats, strength: Floats) -> None:
    """Fill a ledger of communities of one vertex each."""
    for row in range(len(ledger)):
        ledger[row, LINK], ledger[row, SIZE] = 0.0, 1.0
        ledger[row, OUT], ledger[row, IN] = strength[row, 0], strength[row, 1]


@kernel
def sweep_vertices(
    network: Network,
    labels: Indices,
    ledger: Floats,
    sweep: Sweep,
    proposals: Proposals,
    links: Floats,
    turns: Offsets,
    stop: Flags,
) -> None:
    """Take part in a sweep, which changes `labels`, `ledger` and `sweep.waiting`, and opens no community.

    `links` is this thread's own ledger of links alone: all zeros, before and after.
    """
    parts, span = proposals.vertices.shape
    steps = (sweep.blocks.size + parts - 1) // parts * STRIDE
    listed, visits = np.empty(span, np.uint32), np.empty(span, np.uint32)
    cursor, touched = np.empty(LONG_ROW + 2, np.int64), np.empty(labels.size + 1, np.uint32)
    while True:
        # Step 0 only closes, to clear the first batch's flags.
        step, part = take_turn(turns, parts)
        if step > steps or stopped(stop):
            end_turn(turns)
            return
        if part == parts:
            for part in range(parts if sweep.waiting.size else 0):
                for place in range(_list_part(sweep, step, part, parts, listed)):
                    sweep.waiting[listed[place]] = 0
            _make_moves(network, labels, ledger, sweep, proposals)
        elif step:
            count = _fetch(
                network, labels, ledger, sweep, listed, _list_part(sweep, step - 1, part, parts, listed)
            )
            sort_by_length(network.indptr, listed, 0, count, cursor, visits)
            _choose_moves(network, labels, ledger, sweep, visits, count, links, touched, proposals, part)
        end_turn(turns)


@inline
def _list_part(sweep: Sweep, batch: int, part: int, parts: int, listed: Indices) -> int:
    """List the vertices of one part of a batch, and return how many they are."""
    place, count = batch // STRIDE * parts + part, 0
    if place < sweep.blocks.size:
        runs = listed.size // RUN
        for group in range(sweep.blocks[place] * runs, (sweep.blocks[place] + 1) * runs):
            shift = int(np.int64(((np.uint64(group) + sweep.salt) * _SCRAMBLE) >> np.uint64(40)))
            first = (group * STRIDE + (batch + shift) % STRIDE) * RUN
            for position in range(first, min(first + RUN, sweep.due.size)):
                listed[np.uint64(count)] = sweep.due[np.uint64(position)]
                count += 1
    return count


@inline
def _fetch(
    network: Network, labels: Indices, ledger: Floats, sweep: Sweep, listed: Indices, count: int
) -> int:
    """Keep the listed vertices that may move, start loading their rows, and return how many they are."""
    for place in range(count):
        prefetch(network.indptr, listed[place])
        prefetch(labels, listed[place])
        prefetch(network.strength, 2 * listed[place])
    kept = 0
    for place in range(count):
        vertex = listed[np.uint64(kept)] = listed[place]
        kept += not sweep.within.size or ledger[vertex, SIZE] == 1
        prefetch(network.indices, network.indptr[vertex])
        if network.weights.size:
            prefetch(network.weights, network.indptr[vertex])
    return kept


@inline
def _choose_moves(
    network: Network,
    labels: Indices,
    ledger: Floats,
    sweep: Sweep,
    visits: Indices,
    count: int,
    links: Floats,
    touched: Indices,
    proposals: Proposals,
    part: int,
) -> None:
    indptr, indices, weights, _, _ = network
    waiting, penalty, proposed = sweep.waiting, sweep.penalty, np.uint64(0)
    for place in range(count):
        look_across(indptr, indices, labels, ledger, links, visits, place, count)
        vertex = visits[place]
        own, outgoing, incoming = labels[vertex], network.strength[vertex, 0], network.strength[vertex, 1]
        found = gather(indptr, indices, weights, vertex, labels, links, touched, 0)
        home = links[own, LINK]
        floor = (
            home
            - penalty * chance_at_home(ledger, own, outgoing, incoming)
            + sweep.margin * (outgoing + incoming)
        )
        best, highest = best_community(
            ledger,
            links,
            touched,
            found,
            vertex,
            outgoing,
            incoming,
            penalty,
            own,
            floor,
            sweep.room,
            sweep.within,
        )
        if waiting.size and highest < 0:
            # It would be better off alone, which is left to `move_vertices`.
            waiting[vertex] = 1
        if best == own:
            continue
        proposals.vertices[part, proposed], proposals.targets[part, proposed] = vertex, best
        proposals.leads[part, proposed] = (
            highest + penalty * expected(ledger, best, outgoing, incoming) - home
        )
        proposed += np.uint64(1)
        if waiting.size:
            # Only flags that change are written, as every write takes their cache line from other threads.
            woken = np.uint64(0)
            for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
                neighbour = touched[woken] = indices[entry]
                woken += np.uint64((labels[neighbour] != best) & (waiting[neighbour] == 0))
            for slot in range(woken):
                waiting[touched[slot]] = 1
    proposals.counts[part, 0] = proposed


@inline
def _make_moves(
    network: Network, labels: Indices, ledger: Floats, sweep: Sweep, proposals: Proposals
) -> None:
    """Make the proposed moves that still gain, into communities that are still there."""
    counts, vertices, targets, leads, _ = proposals
    strength, gained = network.strength, 0.0
    for part in range(len(vertices)):
        for place in range(counts[part, 0]):
            vertex = vertices[part, place]
            prefetch(ledger, ledger.shape[1] * targets[part, place])
            prefetch(ledger, ledger.shape[1] * labels[vertex])
            prefetch(strength, 2 * vertex)
        for place in range(counts[part, 0]):
            vertex, target = vertices[part, place], targets[part, place]
            own, outgoing, incoming = labels[vertex], strength[vertex, 0], strength[vertex, 1]
            chance = expected(ledger, target, outgoing, incoming) - chance_at_home(
                ledger, own, outgoing, incoming
            )
            gain = leads[part, place] - sweep.penalty * chance
            if gain > 0 and ledger[target, SIZE] > 0 and (not sweep.within.size or ledger[own, SIZE] == 1):
                book(ledger, own, outgoing, incoming, -1.0)
                book(ledger, target, outgoing, incoming, 1.0)
                labels[vertex] = target
                gained += gain
            elif sweep.waiting.size:
                sweep.waiting[vertex] = 1
    proposals.gained[0] += gained
