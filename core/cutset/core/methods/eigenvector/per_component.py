"""What the `sorted` and `embedding` strategies share: solving each component, and dividing k among them."""

import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from cutset.core.arrays import Indices
from cutset.core.executor import Context
from cutset.core.linalg.blas_threads import one_blas_thread
from cutset.core.methods.bisection.best_first import separation_gains
from cutset.core.methods.bisection.division import split_gain
from cutset.core.methods.bisection.finishing import final_labels
from cutset.core.methods.bisection.parts import Part, whole_part
from cutset.core.methods.bisection.sorted_groups import Groups, components_of_sides, ranks_in
from cutset.core.methods.bisection.until_no_gain import components_to_solve
from cutset.core.methods.eigenvector.matrices import GraphMatrix, Spectrum
from cutset.core.methods.eigenvector.params import EigenvectorParams
from cutset.core.methods.method import Outcome
from cutset.core.primitives.subnetworks import group_sums

SMALL_COMPONENT = 0.05
"""The value of `BisectionSettings.small_component` for all strategies.

A vector may cut off only a few vertices, and that split should still come before a tiny component.
"""


class ComponentStrategy(ABC):
    """Solves for the vectors of one component of two or more vertices, and groups its vertices by them."""

    contiguous: ClassVar[bool]
    """Whether the groups are runs of the sorted vector."""
    spectrum: Spectrum

    def __init__(self, part: Part, matrix: GraphMatrix, params: EigenvectorParams) -> None:
        self.part, self.matrix, self.params = part, matrix, params

    @abstractmethod
    def exactly(self, count: int) -> Indices:
        """Return labels for `count` groups. It is at least 2, and at most k and the number of vertices."""

    @abstractmethod
    def natural_labels(self) -> Indices:
        """Return labels for as many groups as the spectrum suggests."""

    def gain(self, labels: Indices) -> float:
        """Return what the labels add to modularity, compared with leaving the component whole."""
        network = self.part.network
        strengths, cut = group_sums(network, labels, int(labels.max()) + 1)
        expected = (strengths[:, 0] * (strengths[:, 1].sum() - strengths[:, 1])).sum() / network.total
        return split_gain(network, 1.0, float(expected), cut)


def group_components(
    context: Context,
    strategy_type: type[ComponentStrategy],
    matrix: GraphMatrix,
    params: EigenvectorParams,
    seed: int,
) -> Outcome:
    """Partition the whole graph, as one task."""
    network = matrix.inputs(context.graph).network
    whole = whole_part(context, network, seed)
    components = components_of_sides(network, np.zeros(network.order, np.uint32))
    vector = np.zeros(network.order)
    details: dict[str, Any] = {}

    def solve(component: int) -> ComponentStrategy:
        context.stop.check()
        start, vertices = components.subproblem(component)
        strategy = strategy_type(whole.subpart(vertices, start), matrix, params)
        vector[vertices] = strategy.spectrum.vectors[0]
        if not component:
            details.update(strategy.spectrum.details)
        return strategy

    with one_blas_thread():
        if params.k is None:
            found = {}
            for component in components_to_solve(network, components, 1.0):
                strategy = solve(component)
                natural = strategy.natural_labels()
                if strategy.gain(natural) > 0:
                    found[component] = natural
        else:
            found = _allocate_parts(components, solve, params.k, disassortative=matrix.disassortative)
    starts = components.starts
    for component, inner in found.items():
        starts[components.subproblem(component).vertices] += inner
    order = ranks_in(np.lexsort((vector, components.starts if strategy_type.contiguous else starts)))
    labels = final_labels(network, starts, params.k)
    return Outcome(labels, details, {"vector": vector, "order": order.astype(np.int64)})


def _allocate_parts(
    components: Groups, solve: Callable[[int], ComponentStrategy], k: int, *, disassortative: bool
) -> dict[int, Indices]:
    """Return the labels of the components that are divided, so that there are k parts in all.

    Each step adds one part, either as one more group in a component or as the next component, whichever gains
    more.
    """
    if len(components.strengths) == 1 and k > 1:
        return {0: solve(0).exactly(k)}
    volumes = components.strengths.sum(axis=1)
    separations = separation_gains(volumes, k, SMALL_COMPONENT)
    strategies: dict[int, ComponentStrategy] = {}
    found: dict[int, Indices] = {}
    candidates: list[tuple[float, int, int, float, Indices]] = []

    def add_candidate(component: int, count: int, previous_gain: float) -> None:
        if count > components.bounds[component + 1] - components.bounds[component]:
            return
        if component not in strategies:
            strategies[component] = solve(component)
        labels = strategies[component].exactly(count)
        # Disassortative groups are meant to lose modularity, so they are ranked by weight alone.
        share = volumes[component] / volumes.sum()
        gain = share**2 * (1 - 1 / count) if disassortative else strategies[component].gain(labels)
        heapq.heappush(candidates, (previous_gain - gain, component, count, gain, labels))

    separate, wanted = 1, (0, 2, 0.0)
    for _ in range(k - 1):
        add_candidate(*wanted)
        if separate < len(volumes) and (not candidates or separations[separate] >= -candidates[0][0]):
            separate, wanted = separate + 1, (separate, 2, 0.0)
        else:
            _, component, count, gain, found[component] = heapq.heappop(candidates)
            wanted = component, count + 1, gain
    return found
