"""The levels of a breadth-first search."""

import numpy as np

from cutset.core.arrays import Indices, Offsets
from cutset.core.kernels.jit import kernel
from cutset.core.kernels.subnetworks import breadth_first


@kernel
def depths(indptr: Offsets, indices: Indices) -> Indices:
    """Return each vertex's distance in edges from vertex 0. The rows must be symmetric and connected."""
    order = indptr.size - 1
    levels = np.empty(order, np.uint32)
    for vertex in range(order):
        levels[vertex] = order if vertex else 0
    for vertex in breadth_first(indptr, indices, np.int64(0)):
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[np.uint64(entry)]
            levels[other] = min(levels[other], levels[vertex] + np.uint32(1))
    return levels
