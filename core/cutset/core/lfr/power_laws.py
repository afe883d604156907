"""Drawing from a density that falls as a power of x, between two bounds."""

import numpy as np

from cutset.core.arrays import Floats


def quantiles(shares: Floats, least: float, most: float, exponent: float) -> Floats:
    """Return the values below which these shares of the distribution lie."""
    span, power = np.log(most / least), 1 - exponent
    logs = shares * span if power == 0 else np.log1p(shares * np.expm1(power * span)) / power
    values: Floats = np.clip(least * np.exp(logs), least, most)
    return values


def mean(least: float, most: float, exponent: float) -> float:
    from scipy.special import exprel

    span = np.log(most / least)
    return float(least * exprel((2 - exponent) * span) / exprel((1 - exponent) * span))


def least_for_mean(wanted: float, most: float, exponent: float) -> float:
    """Return the lower bound, from 1 up, that gives this mean."""
    low, high = 1.0, wanted
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if mean(middle, most, exponent) < wanted else (low, middle)
    return high
