"""The block model by which `auto` judges a partition: its evidence, and its odds for the sampler.

Every vertex keeps its strengths. Each community has a rate of ties inside it, and a *mixing*: the share of
its ties that land at random. So a dense ring and a loose background can be communities of one graph.
Ties count as Poisson draws once they are divided by their dispersion.
"""

from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.methods.auto.ties import IN, INSIDE, INSIDE_SQUARES, OUT, SELF_PRODUCT, SIZE, SQUARES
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
MIN_MIXING, MAX_MIXING = 1e-4, 0.99
MIN_VARIANCE = 0.02
"""The least share of a Poisson draw's variance that a pair's weight is taken to have, however dense."""


class Fit(NamedTuple):
    """How well the model describes the graph with some partition. Evidence is in nats."""

    communities: int
    full_evidence: float
    """By how much the partition shortens the graph's description, once its labels are paid for."""
    sparse_evidence: float
    """The same for only the best communities, picked out of a background at a higher cost for each member."""
    modularity: float
    """Q of the positive ties."""
    implied_scale: float
    """The resolution at which modularity is this model's likelihood (Newman 2016)."""
    entropy: float
    """That of the labels, for each vertex."""

    @property
    def evidence(self) -> float:
        """That of the shorter description. It is 0 if neither is shorter than one without communities."""
        return max(self.full_evidence, self.sparse_evidence)


def fit_evidence(sums: Floats, pairs: float) -> tuple[Fit, Floats]:
    """Return the fit, and each community's share of the evidence that there is for any.

    `pairs` is how many pairs of vertices could be tied.
    """
    shares = np.zeros(len(sums))
    return Fit(*_weigh_evidence(sums, pairs, shares)), shares


def fit_odds(sums: Floats, pairs: float) -> tuple[Odds, float]:
    """Return the odds, and the share of a Poisson draw's variance that a pair's weight has."""
    odds = np.empty((*sums.shape[:2], PRIOR + 1), np.float32)
    return odds, _fill_odds(sums, pairs, odds)


@inline
def _flows(sums: Floats, community: int, layer: int) -> tuple[float, float, float]:
    """Return the weight of a community's own ties, and its out- and in-strength."""
    leaving, entering = sums[community, layer, OUT], sums[community, layer, IN]
    return min(sums[community, layer, INSIDE] / 2, leaving, entering), leaving, entering


@inline
def _layer_totals(sums: Floats, layer: int) -> tuple[float, float, float, float, float]:
    """Return the weight m, the part that is inside communities, Σw² over both ends of the ties, and the
    weight that the null model expects inside communities and on loops.
    """
    total = inside = squares = products = loops = 0.0
    for community in range(len(sums)):
        own, leaving, entering = _flows(sums, community, layer)
        total += (leaving + entering) / 2
        inside += own
        squares += sums[community, layer, SQUARES]
        products += leaving * entering
        loops += sums[community, layer, SELF_PRODUCT]
    return (total, inside, squares, products / total, loops / total) if total else (0.0, 0.0, 0.0, 0.0, 0.0)


@inline
def _variance_share(total: float, squares: float, pairs: float) -> float:
    """Return the variance of a pair's weight over its mean square. It is 1 − density if weights are equal."""
    return max(1 - 2 * total * total / squares / pairs, MIN_VARIANCE) if squares else 1.0


@inline
def _x_log_ratio(count: float, expected: float) -> float:
    return count * log(count / expected) if count > 0 and expected > 0 else 0.0


@inline
def _add_likelihood(sums: Floats, layer: int, pairs: float, joint: Floats, alone: Floats) -> None:
    """Add each community's share of the log-likelihood ratio against the null model to `joint`.

    `alone` gets a lower bound on the ratio if it were the only community. Both pay for its rate.
    """
    total, inside, squares, _, loops = _layer_totals(sums, layer)
    if total <= loops:
        return
    # Ties between communities are spread in proportion to what leaves and enters each, and neither model
    # spends any weight where it cannot go: on loops, or for those ties, inside a community.
    between = spread = total - inside
    for community in range(len(sums) if between > 0 else 0):
        own, leaving, entering = _flows(sums, community, layer)
        spread -= (leaving - own) * (entering - own) / between
    thinning = log(max(spread, 1e-3 * between) / (total - loops)) if between > 0 else 0.0
    variance = _variance_share(total, squares, pairs)
    for community in range(len(sums)):
        own, leaving, entering = _flows(sums, community, layer)
        if not sums[community, layer, SQUARES]:
            continue
        dispersion = sums[community, layer, SQUARES] / (leaving + entering)
        # An optimiser puts the heaviest ties inside, and a few heavy ones say less than many light ones.
        if own:
            dispersion = max(
                dispersion, sums[community, layer, INSIDE_SQUARES] / sums[community, layer, INSIDE]
            )
        per_weight = 1 / (dispersion * variance)
        expected = (leaving * entering - sums[community, layer, SELF_PRODUCT]) / (total - loops)
        # Only more positive ties than expected, or fewer negative ones, speak for a community.
        if (own - expected) * (1 - 2 * layer) <= 0:
            continue
        dense, rate_cost = _x_log_ratio(own, expected), log(1 + own * per_weight) / 2
        thin = _x_log_ratio(leaving - own, leaving) + _x_log_ratio(entering - own, entering)
        joint[community] += per_weight * (dense + thin - (leaving + entering - 2 * own) / 2 * thinning)
        thin = _x_log_ratio(leaving - own, leaving - expected)
        thin += _x_log_ratio(entering - own, entering - expected)
        alone[community] += per_weight * (dense + thin) - rate_cost
        joint[community] -= rate_cost


