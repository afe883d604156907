"""What several partitions agree on. A cell is a set of vertices that all of them keep together."""

from collections.abc import Sequence

import numpy as np

from cutset.core.arrays import Floats, Indices, Network, Offsets, singletons
from cutset.core.executor import Context
from cutset.core.methods.ensemble.population import PackedLabels, unpack
from cutset.core.primitives.components import split_disconnected
from cutset.core.primitives.contraction import group_by_label
from cutset.core.runtime.jit import kernel


def overlay(network: Network, partitions: Sequence[Indices]) -> tuple[Indices, int]:
    """Return the connected groups of vertices that every partition keeps together, and how many there are."""
    cells, count = partitions[0], int(partitions[0].max()) + 1
    for labels in partitions[1:]:
        cells, count = intersect(*group_by_label(cells, count, singletons(network.order)), labels)
    return split_disconnected(network, cells)


def confidence(context: Context, packed: PackedLabels, runs: Sequence[PackedLabels]) -> Floats:
    """Return the share of the rest of its community that each vertex is with, on average over `runs`.

    For a vertex that is alone, it is the share of runs that leave it alone.
    """
    labels = unpack(packed)
    sizes = np.bincount(labels)
    starts, members = group_by_label(labels, len(sizes), singletons(len(labels)))
    others = sizes[labels] - 1
    alone = np.flatnonzero(others == 0)
    kept = np.zeros(len(labels), np.int64)
    for run in runs:
        context.stop.check()
        cells, _ = intersect(starts, members, unpack(run))
        kept += (np.bincount(cells) - 1).take(cells)
        if len(alone):
            kept[alone] += np.bincount(run)[run[alone]] == 1
    shares: Floats = kept / (np.maximum(others, 1) * len(runs))
    return shares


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
