"""The null model's side of a move's gain, and the table of community totals from which it is computed.

A vertex's score in a community is its link (the weight of its edges to the community) less the
objective's penalty times `null_product`. A move gains the difference of two scores, divided by m.

Kernels that move vertices pass a vertex's `Strength` around whole, and leave its columns to this module.
A signed network has a second null model, which `null_product` subtracts, so there that product may be
negative. An unsigned network has no columns for it, and pays only for a branch that is always predicted.
"""

import numpy as np

from cutset.core.arrays import STRENGTH_COLUMNS, Floats, Indices, Network
from cutset.core.runtime.jit import inline, kernel

Strength = tuple[float, float, float, float]
"""A row of `Network.strength`, padded with zeros. A tuple stays in registers while kernels write arrays."""

# The columns of the table of totals. It has a row per community, so that a look-up is one cache miss.
LINK = 0
"""Scratch space for the link of the vertex that is being visited. It is zero between visits."""
OUT, IN = 1, 2
"""The sums of the members' strengths."""
SIZE = 3
"""The number of members."""
COLUMNS = 4
NEGATIVE_OUT, NEGATIVE_IN = 4, 5
"""Two more columns in a signed network: the sums of the strengths under its second null model."""


def totals_columns(network: Network) -> int:
    return COLUMNS + STRENGTH_COLUMNS * network.signed


def community_totals(network: Network, labels: Indices, count: int) -> Floats:
    """Return the table of totals for labels below `count`."""
    # NumPy asks for huge pages and Numba does not, which matters for an array that is read at random.
    totals = np.zeros((count, totals_columns(network)))
    _add_vertices(totals, labels, network.strength)
    return totals


def community_strengths(strength: Floats, labels: Indices, count: int) -> Floats:
    """Return the strengths of the communities, given those of the vertices."""
    sums = np.zeros((count, strength.shape[1]))
    _add_strengths(sums, labels, strength)
    return sums


@kernel
def _add_vertices(totals: Floats, labels: Indices, strength: Floats) -> None:
    for vertex in range(labels.size):
        add_vertex(totals, labels[vertex], strength_of(strength, np.uint32(vertex)), 1.0)


@kernel
def _add_strengths(sums: Floats, labels: Indices, strength: Floats) -> None:
    for vertex in range(labels.size):
        sums[labels[vertex], 0] += strength[vertex, 0]
        sums[labels[vertex], 1] += strength[vertex, 1]
        if is_signed(strength):
            sums[labels[vertex], 2] += strength[vertex, 2]
            sums[labels[vertex], 3] += strength[vertex, 3]


@kernel
def fill_singleton_totals(totals: Floats, strength: Floats) -> None:
    """Fill the table of totals for communities of one vertex each."""
    for row in range(len(totals)):
        totals[row, LINK], totals[row, SIZE] = 0.0, 1.0
        totals[row, OUT], totals[row, IN] = strength[row, 0], strength[row, 1]
        if is_signed(strength):
            totals[row, NEGATIVE_OUT], totals[row, NEGATIVE_IN] = strength[row, 2], strength[row, 3]


@inline
def is_signed(strength: Floats) -> bool:
    """Return `Network.signed`, which a kernel cannot read."""
    signed: bool = strength.shape[1] > STRENGTH_COLUMNS
    return signed


@inline
def strength_of(strength: Floats, vertex: np.uint32) -> Strength:
    if is_signed(strength):
        return strength[vertex, 0], strength[vertex, 1], strength[vertex, 2], strength[vertex, 3]
    return strength[vertex, 0], strength[vertex, 1], 0.0, 0.0


@inline
def volume(strength: Strength) -> float:
    """Return the sum of a vertex's first two strengths. For modularity it is its degree in positive edges."""
    return strength[0] + strength[1]


@inline
def community_volume(totals: Floats, community: np.uint32) -> float:
    """Return the sum of the members' volumes."""
    both: float = totals[community, OUT] + totals[community, IN]
    return both


@inline
def add_vertex(totals: Floats, community: np.uint32, strength: Strength, sign: float) -> None:
    """Add a vertex to a community's totals (sign 1), or remove it (sign −1)."""
    totals[community, OUT] += sign * strength[0]
    totals[community, IN] += sign * strength[1]
    totals[community, SIZE] += sign
    if totals.shape[1] > COLUMNS:
        totals[community, NEGATIVE_OUT] += sign * strength[2]
        totals[community, NEGATIVE_IN] += sign * strength[3]


@inline
def move_vertex(
    labels: Indices, totals: Floats, vertex: np.uint32, strength: Strength, target: np.uint32
) -> None:
    """Move a vertex from its community to `target`, in the labels and in the totals."""
    add_vertex(totals, labels[vertex], strength, -1.0)
    add_vertex(totals, target, strength, 1.0)
    labels[vertex] = target


@inline
def null_product(totals: Floats, community: np.uint32, strength: Strength) -> float:
    """Return the weight that the null model expects between a vertex and a community, times its divisor."""
    product: float = strength[0] * totals[community, IN] + strength[1] * totals[community, OUT]
    if totals.shape[1] > COLUMNS:
        product -= (
            strength[2] * totals[community, NEGATIVE_IN] + strength[3] * totals[community, NEGATIVE_OUT]
        )
    return product


@inline
def own_null_product(totals: Floats, own: np.uint32, strength: Strength) -> float:
    """Return `null_product` between a vertex and the rest of its own community."""
    return null_product(totals, own, strength) - 2 * (strength[0] * strength[1] - strength[2] * strength[3])


@inline
def null_change(totals: Floats, own: np.uint32, target: np.uint32, strength: Strength) -> float:
    """Return how much a vertex's `null_product` rises if it moves from its own community to `target`."""
    return null_product(totals, target, strength) - own_null_product(totals, own, strength)
