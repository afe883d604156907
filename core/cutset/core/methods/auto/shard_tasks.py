"""The tasks of `auto` in shards. Each holds one piece at a time, and a few numbers for every vertex."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import STRENGTH_COLUMNS, Csr32, Floats, Indices, Offsets
from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, TaskIO, join_records
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.auto.model.election import (
    confidence_in,
    count_votes,
    rest_unless_stranded,
    successors,
)
from cutset.core.methods.auto.model.evidence import Fit, fit_evidence
from cutset.core.methods.auto.model.odds import fit_odds
from cutset.core.methods.auto.model.sampler import Votes, resample
from cutset.core.methods.auto.model.ties import (
    Ties,
    add_ties,
    allocate_sums,
    allocate_ties,
    count_roles,
    weigh_inside,
    weigh_ties,
)
from cutset.core.methods.auto.scales import Scale
from cutset.core.methods.auto.significance import Stubs, beats_rewirings, sample_stubs
from cutset.core.methods.auto.stability import agreement, weigh_links
from cutset.core.multilevel.sharded.network import Piece, ShardedNetwork, load_labels
from cutset.core.multilevel.sharded.partition import (
    StoredPartition,
    close_gaps,
    store_labels,
    store_partition,
)
from cutset.core.objectives.objective import Objective
from cutset.core.runtime.intrinsics import Random

_TIES, _LABELS, _VOTES, _RECORDS = range(4)
"""The records that a shard's file has for each of its pieces."""


class Shard(NamedTuple):
    """Consecutive pieces, and a reference to the sampler's state for their vertices."""

    pieces: Sequence[Piece]
    layers: int
    array_file: ArrayFile

    def ties(self, task_io: TaskIO, number: int) -> Ties:
        (flat,) = task_io.load(self.array_file[_RECORDS * number + _TIES])
        return flat.reshape(len(flat), self.layers, -1)

    def labels(self, task_io: TaskIO, number: int) -> Indices:
        return load_labels(task_io, self.array_file[_RECORDS * number + _LABELS])

    def votes(self, task_io: TaskIO, number: int) -> Votes:
        return Votes(*task_io.load(self.array_file[_RECORDS * number + _VOTES]))


class Model(NamedTuple):
    """What every shard needs for a sweep."""

    arrays: ArrayRef
    """All the labels, and the odds."""
    variance: float


def weigh_shard(task_io: TaskIO, pieces: Sequence[Piece], size: GraphSize) -> tuple[Shard, Offsets]:
    """Store the ties of some pieces. Also return `count_roles` of them."""
    roles = []

    def records() -> Iterator[Sequence[Array]]:
        for piece in pieces:
            rows, ties = _rows(task_io, piece), allocate_ties(piece.vertices, signed=size.signed)
            rows = _merged(rows, size.vertices) if size.kind == "directed" else rows
            weigh_ties(rows, piece.strength(task_io), ties, 0, piece.vertices)
            roles.append(count_roles(ties))
            yield from _records(ties, np.empty(0, np.uint32), Votes.blank(0, counted=False))

    return Shard(pieces, 1 + size.signed, task_io.save(records())), np.sum(roles, axis=0)


def enter_labels(task_io: TaskIO, shard: Shard, stored_labels: ArrayRef, only_stranded: bool) -> Shard:
    labels = load_labels(task_io, stored_labels)

    def records() -> Iterator[Sequence[Array]]:
        for number, piece in enumerate(shard.pieces):
            ties, votes = shard.ties(task_io, number), Votes.blank(piece.vertices, counted=False)
            weigh_inside(_rows(task_io, piece), piece.first, labels, ties, 0, piece.vertices)
            if only_stranded:
                rest_unless_stranded(ties, votes)
            yield from _records(ties, labels[piece.span], votes)

    return shard._replace(array_file=task_io.save(records()))


def resample_shard(task_io: TaskIO, shard: Shard, model: Model, counted: int, random: Random) -> Shard:
    """Draw the communities of a shard's vertices, while those of the other shards stand still."""
    labels, flat_odds = task_io.load(model.arrays)
    # The random stream is copied because a task may run twice.
    odds, random = flat_odds.reshape(len(flat_odds), shard.layers, -1), random.copy()

    def records() -> Iterator[Sequence[Array]]:
        for number, piece in enumerate(shard.pieces):
            ties, votes = shard.ties(task_io, number), shard.votes(task_io, number)
            if counted and not len(votes.weights):
                votes = Votes.blank(piece.vertices, counted=True)
            if votes.rest.all():
                votes.rest[:] -= 1
            else:
                rows, place = _rows(task_io, piece), (piece.first, labels, piece.first)
                fitted = ties, odds, model.variance
                resample(rows, 0, piece.vertices, *place, *fitted, votes, counted, random, task_io.stop.flag)
            yield from _records(ties, labels[piece.span], votes)

    return shard._replace(array_file=task_io.save(records()))


def fit_model(task_io: TaskIO, shards: Sequence[Shard], count: int, pairs: float) -> Model:
    labels = _joined_labels(task_io, shards)
    odds, variance = fit_odds(_sums(task_io, shards, labels, count), pairs)
    return Model(task_io.keep(labels, odds.reshape(count, -1)), variance)


