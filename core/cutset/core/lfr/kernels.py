"""The kernels that place vertices in communities and join them at random."""

import numpy as np

from cutset.core.arrays import Indices, Offsets
from cutset.core.runtime.intrinsics import Random, random_below
from cutset.core.runtime.jit import inline, kernel

NOWHERE = 2**32 - 1
_TRIES = 40
"""How many random draws one choice may take, on average, before it is given up."""


@inline
def _belongs(communities: Indices, first: Offsets, vertex: int, community: int) -> bool:
    found = False
    for membership in range(first[vertex], first[vertex + 1]):
        found |= communities[membership] == community
    return found


@kernel
def place(
    order: Offsets, fitting: Offsets, seats: Indices, owner: Indices, first: Offsets, state: Random
) -> Indices:
    """Return a community for each membership, or `NOWHERE` for one that could not be given any.

    `seats` lists each community as often as it has members, the largest first, and is reordered. A membership
    fits the first `fitting` seats. Memberships choose in `order`, which has those that fit the fewest first.
    Those of the vertex `owner` are numbered from its `first`, and must be in different communities.
    """
    communities = np.full(order.size, NOWHERE, np.uint32)
    for taken in range(order.size):
        membership = order[taken]
        vertex, free = owner[membership], max(fitting[membership] - taken, 1)
        for _ in range(_TRIES):
            seat = taken + random_below(state, free)
            if not _belongs(communities, first, vertex, seats[seat]):
                break
        community, seats[seat] = seats[seat], seats[taken]
        if not _belongs(communities, first, vertex, community):
            communities[membership] = community
            continue
        # The vertex is already in every community that has room, so it trades with an earlier membership.
        for _ in range(_TRIES**2):
            other = order[random_below(state, taken)]
            if not (
                _belongs(communities, first, vertex, communities[other])
                or _belongs(communities, first, owner[other], community)
            ):
                communities[membership], communities[other] = communities[other], community
                break
    return communities


@kernel
def join(
    vertices: Indices, degrees: Offsets, bounds: Offsets, avoided: Indices, first: Offsets, state: Random
) -> Indices:
    """Return rows of edges that give `vertices` their `degrees`, each within its range of `bounds`.

    Each vertex in turn draws distinct partners among the later ones, in proportion to the edges that these
    still lack. So no edge repeats, and only the last few of a range fall short. If `avoided` is not empty,
    it lists each vertex's communities from its `first`, and no edge joins two vertices that share one.
    """
    edges, count = np.empty((degrees.sum() // 2, 2), np.uint32), 0
    lacking, drawn_by = degrees.copy(), np.full(vertices.size, -1, np.int64)
    stubs = np.empty(degrees.sum(), np.uint32)
    for group in range(bounds.size - 1):
        free = 0
        for entry in range(bounds[group], bounds[group + 1]):
            for _ in range(degrees[entry]):
                stubs[free] = entry
                free += 1
        for entry in range(bounds[group], bounds[group + 1]):
            vertex, tries = vertices[entry], _TRIES * (lacking[entry] + 1)
            while lacking[entry] and free and tries:
                stub = random_below(state, free)
                partner = stubs[stub]
                # The stubs of vertices that have had their turn are dropped as they are met.
                if partner > entry:
                    refused = drawn_by[partner] == entry
                    if avoided.size:
                        for membership in range(first[vertex], first[vertex + 1]):
                            refused |= _belongs(avoided, first, vertices[partner], avoided[membership])
                    if refused:
                        tries -= 1
                        continue
                    edges[count, 0], edges[count, 1] = vertex, vertices[partner]
                    count += 1
                    drawn_by[partner] = entry
                    lacking[entry] -= 1
                    lacking[partner] -= 1
                free -= 1
                stubs[stub] = stubs[free]
    return edges[:count]
