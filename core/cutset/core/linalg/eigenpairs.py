"""What the solvers return, and the conventions that make it the same on every run."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats

_CACHED_LENGTH = 4096


class Eigenpairs(NamedTuple):
    """Eigenpairs, the most extreme first."""

    values: Floats
    vectors: Floats
    """One row of length 1 for each value."""
    residuals: Floats
    """‖M v − λ v‖ of each pair, computed afresh from the matrix."""


def start_vector(order: int, number: int) -> Floats:
    """Return the fixed pseudo-random vector from which the solvers start to look for pair `number`.

    For a repeated eigenvalue, every solver then finds the projection of this vector on the eigenspace.
    """
    return _cached_start_vector(number)[:order].copy() if order <= _CACHED_LENGTH else _draw(order, number)


@lru_cache(64)
def _cached_start_vector(number: int) -> Floats:
    return _draw(_CACHED_LENGTH, number)


def _draw(order: int, number: int) -> Floats:
    return np.random.default_rng(number).random(order) - 0.5


def leading_entry(vector: np.ndarray) -> int:
    """Return the index of the first large entry. Among equal largest entries, round-off would choose."""
    sizes = np.abs(vector)
    return int((sizes >= 0.618 * sizes.max()).argmax())


def with_canonical_sign(vector: Floats) -> Floats:
    """Return the vector or its negative, whichever has a positive first large entry."""
    return -vector if vector[leading_entry(vector)] < 0 else vector
