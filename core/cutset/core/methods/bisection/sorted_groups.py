"""Groups of vertices, such as connected components, sorted into the order in which bisection takes them."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Network, Offsets
from cutset.core.executor import Context
from cutset.core.methods.bisection.parts import Subproblem
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.objectives.gains import community_strengths
from cutset.core.primitives.components import split_components
from cutset.core.primitives.contraction import group_by_label
from cutset.core.primitives.traversal import breadth_first

LOCAL_ORDER_VERTICES = 20_000
"""Below this a vector over the vertices stays in the processor's cache, in any order."""


class Groups(NamedTuple):
    """Disjoint groups that cover some vertices, each with a range of positions in the vertex order."""

    members: Indices
    bounds: Offsets
    """Group i is `members[bounds[i] : bounds[i + 1]]`."""
    strengths: Floats
    """Each group's out- and in-strength."""

    def subproblem(self, group: int) -> Subproblem:
        start = int(self.bounds[group])
        return Subproblem(start, self.members[start : self.bounds[group + 1]])

    @property
    def starts(self) -> Offsets:
        """The first position of each vertex's group."""
        starts = np.empty(len(self.members), np.int64)
        starts[self.members] = np.repeat(self.bounds[:-1], np.diff(self.bounds))
        return starts


def find_components(context: Context, settings: BisectionSettings) -> Groups:
    """Return the graph's components, heaviest first."""
    network = settings.rule.network(context.graph)
    labels, count = split_components(network.indptr, network.indices, np.zeros(network.order, np.uint32))
    local = settings.local_order and network.order > LOCAL_ORDER_VERTICES
    vertex_order = breadth_first(network.indptr, network.indices, 0) if local else None
    return sort_groups(network, labels, count, vertex_order=vertex_order)


def components_of_sides(network: Network, sides: Indices) -> Groups:
    """Return the connected components of each side."""
    return sort_groups(network, *split_components(network.indptr, network.indices, sides), sides=sides)


def sort_groups(
    network: Network,
    labels: Indices,
    count: int,
    *,
    sides: Indices | None = None,
    vertex_order: Indices | None = None,
) -> Groups:
    """Return the groups of `labels`, by side and then heaviest first. Members follow `vertex_order`."""
    strengths = community_strengths(network.strength, labels, count)
    side = np.zeros(count, np.uint32)
    if sides is not None:
        side[labels] = sides
    order = np.lexsort((-strengths[:, 0] - strengths[:, 1], side))
    if vertex_order is None:
        vertex_order = np.arange(len(labels), dtype=np.uint32)
    bounds, members = group_by_label(ranks_in(order)[labels], count, vertex_order)
    return Groups(members, bounds, strengths[order])


def ranks_in(order: Indices | Offsets) -> Indices:
    """Return each item's position in `order`, which is a permutation."""
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.arange(len(order), dtype=np.uint32)
    return ranks
