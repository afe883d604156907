"""Reading the entries of a graph's rows: the row of each, and its weight in a form that keeps ties."""

import numpy as np

from cutset.core.arrays import Csr, Floats, Indices


def row_of_entries(rows: Csr) -> Indices:
    """Return the row that each entry is in."""
    return np.repeat(np.arange(len(rows.indptr) - 1, dtype=np.uint32), np.diff(rows.indptr))


def weights_of(rows: Csr) -> Floats:
    return rows.weights if len(rows.weights) else np.ones(len(rows.indices))


def rounded_ratios(weights: Floats, unit: float, *, bits: int = 36) -> Floats:
    """Return `weights / unit`, rounded so that scaling all weights by one factor changes no tie."""
    fraction, exponent = np.frexp(np.maximum(weights / unit, 1e-150))
    return np.asarray(np.ldexp(np.round(fraction * 2**bits), exponent - bits))
