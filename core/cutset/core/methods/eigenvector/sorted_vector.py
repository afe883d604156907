"""The `sorted` strategy: one vector, cut into runs."""

import heapq
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

import numpy as np

from cutset.core.graph.arrays import Floats, Indices
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.eigenvector.matrices import Matrix
from cutset.core.methods.eigenvector.params import EigenvectorParams
from cutset.core.methods.eigenvector.per_component import Grouping
from cutset.core.methods.eigenvector.thresholds import best_place, place_of, sorting_order, threshold_gains
from cutset.core.primitives.subnetworks import induced_subnetwork

_JUMPS_TRIED = 64


class SortedVector(Grouping):
    """A cut is given by its place: how many values lie below it."""

    contiguous = True

    def __init__(self, part: Part, matrix: Matrix, params: EigenvectorParams) -> None:
        super().__init__(part, matrix, params)
        self.spectrum = matrix.solve(part, 1, params.tolerance)
        self._order = sorting_order(self.spectrum.vectors[0])
        self._values = self.spectrum.vectors[0][self._order]
        self._taken: list[int] = []
        self._coming = self._sweeps(gaining=params.k is None) if params.split == "sweep" else self._jumps()

    def into(self, count: int) -> Indices:
        if self.params.split == "median":
            return self._labels([len(self._order) * part // count for part in range(1, count)])
        self._taken += islice(self._coming, max(count - 1 - len(self._taken), 0))
        return self._labels(self._taken[: count - 1])

    def natural(self) -> Indices:
        if self.params.split == "sweep":
            return self._labels(list(self._coming))
        if self.params.split == "median":
            return max(map(self.into, range(2, min(len(self._order), _JUMPS_TRIED) + 1)), key=self.gain)
        bounds = [0, len(self._order)]
        for place in islice(self._coming, _JUMPS_TRIED):
            slot = bisect(bounds, place)
            if self._gains(bounds[slot - 1], bounds[slot])[place - bounds[slot - 1] - 1] > 1e-12:
                bounds.insert(slot, place)
        return self._labels(bounds[1:-1])

    def _jumps(self) -> Iterator[int]:
        """Yield the place that `split` names, if it parts the values, and then the largest jumps."""
        split = "gap" if self.params.split is None else self.params.split
        first = place_of(split, self.part.network, self._order, self._values, avoiding=False)
        if 0 < first < len(self._order):
            yield first
        yield from (int(place) + 1 for place in sorting_order(-np.diff(self._values)) if place + 1 != first)

    def _sweeps(self, *, gaining: bool) -> Iterator[int]:
        """Yield the best threshold of any run, again and again; if `gaining`, while that gains."""
        offers: list[tuple[float, int, int, int]] = []
        runs = [(0, len(self._order))]
        while True:
            for start, end in runs:
                if end - start > 1:
                    scores = self._gains(start, end) * (-1 if self.matrix.avoiding else 1)
                    place = best_place(scores, np.diff(self._values[start:end]))
                    heapq.heappush(offers, (-scores[place - 1], start, start + place, end))
            if not offers or (gaining and offers[0][0] > -1e-12):
                return
            _, start, place, end = heapq.heappop(offers)
            yield place
            runs = [(start, place), (place, end)]

    def _gains(self, start: int, end: int) -> Floats:
        """Return the change in modularity at each threshold inside a run."""
        self.part.context.stop.check()
        network, members = self.part.network, self._order[start:end]
        if len(members) == network.order:
            return threshold_gains(network, members)
        run = induced_subnetwork(network, members, self.part.scratch)
        return threshold_gains(run, np.arange(len(members), dtype=np.uint32))

    def _labels(self, places: list[int]) -> Indices:
        steps, labels = np.zeros(len(self._order), np.uint32), np.empty(len(self._order), np.uint32)
        steps[places] = 1
        labels[self._order] = steps.cumsum()
        return labels
