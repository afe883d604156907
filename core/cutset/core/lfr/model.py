"""The benchmark of Lancichinetti, Fortunato and Radicchi (2008), with the overlaps of their paper of 2009.

The paper rewires a random graph until it has the mixing. Here the edges inside each community and those
between communities are drawn apart, each without repeats, which takes time linear in the edges.
"""

from dataclasses import dataclass, fields
from math import ceil, isfinite

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.errors import ParameterError
from cutset.core.lfr import power_laws
from cutset.core.planted import GraphModel, Positions, Wiring, mixing_to_z_out

MAX_EXPONENT = 10
MAX_SHORTFALL = 0.1
"""The share of the edges that may find no place before the settings are refused."""
_SIZE_DRAWS = 20


@dataclass(frozen=True, kw_only=True)
class LFRModel(GraphModel):
    """Communities of unequal size, which the share `mixing` of each vertex's edges leaves.

    Degrees follow a power law up to `max_degree`, from whichever least degree gives the mean `degree`.
    Sizes follow one from `min_size` to `max_size`. There are `overlapping` vertices that belong to
    `communities_each` communities, and divide their inside edges equally among them.

    >>> graph, labels = LFRModel(vertices=5000, mixing=0.4).sample(seed=1)
    """

    vertices: int = 1000
    degree: float = 20.0
    max_degree: int = 50
    degree_exponent: float = 2.0
    size_exponent: float = 1.0
    min_size: int = 20
    max_size: int = 100
    mixing: float = 0.25
    overlapping: int = 0
    communities_each: int = 2

    def __post_init__(self) -> None:
        self._check_numbers()
        self._check_size()
        lowest = power_laws.mean(1, self.max_degree, self.degree_exponent)
        if self.degree < lowest * (1 - 1e-12):
            raise ParameterError(
                f"with max_degree {self.max_degree:,} and degree_exponent {self.degree_exponent:g}, the mean "
                f"degree is at least {lowest:.3g}, not {self.degree:g}: lower max_degree"
            )
        if (inside := (1 - self.mixing) * self.max_degree) > self.max_size:
            raise ParameterError(
                f"a vertex of max_degree {self.max_degree:,} has {inside:g} neighbours in its community, and "
                f"max_size is only {self.max_size:,}: raise max_size, or lower max_degree"
            )
        if not self._counts:
            members = f"{self._seats:,} {'memberships' if self.overlapping else 'vertices'}"
            raise ParameterError(
                f"{members} cannot be divided into {self._counts.start:,} or more communities of min_size "
                f"{self.min_size:,} to max_size {self.max_size:,}"
            )

    def _check_numbers(self) -> None:
        ranges = {
            "vertices": (2, np.inf),
            "max_degree": (1, self.vertices - 1),
            "degree": (1, self.max_degree),
            "degree_exponent": (0, MAX_EXPONENT),
            "size_exponent": (0, MAX_EXPONENT),
            "max_size": (1, self.vertices),
            "min_size": (1, self.max_size),
            "mixing": (0, 1),
            "overlapping": (0, self.vertices),
            "communities_each": (2, np.inf),
        }
        limits = {
            "max_degree": "the other vertices",
            "degree": "max_degree",
            "max_size": "the vertices",
            "min_size": "max_size",
            "overlapping": "the vertices",
        }
        types = {field.name: field.type for field in fields(self)}
        for name, (least, most) in ranges.items():
            value, whole = getattr(self, name), types[name] is int
            if not least <= value <= most or (whole and not isinstance(value, int | np.integer)):
                upper = f" to {most:,}" if isfinite(most) else ""
                reason = f" ({limits[name]})" if name in limits else ""
                raise ParameterError(
                    f"{name} must be a {'whole ' * whole}number from {least}{upper}{reason}, not {value}"
                )

    @property
    def z_out(self) -> float:
        return mixing_to_z_out(self.mixing, self.degree)

    def describe(self) -> str:
        overlaps = f", {self.overlapping:,} vertices overlapping" if self.overlapping else ""
        return (
            f"LFR: {self.vertices:,} vertices in groups of {self.min_size:,} to {self.max_size:,}, "
            f"mean degree {self.degree:g} (at most {self.max_degree:,}){overlaps}"
        )

    @property
    def _seats(self) -> int:
        """The sum of the communities' sizes."""
        return self.vertices + self.overlapping * (self.communities_each - 1)

    @property
    def _counts(self) -> range:
        """The possible numbers of communities. Every vertex needs one for its edges to leave to."""
        needed = (self.communities_each if self.overlapping else 1) + (self.mixing > 0)
        return range(max(needed, ceil(self._seats / self.max_size)), self._seats // self.min_size + 1)

    def _wire(self, random: np.random.Generator) -> Wiring:
        from cutset.core.lfr.kernels import NOWHERE, join, place

        state = random.integers(2**64, size=1, dtype=np.uint64)
        degrees = self._draw_degrees(random)
        outside = _round_at_random(self.mixing * degrees.astype(np.float64), random)
        # A membership is one vertex in one community, and has its part of the vertex's inside edges.
        each = np.ones(self.vertices, np.int64)
        each[: self.overlapping] = self.communities_each
        first, owner = np.append(0, np.cumsum(each)), np.repeat(np.arange(len(each), dtype=np.uint32), each)
        inside = ((degrees - outside)[owner] + np.arange(len(owner)) - first[owner]) // each[owner]

        order = np.argsort(-inside, kind="stable")
        sizes = self._best_sizes(inside[order], random)
        seats = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
        fitting = np.searchsorted(-sizes[seats], -inside)
        community = place(order, fitting, seats, owner, first, state)
        if (community == NOWHERE).any():
            raise ParameterError(
                f"{self.overlapping:,} overlapping vertices do not each fit in {self.communities_each:,} of "
                f"the {len(sizes):,} communities: lower overlapping or max_size"
            )

        # The vertices with the most edges choose first, while there are partners enough for them.
        order = order[np.argsort(community[order], kind="stable")]
        bounds, nothing = np.append(0, np.cumsum(sizes)), np.empty(0, np.uint32)
        within = join(owner[order], inside[order], bounds, nothing, first, state)
        # So do the largest communities, which would otherwise be left with only their own vertices.
        order = np.lexsort((-outside, community[first[:-1]]))
        everyone = np.array([0, self.vertices])
        between = join(order.astype(np.uint32), outside[order], everyone, community, first, state)
        self._check_shortfall(len(within), int(inside.sum()) // 2, len(between), int(outside.sum()) // 2)
        source, target = np.concatenate([within, between]).T
        return Wiring(source, target, owner, community.astype(np.int64))

    def _draw_degrees(self, random: np.random.Generator) -> Positions:
        """Draw one degree from each equal slice of the distribution, which keeps their mean close."""
        shares = (random.permutation(self.vertices) + random.random(self.vertices)) / self.vertices
        law = self.max_degree, self.degree_exponent
        least = power_laws.least_for_mean(self.degree, *law)
        return _round_at_random(power_laws.quantiles(shares, least, *law), random)

    def _best_sizes(self, inside: Positions, random: np.random.Generator) -> Positions:
        """Return falling sizes with room for these falling inside degrees, or the best of a few draws."""
        draws = []
        for _ in range(_SIZE_DRAWS):
            sizes = self._draw_sizes(random)
            lost = np.maximum(inside - np.repeat(sizes, sizes) + 1, 0).sum() / max(inside.sum(), 1)
            # The edges that leave a community of over half of the vertices have too few to land on.
            lost += self.mixing * max(2 * sizes[0] / self._seats - 1, 0)
            draws.append((lost, sizes))
            if lost < 1e-3:
                break
        return min(draws, key=lambda draw: draw[0])[1]

    def _draw_sizes(self, random: np.random.Generator) -> Positions:
        counts, law = self._counts, (self.min_size, self.max_size, self.size_exponent)
        sizes = _round_at_random(power_laws.quantiles(random.random(counts[-1]), *law), random)
        count = int(np.abs(np.cumsum(sizes) - self._seats).argmin()) + 1
        sizes = sizes[: max(count, counts[0])]
        # The difference from the whole is spread over the communities, within the bounds of their sizes.
        excess = int(sizes.sum()) - self._seats
        slack = sizes - self.min_size if excess > 0 else self.max_size - sizes
        units = random.choice(int(slack.sum()), abs(excess), replace=False)
        changes = np.bincount(np.searchsorted(np.cumsum(slack), units, "right"), minlength=len(sizes))
        return -np.sort(np.sign(excess) * changes - sizes)

    def _check_shortfall(self, within: int, wanted_within: int, between: int, wanted_between: int) -> None:
        allowed = MAX_SHORTFALL * self.edges
        if wanted_within - within > allowed:
            raise ParameterError(
                f"only {within:,} of {wanted_within:,} edges fit inside the communities, which are too small "
                "for the degrees: raise min_size or max_size, or lower degree or max_degree"
            )
        if wanted_between - between > allowed:
            raise ParameterError(
                f"only {between:,} of {wanted_between:,} edges fit between the communities, which are too "
                "few: lower max_size, mixing or max_degree"
            )


def _round_at_random(values: Floats, random: np.random.Generator) -> Positions:
    """Round up or down so that the mean stays the same."""
    whole = np.floor(values)
    return (whole + (random.random(len(values)) < values - whole)).astype(np.int64)
