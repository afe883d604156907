"""The partitions that the search keeps, and which of them breed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.catalog.ensemble import POPULATION

Packed = NDArray[np.uint8 | np.uint16 | np.uint32]
"""Labels in the narrowest type that holds them, as they are kept and sent."""


def pack(labels: Indices) -> Packed:
    return labels.astype(np.min_scalar_type(labels.max()))


def unpack(labels: Packed) -> Indices:
    return labels.astype(np.uint32)


class Member(NamedTuple):
    modularity: float
    labels: Packed


class Population:
    def __init__(self) -> None:
        self.members: list[Member] = []

    def admit(self, child: Member) -> None:
        if all(member.modularity != child.modularity for member in self.members):
            self.members = sorted([*self.members, child], key=lambda member: -member.modularity)[:POPULATION]

    def parents(self, random: np.random.Generator) -> list[Packed]:
        """Return a few members, the best of them first."""
        chosen = random.permutation(len(self.members))[: random.integers(2, 5)]
        return [self.members[place].labels for place in sorted(chosen)]
