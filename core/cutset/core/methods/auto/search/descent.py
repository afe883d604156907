"""The way down: whole communities merge at lower and lower resolutions, on the contracted network."""

from collections.abc import Sequence
from typing import Any

from cutset.core.methods.auto.inference import Candidate
from cutset.core.methods.auto.scales import Scale, improves_on, may_be_improved
from cutset.core.methods.auto.search.ladder import Ladder
from cutset.core.multilevel.loop import Partition

FEW_GROUPS = 0.75
"""A few large groups in a noisy graph show only just below the natural resolution, so this is a rung too."""
MIN_SCALE = 2.0**-20
MUCH_COARSER, REPEATED = 1.5, 0.95
"""If merit chooses this many times fewer communities than the evidence does, the finer ones are sought again.
They stand if the two runs agree this well.
"""


def descend(ladder: Ladder[Any, Partition], start: Candidate[Partition]) -> Candidate[Partition]:
    """Return the best of a partition and of those that it merges into. Consumes `start`."""
    steps, k = ladder.steps, ladder.params.k
    steps.progress("trying coarser scales", None)
    level = steps.contract(start.partition)
    peak = best = last = start._replace(scale=steps.rate(start.partition, level, start.scale.resolution))
    scales = [last.scale]
    while may_be_improved(best.scale, scales, k) and (lower := _rung_below(ladder, last.scale)):
        merged, level = steps.merge(last.partition, level, lower)
        held, last = (peak, best, last), Candidate(steps.rate(merged, level, lower), merged)
        if last.scale.fit.evidence > peak.scale.fit.evidence:
            peak = last
        if improves_on(last.scale, best.scale, scales, k):
            best = last
        scales.append(last.scale)
        _keep_only(ladder, held, peak, best)
    steps.discard(level)
    ladder.tried.update({scale.resolution: scale for scale in scales})
    chosen = peak if k is None and _outranks(ladder, peak, best) else best
    _keep_only(ladder, (peak, best, last), chosen)
    return chosen


def _rung_below(ladder: Ladder[Any, Any], scale: Scale) -> float | None:
    """Return the highest lower resolution at which any communities merge, or None if none can."""
    factor = scale.resolution / ladder.natural_resolution
    merging = factor * scale.pull * (1 + 1e-6)
    while merging >= MIN_SCALE:
        factor = next((rung for rung in (FEW_GROUPS, 0.5) if rung < round(factor, 9) <= 1), factor / 2)
        if factor <= merging:
            return factor * ladder.natural_resolution
    return None


def _outranks(
    ladder: Ladder[Any, Partition], peak: Candidate[Partition], coarser: Candidate[Partition]
) -> bool:
    """Tell whether the communities with the most evidence are real, though they merge easily.

    Groups within groups do merge easily. Unlike tiles, they come out the same in a second run.
    """
    fine, coarse = peak.scale, coarser.scale
    if not fine.fit.evidence or fine.main_communities < MUCH_COARSER * coarse.main_communities:
        return False
    again = ladder.solve(fine.resolution)
    agreement = ladder.steps.agreement(peak.partition, again)
    ladder.steps.discard(again)
    return agreement >= REPEATED


def _keep_only(
    ladder: Ladder[Any, Partition], held: Sequence[Candidate[Partition]], *kept: Candidate[Partition]
) -> None:
    ladder.steps.discard(*(one.partition for one in held if all(one is not other for other in kept)))
