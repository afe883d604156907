"""How far a partition is from merging, which tells real communities from tiles of a larger one.

Any nearest-neighbour graph or mesh can be cut into tiles for which there is much evidence. But a tile would
join the one beside it at a slightly lower resolution, and a real community only at a far lower one.
"""

import numpy as np

from cutset.core.arrays import Csr32, Floats, Indices
from cutset.core.objectives.gains import Strength, strength_of
from cutset.core.results.contingency import contingency
from cutset.core.runtime.intrinsics import weight_at
from cutset.core.runtime.jit import inline, kernel

LOOSE_PULL, POWER = 0.25, 3
"""A community whose pull is below this is wholly stable. Above it, stability falls with this power."""


def agreement(one: Indices, other: Indices) -> float:
    """Return the mean, over the vertices, of how well their community in `one` is matched in `other` (F1)."""
    cells = contingency(one, other)
    sizes, best = cells.row_sizes, np.zeros(len(cells.row_labels))
    np.maximum.at(
        best, cells.rows, 2 * cells.counts / (sizes[cells.rows] + cells.column_sizes[cells.columns])
    )
    return float(np.average(best, weights=sizes))


@inline
def _null_product(one: Strength, other: Strength) -> float:
    """Return what `gains.null_product` does, between two vertices."""
    return one[0] * other[1] + one[1] * other[0] - (one[2] * other[3] + one[3] * other[2])


@kernel
def weigh_links(
    rows: Csr32, first: int, strength: Floats, penalty: float, shares: Floats
) -> tuple[float, float]:
    """Look at a contracted network's rows from `first` on. `shares` are its vertices' shares of the evidence.

    A link's *pull* is its weight over what a merge would cost, so its ends merge once the resolution has
    fallen to that share. A community's pull is that of its heaviest link. Returns the sum of the rows'
    stabilities, weighted by `shares`, and the greatest pull of any link.
    """
    indptr, indices, weights = rows
    stable = greatest = 0.0
    for row in range(indptr.size - 1):
        own, heaviest, its_pull = strength_of(strength, np.uint32(first + row)), 0.0, 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            weight = weight_at(weights, entry)
            cost = penalty * _null_product(own, strength_of(strength, indices[entry]))
            pull = 0.0 if weight <= 0 else weight / max(cost, weight)
            greatest = max(greatest, pull)
            if weight > heaviest or (weight == heaviest and pull > its_pull):
                heaviest, its_pull = weight, pull
        stable += shares[first + row] * min((1 - its_pull) / (1 - LOOSE_PULL), 1.0) ** POWER
    return stable, greatest
