"""The nearest-neighbour chain algorithm, which all the linkages but single linkage by cosine use.

It goes from a group to its nearest group, and on from there, until two are each other's nearest. It merges
those, and continues from the rest of the chain. That is exact for any linkage in which a merge brings no
group nearer to another. The kernels that use it differ only in how they find a group's nearest.
"""

from typing import NamedTuple

from cutset.core.arrays import Flags, Floats, Indices, Offsets
from cutset.core.runtime.jit import inline

FREE, CHAINED, FINISHED = 0, 1, 2
DEPTH, CURSOR, MERGED = 0, 1, 2
NONE = 2**32 - 1


class NeighbourChain(NamedTuple):
    """The state of the algorithm, which lasts between calls so that a kernel can pause.

    A group is identified by one of its rows.
    """

    counters: Offsets
    """The stack's `DEPTH`, a `CURSOR` to the next group to start from, and the count of pairs `MERGED`."""
    stack: Indices
    link_similarity: Floats
    """The similarity of each group in the stack to the one below it."""
    state: Flags
    """Each group is `FREE`, `CHAINED` (in the stack) or `FINISHED` (absorbed, or near to no other)."""
    size: Floats
    """How many vertices each group has."""
    group_of: Indices
    """Each row's group."""
    next_row: Indices
    """A linked list of each group's rows, from the one that identifies the group to its `last`."""
    last: Indices
    formed_at: Floats
    """The similarity at which each group was formed."""
    first: Indices
    second: Indices
    similarity: Floats


@inline
def next_group(chain: NeighbourChain) -> int:
    """Return the group whose nearest is wanted, or −1 when every group is finished."""
    counters = chain.counters
    if counters[DEPTH] == 0:
        while counters[CURSOR] < chain.state.size and chain.state[counters[CURSOR]] != FREE:
            counters[CURSOR] += 1
        if counters[CURSOR] == chain.state.size:
            return -1
        chain.stack[0], chain.state[counters[CURSOR]], counters[DEPTH] = counters[CURSOR], CHAINED, 1
    return chain.stack[counters[DEPTH] - 1]  # type: ignore[no-any-return]


@inline
def advance(chain: NeighbourChain, nearest: int, similarity: float) -> bool:
    """Give the chain its last group's nearest (−1 if there is none). Return whether that led to a merge.

    In a merge `first` absorbs `second`, and the caller must then bring its own structures up to date.
    """
    counters, stack, state = chain.counters, chain.stack, chain.state
    depth = counters[DEPTH]
    previous = chain.link_similarity[depth - 1]
    # A pair's similarity may differ in its last bits when computed from the other end, so allow for that.
    if (
        nearest >= 0
        and state[nearest] == FREE
        and (depth == 1 or similarity > previous + 1e-13 * abs(previous))
    ):
        stack[depth], chain.link_similarity[depth], state[nearest] = nearest, similarity, CHAINED
        counters[DEPTH] += 1
        return False
    if depth == 1:
        state[stack[0]], counters[DEPTH] = FINISHED, 0
        return False
    kept, absorbed = stack[depth - 2], stack[depth - 1]
    if chain.size[kept] < chain.size[absorbed]:
        kept, absorbed = absorbed, kept
    state[kept], state[absorbed] = FREE, FINISHED
    chain.size[kept] += chain.size[absorbed]
    chain.formed_at[kept] = min(previous, min(chain.formed_at[kept], chain.formed_at[absorbed]))
    chain.next_row[chain.last[kept]] = row = absorbed
    chain.last[kept] = chain.last[absorbed]
    while row != NONE:
        chain.group_of[row], row = kept, chain.next_row[row]
    merge = counters[MERGED]
    chain.first[merge], chain.second[merge], chain.similarity[merge] = kept, absorbed, chain.formed_at[kept]
    counters[MERGED] += 1
    counters[DEPTH] -= 2
    return True
