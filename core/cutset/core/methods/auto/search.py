"""The search for the scale: up the ladder of resolutions to the most evidence, and then down by merging.

Only the few rungs on the way up cost a run on the whole network. Rung r has the objective's natural
resolution times 2^r.
"""

from dataclasses import dataclass, field
from math import log2
from typing import Any, Generic

from cutset.core.methods.auto.block_model import Fit
from cutset.core.methods.auto.inference import Candidate, Inference
from cutset.core.methods.auto.params import AutoParams
from cutset.core.methods.auto.scales import (
    RISE,
    Scale,
    clearly_beats,
    improves_on,
    may_be_improved,
    nearest_by_entropy,
)
from cutset.core.multilevel.loop import Level, Partition

MAX_RUNS = 4
"""The most rungs that are solved on the whole network."""
MIN_STEP, OVERSHOOT = 1.15, 1.5
"""A finer rung is tried if the model implies this multiple of the resolution. As the model of a partition
that is too coarse implies too little, the step is made this much longer.
"""
FEW_GROUPS = 0.75
"""A few large groups in a noisy graph show only just below the natural resolution, so this is a rung too."""
MIN_SCALE = 2.0**-20
POLISH = {"fast": (6,), "standard": (6, 6)}
"""For each effort: the sampler's sweeps before each Leiden cycle, which get it out of a local optimum."""
FEW_GROUPS_POLISH = (0, 10, 10)


