"""The ties of a range of vertices, gathered from the edge table.

A tie joins a vertex to one neighbour, by an edge of positive weight or by arcs in either direction.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, Inbox, TaskIO, all_to_all, join_records
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.shard_sizes import VERTEX_LOAD
from cutset.core.blocks.stages import GraphStages
from cutset.core.graph.graph import Kind

Positions = NDArray[np.int64]


class Vertices(NamedTuple):
    """Consecutive vertices of the graph."""

    position: Indices
    community: Indices
    share: Floats
    """The share of the vertex's weight that stays in its community."""
    outward_ties: Floats
    inward_ties: Floats

    @property
    def ties(self) -> Floats:
        return np.stack([self.outward_ties, self.inward_ties])


class Candidates(NamedTuple):
    """Each pair of a vertex and another community that it has a tie to, in sorted order."""

    vertex: Indices
    """A place in `Vertices`."""
    community: Indices
    share: Floats


class CrossingTies(NamedTuple):
    """The ties that leave their vertex's community, sorted by vertex and then by neighbour."""

    candidate: Indices
    """A place in `Candidates`."""
    neighbour: Indices
    amount: Floats
    """How much the tie counts: 1, or less if it is lighter than its vertex's usual tie."""
    outward: NDArray[np.float16]
    """1 for an arc that leaves the vertex, 0 for one that enters it, and a half for both or for an edge."""


class Piece(NamedTuple):
    vertices: Vertices
    candidates: Candidates
    crossing: CrossingTies

    @classmethod
    def load(cls, task_io: TaskIO, file: ArrayFile) -> "Piece":
        vertices, candidates, crossing = task_io.load_all(file)
        return cls(Vertices(*vertices), Candidates(*candidates), CrossingTies(*crossing))


def gather_ties(stages: GraphStages, labels: ArrayRef) -> tuple[list[ArrayFile], Positions]:
    """Store the ties in pieces of about equal size. Return the pieces, and the vertices that bound them."""
    spans = stages.spans()
    degrees = stages.map(_count_ends, [(span,) for span in stages.spans(1)])
    bounds = stages.one(_even_bounds, degrees, len(spans))
    routed = stages.map(_route_edges, [(span, bounds) for span in spans])
    calls = zip(all_to_all(routed), pairwise(bounds.tolist()), strict=True)
    pieces = stages.map(_build_piece, [(*call, labels, stages.size.kind) for call in calls])
    stages.discard(*degrees, *routed)
    return pieces, bounds


def send_to_pieces(task_io: TaskIO, bounds: Positions, columns: Sequence[Array]) -> ArrayFile:
    """Store a record for each piece, with the rows whose first column is one of its vertices."""
    piece = np.repeat(np.arange(len(bounds) - 1, dtype=np.uint16), np.diff(bounds)).take(columns[0])
    order = np.argsort(piece, kind="stable")
    ends = np.cumsum(np.bincount(piece, minlength=len(bounds) - 1))
    return task_io.save([column.take(rows) for column in columns] for rows in np.split(order, ends[:-1]))


def by_direction(places: Array, amount: Floats, outward: Array, length: int) -> Floats:
    """Add up ties by place: the outward part in one row, and the inward part in another."""
    leaving = amount * outward
    return np.stack([add_up(places, part, length) for part in (leaving, amount - leaving)])


def add_up(places: Array, values: Array, length: int) -> Floats:
    # NumPy gives integers when there are no values.
    return np.bincount(places, values, length).astype(np.float64, copy=False)


def pair_keys(first: Array, second: Array) -> Positions:
    keys: Positions = first.astype(np.int64) << 32 | second
    return keys


def _count_ends(task_io: TaskIO, span: EdgeRange) -> ArrayRef:
    counts = np.zeros(span.graph.size.vertices, np.uint32)
    for block in task_io.edges(span):
        for ends in block[:2]:
            np.add.at(counts, ends, np.uint32(1))
    return task_io.keep(counts)


