"""A network that is stored in pieces, each a range of vertices, and how it is built from the edge table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Csr, Floats, Indices, Network, Offsets, Weights, singletons
from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, Inbox, TaskIO, all_to_all
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.shard_sizes import VERTEX_LOAD, WAVES, load_of, piece_load
from cutset.core.blocks.stages import GraphStages
from cutset.core.graph.network import in_units
from cutset.core.graph.row_kernels import fill_rows
from cutset.core.objectives.gains import STRENGTH_COLUMNS
from cutset.core.objectives.objective import GraphTotals, Objective
from cutset.core.primitives.contraction import group_by_label

SAMPLES_PER_PIECE = 256
"""About how many sampled vertices decide where one piece ends and the next begins."""


class StoredRows(NamedTuple):
    """Rows as in `Network`, but an entry may be repeated, and one column of `strength` may stand for both."""

    indptr: Offsets
    indices: Indices
    weights: Weights
    strength: Floats


class Piece(NamedTuple):
    """A reference to the stored rows of the vertices from `first` on."""

    first: int
    vertices: int
    entries: int
    array_file: ArrayFile
    """The rows, the strengths, and a sample of the vertices in proportion to their load."""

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
    total: float
    null_total: float
    depth: int = 0
    """How many contractions lie between the graph and this level."""

    @property
    def array_files(self) -> list[ArrayFile]:
        return [piece.array_file for piece in self.pieces]

    @property
    def vertices(self) -> int:
        return sum(piece.vertices for piece in self.pieces)

    @property
    def entries(self) -> int:
        return sum(piece.entries for piece in self.pieces)


def sampling_step(stages: GraphStages) -> int:
    """Return the load that one sampled vertex stands for."""
    return max(piece_load(stages.size, stages.shards) // SAMPLES_PER_PIECE, 1)


def store_piece(task_io: TaskIO, first: int, rows: StoredRows, step: int) -> Piece:
    """Store rows as a piece, with one sampled vertex for every `step` of load."""
    vertices, entries = len(rows.strength), len(rows.indices)
    loads = rows.indptr[1:] + VERTEX_LOAD * np.arange(1, vertices + 1)
    sample = first + np.searchsorted(loads, np.arange(0, load_of(vertices, entries), step), "right")
    return Piece(
        first, vertices, entries, task_io.save([rows[:3], [rows.strength], [sample.astype(np.uint32)]])
    )


def even_bounds(sample: Array, order: int, pieces: int) -> list[int]:
    """Cut the vertices into at most `pieces` ranges, each with an equal share of `sample`."""
    ranked = np.sort(sample)[np.arange(1, pieces) * len(sample) // pieces]
    # A vertex that would fill a piece by itself gets a piece of its own.
    return sorted({0, *ranked.tolist(), *(ranked[1:][ranked[1:] == ranked[:-1]] + 1).tolist(), order})


def distribute(stages: GraphStages, objective: Objective) -> ShardedNetwork:
    """Turn the edge table into the objective's network.

    A sample of the edges sets the pieces' bounds. Each edge is then sent to the pieces of both its ends,
    which build their rows.
    """
    size, spans, step = stages.size, stages.spans(), sampling_step(stages)
    sampled = stages.map(_sample_edges, [(span, step) for span in stages.spans(1)])
    samples, heaviest = zip(*sampled, strict=True)
    # A vertex has a load of its own, so the sample also has evenly spaced vertices.
    evenly_spaced = np.arange(0, VERTEX_LOAD * size.vertices, step) // VERTEX_LOAD
    bounds = even_bounds(np.concatenate([evenly_spaced, *samples]), size.vertices, WAVES * stages.shards)
    routed = stages.map(_route_edges, [(span, bounds, max(heaviest)) for span in spans])
    array_files, weights = zip(*routed, strict=True)
    totals = GraphTotals(size.vertices, sum(weights) or 1.0, max(heaviest) or 1.0)
    calls = zip(all_to_all(array_files), pairwise(bounds), strict=True)
    shared = size.kind == "undirected", step, objective, totals
    pieces = stages.map(_build_piece, [(*call, *shared) for call in calls])
    stages.discard(*array_files)
    return ShardedNetwork(pieces, totals.weight, objective.null_total(totals))


def _sample_edges(task_io: TaskIO, span: EdgeRange, step: int) -> tuple[Indices, float]:
    """Return the ends of every `step`-th edge, and the greatest weight."""
    ends, heaviest, place = [np.empty(0, np.uint32)], 0.0, span.start
    for source, target, weights in task_io.edges(span):
        ends += [source[-place % step :: step].copy(), target[-place % step :: step].copy()]
        heaviest = heaviest if weights is None else max(heaviest, float(weights.max(initial=0)))
        place += len(source)
    return np.concatenate(ends), heaviest


def _route_edges(
    task_io: TaskIO, span: EdgeRange, bounds: list[int], heaviest: float
) -> tuple[ArrayFile, float]:
    """Store, for each piece, the edges that leave it and those that enter it. Also return their weight.

    `heaviest` is the greatest weight in the graph, or 0 if the graph is unweighted.
    """
    count = span.stop - span.start
    source, target = np.empty((2, count), np.uint32)
    weights, place = np.empty(count if heaviest else 0, np.float32), 0
    for ones, others, exact in task_io.edges(span):
        block = slice(place, place := place + len(ones))
        source[block], target[block] = ones, others
        if exact is not None:
            weights[block] = in_units(exact, heaviest)
    piece_of = np.repeat(np.arange(len(bounds) - 1, dtype=np.uint16), np.diff(bounds))
    starts, order = group_by_label(
        piece_of.take(target).astype(np.uint32), len(bounds) - 1, singletons(count)
    )
    leaving = np.searchsorted(source, np.array(bounds, np.uint32))

    def messages() -> Iterator[list[Array]]:
        for piece in range(len(bounds) - 1):
            out, into = slice(*leaving[piece : piece + 2]), order[starts[piece] : starts[piece + 1]]
            entering = [column.take(into) if len(column) else column for column in (target, source, weights)]
            yield [source[out], target[out], weights[out], *entering]

    return task_io.save(messages()), float(weights.sum(dtype=np.float64) if heaviest else count)


def _build_piece(
    task_io: TaskIO,
    inbox: Inbox,
    bounds: tuple[int, int],
    undirected: bool,
    step: int,
    objective: Objective,
    totals: GraphTotals,
) -> Piece:
    """Build and store the piece of the vertices within `bounds`, from the edges that were sent to it."""
    first, vertices = np.uint32(bounds[0]), bounds[1] - bounds[0]
    messages = task_io.load_all(inbox)
    # A message has three columns of leaving edges and three of entering ones, each with its own end first.
    leaving = sum(len(message[0]) for message in messages)
    own, other, weights = (
        np.concatenate([message[side + column] for side in (0, 3) for message in messages])
        for column in range(3)
    )
    del messages
    # Both ends are shifted, modulo 2³², so that `fill_rows` still knows a loop by its equal ends.
    own -= first
    other -= first
    exact = weights.astype(np.float64)
    strength = np.zeros((vertices, 2))
    for column, side in enumerate((slice(leaving), slice(leaving, None))):
        strength[:, column] = np.bincount(own[side], exact[side] if len(exact) else None, vertices)
    if undirected:
        strength = (strength[:, :1] + strength[:, 1:]) / 2
    entries = int(np.count_nonzero(own != other))
    built = Csr(
        np.zeros(vertices + 2, np.int64), np.empty(entries, np.uint32), np.empty(entries * bool(len(exact)))
    )
    fill_rows(own, other, exact, False, built)
    rows = StoredRows(
        built.indptr[:-1],
        np.add(built.indices, first, out=built.indices),
        built.weights.astype(np.float32),
        objective.null_strength(strength, totals),
    )
    return store_piece(task_io, bounds[0], rows, step)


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
    indptr, indices, weights, strength = join_rows([piece.rows(task_io) for piece in level.pieces])
    strength = np.broadcast_to(strength, (level.vertices, STRENGTH_COLUMNS)).copy()
    return Network(indptr, indices, weights, strength, level.total, level.null_total)


def load_labels(task_io: TaskIO, labels: ArrayRef | None) -> Indices:
    """Return stored labels, or the empty array that kernels take for no labels."""
    return np.empty(0, np.uint32) if labels is None else task_io.load(labels)[0]
