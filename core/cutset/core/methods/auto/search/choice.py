"""The whole search, from the first run to the partition whose vertices are then settled."""

from typing import Any

from cutset.core.methods.auto.inference import Candidate
from cutset.core.methods.auto.scales import clearly_beats, nearest_by_entropy
from cutset.core.methods.auto.search.ascent import climb
from cutset.core.methods.auto.search.descent import FEW_GROUPS, descend
from cutset.core.methods.auto.search.ladder import Ladder, gained
from cutset.core.methods.auto.search.noise import seek_few_groups, split_lumps, try_next_coarser
from cutset.core.multilevel.loop import Partition


def choose_scale(ladder: Ladder[Any, Partition], start: Partition | None) -> Candidate[Partition]:
    """Return the best partition. A warm `start`, or a previous resolution, keeps its scale if it can."""
    thorough = ladder.params.k is None and ladder.params.effort == "standard"
    peak = climb(ladder)
    polished = ladder.polish(peak)
    unfinished = gained(peak, polished)
    if unfinished and not polished.scale.fit.evidence:
        # Without evidence, there is nothing yet by which to judge a merge.
        polished, unfinished = ladder.polish_further(polished), False
    few = seek_few_groups(ladder, polished) if thorough and not polished.scale.fit.evidence else None
    best = descend(ladder, polished)
    if few is not None:
        best = ladder.better(best, few)
        unfinished = best is few and few.scale.fit.evidence > 0
    if unfinished and ladder.may_go_on():
        best = _finish(ladder, best)
    # A large graph is spared this, unless its evidence was hard to find.
    if thorough and (few is not None or not ladder.large):
        best = split_lumps(ladder, best)
    return _keep_previous(ladder, best, start)


def _finish(ladder: Ladder[Any, Partition], best: Candidate[Partition]) -> Candidate[Partition]:
    """Polish for as long as that gains. Then look at the coarser scales again, where that costs little."""
    polished = ladder.polish_further(try_next_coarser(ladder, best))
    if ladder.large and polished.scale.resolution > FEW_GROUPS * ladder.natural_resolution:
        return ladder.rated(polished.partition, polished.scale.resolution)
    return descend(ladder, polished)


def _keep_previous(
    ladder: Ladder[Any, Partition], best: Candidate[Partition], start: Partition | None
) -> Candidate[Partition]:
    steps, resolution = ladder.steps, ladder.params.previous_resolution
    if start is not None:
        if resolution is None:
            scales = [best.scale, *ladder.tried.values()]
            resolution = nearest_by_entropy(scales, steps.fit(start).entropy).resolution
        steps.progress("starting from the initial partition", None)
        optimiser = steps.optimiser(resolution, ladder.params.min_gain)
        partition, _ = optimiser.improve(steps.network, steps.copy(start))
    elif resolution is None or resolution == best.scale.resolution:
        return best
    else:
        partition = ladder.polish(ladder.run(resolution)).partition
    previous = ladder.rated(partition, resolution)
    ladder.tried[resolution] = previous.scale
    chosen, other = (best, previous) if clearly_beats(best.scale, previous.scale) else (previous, best)
    steps.discard(other.partition)
    return chosen
