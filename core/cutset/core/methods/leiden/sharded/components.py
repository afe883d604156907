"""Splitting communities into their connected parts, with a union-find forest that every task copies.

Two edges of each vertex join nearly all of a community, so the pass over all edges finds little to send.
"""

from collections.abc import Sequence

import numpy as np

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, StageRunner, TaskIO
from cutset.core.blocks.sharded_network import Level, Piece, load_labels
from cutset.core.graph.arrays import Indices
from cutset.core.methods.leiden.sharded.kernels import find_joins
from cutset.core.methods.leiden.sharded.local_moving import close_gaps
from cutset.core.primitives.union_find import flatten, join_ends


def split_communities(stages: StageRunner, level: Level, labels: ArrayRef) -> ArrayRef:
    """Return labels from 0 under which every community is connected."""
    shards = [level.pieces[shard :: stages.shards] for shard in range(min(stages.shards, len(level.pieces)))]
    forest = None
    for most, last in ((2, False), (level.entries, True)):
        joins = stages.map(_find_joins, [(pieces, labels, forest, most) for pieces in shards])
        before, forest = forest, stages.one(_grow, forest, level.vertices, joins, last)
        stages.discard(before, *joins)
    assert forest is not None
    return forest


def _trees(task_io: TaskIO, forest: ArrayRef | None, order: int) -> Indices:
    return np.arange(order, dtype=np.uint32) if forest is None else load_labels(task_io, forest)


def _find_joins(
    task_io: TaskIO, pieces: Sequence[Piece], labels: ArrayRef, forest: ArrayRef | None, most: int
) -> ArrayFile:
    own = load_labels(task_io, labels)
    parent = _trees(task_io, forest, len(own))

    def joins_of(piece: Piece) -> list[Indices]:
        indptr, indices, _, _ = piece.rows(task_io)
        joins = np.empty((min(len(own), len(indices)), 2), np.uint32)
        return [joins[: find_joins(indptr, indices, piece.first, own, most, parent, joins)]]

    return task_io.save(map(joins_of, pieces))


def _grow(
    task_io: TaskIO, forest: ArrayRef | None, order: int, joins: Sequence[ArrayFile], last: bool
) -> ArrayRef:
    parent = _trees(task_io, forest, order)
    for array_file in joins:
        for number in range(len(array_file)):
            join_ends(parent, *np.ascontiguousarray(task_io.load(array_file[number])[0].T))
    flatten(parent)
    if last:
        close_gaps(parent, order)
    return task_io.keep(parent)