def _even_bounds(task_io: TaskIO, degrees: Sequence[ArrayRef], pieces: int) -> Positions:
    load = np.cumsum(sum(task_io.load(part)[0] for part in degrees) + np.int64(VERTEX_LOAD))
    bounds: Positions = np.searchsorted(load, np.arange(pieces + 1) * load[-1] // pieces, "right")
    return bounds


def _route_edges(task_io: TaskIO, span: EdgeRange, bounds: Positions) -> ArrayFile:
    """Send each edge of positive weight to the pieces of both its ends."""
    blocks: list[list[Array]] = [[*np.empty((2, 0), np.uint32), np.empty(0, bool), np.empty(0)]]
    for source, target, given in task_io.edges(span):
        weights = np.ones(len(source)) if given is None else given
        positive = weights > 0
        source, target, weights = source[positive], target[positive], weights[positive]
        leaves = np.ones(len(source), bool)
        blocks += [[source, target, leaves, weights], [target, source, ~leaves, weights]]
    return send_to_pieces(task_io, bounds, join_records(blocks)[: 3 + span.graph.size.weighted])


def _build_piece(
    task_io: TaskIO, inbox: Inbox, bounds: tuple[int, int], stored_labels: ArrayRef, kind: Kind
) -> ArrayFile:
    (labels,), position = task_io.load(stored_labels), np.arange(*bounds, dtype=np.uint32)
    vertex, neighbour, outward, weight, heaviest = _merge_arcs(*join_records(task_io.load_all(inbox)))
    if kind == "undirected":
        outward[:] = 0.5
    is_loop, community = vertex == neighbour, labels.take(neighbour)
    inside = labels.take(vertex) == community
    vertex -= np.uint32(bounds[0])
    amount = _amounts(vertex, heaviest, inside & ~is_loop, len(position))
    amount[is_loop] = 0
    degree = add_up(vertex, weight, len(position))
    kept = add_up(vertex, weight * inside, len(position))
    share = np.divide(kept, degree, out=np.ones(len(position)), where=degree > 0)
    vertices = Vertices(position, labels[position], share, *by_direction(vertex, amount, outward, len(share)))

    vertex, neighbour, community, outward, weight, amount = (
        column[~inside] for column in (vertex, neighbour, community, outward, weight, amount)
    )
    pairs, candidate = np.unique(pair_keys(vertex, community), return_inverse=True)
    vertex, community = (pairs >> 32).astype(np.uint32), pairs.astype(np.uint32)
    candidates = Candidates(vertex, community, add_up(candidate, weight, len(pairs)) / degree[vertex])
    crossing = CrossingTies(candidate.astype(np.uint32), neighbour, amount, outward)
    return task_io.save(Piece(vertices, candidates, crossing))


def _merge_arcs(
    vertex: Indices, neighbour: Indices, leaves: Array, weights: Floats | None = None
) -> list[Array]:
    """Return sorted ties: the vertex, the neighbour, `outward`, and the sum and the greatest of the weights.

    An arc and its reverse are one tie, since one mostly comes with the other and so is no further evidence.
    """
    order = np.argsort(pair_keys(vertex, neighbour))
    vertex, neighbour, outward = vertex.take(order), neighbour.take(order), leaves.take(order).astype("f2")
    total = np.ones(len(order)) if weights is None else weights.take(order)
    del order
    first = np.flatnonzero((vertex[1:] == vertex[:-1]) & (neighbour[1:] == neighbour[:-1]))
    heaviest = total.copy()
    heaviest[first] = np.maximum(total[first], total[first + 1])
    total[first] += total[first + 1]
    outward[first] = 0.5
    columns = [vertex, neighbour, outward, total, heaviest]
    return [np.delete(column, first + 1) for column in columns] if len(first) else columns


def _amounts(vertex: Indices, weight: Floats, inside: NDArray[np.bool_], vertices: int) -> Floats:
    """Count a tie as 1 if it has its vertex's usual weight or more, and a lighter one in proportion.

    The usual weight is the geometric mean of the vertex's ties in its own community, or of all its ties if it
    has none there. So the unit of weight does not matter, and one heavy edge does not pass for many. A sum of
    amounts from 0 to 1 varies no more than a binomial count with the same mean, so that test stays valid.
    """
    logs = np.log(weight)
    typical = inside | (add_up(vertex, inside, vertices) == 0)[vertex]
    usual = add_up(vertex, logs * typical, vertices) / np.maximum(add_up(vertex, typical, vertices), 1)
    logs -= usual[vertex]
    return np.exp(np.minimum(logs, 0, out=logs), out=logs)
