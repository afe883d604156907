"""The `sorted` strategy: sort the vertices by one eigenvector, and cut that order into runs."""

import heapq
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.eigenvector.matrices import GraphMatrix
from cutset.core.methods.eigenvector.params import EigenvectorParams
from cutset.core.methods.eigenvector.per_component import ComponentStrategy
from cutset.core.methods.eigenvector.thresholds import (
    best_position,
    cut_position,
    sorting_order,
    threshold_gains,
)
from cutset.core.primitives.subnetworks import induced_subnetwork

_JUMPS_TRIED = 64


class SortedVector(ComponentStrategy):
    """Groups a component by cuts in its sorted vector. A cut is a position: how many values lie below it."""

    contiguous = True

    def __init__(self, part: Part, matrix: GraphMatrix, params: EigenvectorParams) -> None:
        super().__init__(part, matrix, params)
        self.spectrum = matrix.solve(part, 1, params.tolerance)
        self._order = sorting_order(self.spectrum.vectors[0])
        self._values = self.spectrum.vectors[0][self._order]
        self._cuts: list[int] = []
        self._next_cuts = (
            self._sweeps(only_gains=params.k is None) if params.split == "sweep" else self._jumps()
        )

    def exactly(self, count: int) -> Indices:
        if self.params.split == "median":
            return self._labels([len(self._order) * part // count for part in range(1, count)])
        self._cuts += islice(self._next_cuts, max(count - 1 - len(self._cuts), 0))
        return self._labels(self._cuts[: count - 1])

    def natural_labels(self) -> Indices:
        if self.params.split == "sweep":
            return self._labels(list(self._next_cuts))
        if self.params.split == "median":
            return max(map(self.exactly, range(2, min(len(self._order), _JUMPS_TRIED) + 1)), key=self.gain)
        bounds = [0, len(self._order)]
        for position in islice(self._next_cuts, _JUMPS_TRIED):
            slot = bisect(bounds, position)
            if self._gains(bounds[slot - 1], bounds[slot])[position - bounds[slot - 1] - 1] > 1e-12:
                bounds.insert(slot, position)
        return self._labels(bounds[1:-1])

    def _jumps(self) -> Iterator[int]:
        """Yield the cut that `split` names, if it has values on both sides, and then the largest jumps."""
        split = "gap" if self.params.split is None else self.params.split
        first = cut_position(split, self.part.network, self._order, self._values, disassortative=False)
        if 0 < first < len(self._order):
            yield first
        yield from (
            int(position) + 1 for position in sorting_order(-np.diff(self._values)) if position + 1 != first
        )

    def _sweeps(self, *, only_gains: bool) -> Iterator[int]:
        """Yield the best cut of any run, repeatedly. With `only_gains`, end when no cut raises modularity."""
        candidates: list[tuple[float, int, int, int]] = []
        runs = [(0, len(self._order))]
        while True:
            for start, end in runs:
                if end - start > 1:
                    scores = self._gains(start, end) * (-1 if self.matrix.disassortative else 1)
                    position = best_position(scores, np.diff(self._values[start:end]))
                    heapq.heappush(candidates, (-scores[position - 1], start, start + position, end))
            if not candidates or (only_gains and candidates[0][0] > -1e-12):
                return
            _, start, position, end = heapq.heappop(candidates)
            yield position
            runs = [(start, position), (position, end)]

    def _gains(self, start: int, end: int) -> Floats:
        """Return the change in modularity at each threshold inside a run."""
        self.part.context.stop.check()
        network, members = self.part.network, self._order[start:end]
        if len(members) == network.order:
            return threshold_gains(network, members)
        run = induced_subnetwork(network, members, self.part.scratch)
        return threshold_gains(run, np.arange(len(members), dtype=np.uint32))

    def _labels(self, positions: list[int]) -> Indices:
        steps, labels = np.zeros(len(self._order), np.uint32), np.empty(len(self._order), np.uint32)
        steps[positions] = 1
        labels[self._order] = steps.cumsum()
        return labels
