"""Contraction in two steps: each piece contracts its own rows, and each new piece adds up its parts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cutset.core.blocks.exchange import Array, ArrayFile, Inbox, StageRunner, TaskIO, all_to_all
from cutset.core.blocks.shard_sizes import WAVES, load_of, piece_load
from cutset.core.blocks.sharded_network import (
    Level,
    Piece,
    Rows,
    even_bounds,
    join_rows,
    load_labels,
    sampling_step,
    store_piece,
)
from cutset.core.graph.arrays import Indices
from cutset.core.methods.leiden.sharded.local_moving import State, looked_up
from cutset.core.methods.leiden.sharded.local_network import localise
from cutset.core.primitives.contraction import contract

_BLOCK = 2**16

Part = tuple[Indices, Rows]
"""Rows, and the community that each is of. The entries name communities too."""


def contract_level(stages: StageRunner, level: Level, state: State) -> Level:
    """Return the level in which each community is one vertex."""
    most = piece_load(stages.size, stages.shards)
    shards = min(-(-load_of(level.vertices, level.entries) // (WAVES * most)), stages.shards)
    bounds = stages.one(_choose_bounds, level, state, WAVES * shards)
    array_files = stages.map(_contract_piece, [(piece, state, bounds) for piece in level.pieces])
    calls = zip(all_to_all(array_files), bounds, strict=False)
    pieces = stages.map(_add_parts, [(*call, state.count, most, sampling_step(stages)) for call in calls])
    stages.discard(*array_files)
    return Level(pieces, level.total)


def _choose_bounds(task_io: TaskIO, level: Level, state: State, pieces: int) -> list[int]:
    """Balance the new pieces by their members' load, which is the most that they can have."""
    sample = np.concatenate([piece.sample(task_io) for piece in level.pieces])
    return even_bounds(load_labels(task_io, state.labels)[sample], state.count, pieces)


def _contract_piece(task_io: TaskIO, piece: Piece, state: State, bounds: list[int]) -> ArrayFile:
    labels = load_labels(task_io, state.labels)
    own = labels[piece.first : piece.first + piece.vertices]
    names, rows = _contracted(piece.rows(task_io), piece.first, own, labels, state.count)

    def records() -> Iterator[list[Array]]:
        for start, end in pairwise(np.searchsorted(names, np.array(bounds, np.uint32))):
            indptr = rows.indptr[start : end + 1]
            span = slice(indptr[0], indptr[-1])
            yield [
                names[start:end],
                indptr - indptr[0],
                rows.indices[span],
                rows.weights[span],
                rows.strength[start:end],
            ]

    return task_io.save(records())


def _add_parts(task_io: TaskIO, inbox: Inbox, first: int, count: int, most: int, step: int) -> Piece:
    parts: list[Part] = []
    waiting = 0
    for record in inbox:
        names, *columns = task_io.load(record)
        parts.append((names, Rows(*columns)))
        # A giant community may get a long row from every piece.
        if (waiting := waiting + len(parts[-1][1].indices)) > 2 * most:
            parts, waiting = [_added(parts, count)], 0
    return store_piece(task_io, first, _added(parts, count)[1], step)


def _added(parts: list[Part], count: int) -> Part:
    """Give up the parts for their sum."""
    own, rows = np.concatenate([names for names, _ in parts]), join_rows([rows for _, rows in parts])
    parts.clear()
    # No entry is as high as `count`, so none is taken for one of the rows.
    return _contracted(rows, count, own, np.arange(count, dtype=np.uint32), count)


def _contracted(rows: Rows, first: int, own: Indices, labels: Indices, count: int) -> Part:
    if len(own) and own.min() == own.max():
        return own[:1], _one_row(rows, own[0], labels, count)
    network, local, names = localise(rows, first, own, labels, count, 1.0)
    coarse = contract(network, local, len(names))
    present = np.zeros(len(names), bool)
    present[local[: len(own)]] = True
    kept = np.flatnonzero(present)
    return names[kept], Rows(
        np.append(coarse.indptr[kept], coarse.indptr[-1]),
        looked_up(names, coarse.indices),
        coarse.weights,
        coarse.strength[kept, : rows.strength.shape[1]],
    )


def _one_row(rows: Rows, community: int, labels: Indices, count: int) -> Rows:
    """A hub can be beside every community, and a stand-in for each would take more memory than any piece."""
    links = np.zeros(count)
    for start in range(0, len(rows.indices), _BLOCK):
        block = slice(start, start + _BLOCK)
        np.add.at(
            links,
            labels[rows.indices[block]],
            rows.weights[block].astype(np.float64) if len(rows.weights) else 1.0,
        )
    links[community] = 0
    near = np.flatnonzero(links).astype(np.uint32)
    weights = links.astype(np.float32)[near]
    return Rows(np.array([0, len(near)]), near, weights, rows.strength.sum(axis=0, keepdims=True))
