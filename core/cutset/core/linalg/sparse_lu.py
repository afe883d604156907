"""Sparse LU factorisation, for spectra on which matrix-vector products alone converge too slowly."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any

import numpy as np
from scipy.sparse.linalg import splu

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.executor import Stop
from cutset.core.primitives.traversal import depths

MAX_FRONT = 3000
"""With a `widest_front` above this, factorising may take minutes."""


def widest_front(indptr: Offsets, indices: Indices) -> int:
    """Return the size of the largest breadth-first level of symmetric rows.

    It bounds the fill-in of their factors. A few hubs are left out, since they are eliminated last and add
    only one row each.
    """
    degrees = np.diff(indptr)
    hubs = degrees > 10 * len(degrees) ** 0.5
    if 0 < np.count_nonzero(hubs) <= 50:
        kept = ~(np.repeat(hubs, degrees) | hubs[indices])
        indptr, indices = np.concatenate([[0], kept.cumsum()])[indptr], indices[kept]
    levels = depths(indptr, indices)
    return int(np.bincount(levels)[1:].max(initial=1))


def factorize(matrix: Any, stop: Stop) -> Callable[[Floats], Floats]:
    """Return a function that solves systems with a sparse matrix, which must need no pivoting.

    SuperLU cannot be interrupted, so it runs on a thread of its own. After a stop, that thread finishes in
    the background.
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
