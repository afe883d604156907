"""Splitting communities into their connected parts, with a union-find forest that every task copies.

Two edges of each vertex join nearly all of a community, so the pass over all edges finds little to send.
"""

from collections.abc import Sequence

import numpy as np

from cutset.core.arrays import Indices
from cutset.core.kernels.forests import flatten, join_ends
from cutset.core.kernels.shards import find_joins
from cutset.core.methods.sharded.levels import Level, Piece, load_labels
from cutset.core.methods.sharded.moving import close_gaps
from cutset.core.methods.sharded.site import Crew, Desk, Record, Shelf


def split_communities(crew: Crew, level: Level, labels: Record) -> Record:
    """Return labels from 0 under which every community is connected."""
    shards = [level.pieces[shard :: crew.shards] for shard in range(min(crew.shards, len(level.pieces)))]
    forest = None
    for most, last in ((2, False), (level.entries, True)):
        joins = crew.map(_find_joins, [(pieces, labels, forest, most) for pieces in shards])
        before, forest = forest, crew.one(_grow, forest, level.vertices, joins, last)
        crew.discard(before, *joins)
    assert forest is not None
    return forest


def _trees(desk: Desk, forest: Record | None, order: int) -> Indices:
    return np.arange(order, dtype=np.uint32) if forest is None else load_labels(desk, forest)


def _find_joins(
    desk: Desk, pieces: Sequence[Piece], labels: Record, forest: Record | None, most: int
) -> Shelf:
    own = load_labels(desk, labels)
    parent = _trees(desk, forest, len(own))

    def joins_of(piece: Piece) -> list[Indices]:
        indptr, indices, _, _ = piece.rows(desk)
        joins = np.empty((min(len(own), len(indices)), 2), np.uint32)
        return [joins[: find_joins(indptr, indices, piece.first, own, most, parent, joins)]]

    return desk.save(map(joins_of, pieces))


def _grow(desk: Desk, forest: Record | None, order: int, joins: Sequence[Shelf], last: bool) -> Record:
    parent = _trees(desk, forest, order)
    for shelf in joins:
        for number in range(len(shelf)):
            join_ends(parent, *np.ascontiguousarray(desk.load(shelf[number])[0].T))
    flatten(parent)
    if last:
        close_gaps(parent, order)
    return desk.keep(parent)
