"""The partitions that the search keeps, and what the next round does with them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Flags, Indices
from cutset.core.methods.ensemble.params import ARCHIVE_SIZE, POPULATION, Step

PackedLabels = NDArray[np.uint8 | np.uint16 | np.uint32]
"""Labels in the narrowest type that holds them, as they are kept and sent."""

CYCLE: tuple[Step, ...] = ("recombine", "recombine", "mutate", "recombine", "mutate", "recombine", "cross")
"""The steps that rounds take in turn once the population is full."""
MAX_PARENTS = 4
SIMILAR_DISTANCE = 0.3
"""Two partitions are similar if they are nearer than this share of the mean distance to the members."""
PATIENCE = 8 * POPULATION
"""A population has stalled after this many rounds with no new best member."""


def pack(labels: Indices) -> PackedLabels:
    return labels.astype(np.min_scalar_type(labels.max()))


def unpack(labels: PackedLabels) -> Indices:
    return labels.astype(np.uint32)


class PopulationMember(NamedTuple):
    quality: float
    labels: PackedLabels
    cuts: Flags
    """A bit for each edge of a fixed sample: whether it is cut. Distances are counted on these."""


class Population:
    """Up to `POPULATION` diverse partitions, the best first.

    An archive keeps the best member of each of the best earlier populations. When the population stalls,
    the archive's partitions join it. When it stalls again, its best member is archived and a new
    population starts from scratch, so that more time keeps paying.
    """

    def __init__(self) -> None:
        self._members: list[PopulationMember] = []
        self._archive: list[PopulationMember] = []
        self._met_archive = False
        self._first_round = self._planned = self._stalled = 0

    def plan(self, random: np.random.Generator) -> tuple[Step, list[PackedLabels]]:
        """Return the next round's step and parents, the best of them first."""
        age = self._planned - self._first_round
        self._planned += 1
        if self._planned == 1:
            return "first", []
        if age < POPULATION:
            return "run", []
        step = CYCLE[(age - POPULATION) % len(CYCLE)]
        chosen = sorted(random.permutation(len(self._members))[: random.integers(2, MAX_PARENTS + 1)])
        return step, [self._members[place].labels for place in chosen[: None if step == "recombine" else 1]]

    def accept(self, number: int, child: PopulationMember) -> None:
        """Consider the child of round `number` for membership. Rounds come in order."""
        if number < self._first_round:
            # A child of the previous population would take over the new one.
            return
        is_best = not self._members or child.quality > self._members[0].quality
        self._stalled = 0 if is_best else self._stalled + 1
        self._admit(child)
        if self._stalled < PATIENCE:
            return
        self._stalled = 0
        if self._archive and not self._met_archive:
            self._met_archive = True
            self._members = _best([*self._members[: POPULATION - ARCHIVE_SIZE], *self._archive], POPULATION)
        else:
            self._archive = _best([*self._archive, self._members[0]], ARCHIVE_SIZE)
            self._members, self._met_archive, self._first_round = [], False, self._planned

    def _admit(self, child: PopulationMember) -> None:
        """Let the child replace the worse member most like it, unless a similar member is better."""
        members = self._members
        if any(member.quality == child.quality for member in members):
            return
        if len(members) == POPULATION:
            distances = np.bitwise_count(np.array([member.cuts for member in members]) ^ child.cuts).sum(1)
            better = sum(member.quality > child.quality for member in members)
            is_close = distances.min() < SIMILAR_DISTANCE * distances.mean()
            if better == POPULATION or (is_close and distances.argmin() < better):
                return
            del members[better + distances[better:].argmin()]
        self._members = _best([*members, child], POPULATION)


def _best(members: list[PopulationMember], count: int) -> list[PopulationMember]:
    """Return the best few, with no quality twice."""
    distinct = {member.quality: member for member in members}
    return [distinct[quality] for quality in sorted(distinct, reverse=True)[:count]]