@kernel
def _weigh_evidence(
    sums: Floats, pairs: float, shares: Floats
) -> tuple[int, float, float, float, float, float]:
    """Fill `shares`, which starts as zeros, and return the fields of `Fit`."""
    joint, alone = np.zeros(len(sums)), np.zeros(len(sums))
    for layer in range(sums.shape[1]):
        _add_likelihood(sums, layer, pairs, joint, alone)
    # Vertices without ties say nothing, so they are not described.
    communities, described, vertices = 0, 0.0, 0.0
    for community in range(len(sums)):
        communities += sums[community, 0, SIZE] > 0
        if sums[community, 0, SQUARES] or sums[community, -1, SQUARES]:
            described += 1
            vertices += sums[community, 0, SIZE]
    if not described:
        return communities, 0.0, 0.0, 0.0, 1.0, 0.0
    # The labels cost log n! − Σ log n_c! + log C(n − 1, B − 1) − log B!. By Stirling's formula that is a
    # term for each community, and a remainder that they share equally.
    sizes = lgamma(vertices) - lgamma(described) - lgamma(vertices - described + 1)
    shared = (sizes - lgamma(described + 1) + log(2 * pi * vertices) / 2) / described
    full = sparse = entropy = 0.0
    for community in range(len(sums)):
        if sums[community, 0, SQUARES] or sums[community, -1, SQUARES]:
            size = sums[community, 0, SIZE]
            members = size * log(vertices / size)
            entropy += members / vertices
            joint[community] -= members - log(2 * pi * size) / 2 + shared
            alone[community] = max(alone[community] - members - size - log(vertices), 0.0)
            full += joint[community]
            sparse += alone[community]
    supported = 0.0
    for community in range(len(sums)):
        shares[community] = max(joint[community], 0.0) if full > sparse else alone[community]
        supported += shares[community]
    for community in range(len(sums) if supported else 0):
        shares[community] /= supported
    total, inside, _, expected, _ = _layer_totals(sums, 0)
    scale = 1.0
    if 0 < expected < inside:
        dense, thin = inside / expected, max((total - inside) / (total - expected), MIN_MIXING)
        scale = (dense - thin) / log(dense / thin)
    return communities, full, sparse, (inside - expected) / total if total else 0.0, scale, entropy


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
        total, inside, squares, expected, _ = _layer_totals(sums, layer)
        all_weight, all_squares = all_weight + total, all_squares + squares
        tie = squares / (2 * total) if total else 1.0
        total = max(total, tie)
        usual = (total - inside + tie) / (total - expected + 2 * tie)
        for community in range(len(sums)):
            own, leaving, entering = _flows(sums, community, layer)
            # Half a typical tie on each side keeps the rates of a community without any finite.
            leaving, entering = leaving + tie / 2, entering + tie / 2
            prior = PRIOR_TIES * tie
            outward = _mixing(leaving, own, min(entering / total, 1.0), prior, usual, layer)
            inward = _mixing(entering, own, min(leaving / total, 1.0), prior, usual, layer)
            extra_rate = ((1 - outward) * leaving + (1 - inward) * entering) / (2 * leaving * entering)
            odds[community, layer, PER_LINK] = log(
                max(1 + extra_rate * total * usual / (outward * inward), MIN_VARIANCE)
            )
            odds[community, layer, PER_OUT], odds[community, layer, PER_IN] = log(outward), log(inward)
            odds[community, layer, PER_VOLUME] = extra_rate / 2
            odds[community, layer, PRIOR] = log(max(sums[community, 0, SIZE], 1.0))
    return _variance_share(all_weight, all_squares, pairs)
