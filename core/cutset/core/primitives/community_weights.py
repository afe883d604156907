"""Adding up a vertex's edges by the community at their other end: the inner loop of most kernels."""

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices, Network, Offsets
from cutset.core.primitives.size_limits import Room, has_room
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import inline, kernel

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
def chance_at_home(ledger: Floats, own: np.uint32, outgoing: float, incoming: float) -> float:
    """Return `expected` for a vertex's own community, without the vertex."""
    return expected(ledger, own, outgoing, incoming) - 2 * outgoing * incoming


@inline
def score_of_staying(
    ledger: Floats, own: np.uint32, outgoing: float, incoming: float, penalty: float
) -> float:
    """Return a vertex's link to its own community, less `penalty` times what chance puts there."""
    link: float = ledger[own, LINK]
    return link - penalty * chance_at_home(ledger, own, outgoing, incoming)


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
def best_community(
    ledger: Floats,
    links: Floats,
    touched: Indices,
    count: int,
    vertex: np.uint32,
    outgoing: float,
    incoming: float,
    penalty: float,
    best: np.uint32,
    highest: float,
    room: Room,
    within: Indices,
) -> tuple[np.uint32, float]:
    """Return the touched community that scores most and its score, or else `best` and `highest`.

    It must have `room`, and unless `within` is empty, the vertex's value there. Sets `links` back to zero.
    The vertex's own community, with the vertex still in it, scores no more than staying does.
    """
    for slot in range(count):
        community = touched[slot]
        score = links[community, LINK] - penalty * expected(ledger, community, outgoing, incoming)
        links[community, LINK] = 0.0
        if (
            score > highest
            and (not within.size or within[community] == within[vertex])
            and has_room(room, vertex, community)
        ):
            best, highest = community, score
    return best, highest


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
    look_across(indptr, indices, labels, ledger, ledger, visits, place, end)


@inline
def look_across(
    indptr: Offsets,
    indices: Indices,
    labels: Indices,
    ledger: Floats,
    links: Floats,
    visits: Indices,
    place: int,
    end: int,
) -> None:
    """Prefetch what lies at the other end of the edges of the vertices after `visits[place]`."""
    if labels.size < FAR_VERTICES:
        return
    if place + 8 < end:
        vertex = visits[np.uint64(place + 8)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            prefetch(labels, indices[entry])
    if place + 4 < end and ledger.size >= FAR_VERTICES:
        vertex = visits[np.uint64(place + 4)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            community = labels[indices[entry]]
            prefetch(ledger, ledger.shape[1] * community)
            prefetch(links, links.shape[1] * community)
