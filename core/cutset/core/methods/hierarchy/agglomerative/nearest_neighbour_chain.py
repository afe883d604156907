"""The nearest-neighbour chain, which finds the merges of any linkage whose merges bring no group nearer.

Go from a group to its nearest, and on, until two are each other's nearest; merge those, and carry on
from the rest of the chain. The kernels that use it differ only in how they find a group's nearest.
"""

from typing import NamedTuple

from cutset.core.graph.arrays import Flags, Floats, Indices, Offsets
from cutset.core.runtime.jit import inline

FREE, CHAINED, GONE = 0, 1, 2
DEPTH, CURSOR, MERGED = 0, 1, 2
NONE = 2**32 - 1


class Chain(NamedTuple):
    """A group is named by one of its rows. The state lasts between calls, so a kernel can pause."""

    counters: Offsets
    stack: Indices
    link: Floats
    """The similarity of each place in the stack to the one below."""
    state: Flags
    size: Floats
    """How many vertices each group has."""
    owner: Indices
    """Each row's group."""
    following: Indices
    """Each row's successor in its group, from the one that names the group to its `last`."""
    last: Indices
    level: Floats
    """The similarity at which each group was formed."""
    first: Indices
    second: Indices
    similarity: Floats


@inline
def next_group(chain: Chain) -> int:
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
def advance(chain: Chain, nearest: int, similarity: float) -> bool:
    """Take the nearest group (−1 if there is none), and return whether that led to a merge.

    In a merge `first` absorbs `second`, and the caller then brings its own structures up to date.
    """
    counters, stack, state = chain.counters, chain.stack, chain.state
    depth = counters[DEPTH]
    held = chain.link[depth - 1]
    # A pair's similarity may differ in its last bits from one end to the other, which is no progress.
    if nearest >= 0 and state[nearest] == FREE and (depth == 1 or similarity > held + 1e-13 * abs(held)):
        stack[depth], chain.link[depth], state[nearest] = nearest, similarity, CHAINED
        counters[DEPTH] += 1
        return False
    if depth == 1:
        state[stack[0]], counters[DEPTH] = GONE, 0
        return False
    kept, gone = stack[depth - 2], stack[depth - 1]
    if chain.size[kept] < chain.size[gone]:
        kept, gone = gone, kept
    state[kept], state[gone] = FREE, GONE
    chain.size[kept] += chain.size[gone]
    chain.level[kept] = min(held, min(chain.level[kept], chain.level[gone]))
    chain.following[chain.last[kept]] = row = gone
    chain.last[kept] = chain.last[gone]
    while row != NONE:
        chain.owner[row], row = kept, chain.following[row]
    merge = counters[MERGED]
    chain.first[merge], chain.second[merge], chain.similarity[merge] = kept, gone, chain.level[kept]
    counters[MERGED] += 1
    counters[DEPTH] -= 2
    return True
