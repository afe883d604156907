"""Where the recursion has put each vertex."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutset.core.executor import Context
from cutset.core.graph.arrays import Floats, Indices, Network, Offsets
from cutset.core.methods.bisection.division import Division
from cutset.core.methods.bisection.parts import Block
from cutset.core.methods.bisection.plan import Plan
from cutset.core.primitives.components import split_components
from cutset.core.primitives.contraction import group_by_label
from cutset.core.primitives.traversal import breadth_first

LOCAL_ORDER_VERTICES = 20_000
"""Below this a vector over the vertices stays in the processor's cache, in any order."""


class Pieces(NamedTuple):
    """The connected pieces of some groups, in the vertex order."""

    members: Indices
    bounds: Offsets
    """Piece i is `members[bounds[i] : bounds[i + 1]]`."""
    sums: Floats
    """Each piece's out- and in-strength."""

    def block(self, piece: int) -> Block:
        start = int(self.bounds[piece])
        return Block(start, self.members[start : self.bounds[piece + 1]])

    @property
    def starts(self) -> Offsets:
        """The start of each vertex's piece."""
        starts = np.empty(len(self.members), np.int64)
        starts[self.members] = np.repeat(self.bounds[:-1], np.diff(self.bounds))
        return starts


def find_components(context: Context, plan: Plan) -> Pieces:
    """Return the graph's components, heaviest first."""
    network = plan.rule.network(context.graph)
    labels, count = split_components(network.indptr, network.indices, np.zeros(network.order, np.uint32))
    local = plan.local_order and network.order > LOCAL_ORDER_VERTICES
    return arrange(
        network, labels, count, visits=breadth_first(network.indptr, network.indices, 0) if local else None
    )


def find_pieces(network: Network, sides: Indices) -> Pieces:
    """Return the connected pieces of each side."""
    return arrange(network, *split_components(network.indptr, network.indices, sides), sides=sides)


def arrange(
    network: Network,
    labels: Indices,
    count: int,
    *,
    sides: Indices | None = None,
    visits: Indices | None = None,
) -> Pieces:
    """Return the groups of `labels` by side and then heaviest first, each in the order of `visits`."""
    sums = np.empty((count, 2))
    for direction in range(2):
        sums[:, direction] = np.bincount(labels, network.strength[:, direction])
    side = np.zeros(count, np.uint32)
    if sides is not None:
        side[labels] = sides
    order = np.lexsort((-sums[:, 0] - sums[:, 1], side))
    rank = np.empty(count, np.uint32)
    rank[order] = np.arange(count)
    if visits is None:
        visits = np.arange(len(labels), dtype=np.uint32)
    bounds, members = group_by_label(rank[labels], count, visits)
    return Pieces(members, bounds[: count + 1], sums[order])


@dataclass
class Layout:
    """The state of the vertices of the graph, or of one part."""

    starts: Offsets
    """The start of the vertex's part, which serves as its label."""
    values: Floats
    """Its value in the last vector that it was in."""
    top: Floats
    """Its value in the first."""
    moved: NDArray[np.bool_]
    added: list[float] = field(default_factory=list)
    """What each refinement added to modularity. They are summed exactly, so their order is no matter."""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, starts: Offsets) -> Self:
        return cls(starts, np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(len(starts), bool))

    def accept(self, members: Indices, division: Division, starts: Offsets) -> None:
        """Record a division of `members`, which puts them in the parts at `starts`."""
        self.starts[members] = starts
        self.values[members] = division.vector
        self.moved[members] |= division.moved
        self.added.append(division.added)
