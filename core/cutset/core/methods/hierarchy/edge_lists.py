"""A graph's rows as a list of edges, and weights in a form that keeps their ties."""

import numpy as np

from cutset.core.arrays import Csr, Floats, Indices


def edge_list(rows: Csr, *, directed: bool) -> tuple[Indices, Indices, Floats]:
    """Return the sources, targets and weights of all entries if `directed`, and else of each edge once."""
    source = np.repeat(np.arange(len(rows.indptr) - 1, dtype=np.uint32), np.diff(rows.indptr))
    kept = (source < rows.indices) | directed
    source, target = source[kept], rows.indices[kept]
    return source, target, rows.weights[kept] if len(rows.weights) else np.ones(len(source))


def rounded_ratios(weights: Floats, unit: float, *, bits: int = 36) -> Floats:
    """Return `weights / unit`, rounded so that scaling all weights by one factor changes no tie."""
    fraction, exponent = np.frexp(np.maximum(weights / unit, 1e-150))
    return np.asarray(np.ldexp(np.round(fraction * 2**bits), exponent - bits))
