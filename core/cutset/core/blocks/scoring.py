"""Adding up the edge table by community, a range of it in each task, with the exact weights."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, StageRunner, TaskIO
from cutset.core.blocks.sharded_network import load_labels
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.graph import Kind
from cutset.core.metrics import Tally


def weighted_edges(task_io: TaskIO, span: tuple[int, int]) -> Iterator[tuple[Indices, Indices, Floats]]:
    for source, target, weights in task_io.edges(span):
        yield source, target, np.ones(len(source)) if weights is None else weights


def tally_shards(stages: StageRunner, labels: ArrayRef) -> list[ArrayFile]:
    return stages.map(_tally, [(span, labels) for span in stages.spans(1)])


def total_tally(task_io: TaskIO, shards: Sequence[ArrayFile], kind: Kind) -> Tally:
    internal, leaving, entering = added_up(task_io, shards)
    if kind == "undirected":
        leaving = entering = (leaving + entering) / 2
    return Tally(internal, leaving, entering, kind == "directed")


def added_up(task_io: TaskIO, array_files: Sequence[ArrayFile]) -> list[Floats]:
    """Return the sum of the shelves' first records, that of their second, and so on."""
    sums = [task_io.load(array_files[0][number])[0] for number in range(len(array_files[0]))]
    for array_file in array_files[1:]:
        for number, total in enumerate(sums):
            total += task_io.load(array_file[number])[0]
    return sums


def _tally(task_io: TaskIO, span: tuple[int, int], record: ArrayRef) -> ArrayFile:
    labels = load_labels(task_io, record)
    internal, leaving, entering = np.zeros((3, int(labels.max()) + 1))
    for source, target, weights in weighted_edges(task_io, span):
        one, other = labels.take(source), labels.take(target)
        crossing = weights * (one != other)
        np.add.at(internal, one, weights - crossing)
        np.add.at(leaving, one, crossing)
        np.add.at(entering, other, crossing)
    return task_io.save([[internal], [leaving], [entering]])
