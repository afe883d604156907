"""The steps of `auto` on a network in memory, shared among a team of threads."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cutset.core.arrays import Floats, Indices, Network, singletons
from cutset.core.methods.auto.inference import Inference
from cutset.core.methods.auto.model.election import (
    SWEEPS,
    count_votes,
    rest_unless_stranded,
    schedule,
    successors,
)
from cutset.core.methods.auto.model.evidence import Fit, fit_evidence
from cutset.core.methods.auto.model.odds import Odds, fit_odds
from cutset.core.methods.auto.model.sampler import Votes, resample
from cutset.core.methods.auto.model.ties import (
    Ties,
    add_ties,
    allocate_sums,
    allocate_ties,
    count_roles,
    possible_pairs,
    weigh_inside,
    weigh_ties,
)
from cutset.core.methods.auto.scales import Scale
from cutset.core.methods.auto.significance import beats_rewirings, sample_stubs
from cutset.core.methods.auto.stability import agreement, weigh_links
from cutset.core.multilevel.threaded import ThreadedOptimiser
from cutset.core.primitives.contraction import contract, renumber
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.threads import SHARE, even_ranges

REFIT_SHARE = 0.03
"""The model is fitted again once this share of the vertices has moved."""
MAX_RANGES = 16
"""The sampler draws up to this many ranges of vertices at once. The graph alone decides them."""


@dataclass
class MemoryInference(Inference[Network, Indices, Votes]):
    """Its steps may renumber the labels that they are given."""

    template: ThreadedOptimiser
    """The optimiser at any resolution."""
    _ties: Ties = field(init=False)
    _pairs: float = field(init=False)
    _ranges: list[tuple[int, int, Random]] = field(init=False)

    def __post_init__(self) -> None:
        network, team = self.network, self.template.team
        self._ties = allocate_ties(network.order, signed=network.signed)
        team.over_rows(network.indptr, partial(weigh_ties, network.rows, network.strength, self._ties))
        self._pairs = possible_pairs(count_roles(self._ties))
        wanted = min(max(len(network.indices) // SHARE, 1), MAX_RANGES)
        # A power of two is shared evenly among the usual numbers of threads.
        ranges = even_ranges(network.indptr, 1 << wanted.bit_length() - 1)
        self._ranges = [(*span, self.template.random + np.uint64(1 + span[0])) for span in ranges]

    def optimiser(self, resolution: float, group_margin: float = 0.0) -> ThreadedOptimiser:
        objective = type(self.template.objective)(resolution)
        return replace(self.template, objective=objective, group_margin=group_margin)

    def fit(self, partition: Indices) -> Fit:
        return self._fit(partition, _close_gaps(partition))[0]

    def contract(self, partition: Indices) -> Network:
        return contract(self.network, partition, _close_gaps(partition), self.template.team)

    def rate(self, partition: Indices, level: Network, resolution: float) -> Scale:
        fit, shares = self._fit(partition, level.order)
        penalty = type(self.template.objective)(resolution).penalty(level.null_total)
        return Scale(
            resolution,
            fit,
            *weigh_links(level.rows, 0, level.strength, penalty, shares),
        )

    def merge(self, partition: Indices, level: Network, resolution: float) -> tuple[Indices, Network]:
        merged, team = self.optimiser(resolution).solve_coarse(level), self.template.team
        coarser = contract(level, merged, _close_gaps(merged), team)
        return team.take(merged, partition), coarser

    def agreement(self, one: Indices, other: Indices) -> float:
        return agreement(one, other)

    def copy(self, partition: Indices) -> Indices:
        return partition.copy()

    def shake(self, partition: Indices, sweeps: int) -> Indices:
        count = _close_gaps(partition)
        self._weigh_inside(partition)
        return self._sample(partition, count, Votes.blank(len(partition), counted=False), schedule(sweeps, 0))

    def vote(self, partition: Indices, effort: str) -> Votes:
        count, votes = _close_gaps(partition), Votes.blank(len(partition), counted=True)
        self._weigh_inside(partition)
        self._sample(partition.copy(), count, votes, schedule(*SWEEPS[effort]))
        return votes

    def elect(self, votes: Votes, partition: Indices, earlier: Indices | None) -> tuple[Indices, Fit]:
        labels = count_votes(votes, None if earlier is None else successors(earlier, partition))
        count = int(partition.max()) + 1
        fit, _ = self._fit(labels, count)
        if rest_unless_stranded(self._ties, votes):
            self._sample(labels, count, votes, schedule(1, 0))
        return labels, fit

    def beats_rewirings(self, modularity: float) -> bool:
        stubs = sample_stubs(self.network.rows, 0, self._ties, self.edges)
        return beats_rewirings(modularity, stubs, self.edges / self._pairs, self.seed, self.template.stop)

    def _sample(self, labels: Indices, count: int, votes: Votes, sweeps: list[int]) -> Indices:
        """Change the labels by the sweeps of a `schedule`, and return them. `INSIDE` must be up to date."""
        order, rows, stop = self.network.order, self.network.rows, self.template.stop
        # With several ranges, each writes to a second copy of the labels, and reads the others' old ones.
        own_first = order if len(self._ranges) > 1 else 0
        both = np.concatenate([labels, labels]) if own_first else labels

        def draw(model: tuple[Odds, float], counted: int, number: int) -> int:
            start, end, random = self._ranges[number]
            place = start, end, 0, both, own_first
            return resample(rows, *place, self._ties, *model, votes, counted, random, stop.flag)

        moved = order
        for counted in sweeps:
            if moved > REFIT_SHARE * order:
                model, moved = fit_odds(self._sums(both, count), self._pairs), 0
            if own_first:
                moved += sum(self.template.team.map(partial(draw, model, counted), len(self._ranges)))
                both[:order] = both[order:]
            else:
                moved += draw(model, counted, 0)
            stop.check()
        labels[:] = both[:order]
        return labels

    def _fit(self, labels: Indices, count: int) -> tuple[Fit, Floats]:
        self._weigh_inside(labels)
        return fit_evidence(self._sums(labels, count), self._pairs)

    def _weigh_inside(self, labels: Indices) -> None:
        weigh = partial(weigh_inside, self.network.rows, 0, labels, self._ties)
        self.template.team.over_rows(self.network.indptr, weigh)

    def _sums(self, labels: Indices, count: int) -> Floats:
        sums = allocate_sums(count, self._ties.shape[1])
        add_ties(self._ties, labels, sums)
        return sums


def _close_gaps(labels: Indices) -> int:
    return renumber(labels, singletons(len(labels)))
