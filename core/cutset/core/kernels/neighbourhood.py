"""Adding up a vertex's edges by the community at their other end: the inner loop of most kernels."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network, Offsets
from cutset.core.kernels.jit import inline, kernel
from cutset.core.kernels.primitives import prefetch, weight_at

# The columns of a ledger, which has a row per community. One row is one cache miss.
LINK = 0
"""Scratch: the weight between the vertex in hand and the community. Zero between vertices."""
OUT, IN, SIZE = 1, 2, 3

CACHED_VERTICES = 10_000
"""Up to this many vertices, the arrays stay in cache and prefetching only costs time."""
FAR_VERTICES = 90_000
"""From this many, it also pays to prefetch what lies at the other end of each edge."""


def open_ledger(network: Network, labels: Indices, rows: int) -> Floats:
    """Return a ledger of `rows` communities, holding the vertices as `labels` places them."""
    # NumPy asks for huge pages and Numba does not, which matters for an array read at random.
    ledger = np.zeros((rows, 4))
    _book_all(ledger, labels, network.strength)
    return ledger


@kernel
def _book_all(ledger: Floats, labels: Indices, strength: Floats) -> None:
    for vertex in range(labels.size):
        book(ledger, labels[vertex], strength[vertex, 0], strength[vertex, 1], 1.0)


@inline
def book(ledger: Floats, community: np.uint32, outgoing: float, incoming: float, sign: float) -> None:
    """Add a vertex of these strengths to a community (sign 1), or take it out (sign −1)."""
    ledger[community, OUT] += sign * outgoing
    ledger[community, IN] += sign * incoming
    ledger[community, SIZE] += sign


@inline
def expected(ledger: Floats, community: np.uint32, outgoing: float, incoming: float) -> float:
    """Return m times the weight that chance puts between a vertex of these strengths and a community."""
    product: float = outgoing * ledger[community, IN] + incoming * ledger[community, OUT]
    return product


@inline
def score_of_staying(
    ledger: Floats, own: np.uint32, outgoing: float, incoming: float, penalty: float
) -> float:
    """Return a vertex's link to its own community, less `penalty` times what chance puts there."""
    link: float = ledger[own, LINK]
    return link - penalty * (expected(ledger, own, outgoing, incoming) - 2 * outgoing * incoming)


@inline
def gather(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    vertex: np.uint32,
    labels: Indices,
    ledger: Floats,
    touched: Indices,
    count: int,
) -> int:
    """Add the vertex's edges to the ledger's links, and list new communities from `touched[count]` on.

    Returns the new count. `touched` needs one spare slot. The caller sets the links back to zero.
    """
    for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
        community = labels[indices[entry]]
        link = ledger[community, LINK]
        # Written without a branch, which would be mispredicted about half the time.
        touched[np.uint64(count)] = community
        count += link == 0.0
        ledger[community, LINK] = link + weight_at(weights, entry)
    return count


@inline
def look_ahead(
    indptr: Offsets,
    indices: Indices,
    weights: NDArray[np.float32],
    strength: Floats,
    labels: Indices,
    ledger: Floats,
    visits: Indices,
    place: int,
    end: int,
) -> None:
    """Prefetch what `gather` will read for the vertices after `visits[place]`, one step of it for each."""
    if place + 20 < end:
        vertex = visits[np.uint64(place + 20)]
        prefetch(indptr, vertex)
        prefetch(strength, 2 * vertex)
        prefetch(labels, vertex)
        vertex = visits[np.uint64(place + 14)]
        first = indptr[vertex]
        prefetch(indices, first)
        prefetch(indices, first + 15)
        if weights.size:
            prefetch(weights, first)
            prefetch(weights, first + 15)
        prefetch(ledger, ledger.shape[1] * labels[vertex])
        if labels.size < FAR_VERTICES:
            return
        vertex = visits[np.uint64(place + 8)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            prefetch(labels, indices[entry])
        vertex = visits[np.uint64(place + 4)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            prefetch(ledger, ledger.shape[1] * labels[indices[entry]])
