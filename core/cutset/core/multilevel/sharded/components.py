"""Splitting communities into their connected components, with a union-find forest that every task copies.

A first pass looks at only two edges of each vertex. Those join nearly all of a community, so the second
pass, over all the edges, finds few joins to send.
"""

from collections.abc import Sequence

import numpy as np

from cutset.core.arrays import Indices, singletons
from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.stages import GraphStages
from cutset.core.multilevel.sharded.kernels import find_joins
from cutset.core.multilevel.sharded.network import Piece, ShardedNetwork, load_labels
from cutset.core.multilevel.sharded.partition import StoredPartition, store_labels
from cutset.core.primitives.union_find import flatten, join_ends, number_trees


def split_communities(stages: GraphStages, level: ShardedNetwork, labels: ArrayRef) -> StoredPartition:
    """Return labels from 0 under which every community is connected by positive edges."""
    shards = level.shards(stages.shards)
    forest = None
    for edges_per_row, last in ((2, False), (level.entries, True)):
        joins = stages.map(_find_joins, [(pieces, labels, forest, edges_per_row) for pieces in shards])
        components = stages.one(_apply_joins, forest, level.vertices, joins, last)
        stages.discard(forest, *joins)
        forest = components.labels
    return components


def _load_forest(task_io: TaskIO, forest: ArrayRef | None, order: int) -> Indices:
    return singletons(order) if forest is None else load_labels(task_io, forest)


def _find_joins(
    task_io: TaskIO, pieces: Sequence[Piece], labels: ArrayRef, forest: ArrayRef | None, edges_per_row: int
) -> ArrayFile:
    """Store, for each piece, the edges inside communities that join two trees of the forest."""
    communities = load_labels(task_io, labels)
    parent = _load_forest(task_io, forest, len(communities))

    def joins_of(piece: Piece) -> list[Indices]:
        indptr, indices, weights, _ = piece.rows(task_io)
        joins = np.empty((min(len(communities), len(indices)), 2), np.uint32)
        count = find_joins(indptr, indices, weights, piece.first, communities, edges_per_row, parent, joins)
        return [joins[:count]]

    return task_io.save(map(joins_of, pieces), packed=True)


def _apply_joins(
    task_io: TaskIO, forest: ArrayRef | None, order: int, joins: Sequence[ArrayFile], last: bool
) -> StoredPartition:
    """Label each vertex by the root of its tree, or after the `last` pass by the tree's number."""
    parent = _load_forest(task_io, forest, order)
    for array_file in joins:
        for number in range(len(array_file)):
            join_ends(parent, *np.ascontiguousarray(task_io.load(array_file[number])[0].T))
    if last:
        number_trees(parent)
    else:
        flatten(parent)
    return store_labels(task_io, parent)
