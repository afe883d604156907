"""Gibbs sampling of each vertex's community under the block model, and the votes that the samples cast."""

from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr32, Flags, Indices
from cutset.core.methods.auto.model.odds import PER_IN, PER_LINK, PER_OUT, PER_VOLUME, PRIOR, Odds
from cutset.core.methods.auto.model.ties import DISPERSION, IN, INSIDE, OUT, Ties
from cutset.core.runtime.intrinsics import Random, prefetch, random_unit, stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

SLOTS = 3
"""How many communities a vertex keeps votes for. A new one takes the slot that has the fewest."""
NEGLIGIBLE = 9.0
"""A community whose log-odds are this far below the best is never drawn."""
SURE, SHORT_REST, LONG_REST = 0.98, 3, 15
"""A vertex that is this sure sits out some sweeps, and one with no other choice sits out more."""

# The columns of a sweep's scratch table, which has a row for each community and layer.
_LINK, _GROWTH = 0, 1
_UNLINKED = 1e-300
"""The link to a vertex's own community starts at this, so that the community is listed only once."""


class Votes(NamedTuple):
    """The sampler's state for some vertices."""

    communities: Indices
    weights: NDArray[np.float32]
    """The probabilities of those communities, summed over the sweeps that count."""
    rest: Flags
    """How many sweeps each vertex still sits out."""

    @classmethod
    def blank(cls, vertices: int, *, counted: bool) -> "Votes":
        slots = (vertices * counted, SLOTS)
        return cls(np.zeros(slots, np.uint32), np.zeros(slots, np.float32), np.zeros(vertices, np.uint8))


@kernel
def resample(
    rows: Csr32,
    start: int,
    end: int,
    first: int,
    labels: Indices,
    own_first: int,
    ties: Ties,
    odds: Odds,
    variance: float,
    votes: Votes,
    counted: int,
    random: Random,
    stop: Flags,
) -> int:
    """Draw a community for each vertex in a range of rows, from its own and its neighbours'.

    Row 0 is that of the vertex `first`. The range keeps its new labels in `labels`, as if that vertex were
    `own_first`. If that is another place, other ranges can be drawn at once, against the old labels.
    `counted` is how many sweeps are left, with this one, if their votes count, and otherwise 0.
    Also changes `votes` and the ties' `INSIDE`. Returns how many vertices moved.
    """
    indptr, indices, weights = rows
    layers, scratch = odds.shape[1], np.zeros((len(odds), odds.shape[1], 2))
    touched, chances = np.empty(len(odds) + 1, np.uint32), np.empty(len(odds) + 1)
    lowest, length, shift = np.uint32(first + start), np.uint32(end - start), np.uint64(own_first - first)
    moved = 0
    for row in range(start, end):
        # The votes of a visit also stand for the sweeps that the vertex then sits out, so it needs one.
        if votes.rest[row] and not (counted and votes.weights[row, 0] == 0):
            votes.rest[row] -= 1
            continue
        if stopped(stop):
            break
        own = touched[0] = labels[own_first + row]
        # The links of the first layer are absolute weights until the second's are taken off them.
        count, scratch[own, 0, _LINK] = np.uint64(1), _UNLINKED
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if entry + np.uint64(32) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(32)])
            other, weight = indices[entry], weight_at(weights, entry)
            community = touched[count] = labels[other + shift * (np.uint32(other - lowest) < length)]
            link = scratch[community, 0, _LINK]
            count += np.uint64((link == 0.0) & (weight != 0.0))
            scratch[community, 0, _LINK] = link + abs(weight)
            if layers > 1 and weight < 0:
                scratch[community, 1, _LINK] -= weight
        highest = _log_odds(ties, row, odds, variance, scratch, touched, np.int64(count), chances)
        total = 0.0
        for slot in range(count):
            chances[slot] = exp(chances[slot] - highest) if chances[slot] > highest - NEGLIGIBLE else 0.0
            total += chances[slot]
        left, drawn = random_unit(random) * total, own
        rest = LONG_REST if total == 1 else SHORT_REST if total * SURE < 1 else 0
        for slot in range(count):
            if chances[slot]:
                drawn = touched[slot] if left >= 0 else drawn
                left -= chances[slot]
                if counted:
                    _vote(votes, row, touched[slot], chances[slot] / total * min(rest + 1, counted))
        labels[own_first + row], votes.rest[row] = drawn, rest
        moved += drawn != own
        for layer in range(layers):
            degree = ties[row, layer, OUT] + ties[row, layer, IN]
            scratch[own, layer, _GROWTH] -= degree
            scratch[drawn, layer, _GROWTH] += degree
            ties[row, layer, INSIDE] = scratch[drawn, layer, _LINK]
            for slot in range(count):
                scratch[touched[slot], layer, _LINK] = 0.0
    return moved


@inline
def _log_odds(
    ties: Ties,
    row: int,
    odds: Odds,
    variance: float,
    scratch: NDArray[np.float64],
    touched: Indices,
    count: np.int64,
    chances: NDArray[np.float64],
) -> float:
    """Put each touched community's log-odds in `chances`, and return the highest. The first is the own."""
    for slot in range(count):
        chances[slot] = odds[touched[slot], 0, PRIOR]
        if odds.shape[1] > 1:
            scratch[touched[slot], 0, _LINK] -= scratch[touched[slot], 1, _LINK]
    for layer in range(odds.shape[1]):
        leaving, entering = np.float64(ties[row, layer, OUT]), np.float64(ties[row, layer, IN])
        dispersion = ties[row, layer, DISPERSION] * variance
        per_weight, degree = 1 / dispersion if dispersion else 0.0, leaving + entering
        for slot in range(count):
            community = touched[slot]
            # A vertex cannot be tied to itself, so for it its own community is smaller by its degree.
            growth = scratch[community, layer, _GROWTH] - (0.0 if slot else degree)
            chances[slot] += per_weight * (
                scratch[community, layer, _LINK] * odds[community, layer, PER_LINK]
                + leaving * odds[community, layer, PER_OUT]
                + entering * odds[community, layer, PER_IN]
                - degree * growth * odds[community, layer, PER_VOLUME]
            )
    # A vertex belongs only where it has a positive tie, or where it is alone or has nowhere else to go.
    highest = -np.inf
    for slot in range(count - 1, -1, -1):
        tied = scratch[touched[slot], 0, _LINK] > _UNLINKED
        if not tied and (slot or (odds[touched[0], 0, PRIOR] > 0 and highest > -np.inf)):
            chances[slot] = -np.inf
        highest = max(highest, chances[slot])
    return highest


@inline
def _vote(votes: Votes, row: int, community: np.uint32, weight: float) -> None:
    weakest = 0
    for slot in range(SLOTS):
        if votes.communities[row, slot] == community:
            votes.weights[row, slot] += weight
            return
        if votes.weights[row, slot] < votes.weights[row, weakest]:
            weakest = slot
    if weight > votes.weights[row, weakest]:
        votes.communities[row, weakest], votes.weights[row, weakest] = community, weight
