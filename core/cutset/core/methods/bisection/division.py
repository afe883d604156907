"""One step of the recursion: dividing a part in two, refining the division, and measuring its gain."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.methods.bisection.parts import Part, attach_to_lightest
from cutset.core.methods.bisection.refinement.passes import refine_sides
from cutset.core.methods.bisection.refinement.two_way_kernels import measure_cut_gains
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.primitives.components import split_components
from cutset.core.primitives.neighbour_communities import TIE
from cutset.core.primitives.subnetworks import group_sums


@dataclass(frozen=True)
class Division:
    """A part's two sides, neither empty. The arrays have an item per vertex of the part."""

    sides: NDArray[np.bool_]
    gain: float
    """The change in modularity at the job's resolution. A change that may be round-off is given as 0."""
    vector: Floats
    moved: NDArray[np.bool_]
    """Whether refinement changed the vertex's side."""
    refinement_gain: float = 0.0
    """What refinement added to modularity at resolution 1."""
    details: Mapping[str, Any] = field(default_factory=dict)


def divide(part: Part, settings: BisectionSettings) -> Division:
    """Divide a connected part of two or more vertices by the rule in `settings`."""
    network, stop, resolution = part.network, part.context.stop, settings.objective.resolution
    stop.check()
    split = settings.rule.split(part)
    vector = np.zeros(network.order) if split.vector is None else split.vector
    first = split.sides.astype(np.uint32)
    declined = np.count_nonzero(first) in (0, network.order)
    if declined:
        first = _cheapest_vertex(network, resolution)
        if settings.k is None:
            return Division(first > 0, 0.0, vector, np.zeros(network.order, bool), details=split.details)
    sides = first
    if settings.refine_splits:
        sides = refine_sides(network, first, objective=settings.objective, stop=stop)
    moved = sides != first
    expected, cut = expected_and_cut(network, sides)
    refinement_gain = 0.0
    if moved.any():
        expected_before, cut_before = expected_and_cut(network, first)
        refinement_gain = (expected - cut - expected_before + cut_before) / network.total
    gain = split_gain(network, resolution, expected, cut)
    return Division(sides > 0, gain, vector, moved, refinement_gain, split.details)


def divide_disconnected(part: Part, settings: BisectionSettings) -> Division:
    """Divide a part that may not be connected.

    Its heaviest component is either split or kept whole, whichever gains more. Every other component goes
    whole to the lighter side.
    """
    network, resolution = part.network, settings.objective.resolution
    components, count = split_components(network.indptr, network.indices, np.zeros(network.order, np.uint32))
    if count == 1:
        return divide(part, settings)
    volumes = network.strength.sum(axis=1)
    weights = np.bincount(components, volumes)
    heaviest = int(weights.argmax())
    others = np.arange(count) != heaviest
    vector, moved = np.zeros(network.order), np.zeros(network.order, bool)

    def with_other_components(loads: Floats) -> Indices:
        chosen = np.zeros(count, np.uint32)
        chosen[others] = attach_to_lightest(loads, weights[others])
        return chosen[components]

    def gain_of(sides: Indices) -> float:
        return split_gain(network, resolution, *expected_and_cut(network, sides))

    # Side 1 starts below zero, so that it gets a component even if none has any weight.
    sides = with_other_components(np.array([weights[heaviest], -1e-300]))
    unsplit = Division(sides > 0, gain_of(sides), vector, moved)
    members = np.flatnonzero(components == heaviest).astype(np.uint32)
    if len(members) == 1:
        return unsplit
    inner = divide(part.subpart(members, part.start), settings)
    vector[members] = inner.vector
    sides = with_other_components(np.bincount(inner.sides, volumes[members]).astype(np.float64))
    sides[members] = inner.sides
    gain = gain_of(sides)
    if gain <= unsplit.gain:
        return unsplit
    moved[members] = inner.moved
    return replace(inner, sides=sides > 0, gain=gain, vector=vector, moved=moved)


def expected_and_cut(network: Network, sides: Indices) -> tuple[float, float]:
    """Return the weight that is expected between two sides at resolution 1, and the weight that is there."""
    sums, cut = group_sums(network, sides, 2)
    (out_0, in_0), (out_1, in_1) = sums.tolist()
    return (out_0 * in_1 + out_1 * in_0) / network.total, cut


def split_gain(network: Network, resolution: float, expected: float, cut: float) -> float:
    """Return the change in modularity from a split with these terms, or 0 if it may be only round-off."""
    gain = resolution * expected - cut
    return gain / network.total if abs(gain) > TIE * cut else 0.0


def _cheapest_vertex(network: Network, resolution: float) -> Indices:
    """Return the sides that take off a single vertex: the one whose removal costs least."""
    sides = np.zeros(network.order, np.uint32)
    strength = network.strength
    expected = (strength * (strength.sum(axis=0) - strength)[:, ::-1]).sum(axis=1) / network.total
    sides[(measure_cut_gains(network, sides) + resolution * expected).argmax()] = 1
    return sides
