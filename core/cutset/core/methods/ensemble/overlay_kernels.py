"""Intersecting two partitions. A cell is a set of vertices that both keep together."""

import numpy as np

from cutset.core.arrays import Indices, Offsets
from cutset.core.runtime.jit import kernel


@kernel
def intersect(starts: Offsets, members: Indices, labels: Indices) -> tuple[Indices, int]:
    """Split groups, as `group_by_label` lists them, by `labels` below n. Return the cells and how many.

    The cells of one group have consecutive numbers.
    """
    cells, latest = np.empty(labels.size, np.uint32), np.empty(labels.size, np.int64)
    for label in range(labels.size):
        latest[label] = -1
    count = 0
    for number in range(starts.size - 1):
        first = count
        for place in range(starts[number], starts[number + 1]):
            vertex = members[place]
            if latest[labels[vertex]] < first:
                latest[labels[vertex]] = count
                count += 1
            cells[vertex] = latest[labels[vertex]]
    return cells, count
