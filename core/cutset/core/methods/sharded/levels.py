"""A network in pieces, each the rows of a range of vertices, and the making of one from an edge table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Floats, Indices, Offsets
from cutset.core.kernels.contraction import group
from cutset.core.kernels.rows import fill_rows
from cutset.core.methods.sharded.site import Array, Crew, Desk, Parcels, Record, Shelf, deal
from cutset.core.network import as_shares
from cutset.core.sharding import VERTEX_LOAD, WAVES, load_of, piece_load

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
    shelf: Shelf
    """The rows, the strengths, and a sample of the vertices in proportion to their load."""

    def rows(self, desk: Desk) -> Rows:
        indptr, indices, weights = desk.load(self.shelf[0])
        return Rows(indptr, indices, weights, self.strength(desk))

    def strength(self, desk: Desk) -> Floats:
        return desk.load(self.shelf[1])[0]

    def sample(self, desk: Desk) -> Indices:
        return desk.load(self.shelf[2])[0]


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


def sampling_step(crew: Crew) -> int:
    """Return the load that one sampled vertex stands for."""
    return max(piece_load(crew.size, crew.shards) // SAMPLES_PER_PIECE, 1)


def store_piece(desk: Desk, first: int, rows: Rows, step: int) -> Piece:
    vertices, entries = len(rows.strength), len(rows.indices)
    loads = rows.indptr[1:] + VERTEX_LOAD * np.arange(1, vertices + 1)
    sample = first + np.searchsorted(loads, np.arange(0, load_of(vertices, entries), step), "right")
    return Piece(first, vertices, entries, desk.save([rows[:3], [rows.strength], [sample.astype(np.uint32)]]))


def even_bounds(sample: Array, order: int, pieces: int) -> list[int]:
    """Cut the vertices into at most `pieces` ranges, each with an equal part of `sample`."""
    ranked = np.sort(sample)[np.arange(1, pieces) * len(sample) // pieces]
    # A vertex that fills a piece by itself gets one.
    return sorted({0, *ranked.tolist(), *(ranked[1:][ranked[1:] == ranked[:-1]] + 1).tolist(), order})


def distribute(crew: Crew) -> Level:
    """Turn the edge table into symmetric rows: sample it, send each edge to both its ends, and lay it out."""
    size, spans, step = crew.size, crew.spans(), sampling_step(crew)
    samples, heaviest = zip(*crew.map(_survey, [(span, step) for span in crew.spans(1)]), strict=True)
    everywhere = np.arange(0, VERTEX_LOAD * size.vertices, step) // VERTEX_LOAD
    bounds = even_bounds(np.concatenate([everywhere, *samples]), size.vertices, WAVES * crew.shards)
    shelves = crew.map(_send, [(span, bounds, max(heaviest)) for span in spans])
    calls = zip(deal(shelves), pairwise(bounds), strict=True)
    laid = crew.map(_lay_out, [(*call, size.kind == "undirected", step) for call in calls])
    crew.discard(*shelves)
    return Level([piece for piece, _ in laid], sum(weight for _, weight in laid) or 1.0)


def _survey(desk: Desk, span: tuple[int, int], step: int) -> tuple[Indices, float]:
    """Return the ends of every `step`-th edge, and the greatest weight."""
    ends, heaviest, place = [np.empty(0, np.uint32)], 0.0, span[0]
    for source, target, weights in desk.edges(span):
        ends += [source[-place % step :: step].copy(), target[-place % step :: step].copy()]
        heaviest = heaviest if weights is None else max(heaviest, float(weights.max(initial=0)))
        place += len(source)
    return np.concatenate(ends), heaviest


def _send(desk: Desk, span: tuple[int, int], bounds: list[int], heaviest: float) -> Shelf:
    """Store, for each piece, the edges that leave it and those that enter it."""
    count = span[1] - span[0]
    source, target = np.empty((2, count), np.uint32)
    weights, place = np.empty(count if heaviest else 0, np.float32), 0
    for ones, others, exact in desk.edges(span):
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

    return desk.save(records())


def _lay_out(
    desk: Desk, parcels: Parcels, bounds: tuple[int, int], undirected: bool, step: int
) -> tuple[Piece, float]:
    """Return the piece of these vertices, and the weight of the edges that leave them."""
    first, vertices = np.uint32(bounds[0]), bounds[1] - bounds[0]
    records = list(map(desk.load, parcels))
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
    return store_piece(desk, bounds[0], rows, step), float(strength[:, 0].sum())


def join_rows(parts: Sequence[Rows]) -> Rows:
    """Return the rows of all the parts, one after another. All have weights, or none has."""
    starts = np.cumsum([0, *(len(part.indices) for part in parts)])
    indptr = np.concatenate(
        [[0], *(part.indptr[1:] + start for part, start in zip(parts, starts, strict=False))]
    )
    _, *columns = zip(*parts, strict=True)
    return Rows(indptr, *map(np.concatenate, columns))


def load_labels(desk: Desk, record: Record | None) -> Indices:
    return np.empty(0, np.uint32) if record is None else desk.load(record)[0]
