"""Adding up a vertex's edges by the community at their other end: the inner loop of most kernels."""

import numpy as np

from cutset.core.arrays import Floats, Indices, Offsets, Weights
from cutset.core.objectives.gains import LINK, Strength, null_product, own_null_product
from cutset.core.primitives.size_limits import SizeLimits, may_join
from cutset.core.runtime.intrinsics import prefetch, weight_at
from cutset.core.runtime.jit import inline

CACHED_VERTICES = 10_000
"""Up to this many vertices, the arrays stay in cache and prefetching only costs time."""
FAR_VERTICES = 90_000
"""From this many, it also pays to prefetch what lies at the other end of each edge."""
PREFETCH_DISTANCE = 20
"""How many visits ahead the prefetching for a vertex begins."""
CANCELLED = 1e-300
"""Stands for a link whose weights cancel. A link of zero would have its community listed a second time."""
TIE = 4e-7
"""A link ties with what the null model expects if it is within this share of it.

That is just above the error that 32-bit weights can leave.
"""
TIE_SCORE = 1e-12
"""The score of a tie, as a share of the link. It is positive, so that callers see that a vertex has moved."""

Count = int | np.int64
"""Callers pass `np.int64`, since Numba would compile the function a second time for a literal such as 0."""


@inline
def sum_links(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    vertex: np.uint32,
    labels: Indices,
    links: Floats,
    touched: Indices,
    count: Count,
    may_cancel: bool = True,
) -> int:
    """Add the vertex's edges to the `LINK` column of `links`, which has a row per community.

    Lists the communities that had no link yet from `touched[count]` on, and returns the new count.
    `touched` needs one spare slot. The caller sets the links back to zero. One that knows the weights
    to be positive saves a little time by unsetting `may_cancel`.
    """
    for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
        community = labels[indices[entry]]
        link = links[community, LINK]
        # This is written without a branch, which would be mispredicted about half the time.
        touched[np.uint64(count)] = community
        count += link == 0.0
        link += weight_at(weights, entry)
        links[community, LINK] = link
        if may_cancel and weights.size and link == 0.0:
            links[community, LINK] = CANCELLED
    return int(count)


@inline
def list_if_unlinked(links: Floats, touched: Indices, count: int, community: np.uint32) -> int:
    """Add a community to those that `sum_links` has listed, unless it is one of them. Return the count."""
    touched[np.uint64(count)] = community
    return count + 1 if links[community, LINK] == 0.0 else count


@inline
def best_community(
    totals: Floats,
    links: Floats,
    touched: Indices,
    count: int,
    vertex: np.uint32,
    strength: Strength,
    penalty: float,
    own: np.uint32,
    threshold: float,
    limits: SizeLimits | None,
    within: Indices | None,
) -> tuple[np.uint32, float]:
    """Return the touched community that scores most and its score, or else `own` and `threshold`.

    The move must keep within `limits`. If `within` has labels, the community must have the same one there
    as the vertex. Sets `links` back to zero.

    A tie goes to fewer communities: a vertex with no edge to its own community joins the best other one
    even if that only ties with being alone.
    """
    best, highest = own, -np.inf if links[own, LINK] == 0.0 else threshold
    # This rules out the vertex's own community. A test in the loop would cost a third of its speed.
    links[own, LINK] = -np.inf
    for slot in range(count):
        community = touched[slot]
        score = links[community, LINK] - penalty * null_product(totals, community, strength)
        links[community, LINK] = 0.0
        if (
            score > highest
            and (within is None or not within.size or within[community] == within[vertex])
            and (limits is None or may_join(limits, vertex, community))
        ):
            best, highest = community, score
    links[own, LINK] = 0.0
    if highest > threshold:
        return best, highest
    if best != own:
        product = null_product(totals, best, strength)
        # In a signed network, a community can be worth staying in even without an edge to it.
        if (
            abs(highest) < TIE * penalty * product
            and own_null_product(totals, own, strength) > -TIE * product
        ):
            return best, TIE_SCORE * penalty * product
    return own, threshold


@inline
def prefetch_visits(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    labels: Indices,
    links: Floats,
    visits: Indices,
    place: int,
    end: Count,
) -> None:
    """Prefetch what `sum_links` will read for the vertices after `visits[place]`.

    Each address depends on an earlier load, so each step of that chain is taken for a nearer vertex.
    """
    if place + PREFETCH_DISTANCE < end:
        vertex = visits[np.uint64(place + PREFETCH_DISTANCE)]
        prefetch(indptr, vertex)
        prefetch(labels, vertex)
        vertex = visits[np.uint64(place + 14)]
        first = indptr[vertex]
        prefetch(indices, first)
        prefetch(indices, first + 15)
        if weights.size:
            prefetch(weights, first)
            prefetch(weights, first + 15)
        prefetch(links, links.shape[1] * labels[vertex])
    prefetch_neighbours(indptr, indices, labels, (links,), visits, place, end)


@inline
def prefetch_neighbours(
    indptr: Offsets,
    indices: Indices,
    labels: Indices,
    tables: tuple[Floats, ...],
    visits: Indices,
    place: int,
    end: Count,
) -> None:
    """Prefetch the labels of the next vertices' neighbours, and the rows of `tables` for those labels."""
    if labels.size < FAR_VERTICES:
        return
    if place + 8 < end:
        vertex = visits[np.uint64(place + 8)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            prefetch(labels, indices[entry])
    if place + 4 < end and tables[0].size >= FAR_VERTICES:
        vertex = visits[np.uint64(place + 4)]
        for entry in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + np.uint32(1)])):
            community = labels[indices[entry]]
            for table in tables:
                prefetch(table, table.shape[1] * community)
