"""Limits on what a community may hold, as the kernels check them."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats
from cutset.core.runtime.jit import inline

MEMBERS, PINS = 0, 1
"""The columns of a load: how many of the graph's vertices it stands for, and how many pinned groups."""


class SizeLimits(NamedTuple):
    """A community has from `min_size` to `max_size` members, and at most one pinned group."""

    vertex_loads: Floats
    """A row per vertex of the network. No rows means no limits."""
    community_loads: Floats
    """A row per community: the sum of its vertices' loads."""
    min_size: float
    max_size: float


NO_LIMITS = SizeLimits(np.empty((0, 2)), np.empty((0, 2)), 0.0, np.inf)


@inline
def may_join(limits: SizeLimits, vertex: np.uint32, community: np.uint32) -> bool:
    loads, held = limits.vertex_loads, limits.community_loads
    if not loads.size:
        return True
    fits: bool = held[community, MEMBERS] + loads[vertex, MEMBERS] <= limits.max_size
    return fits and held[community, PINS] + loads[vertex, PINS] <= 1


@inline
def may_leave(limits: SizeLimits, vertex: np.uint32, own: np.uint32) -> bool:
    loads, held = limits.vertex_loads, limits.community_loads
    return not loads.size or held[own, MEMBERS] - loads[vertex, MEMBERS] >= limits.min_size


@inline
def move_load(limits: SizeLimits, vertex: np.uint32, own: np.uint32, target: np.uint32) -> None:
    """Move the vertex's load from one community to another."""
    loads, held = limits.vertex_loads, limits.community_loads
    for column in range(loads.shape[1] if loads.size else 0):
        held[own, column] -= loads[vertex, column]
        held[target, column] += loads[vertex, column]
