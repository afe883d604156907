"""Dropping the entries of a contracted network that are far too light to draw their ends together."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Network, Offsets, Weights
from cutset.core.objectives.gains import Strength, strength_of
from cutset.core.runtime.jit import inline, kernel


def thin(network: Network, labels: Indices, penalty: float) -> Network:
    """Return the network without the positive entries that weigh less than `penalty` times the null product.

    Entries inside the communities of `labels` stay, so those communities keep their quality and any others
    can only seem worse than they are. Overwrites the rows of `network`, which must have weights.
    """
    indptr, indices, weights, strength, total, null_total = network
    _drop_light_entries(indptr, indices, weights, strength, labels, penalty)
    return Network(indptr, indices[: indptr[-1]], weights[: indptr[-1]], strength, total, null_total)


@kernel
def _drop_light_entries(
    indptr: Offsets, indices: Indices, weights: Weights, strength: Floats, labels: Indices, penalty: float
) -> None:
    start, written = np.uint64(0), np.uint64(0)
    for vertex in range(labels.size):
        end, own = np.uint64(indptr[vertex + 1]), strength_of(strength, np.uint32(vertex))
        for entry in range(start, end):
            other, weight = indices[entry], weights[entry]
            indices[written], weights[written] = other, weight
            heavy = weight >= penalty * _pair_product(own, strength_of(strength, other))
            written += np.uint64(heavy | (weight < 0) | (labels[other] == labels[vertex]))
        indptr[vertex + 1], start = written, end


@inline
def _pair_product(one: Strength, other: Strength) -> float:
    """Return `null_product` between two vertices. It is the same either way round, so rows stay symmetric."""
    return (one[0] * other[1] + one[1] * other[0]) - (one[2] * other[3] + one[3] * other[2])
