"""The mutual information that two partitions have by chance (Vinh, Epps and Bailey 2010)."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.results.contingency import Counts

Floats = NDArray[np.float64]

_TAIL_NATS = 30.0
"""Each tail that is left out of a sum has a probability below exp(−_TAIL_NATS), which is about 1e-13."""
_TERMS_AT_ONCE = 2**16


def expected_mutual_information(first_sizes: Counts, second_sizes: Counts) -> float:
    """Return the mean mutual information, in nats, of random partitions with these sizes of communities.

    Take any vertex, and let a and b be the sizes of its two communities. How many of the other n − 1 vertices
    are in both is hypergeometric, and the information is the mean of log(n (1 + that number) / ab).
    Only distinct sizes need a sum of their own, and a partition has at most √(2n) of them.
    """
    vertices = float(first_sizes.sum())
    (first, first_shares), (second, second_shares) = map(_distinct_sizes, (first_sizes, second_sizes))
    information = np.log(vertices) - first_shares @ np.log(first) - second_shares @ np.log(second)
    # A vertex that is alone shares its community with no other, so it adds nothing more.
    first, first_shares = first[first > 1], first_shares[first > 1]
    second, second_shares = second[second > 1], second_shares[second > 1]
    pairs = len(first) * len(second)
    for start in range(0, pairs, _TERMS_AT_ONCE):
        row, column = np.divmod(np.arange(start, min(start + _TERMS_AT_ONCE, pairs)), len(second))
        means = _mean_log_overlaps(vertices - 1, first[row] - 1, second[column] - 1)
        information += (first_shares[row] * second_shares[column] * means).sum()
    return float(information)


def _distinct_sizes(sizes: Counts) -> tuple[Floats, Floats]:
    """Return the distinct sizes, and the share of the vertices that is in communities of each."""
    distinct, counts = np.unique(sizes, return_counts=True)
    return distinct.astype(np.float64), distinct * counts / sizes.sum()


def _mean_log_overlaps(population: float, one: Floats, other: Floats) -> Floats:
    """Return the mean of log(1 + overlap) for random subsets of each pair of sizes."""
    least, most = _likely_overlaps(population, one, other)
    # Sums whose lengths are within a factor of two are the columns of one array.
    length_class = np.frexp(most - least + 1)[1]
    means = np.empty(len(one))
    for exponent in np.unique(length_class):
        chosen = np.flatnonzero(length_class == exponent)
        step = max(_TERMS_AT_ONCE >> int(exponent), 1)
        for start in range(0, len(chosen), step):
            some = chosen[start : start + step]
            means[some] = _mean_over_range(population, one[some], other[some], least[some], most[some])
    return means


def _likely_overlaps(population: float, one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Return the least and the greatest overlap that matter, by Chernoff's bounds."""
    mean = one * other / population
    least = mean - np.sqrt(2 * _TAIL_NATS * mean)
    most = mean + _TAIL_NATS / 3 + np.sqrt(_TAIL_NATS**2 / 9 + 2 * _TAIL_NATS * mean)
    # That is Bernstein's bound, which is loose for a small mean. A step of Newton's method on
    # x log(x / mean) − x + mean = _TAIL_NATS tightens it and, as that is convex, cannot go too far.
    most = (most - mean + _TAIL_NATS) / np.log(most / mean)
    return (
        np.maximum(np.floor(least), np.maximum(one + other - population, 0)),
        np.minimum(np.ceil(most), np.minimum(one, other)),
    )


def _mean_over_range(population: float, one: Floats, other: Floats, least: Floats, most: Floats) -> Floats:
    """Build each probability from its ratio to the one before, since logs of large factorials lose digits."""
    overlap = least + np.arange((most - least).max() + 1)[:, None]
    before = overlap[:-1]
    ratios = (one - before) * (other - before) / (overlap[1:] * (population - one - other + overlap[1:]))
    logs = np.zeros_like(overlap)
    with np.errstate(divide="ignore"):
        np.cumsum(np.log(np.maximum(ratios, 0)), axis=0, out=logs[1:])
    odds = np.exp(logs - logs.max(axis=0))
    means: Floats = (odds * np.log1p(overlap)).sum(axis=0) / odds.sum(axis=0)
    return means