def fit_shards(task_io: TaskIO, shards: Sequence[Shard], count: int, pairs: float) -> Fit:
    return fit_evidence(_sums(task_io, shards, _joined_labels(task_io, shards), count), pairs)[0]


def rate_shards(
    task_io: TaskIO, shards: Sequence[Shard], pairs: float, level: ShardedNetwork, objective: Objective
) -> Scale:
    """Rate the shards' partition, whose contraction is `level`."""
    fit, shares = fit_evidence(_sums(task_io, shards, _joined_labels(task_io, shards), level.vertices), pairs)
    strength = np.concatenate([piece.strength(task_io) for piece in level.pieces])
    strength = np.broadcast_to(strength, (len(strength), max(strength.shape[1], STRENGTH_COLUMNS))).copy()
    penalty = objective.penalty(level.null_total)
    stable, pulls = zip(
        *(
            weigh_links(_rows(task_io, piece), piece.first, strength, penalty, shares)
            for piece in level.pieces
        ),
        strict=True,
    )
    return Scale(objective.resolution, fit, sum(stable), max(pulls))


def stored_agreement(task_io: TaskIO, one: ArrayRef, other: ArrayRef) -> float:
    return agreement(load_labels(task_io, one), load_labels(task_io, other))


def join_labels(task_io: TaskIO, shards: Sequence[Shard]) -> StoredPartition:
    return store_labels(task_io, _joined_labels(task_io, shards))


def join_as_partition(task_io: TaskIO, shards: Sequence[Shard], network: ShardedNetwork) -> StoredPartition:
    """Store the shards' labels as a partition from which the optimiser can go on."""
    labels = _joined_labels(task_io, shards)
    close_gaps(labels, int(labels.max()) + 1)
    return store_partition(task_io, network, labels)


def count_shards_votes(
    task_io: TaskIO, shards: Sequence[Shard], partition: StoredPartition, earlier: StoredPartition | None
) -> ArrayRef:
    preferred = None
    if earlier is not None:
        preferred = successors(load_labels(task_io, earlier.labels), load_labels(task_io, partition.labels))
    elected = [
        count_votes(shard.votes(task_io, number), None if preferred is None else preferred[piece.span])
        for shard, number, piece in _pieces(shards)
    ]
    return task_io.keep(np.concatenate(elected))


def store_confidence(
    task_io: TaskIO, shards: Sequence[Shard], stored_labels: ArrayRef, effort: str, irregularity: float
) -> ArrayRef:
    labels = load_labels(task_io, stored_labels)
    confidence = np.empty(len(labels))
    for shard, number, piece in _pieces(shards):
        votes = shard.votes(task_io, number)
        confidence[piece.span] = confidence_in(labels[piece.span], votes, effort, irregularity)
    return task_io.keep(confidence)


def sample_shard(task_io: TaskIO, shard: Shard, size: GraphSize) -> ArrayFile:
    def records() -> Iterator[Stubs]:
        for number, piece in enumerate(shard.pieces):
            rows = _rows(task_io, piece)
            rows = _merged(rows, size.vertices) if size.kind == "directed" else rows
            yield sample_stubs(rows, piece.first, shard.ties(task_io, number), size.edges)

    return task_io.save(records())


def compare_with_rewirings(
    task_io: TaskIO, modularity: float, samples: Sequence[ArrayFile], density: float, seed: int
) -> bool:
    stubs = Stubs(*join_records(task_io.load_all(record for sample in samples for record in sample)))
    return beats_rewirings(modularity, stubs, density, seed, task_io.stop)


def _pieces(shards: Sequence[Shard]) -> Iterator[tuple[Shard, int, Piece]]:
    return ((shard, number, piece) for shard in shards for number, piece in enumerate(shard.pieces))


def _rows(task_io: TaskIO, piece: Piece) -> Csr32:
    return Csr32(*task_io.load(piece.array_file[0]))


def _merged(rows: Csr32, order: int) -> Csr32:
    """Add up an arc and its reverse, as a network in memory does. They are one tie, not two chance ones."""
    from scipy.sparse import csr_array

    weights = rows.weights if len(rows.weights) else np.ones(len(rows.indices), np.float32)
    matrix = csr_array((weights, rows.indices, rows.indptr), shape=(rows.order, order))
    matrix.sum_duplicates()
    return Csr32(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)


def _records(ties: Ties, labels: Indices, votes: Votes) -> list[Sequence[Array]]:
    return [[ties.reshape(len(ties), ties.shape[1] * ties.shape[2])], [labels], votes]


def _joined_labels(task_io: TaskIO, shards: Sequence[Shard]) -> Indices:
    return np.concatenate([shard.labels(task_io, number) for shard, number, _ in _pieces(shards)])


def _sums(task_io: TaskIO, shards: Sequence[Shard], labels: Indices, count: int) -> Floats:
    sums = allocate_sums(count, shards[0].layers)
    for shard, number, piece in _pieces(shards):
        add_ties(shard.ties(task_io, number), labels[piece.span], sums)
    return sums
