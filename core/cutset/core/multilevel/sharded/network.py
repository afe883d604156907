"""A network that is stored in pieces, each a range of vertices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import STRENGTH_COLUMNS, Floats, Indices, Network, Offsets, Weights
from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.shard_sizes import VERTEX_LOAD, load_of, piece_load
from cutset.core.blocks.stages import GraphStages
from cutset.core.objectives.objective import GraphTotals

SAMPLES_PER_PIECE = 256
"""About how many sampled vertices decide where one piece ends and the next begins."""


class StoredRows(NamedTuple):
    """Rows as in `Network`, but an entry may be repeated, and one column of `strength` may stand for two."""

    indptr: Offsets
    indices: Indices
    weights: Weights
    strength: Floats

    @property
    def network_columns(self) -> int:
        """The columns that `Network.strength` has for these rows."""
        return max(int(self.strength.shape[1]), STRENGTH_COLUMNS)


class Piece(NamedTuple):
    """A reference to the stored rows of the vertices from `first` on."""

    first: int
    vertices: int
    entries: int
    strength_columns: int
    array_file: ArrayFile
    """The rows, the strengths, and a sample of the vertices in proportion to their load."""

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.vertices)

    def rows(self, task_io: TaskIO) -> StoredRows:
        indptr, indices, weights = task_io.load(self.array_file[0])
        return StoredRows(indptr, indices, weights, self.strength(task_io))

    def strength(self, task_io: TaskIO) -> Floats:
        return task_io.load(self.array_file[1])[0]

    def sample(self, task_io: TaskIO) -> Indices:
        return task_io.load(self.array_file[2])[0]


@dataclass(frozen=True)
class ShardedNetwork:
    """A reference to one level of a sharded run. `total` and `null_total` are as in `Network`."""

    pieces: Sequence[Piece]
    graph_totals: GraphTotals
    null_total: float
    depth: int = 0
    """How many contractions lie between the graph and this level."""

    @property
    def total(self) -> float:
        return self.graph_totals.weight

    @property
    def signed(self) -> bool:
        return self.pieces[0].strength_columns > STRENGTH_COLUMNS

    @property
    def array_files(self) -> list[ArrayFile]:
        return [piece.array_file for piece in self.pieces]

    @property
    def vertices(self) -> int:
        return sum(piece.vertices for piece in self.pieces)

    @property
    def entries(self) -> int:
        return sum(piece.entries for piece in self.pieces)

    def shards(self, most: int) -> list[Sequence[Piece]]:
        """Return the pieces in at most so many runs of nearly equal length."""
        runs = np.array_split(np.arange(len(self.pieces)), min(most, len(self.pieces)))
        return [[self.pieces[number] for number in run] for run in runs]


def sampling_step(stages: GraphStages) -> int:
    """Return the load that one sampled vertex stands for."""
    return max(piece_load(stages.size, stages.shards) // SAMPLES_PER_PIECE, 1)


def store_piece(task_io: TaskIO, first: int, rows: StoredRows, step: int) -> Piece:
    """Store rows as a piece, with one sampled vertex for every `step` of load."""
    vertices, entries = len(rows.strength), len(rows.indices)
    loads = rows.indptr[1:] + VERTEX_LOAD * np.arange(1, vertices + 1)
    sample = first + np.searchsorted(loads, np.arange(0, load_of(vertices, entries), step), "right")
    array_file = task_io.save([rows[:3], [rows.strength], [sample.astype(np.uint32)]], packed=True)
    return Piece(first, vertices, entries, rows.strength.shape[1], array_file)


def even_bounds(sample: Array, order: int, pieces: int) -> list[int]:
    """Cut the vertices into at most `pieces` ranges, each with an equal share of `sample`."""
    ranked = np.sort(sample)[np.arange(1, pieces) * len(sample) // pieces]
    # A vertex that would fill a piece by itself gets a piece of its own.
    return sorted({0, *ranked.tolist(), *(ranked[1:][ranked[1:] == ranked[:-1]] + 1).tolist(), order})


def join_rows(row_sets: Sequence[StoredRows]) -> StoredRows:
    """Concatenate sets of rows. Either all of them have weights or none has."""
    starts = np.cumsum([0, *(len(rows.indices) for rows in row_sets)])
    indptr = np.concatenate(
        [[0], *(rows.indptr[1:] + start for rows, start in zip(row_sets, starts, strict=False))]
    )
    _, *columns = zip(*row_sets, strict=True)
    return StoredRows(indptr, *map(np.concatenate, columns))


def load_network(task_io: TaskIO, level: ShardedNetwork) -> Network:
    """Return a level that fits in one task as a network in memory."""
    rows = join_rows([piece.rows(task_io) for piece in level.pieces])
    strength = np.broadcast_to(rows.strength, (level.vertices, rows.network_columns)).copy()
    return Network(rows.indptr, rows.indices, rows.weights, strength, level.total, level.null_total)


def load_labels(task_io: TaskIO, labels: ArrayRef | None) -> Indices:
    """Return stored labels, or the empty array that kernels take for no labels."""
    return np.empty(0, np.uint32) if labels is None else task_io.load(labels)[0]
