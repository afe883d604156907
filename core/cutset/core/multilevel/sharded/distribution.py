"""Building the first level of a sharded run from the edge table."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cutset.core.arrays import Floats, Indices, singletons
from cutset.core.blocks.exchange import Array, ArrayFile, Inbox, TaskIO, all_to_all
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.shard_sizes import VERTEX_LOAD, WAVES
from cutset.core.blocks.stages import GraphStages
from cutset.core.graph.network import SIGNS, heaviest_weight, in_units, part_of_sign
from cutset.core.graph.row_kernels import build_rows
from cutset.core.multilevel.sharded.network import (
    Piece,
    ShardedNetwork,
    StoredRows,
    even_bounds,
    sampling_step,
    store_piece,
)
from cutset.core.objectives.objective import GraphTotals, Objective
from cutset.core.primitives.contraction import group_by_label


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
    array_files, positive, negative = zip(*routed, strict=True)
    weight = sum(positive) + sum(negative)
    totals = GraphTotals(size.vertices, weight or 1.0, max(heaviest) or 1.0, sum(negative))
    calls = zip(all_to_all(array_files), pairwise(bounds), strict=True)
    shared = size.kind == "undirected", step, objective, totals
    pieces = stages.map(_build_piece, [(*call, *shared) for call in calls])
    stages.discard(*array_files)
    stages.end_level()
    return ShardedNetwork(pieces, totals, objective.null_total(totals))


def _sample_edges(task_io: TaskIO, span: EdgeRange, step: int) -> tuple[Indices, float]:
    """Return the ends of every `step`-th edge, and the greatest absolute weight."""
    ends, heaviest, place = [np.empty(0, np.uint32)], 0.0, span.start
    for source, target, weights in task_io.edges(span):
        ends += [source[-place % step :: step].copy(), target[-place % step :: step].copy()]
        heaviest = heaviest if weights is None else max(heaviest, heaviest_weight(weights))
        place += len(source)
    return np.concatenate(ends), heaviest


def _route_edges(
    task_io: TaskIO, span: EdgeRange, bounds: list[int], heaviest: float
) -> tuple[ArrayFile, float, float]:
    """Store, for each piece, the edges that leave it and those that enter it.

    Also returns the weight of the positive edges and that of the negative ones. `heaviest` is the greatest
    absolute weight in the graph, or 0 if the graph is unweighted.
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

    if span.graph.size.signed:
        positive, negative = (float(part_of_sign(weights, sign).sum(dtype=np.float64)) for sign in SIGNS)
    else:
        positive, negative = float(weights.sum(dtype=np.float64) if heaviest else count), 0.0
    return task_io.save(messages(), packed=True), positive, negative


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
    # Both ends are shifted, modulo 2³², so that `build_rows` still knows a loop by its equal ends.
    own -= first
    other -= first
    exact = weights.astype(np.float64)
    if totals.negative:
        strength = np.hstack(
            [_strengths(own, part_of_sign(exact, sign), leaving, vertices, undirected) for sign in SIGNS]
        )
    else:
        # An undirected graph's two columns are equal, so only one is stored.
        strength = _strengths(own, exact, leaving, vertices, undirected)[:, : 1 if undirected else 2].copy()
    built = build_rows(vertices, own, other, exact, mirror=False)
    rows = StoredRows(
        built.indptr,
        np.add(built.indices, first, out=built.indices),
        built.weights.astype(np.float32),
        objective.null_strength(strength, totals),
    )
    return store_piece(task_io, bounds[0], rows, step)


def _strengths(own: Indices, weights: Floats, leaving: int, vertices: int, undirected: bool) -> Floats:
    """Return the out- and in-strengths, given the vertex of each edge. The first `leaving` edges leave it."""
    strength = np.zeros((vertices, 2))
    for column, side in enumerate((slice(leaving), slice(leaving, None))):
        strength[:, column] = np.bincount(own[side], weights[side] if len(weights) else None, vertices)
    if undirected:
        strength[:] = (strength[:, :1] + strength[:, 1:]) / 2
    return strength
