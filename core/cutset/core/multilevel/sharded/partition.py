"""A partition of a sharded network, as it is kept in scratch space between tasks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, singletons
from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.multilevel.sharded.network import ShardedNetwork

_BLOCK = 2**16


@dataclass(frozen=True)
class StoredPartition:
    """One file of `labels`, `strength` and `movers`. If no vertex is to move again, it has only `labels`."""

    count: int
    """The labels are below this. After a round of moves, every one of them is in use."""
    array_file: ArrayFile

    @property
    def labels(self) -> ArrayRef:
        return self.array_file[0]

    @property
    def strength(self) -> ArrayRef:
        """Each community's strengths."""
        return self.array_file[1]

    @property
    def movers(self) -> ArrayRef:
        """Two bit sets: the vertices that moved in the previous round, and those that have in this one."""
        return self.array_file[2]

    @property
    def array_files(self) -> list[ArrayFile]:
        return [self.array_file]


def store_partition(task_io: TaskIO, level: ShardedNetwork, labels: Indices) -> StoredPartition:
    """Store labels with what local moving needs to start from them."""
    sums = np.zeros((int(labels.max()) + 1, level.pieces[0].strength_columns))
    for piece in level.pieces:
        add_by_label(sums, labels[piece.span], piece.strength(task_io))
    no_movers = np.zeros(-(-len(labels) // 8), np.uint8)
    return StoredPartition(len(sums), task_io.save([[labels], [sums], [no_movers, no_movers]], packed=True))


def store_singletons(task_io: TaskIO, level: ShardedNetwork) -> StoredPartition:
    return store_partition(task_io, level, singletons(level.vertices))


def store_labels(task_io: TaskIO, labels: Indices) -> StoredPartition:
    """Store labels alone, as those of a partition in which no vertex will move again."""
    return StoredPartition(int(labels.max()) + 1, task_io.save([[labels]], packed=True))


def close_gaps(labels: Indices, count: int) -> NDArray[np.bool_]:
    """Renumber labels below `count` from 0, in place and in the same order. Return which were in use."""
    used = np.zeros(count, bool)
    used[labels] = True
    if not used.all():
        relabel(labels, np.cumsum(used, dtype=np.uint32) - np.uint32(1))
    return used


def relabel(labels: Indices, table: Indices) -> None:
    """Overwrite `labels` with `table[labels]`, in blocks, since NumPy copies its indices to 64 bits."""
    for start in range(0, len(labels), _BLOCK):
        labels[start : start + _BLOCK] = table.take(labels[start : start + _BLOCK])


def add_by_label(sums: Floats, labels: Indices, strength: Floats) -> None:
    """Add each row of `strength` to the row of `sums` that its label names."""
    for column in range(sums.shape[1]):
        np.add.at(sums[:, column], labels, strength[:, column])
