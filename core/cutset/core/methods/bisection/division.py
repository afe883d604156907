"""One step of the recursion: dividing a part in two, and judging the division."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices, Network
from cutset.core.methods.bisection.kernighan_lin.refinement import refine_sides
from cutset.core.methods.bisection.kernighan_lin.two_way_kernels import measure_pulls
from cutset.core.methods.bisection.parts import Part, attach_to_lightest
from cutset.core.methods.bisection.plan import Plan
from cutset.core.primitives.components import split_components
from cutset.core.primitives.subnetworks import group_sums


@dataclass(frozen=True)
class Division:
    """A part's two sides, neither empty. The arrays have an item per vertex of the part."""

    sides: NDArray[np.bool_]
    gain: float
    """The change in modularity at the job's resolution. It is exactly 0 if it may be round-off."""
    vector: Floats
    moved: NDArray[np.bool_]
    """Whether refinement changed the vertex's side."""
    added: float = 0.0
    """What refinement added to modularity at resolution 1."""
    details: Mapping[str, Any] = field(default_factory=dict)


def divide(part: Part, plan: Plan) -> Division:
    """Divide a connected part of two or more vertices by the plan's rule."""
    network, stop = part.network, part.context.stop
    stop.check()
    split = plan.rule.split(part)
    vector = np.zeros(network.order) if split.vector is None else split.vector
    first = split.sides.astype(np.uint32)
    declined = np.count_nonzero(first) in (0, network.order)
    if declined:
        first = _cheapest_vertex(network, plan.objective.resolution)
        if plan.k is None:
            return Division(first > 0, 0.0, vector, np.zeros(network.order, bool), details=split.details)
    sides = first
    if plan.refine_splits:
        sides = refine_sides(network, first, objective=plan.objective, stop=stop)
    moved = sides != first
    expected, cut = split_terms(network, sides)
    added = 0.0
    if moved.any():
        expected_before, cut_before = split_terms(network, first)
        added = (expected - cut - expected_before + cut_before) / network.total
    return Division(sides > 0, _gain(network, plan, expected, cut), vector, moved, added, split.details)


def divide_any(part: Part, plan: Plan) -> Division:
    """Divide a part that may be in pieces: split the heaviest piece or none, whichever gains more."""
    network = part.network
    pieces, count = split_components(network.indptr, network.indices, np.zeros(network.order, np.uint32))
    if count == 1:
        return divide(part, plan)
    volumes = network.strength.sum(axis=1)
    weights = np.bincount(pieces, volumes)
    heaviest = int(weights.argmax())
    others = np.arange(count) != heaviest
    vector, moved = np.zeros(network.order), np.zeros(network.order, bool)

    def around(loads: Floats) -> Indices:
        chosen = np.zeros(count, np.uint32)
        chosen[others] = attach_to_lightest(loads, weights[others])
        return chosen[pieces]

    # Side 1 starts below zero, so that it gets a piece even where no piece has any weight.
    sides = around(np.array([weights[heaviest], -1e-300]))
    apart = Division(sides > 0, _gain(network, plan, *split_terms(network, sides)), vector, moved)
    members = np.flatnonzero(pieces == heaviest).astype(np.uint32)
    if len(members) == 1:
        return apart
    inner = divide(part.within(members, part.start), plan)
    vector[members] = inner.vector
    sides = around(np.bincount(inner.sides, volumes[members]).astype(np.float64))
    sides[members] = inner.sides
    gain = _gain(network, plan, *split_terms(network, sides))
    if gain <= apart.gain:
        return apart
    moved[members] = inner.moved
    return replace(inner, sides=sides > 0, gain=gain, vector=vector, moved=moved)


def split_terms(network: Network, sides: Indices) -> tuple[float, float]:
    """Return the weight that is expected between two sides at resolution 1, and the weight that is there."""
    sums, cut = group_sums(network, sides, 2)
    (out_0, in_0), (out_1, in_1) = sums.tolist()
    return (out_0 * in_1 + out_1 * in_0) / network.total, cut


def _gain(network: Network, plan: Plan, expected: float, cut: float) -> float:
    gain = plan.objective.resolution * expected - cut
    return gain / network.total if abs(gain) > 1e-11 * cut else 0.0


def _cheapest_vertex(network: Network, resolution: float) -> Indices:
    """Return the sides that set apart the one vertex whose leaving costs least."""
    sides = np.zeros(network.order, np.uint32)
    strength = network.strength
    expected = (strength * (strength.sum(axis=0) - strength)[:, ::-1]).sum(axis=1) / network.total
    sides[(measure_pulls(network, sides) + resolution * expected).argmax()] = 1
    return sides
