"""What `sorted` and `embedding` share: each component is solved once, and k is shared out among them."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from cutset.core.executor import Context
from cutset.core.graph.arrays import Indices
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.methods.bisection.best_first import opening_gains
from cutset.core.methods.bisection.exhaustive import divisible_pieces
from cutset.core.methods.bisection.finishing import reduce_to, without_gaps
from cutset.core.methods.bisection.layout import Pieces, find_pieces
from cutset.core.methods.bisection.parts import Part, whole_part
from cutset.core.methods.eigenvector.matrices import Matrix, Spectrum
from cutset.core.methods.eigenvector.params import EigenvectorParams
from cutset.core.methods.eigenvector.thresholds import ranks_in
from cutset.core.methods.method import Outcome
from cutset.core.primitives.subnetworks import group_sums

SMALL_COMPONENT = 0.05
"""As in `Plan`. A vector may cut off only a few vertices, and that is still the answer asked for."""


class Grouping(ABC):
    """The ways to group one component of two or more vertices."""

    contiguous: ClassVar[bool]
    """Whether the groups are runs of the sorted vector."""
    spectrum: Spectrum

    def __init__(self, part: Part, matrix: Matrix, params: EigenvectorParams) -> None:
        self.part, self.matrix, self.params = part, matrix, params

    @abstractmethod
    def into(self, count: int) -> Indices:
        """Return labels for exactly `count` groups, from 2 to k and to the number of vertices."""

    @abstractmethod
    def natural(self) -> Indices:
        """Return labels for as many groups as the spectrum suggests."""

    def gain(self, labels: Indices) -> float:
        """Return what the labels add to modularity, against leaving the component whole."""
        network = self.part.network
        sums, cut = group_sums(network, labels, int(labels.max()) + 1)
        expected = (sums[:, 0] * (sums[:, 1].sum() - sums[:, 1])).sum() / network.total
        gain = float(expected - cut)
        return gain / network.total if abs(gain) > 1e-11 * cut else 0.0


def group_components(
    context: Context, kind: type[Grouping], matrix: Matrix, params: EigenvectorParams, seed: int
) -> Outcome:
    """Partition the whole graph, as one task."""
    network = matrix.source(context.graph).network
    whole = whole_part(context, network, seed)
    pieces = find_pieces(network, np.zeros(network.order, np.uint32))
    vector = np.zeros(network.order)
    details: dict[str, Any] = {}

    def solve(piece: int) -> Grouping:
        context.stop.check()
        start, vertices = pieces.block(piece)
        grouping = kind(whole.within(vertices, start), matrix, params)
        vector[vertices] = grouping.spectrum.vectors[0]
        if not piece:
            details.update(grouping.spectrum.details)
        return grouping

    with one_blas_thread():
        if params.k is None:
            heaviest = [0] * bool(pieces.bounds[1] > 1)
            found = _natural(sorted({*heaviest, *divisible_pieces(network, pieces, 1.0)}), solve)
        else:
            found = _share_out(pieces, solve, params.k, avoiding=matrix.avoiding)
    starts = pieces.starts
    for piece, inner in found.items():
        starts[pieces.block(piece).vertices] += inner
    order = ranks_in(np.lexsort((vector, pieces.starts if kind.contiguous else starts)).astype(np.uint32))
    labels = without_gaps(starts)
    if params.k is not None:
        labels = reduce_to(params.k, np.bincount(labels, network.strength.sum(axis=1)).astype(float))[labels]
    return Outcome(labels, details, {"vector": vector, "order": order.astype(np.int64)})


def _natural(pieces: list[int], solve: Callable[[int], Grouping]) -> dict[int, Indices]:
    """Return the labels of the components whose natural grouping raises modularity."""
    found = {}
    for piece in pieces:
        grouping = solve(piece)
        if grouping.gain(labels := grouping.natural()) > 0:
            found[piece] = labels
    return found


def _share_out(
    pieces: Pieces, solve: Callable[[int], Grouping], k: int, *, avoiding: bool
) -> dict[int, Indices]:
    """Spend the k parts one at a time: on one more group in a component, or on opening the next component.

    Returns the labels of the components that are divided.
    """
    if len(pieces.sums) == 1 and k > 1:
        return {0: solve(0).into(k)}
    volumes = pieces.sums.sum(axis=1)
    openings = opening_gains(volumes, k, SMALL_COMPONENT)
    groupings: dict[int, Grouping] = {}
    found: dict[int, Indices] = {}
    offers: list[tuple[float, int, int, float, Indices]] = []

    def offer(piece: int, count: int, gained: float) -> None:
        if count > pieces.bounds[piece + 1] - pieces.bounds[piece]:
            return
        if piece not in groupings:
            groupings[piece] = solve(piece)
        labels = groupings[piece].into(count)
        # Groups that avoid themselves lose modularity by design, so they go by weight alone.
        share = volumes[piece] / volumes.sum()
        gain = share**2 * (1 - 1 / count) if avoiding else groupings[piece].gain(labels)
        heapq.heappush(offers, (gained - gain, piece, count, gain, labels))

    opened, wanted = 1, (0, 2, 0.0)
    for _ in range(k - 1):
        offer(*wanted)
        if opened < len(volumes) and (not offers or openings[opened] >= -offers[0][0]):
            opened, wanted = opened + 1, (opened, 2, 0.0)
        else:
            _, piece, count, gain, found[piece] = heapq.heappop(offers)
            wanted = piece, count + 1, gain
    return found
