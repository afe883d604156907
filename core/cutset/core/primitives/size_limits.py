"""Limits on what a community may hold, as the kernels check them."""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import Floats
from cutset.core.runtime.jit import inline

MEMBERS, PINS = 0, 1
"""The columns of a load: how many of the graph's vertices it is, and how many pinned groups."""


class Room(NamedTuple):
    """A community has from `fewest` to `most` members and at most one pinned group."""

    loads: Floats
    """A row per vertex. No rows means no limits."""
    held: Floats
    """A row per community: the sum of its vertices' loads."""
    fewest: float
    most: float


@inline
def has_room(room: Room, vertex: np.uint32, community: np.uint32) -> bool:
    loads, held = room.loads, room.held
    if not loads.size:
        return True
    fits: bool = held[community, MEMBERS] + loads[vertex, MEMBERS] <= room.most
    return fits and held[community, PINS] + loads[vertex, PINS] <= 1


@inline
def can_spare(room: Room, vertex: np.uint32, own: np.uint32) -> bool:
    return not room.loads.size or room.held[own, MEMBERS] - room.loads[vertex, MEMBERS] >= room.fewest


@inline
def carry(room: Room, vertex: np.uint32, own: np.uint32, target: np.uint32) -> None:
    """Move the vertex's load from one community to another."""
    for column in range(room.loads.shape[1] if room.loads.size else 0):
        room.held[own, column] -= room.loads[vertex, column]
        room.held[target, column] += room.loads[vertex, column]
