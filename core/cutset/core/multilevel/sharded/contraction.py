"""Contraction in two stages: each piece contracts its own rows, and each new piece sums what it is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Indices, singletons
from cutset.core.blocks.exchange import Array, ArrayFile, Inbox, TaskIO, all_to_all
from cutset.core.blocks.shard_sizes import WAVES, load_of, piece_load
from cutset.core.blocks.stages import GraphStages
from cutset.core.multilevel.sharded.local_network import with_ghosts
from cutset.core.multilevel.sharded.network import (
    Piece,
    ShardedNetwork,
    StoredRows,
    even_bounds,
    join_rows,
    load_labels,
    sampling_step,
    store_piece,
)
from cutset.core.multilevel.sharded.partition import StoredPartition, relabel
from cutset.core.objectives.gains import community_strengths
from cutset.core.primitives.contraction import contract_rows

_BLOCK = 2**16


class CommunityRows(NamedTuple):
    """Rows whose entries name communities. Another piece may have a further row for the same community."""

    communities: Indices
    """The community of each row."""
    rows: StoredRows


def contract_level(stages: GraphStages, level: ShardedNetwork, partition: StoredPartition) -> ShardedNetwork:
    """Return the level in which each community is one vertex."""
    max_load = piece_load(stages.size, stages.shards)
    shards = min(-(-load_of(level.vertices, level.entries) // (WAVES * max_load)), stages.shards)
    bounds = stages.one(_choose_bounds, level, partition, WAVES * shards)
    sent = stages.map(
        _contract_shard, [(pieces, partition, bounds) for pieces in level.shards(stages.shards)]
    )
    array_files = list(chain.from_iterable(sent))
    calls = zip(all_to_all(array_files), bounds, strict=False)
    shared = partition.count, max_load, sampling_step(stages)
    pieces = stages.map(_assemble_piece, [(*call, *shared) for call in calls])
    stages.discard(*array_files)
    stages.end_level()
    return replace(level, pieces=pieces, depth=level.depth + 1)


def _choose_bounds(
    task_io: TaskIO, level: ShardedNetwork, partition: StoredPartition, pieces: int
) -> list[int]:
    """Balance the new pieces by their members' load, which is the most that they can have."""
    sample = np.concatenate([piece.sample(task_io) for piece in level.pieces])
    return even_bounds(load_labels(task_io, partition.labels)[sample], partition.count, pieces)


def _contract_shard(
    task_io: TaskIO, pieces: Sequence[Piece], partition: StoredPartition, bounds: list[int]
) -> list[ArrayFile]:
    """Contract some pieces one after another, so that the labels are read once for all of them."""
    labels = load_labels(task_io, partition.labels)
    return [_contract_piece(task_io, piece, labels, partition.count, bounds) for piece in pieces]


def _contract_piece(
    task_io: TaskIO, piece: Piece, labels: Indices, count: int, bounds: list[int]
) -> ArrayFile:
    """Contract a piece's rows, and store them by the new piece that they belong to."""
    communities, rows = _contract_rows(piece.rows(task_io), piece.first, labels[piece.span], labels, count)

    def messages() -> Iterator[list[Array]]:
        for start, end in pairwise(np.searchsorted(communities, np.array(bounds, np.uint32))):
            indptr = rows.indptr[start : end + 1]
            span = slice(indptr[0], indptr[-1])
            yield [
                communities[start:end],
                indptr - indptr[0],
                rows.indices[span],
                rows.weights[span],
                rows.strength[start:end],
            ]

    return task_io.save(messages(), f"-{piece.first}", packed=True)


def _assemble_piece(task_io: TaskIO, inbox: Inbox, first: int, count: int, max_load: int, step: int) -> Piece:
    """Sum the rows that the old pieces sent, and store them as the new piece that starts at `first`."""
    received: list[CommunityRows] = []
    unsummed = 0
    for message in inbox:
        communities, *columns = task_io.load(message)
        received.append(CommunityRows(communities, StoredRows(*columns)))
        unsummed += len(received[-1].rows.indices)
        # A giant community may get a long row from every piece, so rows are also summed along the way.
        if unsummed > 2 * max_load:
            received, unsummed = [_sum_rows(received, count)], 0
    return store_piece(task_io, first, _sum_rows(received, count).rows, step)


def _sum_rows(received: list[CommunityRows], count: int) -> CommunityRows:
    """Add up the rows of each community, and empty `received` to free its memory."""
    own = np.concatenate([communities for communities, _ in received])
    joined = join_rows([rows for _, rows in received])
    received.clear()
    # The rows are said to start at vertex `count`. No entry is that high, so none is taken for one of them.
    return _contract_rows(joined, count, own, singletons(count), count)


def _contract_rows(rows: StoredRows, first: int, own: Indices, labels: Indices, count: int) -> CommunityRows:
    """Return one row for each community in `own`. The arguments are as in `with_ghosts`."""
    if len(own) and own.min() == own.max():
        return CommunityRows(own[:1], _sum_into_one_row(rows, own[0], labels, count))
    local = with_ghosts(rows, first, own, labels, count)
    local_count = len(local.global_labels)
    coarse = contract_rows(local.rows, local.labels, local_count)
    strength = community_strengths(local.strength, local.labels, local_count)
    relabel(coarse.indices, local.global_labels)
    has_members = np.zeros(local_count, bool)
    has_members[local.labels[: len(own)]] = True
    kept = np.flatnonzero(has_members)
    indptr = np.append(coarse.indptr[kept], coarse.indptr[-1])
    summed = StoredRows(indptr, coarse.indices, coarse.weights, strength[kept, : rows.strength.shape[1]])
    return CommunityRows(local.global_labels[kept], summed)


def _sum_into_one_row(rows: StoredRows, community: int, labels: Indices, count: int) -> StoredRows:
    """Add up rows of one community without ghosts.

    A hub can be beside every community, and a ghost for each would take more memory than any piece.
    """
    links = np.zeros(count)
    for start in range(0, len(rows.indices), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.add.at(
            links,
            labels[rows.indices[block]],
            rows.weights[block].astype(np.float64) if len(rows.weights) else 1.0,
        )
    links[community] = 0
    neighbours = np.flatnonzero(links).astype(np.uint32)
    weights = links.astype(np.float32)[neighbours]
    strength = rows.strength.sum(axis=0, keepdims=True)
    return StoredRows(np.array([0, len(neighbours)]), neighbours, weights, strength)
