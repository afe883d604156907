"""Further searches for noisy graphs, in which the best scale does not show at once."""

from typing import Any

from cutset.core.methods.auto.inference import Candidate
from cutset.core.methods.auto.search.descent import FEW_GROUPS, descend
from cutset.core.methods.auto.search.ladder import Ladder, gained
from cutset.core.multilevel.loop import Partition

COARSENING, FEW = (0.85, FEW_GROUPS, 0.6, 0.5), 4.5
"""A graph without evidence is polished at these scales in turn, until it has some or this few communities."""
CLOSE_BEHIND = 0.93
"""The next coarser scale is polished too if merging alone gave it this share of the evidence."""
SPLITTING, MAX_SPLITTINGS = 1.5, 3
"""Communities that may be lumps are broken up at this multiple of their resolution, at most this often."""
WEAK_EVIDENCE = 40
"""With fewer nats than this, for or against, chance decides much, so a failed splitting gets a second try."""


def seek_few_groups(ladder: Ladder[Any, Partition], start: Candidate[Partition]) -> Candidate[Partition]:
    """Look for a few large groups, which merging alone leaves too blurred to have any evidence."""
    trial = ladder.copy(start)
    for factor in COARSENING:
        trial = ladder.polish(trial.at(factor * ladder.natural_resolution))
        if trial.scale.main_communities < FEW or (trial.scale.fit.evidence and factor <= FEW_GROUPS):
            break
    return descend(ladder, trial)


def try_next_coarser(ladder: Ladder[Any, Partition], best: Candidate[Partition]) -> Candidate[Partition]:
    """Polish one rung lower, if that is close behind. Merging alone does a noisy scale less than justice."""
    below = ladder.tried.get(best.scale.resolution / 2)
    if below is None or below.resolution < ladder.natural_resolution or not best.scale.noisy:
        return best
    if below.fit.evidence <= CLOSE_BEHIND * best.scale.fit.evidence:
        return best
    trial = ladder.polish(ladder.copy(best)._replace(scale=below))
    return ladder.better(best, ladder.rated(trial.partition, below.resolution))


def split_lumps(ladder: Ladder[Any, Partition], best: Candidate[Partition]) -> Candidate[Partition]:
    """Break large, noisy communities up and let them form again, which parts groups that were lumped."""
    for attempt in range(MAX_SPLITTINGS):
        before, resolution = best, max(best.scale.resolution, ladder.natural_resolution)
        evidence = best.scale.fit.net_evidence
        if not best.scale.noisy or resolution > 2 * ladder.natural_resolution or evidence < -WEAK_EVIDENCE:
            break
        optimiser = ladder.steps.optimiser(SPLITTING * resolution)
        broken, _ = optimiser.leiden_cycle(ladder.steps.network, ladder.steps.copy(best.partition))
        trial = ladder.polish(Candidate(best.scale, broken).at(resolution))
        improved = trial.scale.fit.net_evidence > evidence
        ladder.steps.discard(best.partition if improved else trial.partition)
        best = descend(ladder, trial) if improved else best
        if not gained(before, best) and (attempt or evidence > WEAK_EVIDENCE):
            break
    return best
