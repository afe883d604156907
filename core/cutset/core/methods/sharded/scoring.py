"""Adding up the edge table by community, a range of it in each task, with the exact weights."""

from collections.abc import Iterator, Sequence

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.graph import Kind
from cutset.core.methods.sharded.levels import load_labels
from cutset.core.methods.sharded.site import Crew, Desk, Record, Shelf
from cutset.core.metrics import Tally


def weighted_edges(desk: Desk, span: tuple[int, int]) -> Iterator[tuple[Indices, Indices, Floats]]:
    for source, target, weights in desk.edges(span):
        yield source, target, np.ones(len(source)) if weights is None else weights


def tally_shards(crew: Crew, labels: Record) -> list[Shelf]:
    return crew.map(_tally, [(span, labels) for span in crew.spans(1)])


def total_tally(desk: Desk, shards: Sequence[Shelf], kind: Kind) -> Tally:
    internal, leaving, entering = added_up(desk, shards)
    if kind == "undirected":
        leaving = entering = (leaving + entering) / 2
    return Tally(internal, leaving, entering, kind == "directed")


def added_up(desk: Desk, shelves: Sequence[Shelf]) -> list[Floats]:
    """Return the sum of the shelves' first records, that of their second, and so on."""
    sums = [desk.load(shelves[0][number])[0] for number in range(len(shelves[0]))]
    for shelf in shelves[1:]:
        for number, total in enumerate(sums):
            total += desk.load(shelf[number])[0]
    return sums


def _tally(desk: Desk, span: tuple[int, int], record: Record) -> Shelf:
    labels = load_labels(desk, record)
    internal, leaving, entering = np.zeros((3, int(labels.max()) + 1))
    for source, target, weights in weighted_edges(desk, span):
        one, other = labels.take(source), labels.take(target)
        crossing = weights * (one != other)
        np.add.at(internal, one, weights - crossing)
        np.add.at(leaving, one, crossing)
        np.add.at(entering, other, crossing)
    return desk.save([[internal], [leaving], [entering]])
