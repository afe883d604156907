"""The `embedding` strategy: k-means on the directions of the vertices in k eigenvectors.

The points are put on the unit sphere (Ng, Jordan and Weiss 2002), so that a vertex on which a vector
concentrates does not get a group to itself.
"""

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.executor import Stop
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.eigenvector.matrices import GraphMatrix, Spectrum
from cutset.core.methods.eigenvector.params import MAX_ESTIMATED_PARTS, EigenvectorParams
from cutset.core.methods.eigenvector.per_component import ComponentStrategy

_GAP_TOLERANCE = 1e-2
_GAPS_TRIED = 3
_MAX_ROUNDS = 100


class Embedding(ComponentStrategy):
    contiguous = False

    def __init__(self, part: Part, matrix: GraphMatrix, params: EigenvectorParams) -> None:
        super().__init__(part, matrix, params)
        self._max_groups = min(params.k or self._count_before_gap(), part.network.order)
        self.spectrum = matrix.solve(part, max(self._max_groups - 1, 1), params.tolerance)

    def exactly(self, count: int) -> Indices:
        return self._cluster(self.spectrum, count)

    def natural_labels(self) -> Indices:
        return self.exactly(self._max_groups)

    def _cluster(self, spectrum: Spectrum, count: int) -> Indices:
        points = np.column_stack([spectrum.trivial_vector, *spectrum.vectors[: count - 1]])
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        np.divide(points, lengths, out=points, where=lengths > 0)
        return k_means(points, self.part.context.stop)

    def _count_before_gap(self) -> int:
        """Return how many eigenvalues, the trivial one included, come before a gap.

        Uneven degrees cause gaps too, so modularity decides among the few widest.
        """
        # Past half the vertices, a gap says nothing about groups.
        count = min(MAX_ESTIMATED_PARTS, self.part.network.order // 2)
        if count < 3:
            return 2
        rough = self.matrix.solve(self.part, count, _GAP_TOLERANCE)
        widest = np.argsort(-np.diff(np.sort(rough.magnitudes)), kind="stable")[:_GAPS_TRIED] + 2
        return int(max(widest, key=lambda count: self.gain(self._cluster(rough, count))))


def k_means(points: Floats, stop: Stop) -> Indices:
    """Return labels for as many groups as the points have dimensions, none empty, by Lloyd's iteration."""
    from scipy.sparse import csc_array

    order, count = points.shape
    centres = points[_most_independent(points, stop)]
    labels = np.full(order, -1)
    for _ in range(_MAX_ROUNDS):
        stop.check()
        closeness = points @ centres.T
        closeness -= (centres * centres).sum(axis=1) / 2
        previous, labels = labels, closeness.argmax(axis=1)
        sizes = np.bincount(labels, minlength=count)
        for empty in np.flatnonzero(sizes == 0):
            fit = closeness[np.arange(order), labels]
            worst = np.where(sizes[labels] > 1, fit, np.inf).argmin()
            sizes[labels[worst]] -= 1
            labels[worst], sizes[empty] = empty, 1
        if np.count_nonzero(labels != previous) <= order // 10_000:
            break
        members = csc_array((np.ones(order), labels, np.arange(order + 1)), shape=(count, order))
        centres = np.asarray(members @ points) / sizes[:, None]
    return labels.astype(np.uint32)


def _most_independent(points: Floats, stop: Stop) -> list[int]:
    """Pick starting centres as pivoted QR would: each is the point farthest from the span of the others."""
    count = points.shape[1]
    axes = np.zeros((count, count))
    # The first is the most typical point, since on the sphere all are equally long.
    chosen = [int((points @ points.mean(axis=0)).argmax())]
    remaining = (points * points).sum(axis=1)
    for axis in axes[1:]:
        stop.check()
        rest = points[chosen[-1]] - axes @ points[chosen[-1]] @ axes
        axis[:] = rest / (np.linalg.norm(rest) or 1.0)
        remaining -= (points @ axis) ** 2
        chosen.append(int(remaining.argmax()))
    return chosen
