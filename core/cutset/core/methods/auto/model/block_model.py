"""The block model by which `auto` judges partitions and samples them.

Every vertex keeps its strengths. Each community has a rate of ties inside it, and a *mixing*: the share of
its ties that land at random. So a dense ring and a loose background can be communities of one graph.
Ties count as Poisson draws once they are divided by their dispersion. The functions here read the sums
that `ties.add_ties` makes.
"""

from math import log, sqrt

from cutset.core.arrays import Floats
from cutset.core.methods.auto.model.ties import IN, INSIDE, INSIDE_SQUARES, OUT, SELF_PRODUCT, SQUARES
from cutset.core.runtime.jit import inline

MIN_MIXING = 1e-4
MIN_VARIANCE = 0.02
"""The least share of a Poisson draw's variance that a pair's weight is taken to have, however dense."""
MIN_NEGATIVE_VARIANCE = 0.5
"""The same for negative ties. Where nearly every pair has one, a lower share would overrate a gap in them."""

Background = tuple[float, float, float]
"""What the whole graph adds to a community's likelihood: the null model's divisor, the logarithm of how much
thinner than it the ties between communities are, and `variance_share`.
"""


@inline
def flows(sums: Floats, community: int, layer: int) -> tuple[float, float, float]:
    """Return the weight of a community's own ties, and its out- and in-strength."""
    leaving, entering = sums[community, layer, OUT], sums[community, layer, IN]
    return min(sums[community, layer, INSIDE] / 2, leaving, entering), leaving, entering


@inline
def layer_totals(sums: Floats, layer: int) -> tuple[float, float, float, float, float]:
    """Return the weight m, the part that is inside communities, Σw² over both ends of the ties, and the
    weight that the null model expects inside communities and on loops.
    """
    total = inside = squares = products = loops = 0.0
    for community in range(len(sums)):
        own, leaving, entering = flows(sums, community, layer)
        total += (leaving + entering) / 2
        inside += own
        squares += sums[community, layer, SQUARES]
        products += leaving * entering
        loops += sums[community, layer, SELF_PRODUCT]
    return (total, inside, squares, products / total, loops / total) if total else (0.0, 0.0, 0.0, 0.0, 0.0)


@inline
def variance_share(total: float, squares: float, pairs: float) -> float:
    """Return the variance of a pair's weight over its mean square. It is 1 − density if weights are equal."""
    return max(1 - 2 * total * total / squares / pairs, MIN_VARIANCE) if squares else 1.0


@inline
def background_of(sums: Floats, layer: int, pairs: float) -> Background:
    total, inside, squares, _, loops = layer_totals(sums, layer)
    # Ties between communities are spread in proportion to what leaves and enters each, and neither model
    # spends any weight where it cannot go: on loops, or for those ties, inside a community.
    between = spread = total - inside
    for community in range(len(sums) if between > 0 else 0):
        own, leaving, entering = flows(sums, community, layer)
        spread -= (leaving - own) * (entering - own) / between
    thinning = log(max(spread, 1e-3 * between) / (total - loops)) if between > 0 and total > loops else 0.0
    variance = variance_share(total, squares, pairs)
    if sums.shape[1] > 1:
        # A pair has one sign, so in a dense graph the layers tell much the same, which must not count twice.
        others, _, other_squares, _, _ = layer_totals(sums, 1 - layer)
        other = variance_share(others, other_squares, pairs)
        correlation = min(sqrt((1 - variance) * (1 - other) / (variance * other)), 1.0)
        variance = max(variance, layer * MIN_NEGATIVE_VARIANCE) * (1 + correlation)
    return total - loops, thinning, variance


@inline
def _x_log_ratio(count: float, expected: float) -> float:
    return count * log(count / expected) if count > 0 and expected > 0 else 0.0


@inline
def likelihood_ratios(
    sums: Floats, community: int, layer: int, background: Background
) -> tuple[float, float]:
    """Return a community's share of the log-likelihood ratio against the null model, and a lower bound on
    that ratio if it were the only community. Both pay for its rate.
    """
    divisor, thinning, variance = background
    own, leaving, entering = flows(sums, community, layer)
    if divisor <= 0 or not sums[community, layer, SQUARES]:
        return 0.0, 0.0
    expected = (leaving * entering - sums[community, layer, SELF_PRODUCT]) / divisor
    # Only more positive ties than expected, or fewer negative ones, speak for a community.
    if (own - expected) * (1 - 2 * layer) <= 0:
        return 0.0, 0.0
    dispersion = sums[community, layer, SQUARES] / (leaving + entering)
    # An optimiser puts the heaviest ties inside, and a few heavy ones say less than many light ones.
    if own:
        dispersion = max(dispersion, sums[community, layer, INSIDE_SQUARES] / sums[community, layer, INSIDE])
    per_weight = 1 / (dispersion * variance)
    dense, rate_cost = _x_log_ratio(own, expected), log(1 + own * per_weight) / 2
    joint = _x_log_ratio(leaving - own, leaving) + _x_log_ratio(entering - own, entering)
    joint -= (leaving + entering - 2 * own) / 2 * thinning
    alone = _x_log_ratio(leaving - own, leaving - expected) + _x_log_ratio(
        entering - own, entering - expected
    )
    return per_weight * (dense + joint) - rate_cost, per_weight * (dense + alone) - rate_cost
