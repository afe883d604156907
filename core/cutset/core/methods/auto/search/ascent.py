"""The way up: a few quick runs on the whole network, each suggested by the one before."""

from math import log2
from typing import Any

from cutset.core.methods.auto.inference import Candidate
from cutset.core.methods.auto.scales import RISE, Scale
from cutset.core.methods.auto.search.ladder import Ladder
from cutset.core.multilevel.loop import Partition

MAX_RUNS = 4
MIN_STEP = (0.2, 0.2, 0.7, 1.0)
"""By the number of runs so far: how many rungs higher the model must point for another to be worth it."""
MAX_OVERSHOOT = 1.0
"""The most rungs by which a step goes past the one that the model points to."""
NEARLY_AS_GOOD = 0.8
"""On a noisy graph the next finer run is preferred if it has this share of the evidence, since fragments can
be merged later and lumps cannot be split.
"""


def climb(ladder: Ladder[Any, Partition]) -> Candidate[Partition]:
    """Return the run with the most evidence."""
    best, rung, ceiling = ladder.run(ladder.natural_resolution), 0, None
    while len(ladder.tried) < MAX_RUNS and (trial := _next_rung(ladder, best.scale, rung, ceiling)):
        other = ladder.run(ladder.natural_resolution * 2.0**trial)
        before, after = best.scale.fit.evidence, other.scale.fit.evidence
        # Of two equal partitions the one at the finer scale is kept, as it is further from merging.
        least = NEARLY_AS_GOOD if trial == rung + 1 and best.scale.noisy else 1 - 1e-6
        if after and after >= least * before:
            best, other, rung = other, best, trial
        if before and after < before * RISE:
            ceiling = trial
        ladder.steps.discard(other.partition)
    return best


def _next_rung(ladder: Ladder[Any, Any], best: Scale, rung: int, ceiling: int | None) -> int | None:
    """Return the rung to try after the `best` one. Those from `ceiling` up are known to be no better."""
    if ceiling is not None:
        return (rung + ceiling) // 2 if ceiling - rung > 1 else None
    # The model points too high if noise has been fitted, and too low if communities hold smaller ones.
    implied = log2(best.fit.implied_scale) - rung
    step = min(implied * (0.4 + 1.6 * best.fit.modularity), implied + MAX_OVERSHOOT)
    rungs = [rung + max(round(step), 1)] if step > MIN_STEP[len(ladder.tried)] else []
    if not best.fit.evidence:
        # Small dense groups in a random background show only at a scale of about their own.
        rungs.append(max(round(log2(ladder.steps.edges + 1) / 2) - 1, 1))
    return next((one for one in rungs if ladder.natural_resolution * 2.0**one not in ladder.tried), None)
