"""The evidence for a partition: the nats by which the block model shortens the description of the graph."""

from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.methods.auto.model.block_model import (
    MIN_MIXING,
    background_of,
    layer_totals,
    likelihood_ratios,
)
from cutset.core.methods.auto.model.ties import IN, INSIDE, INSIDE_SPREAD, OUT, SIZE, SQUARES
from cutset.core.runtime.jit import inline, kernel


class Fit(NamedTuple):
    """How well the model describes the graph with some partition. Evidence is in nats."""

    communities: int
    full_evidence: float
    """By how much the partition shortens the graph's description, once its labels are paid for."""
    sparse_evidence: float
    """The same for only the best communities, picked out of a background at a higher cost for each member."""
    modularity: float
    """Q of the ties, which is signed if they are."""
    implied_scale: float
    """The resolution at which modularity is this model's likelihood (Newman 2016)."""
    entropy: float
    """That of the labels, for each vertex."""
    irregularity: float
    """How much the vertices' shares of ties inside their communities vary, over what chance would give."""
    only_background: bool
    """Whether all the evidence is for one community that has most of the vertices. That shows only that the
    others keep apart from it, as the two ends of one very heavy edge do in any graph.
    """

    @property
    def evidence(self) -> float:
        """That of the shorter description. It is 0 if neither is shorter than one without communities."""
        return max(self.full_evidence, self.sparse_evidence)

    @property
    def net_evidence(self) -> float:
        """The evidence, or if there is none, the negative amount by which the partition falls short."""
        return self.evidence or self.full_evidence


def fit_evidence(sums: Floats, pairs: float) -> tuple[Fit, Floats]:
    """Return the fit, and each community's share of the evidence that there is for any.

    `pairs` is how many pairs of vertices could be tied.
    """
    shares = np.zeros(len(sums))
    figures = _weigh_evidence(sums, pairs, shares)
    return Fit(*figures, _only_background(sums, shares)), shares


def _only_background(sums: Floats, shares: Floats) -> bool:
    if np.count_nonzero(shares) != 1:
        return False
    sizes = sums[:, 0, SIZE] * sums[:, :, SQUARES].any(axis=1)
    return bool(2 * sizes[shares.argmax()] > sizes.sum())


@inline
def _has_ties(sums: Floats, community: int) -> bool:
    return bool(sums[community, 0, SQUARES] + sums[community, -1, SQUARES] > 0)


@inline
def _label_costs(sums: Floats) -> tuple[float, float]:
    """Return how many vertices are described, which are those with ties, and each community's fixed cost.

    The labels cost log n! − Σ log n_c! + log C(n − 1, B − 1) − log B!. By Stirling's formula that is
    `_members_cost` for each community, and a remainder that they share equally.
    """
    described = vertices = 0.0
    for community in range(len(sums)):
        if _has_ties(sums, community):
            described += 1
            vertices += sums[community, 0, SIZE]
    if not described:
        return 0.0, 0.0
    sizes = lgamma(vertices) - lgamma(described) - lgamma(vertices - described + 1)
    return vertices, (sizes - lgamma(described + 1) + log(2 * pi * vertices) / 2) / described


@inline
def _members_cost(size: float, vertices: float) -> float:
    return size * log(vertices / size) - log(2 * pi * size) / 2


@inline
def _irregularity(sums: Floats) -> float:
    observed = expected = 0.0
    for community in range(len(sums)):
        degree = sums[community, 0, OUT] + sums[community, 0, IN]
        if degree:
            share = sums[community, 0, INSIDE] / degree
            observed += sums[community, 0, INSIDE_SPREAD] - share * share * degree
            expected += (
                share * (1 - share) * (sums[community, 0, SIZE] - 1) * sums[community, 0, SQUARES] / degree
            )
    return observed / expected if expected > 0 else 1.0


@kernel
def _weigh_evidence(
    sums: Floats, pairs: float, shares: Floats
) -> tuple[int, float, float, float, float, float, float]:
    """Fill `shares`, which starts as zeros, and return the figures of `Fit`."""
    joint, alone = np.zeros(len(sums)), np.zeros(len(sums))
    for layer in range(sums.shape[1]):
        background = background_of(sums, layer, pairs)
        for community in range(len(sums)):
            together, apart = likelihood_ratios(sums, community, layer, background)
            joint[community] += together
            alone[community] += apart
    (vertices, fixed_cost), communities = _label_costs(sums), 0
    full = sparse = entropy = supported = 0.0
    for community in range(len(sums)):
        size = sums[community, 0, SIZE]
        communities += size > 0
        if _has_ties(sums, community):
            surprise = log(vertices / size)
            entropy += size / vertices * surprise
            joint[community] -= _members_cost(size, vertices) + fixed_cost
            alone[community] = max(alone[community] - size * (surprise + 1) - log(vertices), 0.0)
            full += joint[community]
            sparse += alone[community]
    for community in range(len(sums)):
        shares[community] = max(joint[community], 0.0) if full > sparse else alone[community]
        supported += shares[community]
    for community in range(len(sums) if supported else 0):
        shares[community] /= supported
    total, inside, _, expected, _ = layer_totals(sums, 0)
    scale = 1.0
    if 0 < expected < inside:
        dense, thin = inside / expected, max((total - inside) / (total - expected), MIN_MIXING)
        scale = (dense - thin) / log(dense / thin)
    surplus = inside - expected
    if sums.shape[1] > 1:
        against, inside, _, expected, _ = layer_totals(sums, 1)
        total, surplus = total + against, surplus - (inside - expected)
    return communities, full, sparse, surplus / total if total else 0.0, scale, entropy, _irregularity(sums)
