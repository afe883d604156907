"""Local moving in rounds. In each wave of a round some pieces move, and one task publishes their moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, StageRunner, TaskIO
from cutset.core.blocks.shard_sizes import WAVES, piece_load
from cutset.core.blocks.sharded_network import Level, Piece, load_labels
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.methods.leiden.multilevel import Optimiser
from cutset.core.methods.leiden.sharded.kernels import flag_rows_near
from cutset.core.methods.leiden.sharded.local_network import localise
from cutset.core.primitives.community_weights import open_ledger
from cutset.core.primitives.local_moving import move_vertices, visiting_order
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.seeds import random_state

LOCAL_ROUNDS = 2
"""How often a piece's vertices answer each other's moves before the other pieces hear of them."""
LONG_ROW = 2**20
"""A vertex with more entries than this, and than a whole piece, stays put: its neighbours come to it."""


@dataclass(frozen=True)
class State:
    """A partition of a level."""

    count: int
    """The labels are below this. Between rounds, every one of them is in use."""
    array_file: ArrayFile

    @property
    def labels(self) -> ArrayRef:
        return self.array_file[0]

    @property
    def totals(self) -> ArrayRef:
        """Each community's strengths."""
        return self.array_file[1]

    @property
    def movers(self) -> ArrayRef:
        """A bit for each vertex that moved in the round before, and one for each that has in this round."""
        return self.array_file[2]


@dataclass(frozen=True)
class Rules:
    resolution: float
    margin: float
    rounds: int
    least_gain: float
    """A round that gains less Q than this is the last."""
    within: ArrayRef | None = None
    """If set, vertices join only those that have the same label in it."""


class Moves(NamedTuple):
    record: ArrayRef | None
    """The vertices that moved, their new labels and their strengths. New communities follow the old."""
    opened: int = 0
    gain: float = 0.0


