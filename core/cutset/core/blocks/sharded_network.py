"""A network in pieces, each the rows of a range of vertices, and the making of one from an edge table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, Inbox, StageRunner, TaskIO, all_to_all
from cutset.core.blocks.shard_sizes import VERTEX_LOAD, WAVES, load_of, piece_load
from cutset.core.graph.arrays import Csr, Floats, Indices, Offsets
from cutset.core.graph.network import as_shares
from cutset.core.graph.row_kernels import fill_rows
from cutset.core.primitives.contraction import group

SAMPLES_PER_PIECE = 256


class Rows(NamedTuple):
    """As in `Network`, but an entry may be repeated, and an undirected `strength` has one column."""

    indptr: Offsets
    indices: Indices
    weights: NDArray[np.float32]
    strength: Floats


class Piece(NamedTuple):
    first: int
    vertices: int
    entries: int
    array_file: ArrayFile
    """The rows, the strengths, and a sample of the vertices in proportion to their load."""

    def rows(self, task_io: TaskIO) -> Rows:
        indptr, indices, weights = task_io.load(self.array_file[0])
        return Rows(indptr, indices, weights, self.strength(task_io))

    def strength(self, task_io: TaskIO) -> Floats:
        return task_io.load(self.array_file[1])[0]

    def sample(self, task_io: TaskIO) -> Indices:
        return task_io.load(self.array_file[2])[0]


@dataclass(frozen=True)
class Level:
    pieces: Sequence[Piece]
    total: float

    @property
    def vertices(self) -> int:
        return sum(piece.vertices for piece in self.pieces)

    @property
    def entries(self) -> int:
        return sum(piece.entries for piece in self.pieces)


def sampling_step(stages: StageRunner) -> int:
    """Return the load that one sampled vertex stands for."""
    return max(piece_load(stages.size, stages.shards) // SAMPLES_PER_PIECE, 1)


def store_piece(task_io: TaskIO, first: int, rows: Rows, step: int) -> Piece:
    vertices, entries = len(rows.strength), len(rows.indices)
    loads = rows.indptr[1:] + VERTEX_LOAD * np.arange(1, vertices + 1)
    sample = first + np.searchsorted(loads, np.arange(0, load_of(vertices, entries), step), "right")
    return Piece(
        first, vertices, entries, task_io.save([rows[:3], [rows.strength], [sample.astype(np.uint32)]])
    )


def even_bounds(sample: Array, order: int, pieces: int) -> list[int]:
    """Cut the vertices into at most `pieces` ranges, each with an equal part of `sample`."""
    ranked = np.sort(sample)[np.arange(1, pieces) * len(sample) // pieces]
    # A vertex that fills a piece by itself gets one.
    return sorted({0, *ranked.tolist(), *(ranked[1:][ranked[1:] == ranked[:-1]] + 1).tolist(), order})


def distribute(stages: StageRunner) -> Level:
    """Turn the edge table into symmetric rows: sample it, send each edge to both its ends, and lay it out."""
    size, spans, step = stages.size, stages.spans(), sampling_step(stages)
    samples, heaviest = zip(*stages.map(_survey, [(span, step) for span in stages.spans(1)]), strict=True)
    everywhere = np.arange(0, VERTEX_LOAD * size.vertices, step) // VERTEX_LOAD
    bounds = even_bounds(np.concatenate([everywhere, *samples]), size.vertices, WAVES * stages.shards)
    array_files = stages.map(_send, [(span, bounds, max(heaviest)) for span in spans])
    calls = zip(all_to_all(array_files), pairwise(bounds), strict=True)
    laid = stages.map(_lay_out, [(*call, size.kind == "undirected", step) for call in calls])
    stages.discard(*array_files)
    return Level([piece for piece, _ in laid], sum(weight for _, weight in laid) or 1.0)


def _survey(task_io: TaskIO, span: tuple[int, int], step: int) -> tuple[Indices, float]:
    """Return the ends of every `step`-th edge, and the greatest weight."""
    ends, heaviest, place = [np.empty(0, np.uint32)], 0.0, span[0]
    for source, target, weights in task_io.edges(span):
        ends += [source[-place % step :: step].copy(), target[-place % step :: step].copy()]
        heaviest = heaviest if weights is None else max(heaviest, float(weights.max(initial=0)))
        place += len(source)
    return np.concatenate(ends), heaviest


def _send(task_io: TaskIO, span: tuple[int, int], bounds: list[int], heaviest: float) -> ArrayFile:
    """Store, for each piece, the edges that leave it and those that enter it."""
    count = span[1] - span[0]
    source, target = np.empty((2, count), np.uint32)
    weights, place = np.empty(count if heaviest else 0, np.float32), 0
    for ones, others, exact in task_io.edges(span):
        block = slice(place, place := place + len(ones))
        source[block], target[block] = ones, others
        if exact is not None:
            weights[block] = as_shares(exact, heaviest)
    homes = np.repeat(np.arange(len(bounds) - 1, dtype=np.uint16), np.diff(bounds))
    starts, order = group(
        homes.take(target).astype(np.uint32), len(bounds) - 1, np.arange(count, dtype=np.uint32)
    )
    leaving = np.searchsorted(source, np.array(bounds, np.uint32))

    def records() -> Iterator[list[Array]]:
        for piece in range(len(bounds) - 1):
            out, into = slice(*leaving[piece : piece + 2]), order[starts[piece] : starts[piece + 1]]
            entering = [column.take(into) if len(column) else column for column in (target, source, weights)]
            yield [source[out], target[out], weights[out], *entering]

    return task_io.save(records())


def _lay_out(
    task_io: TaskIO, inbox: Inbox, bounds: tuple[int, int], undirected: bool, step: int
) -> tuple[Piece, float]:
    """Return the piece of these vertices, and the weight of the edges that leave them."""
    first, vertices = np.uint32(bounds[0]), bounds[1] - bounds[0]
    records = list(map(task_io.load, inbox))
    leaving = sum(len(record[0]) for record in records)
    own, other, weights = (
        np.concatenate([record[side + column] for side in (0, 3) for record in records])
        for column in range(3)
    )
    del records
    # Shifting both ends, round through zero, leaves a loop's ends equal.
    own -= first
    other -= first
    exact = weights.astype(np.float64)
    strength = np.zeros((vertices, 2))
    for column, side in enumerate((slice(leaving), slice(leaving, None))):
        strength[:, column] = np.bincount(own[side], exact[side] if len(exact) else None, vertices)
    entries = int(np.count_nonzero(own != other))
    laid = Csr(
        np.zeros(vertices + 2, np.int64), np.empty(entries, np.uint32), np.empty(entries * bool(len(exact)))
    )
    fill_rows(own, other, exact, False, laid)
    rows = Rows(
        laid.indptr[:-1],
        np.add(laid.indices, first, out=laid.indices),
        laid.weights.astype(np.float32),
        (strength[:, :1] + strength[:, 1:]) / 2 if undirected else strength,
    )
    return store_piece(task_io, bounds[0], rows, step), float(strength[:, 0].sum())


def join_rows(parts: Sequence[Rows]) -> Rows:
    """Return the rows of all the parts, one after another. All have weights, or none has."""
    starts = np.cumsum([0, *(len(part.indices) for part in parts)])
    indptr = np.concatenate(
        [[0], *(part.indptr[1:] + start for part, start in zip(parts, starts, strict=False))]
    )
    _, *columns = zip(*parts, strict=True)
    return Rows(indptr, *map(np.concatenate, columns))


def load_labels(task_io: TaskIO, record: ArrayRef | None) -> Indices:
    return np.empty(0, np.uint32) if record is None else task_io.load(record)[0]