@dataclass
class ScaleSearch(Generic[Level, Partition]):
    steps: Inference[Level, Partition, Any]
    params: AutoParams
    natural_resolution: float
    tried: dict[float, Scale] = field(default_factory=dict)
    _natural_fit: Fit | None = None

    def choose(self, start: Partition | None) -> Candidate[Partition]:
        """Return the best partition. A warm `start`, or a previous resolution, keeps its scale if it can."""
        peak = self._climb()
        best = self._descend(self._polish(peak.partition, peak.scale.resolution), peak.scale.resolution)
        if not best.scale.fit.evidence:
            best = self._try_few_groups(best)
        return self._keep_previous(best, start)

    def natural_modularity(self) -> float:
        """Return that of a quick run at the natural resolution, to compare with a random graph's."""
        if self._natural_fit is not None:
            return self._natural_fit.modularity
        scale, partition = self._run(0)
        self.steps.discard(partition)
        return scale.fit.modularity

    def _run(self, rung: int) -> Candidate[Partition]:
        """Solve one rung quickly."""
        resolution = self._resolution(rung)
        partition = self._solve(resolution)
        scale = self.tried[resolution] = Scale(resolution, self.steps.fit(partition))
        if not rung:
            self._natural_fit = scale.fit
        return Candidate(scale, partition)

    def rated(self, partition: Partition, resolution: float) -> Candidate[Partition]:
        level = self.steps.contract(partition)
        scale = self.steps.rate(partition, level, resolution)
        self.steps.discard(level)
        return Candidate(scale, partition)

    def _resolution(self, rung: int) -> float:
        return self.natural_resolution * 2.0**rung

    def _solve(self, resolution: float) -> Partition:
        self.steps.progress(f"trying resolution {resolution:.3g}", None)
        return self.steps.optimiser(resolution).louvain_cycle(self.steps.network)[0]

    def _climb(self) -> Candidate[Partition]:
        """Return the run with the most evidence."""
        best, rung, ceiling = self._run(0), 0, None
        while len(self.tried) < MAX_RUNS and (trial := self._next_rung(best.scale, rung, ceiling)):
            other = self._run(trial)
            before, after = best.scale.fit.evidence, other.scale.fit.evidence
            # Of two equal partitions the one at the finer scale is kept, as it is further from merging.
            if after and after >= before * (1 - 1e-6):
                best, other, rung = other, best, trial
            if before and after < before * RISE:
                ceiling = trial
            self.steps.discard(other.partition)
        return best

    def _next_rung(self, best: Scale, rung: int, ceiling: int | None) -> int | None:
        """Return the rung to try after the `best` one. Those from `ceiling` up are known to be no better."""
        if ceiling is not None:
            return (rung + ceiling) // 2 if ceiling - rung > 1 else None
        step = log2(best.fit.implied_scale) - rung
        rungs = [rung + max(round(OVERSHOOT * step), 1)] if step > log2(MIN_STEP) else []
        if not best.fit.evidence:
            # Small dense groups in a random background show only at a scale of about their own.
            rungs.append(max(round(log2(self.steps.edges + 1) / 2) - 1, 1))
        return next((trial for trial in rungs if self._resolution(trial) not in self.tried), None)

    def _polish(self, partition: Partition, resolution: float, shakes: tuple[int, ...] = ()) -> Partition:
        self.steps.progress("refining", None)
        optimiser = self.steps.optimiser(resolution)
        for sweeps in shakes or POLISH[self.params.effort]:
            partition = self.steps.shake(partition, sweeps) if sweeps else partition
            partition, _ = optimiser.leiden_cycle(self.steps.network, partition)
        return partition

    def _descend(self, partition: Partition, resolution: float) -> Candidate[Partition]:
        """Return the best of a partition and of those that it merges into at lower resolutions."""
        self.steps.progress("trying coarser scales", None)
        level = self.steps.contract(partition)
        best = last = Candidate(self.steps.rate(partition, level, resolution), partition)
        scales = [last.scale]
        while may_be_improved(best.scale, scales, self.params.k) and (lower := self._rung_below(last.scale)):
            merged, level = self.steps.merge(last.partition, level, lower)
            held, last = (best, last), Candidate(self.steps.rate(merged, level, lower), merged)
            if improves_on(last.scale, best.scale, scales, self.params.k):
                best = last
            scales.append(last.scale)
            self.steps.discard(*(candidate.partition for candidate in held if candidate is not best))
        self.steps.discard(level, *([] if last is best else [last.partition]))
        self.tried.update({scale.resolution: scale for scale in scales})
        return best

    def _rung_below(self, scale: Scale) -> float | None:
        """Return the highest lower resolution at which any communities merge, or None if none can."""
        factor = scale.resolution / self.natural_resolution
        merging = factor * scale.pull * (1 + 1e-6)
        while merging >= MIN_SCALE:
            factor = {1.0: FEW_GROUPS, FEW_GROUPS: 0.5}.get(round(factor, 9), factor / 2)
            if factor <= merging:
                return factor * self.natural_resolution
        return None

    def _try_few_groups(self, best: Candidate[Partition]) -> Candidate[Partition]:
        """Look for a few large groups, which merging alone leaves too blurred to have any evidence."""
        resolution = FEW_GROUPS * self.natural_resolution
        partition = self._polish(self.steps.copy(best.partition), resolution, FEW_GROUPS_POLISH)
        found = self.steps.fit(partition).evidence and self.params.k is None
        self.steps.discard(best.partition if found else partition)
        return self._descend(partition, resolution) if found else best

    def _keep_previous(self, best: Candidate[Partition], start: Partition | None) -> Candidate[Partition]:
        resolution = self.params.previous_resolution
        if start is not None:
            if resolution is None:
                scales = [best.scale, *self.tried.values()]
                resolution = nearest_by_entropy(scales, self.steps.fit(start).entropy).resolution
            self.steps.progress("starting from the initial partition", None)
            optimiser = self.steps.optimiser(resolution, self.params.min_gain)
            partition, _ = optimiser.improve(self.steps.network, self.steps.copy(start))
        elif resolution is None or resolution == best.scale.resolution:
            return best
        else:
            partition = self._polish(self._solve(resolution), resolution)
        previous = self.rated(partition, resolution)
        self.tried[resolution] = previous.scale
        chosen, other = (best, previous) if clearly_beats(best.scale, previous.scale) else (previous, best)
        self.steps.discard(other.partition)
        return chosen
