"""The partitions that the search keeps, and what the next round does with them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.arrays import Flags, Indices
from cutset.core.methods.ensemble.params import ELDERS, POPULATION, Step

Packed = NDArray[np.uint8 | np.uint16 | np.uint32]
"""Labels in the narrowest type that holds them, as they are kept and sent."""

CYCLE: tuple[Step, ...] = ("recombine", "recombine", "mutate", "recombine", "mutate", "recombine", "cross")
MOST_PARENTS = 4
KINSHIP = 0.3
"""Two partitions are kin if they are nearer than this share of the mean distance to the members."""
PATIENCE = 8 * POPULATION
"""A population has stalled after this many rounds with no new leader."""


def pack(labels: Indices) -> Packed:
    return labels.astype(np.min_scalar_type(labels.max()))


def unpack(labels: Packed) -> Indices:
    return labels.astype(np.uint32)


class Member(NamedTuple):
    modularity: float
    labels: Packed
    cuts: Flags
    """A bit for each edge of a fixed sample: whether it is cut. Distances are counted on these."""


class Population:
    """Up to `POPULATION` unlike partitions, the best first.

    When they stall, they meet the leaders of earlier populations. When they stall again, their leader
    joins those elders, and a new population starts from nothing, so that more time keeps paying.
    """

    def __init__(self) -> None:
        self._members: list[Member] = []
        self._elders: list[Member] = []
        self._met_elders = False
        self._founded = self._planned = self._stalled = 0

    def plan(self, random: np.random.Generator) -> tuple[Step, list[Packed]]:
        """Return the next round's step and parents, the best of them first."""
        age = self._planned - self._founded
        self._planned += 1
        if self._planned == 1:
            return "first", []
        if age < POPULATION:
            return "run", []
        step = CYCLE[(age - POPULATION) % len(CYCLE)]
        chosen = sorted(random.permutation(len(self._members))[: random.integers(2, MOST_PARENTS + 1)])
        return step, [self._members[place].labels for place in chosen[: None if step == "recombine" else 1]]

    def take(self, number: int, child: Member) -> None:
        """Take in the answer of a round. Rounds come in order."""
        if number < self._founded:
            # A child of the last population would take over the new one.
            return
        leads = not self._members or child.modularity > self._members[0].modularity
        self._stalled = 0 if leads else self._stalled + 1
        self._admit(child)
        if self._stalled < PATIENCE:
            return
        self._stalled = 0
        if self._elders and not self._met_elders:
            self._met_elders = True
            self._members = _best([*self._members[: POPULATION - ELDERS], *self._elders], POPULATION)
        else:
            self._elders = _best([*self._elders, self._members[0]], ELDERS)
            self._members, self._met_elders, self._founded = [], False, self._planned

    def _admit(self, child: Member) -> None:
        """Let the child replace the worse member most like it, unless it has better kin."""
        members = self._members
        if any(member.modularity == child.modularity for member in members):
            return
        if len(members) == POPULATION:
            distances = np.bitwise_count(np.array([member.cuts for member in members]) ^ child.cuts).sum(1)
            better = sum(member.modularity > child.modularity for member in members)
            has_kin = distances.argmin() < better and distances.min() < KINSHIP * distances.mean()
            if better == POPULATION or has_kin:
                return
            del members[better + distances[better:].argmin()]
        self._members = _best([*members, child], POPULATION)


def _best(members: list[Member], count: int) -> list[Member]:
    """Return the best few, with no modularity twice."""
    distinct = {member.modularity: member for member in members}
    return [distinct[modularity] for modularity in sorted(distinct, reverse=True)[:count]]
