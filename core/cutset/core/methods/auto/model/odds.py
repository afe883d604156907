"""The block model's log-odds that a vertex is in each community, from which the sampler draws."""

from math import log

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.methods.auto.model.block_model import MIN_MIXING, flows, layer_totals, variance_share
from cutset.core.methods.auto.model.ties import SIZE
from cutset.core.runtime.jit import inline, kernel

Odds = NDArray[np.float32]
"""The terms of a vertex's log-odds of being in a community, indexed by community, layer and column."""

PER_LINK, PER_OUT, PER_IN = 0, 1, 2
"""The log-odds for each unit of weight that the vertex has to the community, that leaves it or enters it."""
PER_VOLUME = 3
"""What each unit of its degree loses for each unit by which the community has grown since the fit."""
PRIOR = 4
"""The logarithm of the community's size."""

PRIOR_TIES = 20.0
"""A community's mixing is drawn towards the graph's, as if it had this many more ties of the usual kind."""
MAX_MIXING = 0.99
MIN_RATE = 0.02
"""The least that a community's rate of negative ties is taken to be, as a share of the rate outside it."""


def fit_odds(sums: Floats, pairs: float) -> tuple[Odds, float]:
    """Return the odds, and the share of a Poisson draw's variance that a pair's weight has."""
    odds = np.empty((*sums.shape[:2], PRIOR + 1), np.float32)
    return odds, _fill_odds(sums, pairs, odds)


@inline
def _mixing(strength: float, own: float, share: float, prior: float, usual: float, layer: int) -> float:
    """Return a community's mixing, given the `share` of randomly placed ties that would land inside it."""
    mixing = (strength - own + prior * usual) / (strength * (1 - share) + prior)
    # Negative ties avoid a community, so more of them leave it than if all landed at random.
    return max(mixing, 1.0) if layer else min(max(mixing, MIN_MIXING), MAX_MIXING)


@kernel
def _fill_odds(sums: Floats, pairs: float, odds: Odds) -> float:
    all_weight = all_squares = 0.0
    for layer in range(sums.shape[1]):
        total, inside, squares, expected, _ = layer_totals(sums, layer)
        all_weight, all_squares = all_weight + total, all_squares + squares
        tie = squares / (2 * total) if total else 1.0
        total = max(total, tie)
        usual = (total - inside + tie) / (total - expected + 2 * tie)
        for community in range(len(sums)):
            own, leaving, entering = flows(sums, community, layer)
            # Half a typical tie on each side keeps the rates of a community without any finite.
            leaving, entering = leaving + tie / 2, entering + tie / 2
            prior = PRIOR_TIES * tie
            outward = _mixing(leaving, own, min(entering / total, 1.0), prior, usual, layer)
            inward = _mixing(entering, own, min(leaving / total, 1.0), prior, usual, layer)
            extra_rate = ((1 - outward) * leaving + (1 - inward) * entering) / (2 * leaving * entering)
            odds[community, layer, PER_LINK] = log(
                max(1 + extra_rate * total * usual / (outward * inward), MIN_RATE)
            )
            odds[community, layer, PER_OUT], odds[community, layer, PER_IN] = log(outward), log(inward)
            odds[community, layer, PER_VOLUME] = extra_rate / 2
            odds[community, layer, PRIOR] = log(max(sums[community, 0, SIZE], 1.0))
    return variance_share(all_weight, all_squares, pairs)
