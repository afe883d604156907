"""Local moving in rounds. In each wave of a round some pieces move, and one task applies their moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.blocks.shard_sizes import WAVES, piece_load
from cutset.core.blocks.stages import GraphStages
from cutset.core.multilevel.sharded.kernels import flag_rows_near
from cutset.core.multilevel.sharded.local_network import with_ghosts
from cutset.core.multilevel.sharded.network import Piece, ShardedNetwork, load_labels
from cutset.core.multilevel.sharded.partition import StoredPartition, add_by_label, close_gaps
from cutset.core.objectives.gains import community_totals
from cutset.core.primitives.local_moving import move_vertices, visiting_order
from cutset.core.primitives.size_limits import NO_LIMITS
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.seeds import random_state

LOCAL_ROUNDS = 2
"""The rounds of moves within a piece before the other pieces learn of them."""
MIN_ROUND_GAIN = 3e-4
"""A round that raises Q by no more than this is the last."""
LONG_ROW = 2**20
"""A vertex with more entries than this, and than a whole piece, never moves: its neighbours join it."""


@dataclass(frozen=True)
class MoveSettings:
    """`penalty` and `margin` are as in `move_vertices`."""

    penalty: float
    margin: float
    rounds: int
    within: ArrayRef | None = None
    """If set, vertices join only those that have the same label in it."""


class Moves(NamedTuple):
    """What one piece did in a wave."""

    arrays: ArrayRef | None
    """The vertices that moved, their new labels and their strengths, or None if none moved."""
    opened: int = 0
    """How many communities the piece opened. Their labels follow those of the existing ones."""
    gain: float = 0.0


def move_in_rounds(
    stages: GraphStages, level: ShardedNetwork, partition: StoredPartition, settings: MoveSettings, seed: int
) -> tuple[StoredPartition, float]:
    """Return the partition after some rounds of moves, and the pieces' gains. Deletes `partition`."""
    longest_row, gained = max(piece_load(stages.size, stages.shards), LONG_ROW), 0.0
    for number in range(settings.rounds):
        stages.rounds += 1
        waves, gain = _draw_waves(level, random_state(seed, "waves", stages.rounds)), 0.0
        for wave in waves:
            shared = partition, settings, level.total, level.null_total, not number, longest_row
            calls = [(piece, random_state(seed, stages.rounds, piece.first), *shared) for piece in wave]
            moves = stages.map(_move_piece, calls)
            gain += sum(made.gain for made in moves)
            if wave is waves[-1] or any(made.arrays for made in moves):
                before, partition = partition, stages.one(_apply_moves, partition, moves, wave is waves[-1])
                stages.discard(before.array_file, *(made.arrays for made in moves))
        gained += gain
        if gain <= MIN_ROUND_GAIN:
            break
    return partition, gained


def _draw_waves(level: ShardedNetwork, random: Random) -> list[list[Piece]]:
    """Deal the pieces into waves at random, since neighbours that move at once may undo each other's gain."""
    order = np.random.default_rng(random).permutation(len(level.pieces))
    return [[level.pieces[place] for place in order[wave::WAVES]] for wave in range(min(WAVES, len(order)))]


def _move_piece(
    task_io: TaskIO,
    piece: Piece,
    random: Random,
    partition: StoredPartition,
    settings: MoveSettings,
    total: float,
    null_total: float,
    everyone: bool,
    longest_row: int,
) -> Moves:
    """Move all the piece's vertices, or those beside one that has moved, while other pieces stand still."""
    rows, vertices = piece.rows(task_io), piece.vertices
    active = np.full(vertices, everyone, np.uint8)
    if not everyone:
        flag_rows_near(rows.indptr, rows.indices, np.bitwise_or(*task_io.load(partition.movers)), active)
    active[np.diff(rows.indptr) > longest_row] = 0
    if not len(rows.indices) or not active.any():
        return Moves(None)
    labels, within = load_labels(task_io, partition.labels), load_labels(task_io, settings.within)
    local_rows, strength, local_labels, global_labels = with_ghosts(
        rows, piece.first, labels[piece.span], labels, partition.count, active, within
    )
    del labels, within
    before = local_labels[:vertices].copy()
    # A ghost has the strength of its community's members outside the piece.
    outside = task_io.load(partition.strength)[0].take(global_labels, axis=0)
    add_by_label(outside, before, -rows.strength)
    strength[vertices:] = outside
    del outside

    network, visits = Network(*local_rows, strength, total, null_total), visiting_order(vertices, random)
    gain = move_vertices(
        network,
        local_labels,
        community_totals(network, local_labels, network.order),
        visits[active.view(bool)[visits]],
        # A vertex that is flagged already is never queued, so ghosts and inactive vertices are not visited.
        np.ones(network.order, np.uint8),
        NO_LIMITS,
        settings.penalty,
        settings.margin,
        LOCAL_ROUNDS,
        True,
        task_io.stop.flag,
    )
    movers = np.flatnonzero(local_labels[:vertices] != before)
    if not len(movers):
        return Moves(None)
    chosen = local_labels[movers]
    targets, new = global_labels.take(chosen, mode="clip"), chosen >= len(global_labels)
    opened, numbers = np.unique(chosen[new], return_inverse=True)
    targets[new] = partition.count + numbers
    arrays = task_io.keep(
        (piece.first + movers).astype(np.uint32), targets, rows.strength[movers], packed=True
    )
    return Moves(arrays, len(opened), gain)


def _apply_moves(
    task_io: TaskIO, partition: StoredPartition, wave: Sequence[Moves], ends_round: bool
) -> StoredPartition:
    labels, (sums,) = load_labels(task_io, partition.labels), task_io.load(partition.strength)
    moved_before, moved_now = task_io.load(partition.movers)
    if any(made.arrays for made in wave):
        movers, targets, strength = _load_moves(task_io, partition.count, wave)
        if opened := sum(made.opened for made in wave):
            sums = np.concatenate([sums, np.zeros((opened, sums.shape[1]))])
        sources = labels[movers]
        volumes = sums.take(targets, axis=0).sum(axis=1)
        add_by_label(sums, sources, -strength)
        # Two lone vertices that join each other would only swap labels, so the lower one stays.
        emptied = (sums.take(targets, axis=0).sum(axis=1) <= 1e-9 * volumes) & (targets < partition.count)
        targets = np.where(emptied & (targets > sources), sources, targets)
        add_by_label(sums, targets, strength)
        labels[movers] = targets
        moved = np.zeros(len(labels), bool)
        moved[movers] = True
        moved_now |= np.packbits(moved)
    if ends_round:
        sums = sums.compress(close_gaps(labels, len(sums)), axis=0)
        moved_before, moved_now = moved_now, np.zeros_like(moved_now)
    return StoredPartition(
        len(sums), task_io.save([[labels], [sums], [moved_before, moved_now]], packed=True)
    )


def _load_moves(task_io: TaskIO, count: int, wave: Sequence[Moves]) -> tuple[Indices, Indices, Floats]:
    """Return all the moves of a wave, with different labels for the communities that each piece opened."""
    loaded, opened = [], 0
    for made in wave:
        if made.arrays is not None:
            movers, targets, strength = task_io.load(made.arrays)
            targets[targets >= count] += opened
            loaded.append((movers, targets, strength))
            opened += made.opened
    movers, targets, strength = map(np.concatenate, zip(*loaded, strict=True))
    return movers, targets, strength
