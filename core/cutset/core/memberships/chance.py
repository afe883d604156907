"""The test of whether a vertex has more ties to a community than chance explains.

By chance, each of a vertex's ties leaves its community as often as that community's other ties do, and lands
in another in proportion to that one's ties. The count to one community is then binomial. Outward and inward
ties have their own rates, and land on ties of the other direction, which also serves a bipartite graph.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.memberships.ties import Piece, Positions, add_up, by_direction

FALSE_DISCOVERY_RATE = 0.15
ROUND_OFF = 1e-9
_PRIOR_TIES = 4.0
"""A vertex's mixing is shrunk towards its community's, as if that had been seen in this many more ties."""
_CUTOFFS = np.geomspace(FALSE_DISCOVERY_RATE / 2**32, FALSE_DISCOVERY_RATE, 1024)
"""The p-values at which tasks count their candidates, so that no task needs to hold those of all."""

Mask = NDArray[np.bool_]


class Totals(NamedTuple):
    """Each community's ties, in a row of outward ones and a row of inward ones."""

    volume: Floats
    stray: Floats
    """Those that leave the community, and that no membership found so far explains."""
    exposed: Floats
    """Those that would be stray if they left. A vertex cannot stray into a community that it belongs to."""


class Evidence(NamedTuple):
    """What the test says of each candidate."""

    p_value: Floats
    landing: Floats
    """The chance that a tie which leaves the vertex's community lands in the candidate's."""


class TieStates(NamedTuple):
    """What the memberships that have been found so far say about each crossing tie."""

    counted: Mask
    """False where the neighbour is the one who bridges, so that the tie is within the vertex's community."""
    stray: Mask


def weigh(piece: Piece, states: TieStates, totals: Totals) -> Evidence:
    """Return each candidate's p-value, corrected for all the communities that its vertex could be tied to.

    The correction is Bonferroni's, weighted by each community's chance of a tie. So on average a vertex has
    at most t candidates whose value is t or less by chance.
    """
    from scipy.special import betainc

    vertices, candidates, crossing = piece
    count = len(candidates.vertex)
    found = add_up(crossing.candidate, crossing.amount * states.counted, count)
    strays = by_direction(crossing.candidate, crossing.amount * states.stray, crossing.outward, count)
    vertex_strays = add_up(candidates.vertex, strays.sum(axis=0), len(vertices.position))
    # One tie is never evidence.
    tried = np.flatnonzero(found > 1 + ROUND_OFF)
    vertex, found, strays = candidates.vertex[tried], found[tried], strays[:, tried]
    own, ties = vertices.community[vertex], vertices.ties[:, vertex]
    leaving = ties * _mixing(totals, own, strays)
    expected = (leaving * _landing(totals, own, candidates.community[tried])).sum(axis=0)
    all_ties, all_leaving = ties.sum(axis=0), leaving.sum(axis=0)
    # A vertex with many ties to third communities is just loosely attached, and chance gives it more.
    elsewhere = vertex_strays[vertex] - strays.sum(axis=0)
    looseness = np.maximum((elsewhere + _PRIOR_TIES) / (all_leaving - expected + _PRIOR_TIES), 1)
    chance = np.minimum(looseness * expected / all_ties, 1)
    p_value, landing = np.full(count, np.inf), np.zeros(count)
    landing[tried] = np.maximum(expected / all_leaving, np.finfo(float).tiny)
    p_value[tried] = betainc(found, all_ties - found + 1, chance) / landing[tried]
    return Evidence(p_value, landing)


def _mixing(totals: Totals, own: NDArray[np.uint32], tested: Floats) -> Floats:
    """Return the share of ties that stray, apart from the `tested` ones: the community's or the graph's.

    The greater of the two is taken, as a small community may have had few stray ties by luck.
    """
    _, stray, exposed = totals
    community = _ratio(stray[:, own] - tested, exposed[:, own] - tested)
    # The tested ties are in the graph's total at both their ends. One more keeps the share above 0.
    others = np.maximum(stray.sum(axis=1, keepdims=True) - tested.sum(axis=0), 0)
    return np.maximum(community, _ratio(others + 1, exposed.sum(axis=1, keepdims=True) + 1))


def _landing(totals: Totals, own: NDArray[np.uint32], other: NDArray[np.uint32]) -> Floats:
    """Return the chance that a tie which leaves `own` lands in `other`.

    It goes by volume, or by stray ties if that gives more, as it does for a community that many ties leave.
    """
    by_volume, by_strays = (
        _ratio(ends[::-1, other], ends[::-1].sum(axis=1, keepdims=True) - ends[::-1, own])
        for ends in (totals.volume, totals.stray)
    )
    return np.maximum(by_volume, by_strays)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.clip(np.divide(part, whole, out=np.zeros(part.shape), where=whole > ROUND_OFF), 0, 1)


def count_discoveries(values: Floats) -> Positions:
    """Return how many of the p-values each possible cutoff accepts."""
    return np.searchsorted(np.sort(values[values <= _CUTOFFS[-1]]), _CUTOFFS, "right")


def choose_cutoff(discoveries: Positions, vertices: int) -> float:
    """Return the greatest cutoff that keeps the false discovery rate (Benjamini and Hochberg 1995), or −1."""
    allowed = _CUTOFFS[vertices * _CUTOFFS <= FALSE_DISCOVERY_RATE * discoveries]
    return float(allowed.max(initial=-1))