def open_state(
    task_io: TaskIO, level: Level, labels: ArrayRef | None = None, above: ArrayRef | None = None
) -> State:
    """Return single vertices, or `labels`, or the communities `above` those that `labels` gives."""
    own = np.arange(level.vertices, dtype=np.uint32) if labels is None else load_labels(task_io, labels)
    if above is not None:
        own = looked_up(load_labels(task_io, above), own)
    totals = None
    for piece in level.pieces:
        strength = piece.strength(task_io)
        totals = np.zeros((int(own.max()) + 1, strength.shape[1])) if totals is None else totals
        _book(totals, own[piece.first : piece.first + piece.vertices], strength)
    assert totals is not None
    none = np.zeros(-(-len(own) // 8), np.uint8)
    return State(len(totals), task_io.save([[own], [totals], [none, none]]))


def move(stages: StageRunner, level: Level, state: State, rules: Rules, seed: int) -> tuple[State, float]:
    """Give up `state` for the one after some rounds of moves. Also return the gain that the pieces saw."""
    longest, gained = max(piece_load(stages.size, stages.shards), LONG_ROW), 0.0
    for number in range(rules.rounds):
        stages.rounds += 1
        # Two neighbours that move at once may undo each other's gain, so the company changes every round.
        order = np.random.default_rng(random_state(seed, "waves", stages.rounds)).permutation(
            len(level.pieces)
        )
        waves = [
            [level.pieces[place] for place in order[wave::WAVES]] for wave in range(min(WAVES, len(order)))
        ]
        gain = 0.0
        for wave in waves:
            shared = state, rules, level.total, not number, longest
            calls = [(piece, random_state(seed, stages.rounds, piece.first), *shared) for piece in wave]
            moves = stages.map(_move_piece, calls)
            gain += sum(made.gain for made in moves)
            if wave is waves[-1] or any(made.record for made in moves):
                before, state = state, stages.one(_publish, state, moves, wave is waves[-1])
                stages.discard(before.array_file, *(made.record for made in moves))
        gained += gain
        if gain <= rules.least_gain:
            break
    return state, gained


def _move_piece(
    task_io: TaskIO,
    piece: Piece,
    random: Random,
    state: State,
    rules: Rules,
    total: float,
    everyone: bool,
    longest: int,
) -> Moves:
    """Move the piece's vertices, or those beside one that has moved, while all other vertices stand still."""
    rows, vertices = piece.rows(task_io), piece.vertices
    due = np.full(vertices, everyone, np.uint8)
    if not everyone:
        flag_rows_near(rows.indptr, rows.indices, np.bitwise_or(*task_io.load(state.movers)), due)
    due[np.diff(rows.indptr) > longest] = 0
    if not len(rows.indices) or not due.any():
        return Moves(None)
    labels, within = load_labels(task_io, state.labels), load_labels(task_io, rules.within)
    own = labels[piece.first : piece.first + vertices]
    network, local, names = localise(rows, piece.first, own, labels, state.count, total, due, within)
    del labels, own, within
    before = local[:vertices].copy()
    rest = task_io.load(state.totals)[0].take(names, axis=0)
    _book(rest, before, -rows.strength)
    network.strength[vertices:] = rest
    del rest

    visits = visiting_order(vertices, random)
    gain = move_vertices(
        network,
        local,
        open_ledger(network, local, network.order),
        visits[due.view(bool)[visits]],
        # A vertex that already waits is not woken, so only those that are listed are ever visited.
        np.ones(network.order, np.uint8),
        Optimiser(rules.resolution, random, task_io.stop).room(local, 0),
        rules.resolution,
        rules.margin,
        LOCAL_ROUNDS,
        True,
        task_io.stop.flag,
    )
    movers = np.flatnonzero(local[:vertices] != before)
    if not len(movers):
        return Moves(None)
    chosen = local[movers]
    targets, new = names.take(chosen, mode="clip"), chosen >= len(names)
    opened, numbers = np.unique(chosen[new], return_inverse=True)
    targets[new] = state.count + numbers
    record = task_io.keep((piece.first + movers).astype(np.uint32), targets, rows.strength[movers])
    return Moves(record, len(opened), gain)


def _publish(task_io: TaskIO, state: State, wave: Sequence[Moves], ends_round: bool) -> State:
    labels, (totals,) = load_labels(task_io, state.labels), task_io.load(state.totals)
    earlier, lately = task_io.load(state.movers)
    if any(made.record for made in wave):
        movers, targets, strength = _gather(task_io, state.count, wave)
        if opened := sum(made.opened for made in wave):
            totals = np.concatenate([totals, np.zeros((opened, totals.shape[1]))])
        sources = labels[movers]
        held = totals.take(targets, axis=0).sum(axis=1)
        _book(totals, sources, -strength)
        # Two lone vertices that join each other would only swap labels, so the lower one stays.
        deserted = (totals.take(targets, axis=0).sum(axis=1) <= 1e-9 * held) & (targets < state.count)
        targets = np.where(deserted & (targets > sources), sources, targets)
        _book(totals, targets, strength)
        labels[movers] = targets
        moved = np.zeros(len(labels), bool)
        moved[movers] = True
        lately |= np.packbits(moved)
    if ends_round:
        used = close_gaps(labels, len(totals))
        totals, earlier, lately = totals.compress(used, axis=0), lately, np.zeros_like(lately)
    return State(len(totals), task_io.save([[labels], [totals], [earlier, lately]]))


def _gather(task_io: TaskIO, count: int, wave: Sequence[Moves]) -> tuple[Indices, Indices, Floats]:
    """Return all the moves of a wave, with each piece's new communities numbered apart."""
    parts, opened = [], 0
    for made in wave:
        if made.record is not None:
            parts.append(part := task_io.load(made.record))
            part[1][part[1] >= count] += opened
            opened += made.opened
    movers, targets, strength = map(np.concatenate, zip(*parts, strict=True))
    return movers, targets, strength


def close_gaps(labels: Indices, count: int) -> np.typing.NDArray[np.bool_]:
    """Renumber labels below `count` from 0, in place and in the same order. Return which were in use."""
    used = np.zeros(count, bool)
    used[labels] = True
    if not used.all():
        looked_up(np.cumsum(used, dtype=np.uint32) - np.uint32(1), labels)
    return used


def looked_up(table: Indices, labels: Indices) -> Indices:
    """Overwrite `labels` with `table[labels]`, in blocks, since NumPy widens the indices that it is given."""
    for start in range(0, len(labels), 2**16):
        labels[start : start + 2**16] = table.take(labels[start : start + 2**16])
    return labels


def _book(totals: Floats, labels: Indices, strength: Floats) -> None:
    for column in range(totals.shape[1]):
        np.add.at(totals[:, column], labels, strength[:, column])
