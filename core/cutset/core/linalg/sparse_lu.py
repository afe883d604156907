"""Sparse LU factors, for the spectra that products alone cannot resolve."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any

import numpy as np
from scipy.sparse.linalg import splu

from cutset.core.executor import Stop
from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.primitives.traversal import depths

WIDEST_FRONT = 3000
"""Past this, factoring may take minutes."""


def front(indptr: Offsets, indices: Indices) -> int:
    """Return the largest breadth-first level of symmetric rows, which bounds the fill of their factors.

    A few hubs are left out, since they are eliminated last and add only a row each.
    """
    degrees = np.diff(indptr)
    hubs = degrees > 10 * len(degrees) ** 0.5
    if 0 < np.count_nonzero(hubs) <= 50:
        kept = ~(np.repeat(hubs, degrees) | hubs[indices])
        indptr, indices = np.concatenate([[0], kept.cumsum()])[indptr], indices[kept]
    levels = depths(indptr, indices)
    return int(np.bincount(levels)[1:].max(initial=1))


def factorize(matrix: Any, stop: Stop) -> Callable[[Floats], Floats]:
    """Return the solver of a sparse matrix that needs no pivoting.

    SuperLU cannot be interrupted, so it gets a thread of its own, which a stop leaves to run out.
    """
    factors: Future[Any] = Future()

    def run() -> None:
        try:
            factors.set_result(splu(matrix.tocsc(), diag_pivot_thresh=0.0, options={"SymmetricMode": True}))
        except Exception as error:
            factors.set_exception(error)

    Thread(target=run, name="cutset-factor", daemon=True).start()
    while not wait([factors], timeout=0.1).done:
        stop.check()
    solve: Callable[[Floats], Floats] = factors.result().solve
    return solve
