"""The kernel that adds up edge weights by community."""

import numpy as np

from cutset.core.arrays import Csr, Floats, Indices
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import kernel


@kernel
def tally_rows(rows: Csr, first: int, labels: Indices, mirrored: bool, sums: Floats) -> None:
    """Add the entries inside, leaving and entering each community to the three rows of `sums`.

    `rows` are those of the vertices from `first` on. If they are `mirrored`, what enters a community is
    what leaves it, and is not added up.
    """
    indptr, indices, weights = rows
    inside, leaving, entering = sums[0], sums[1], sums[2]
    for row in range(indptr.size - 1):
        own = labels[first + row]
        kept = lost = 0.0
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            if entry + np.uint64(64) < np.uint64(indices.size):
                prefetch(labels, indices[entry + np.uint64(64)])
            weight, other = weight_at(weights, entry), labels[indices[entry]]
            kept += weight * (other == own)
            lost += weight * (other != own)
            if not mirrored:
                entering[other] += weight * (other != own)
        inside[own] += kept
        leaving[own] += lost
