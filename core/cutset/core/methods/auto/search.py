"""The search for the scale: up the ladder of resolutions to the most evidence, and then down by merging.

Only the few rungs on the way up cost a run on the whole network. Rung r has the objective's natural
resolution times 2^r.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import log2
from typing import Any, Generic

from cutset.core.methods.auto.inference import Candidate, Inference
from cutset.core.methods.auto.model.evidence import Fit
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
from cutset.core.multilevel.presets import PRESETS

MAX_RUNS = 4
"""The most rungs that are solved on the whole network."""
MIN_STEP = (0.2, 0.2, 0.7, 1.0)
"""By the number of runs so far: how many rungs higher the model must point for another to be worth it."""
MAX_OVERSHOOT = 1.0
"""The most rungs by which a step goes past the one that the model points to."""
NOISY_MODULARITY = 0.6
"""Below this, Leiden lumps groups together that a finer scale would keep apart."""
NEARLY_AS_GOOD = 0.8
"""On a noisy graph the next finer run is preferred if it has this share of the evidence, since fragments can
be merged later and lumps cannot be split.
"""
FEW_GROUPS = 0.75
"""A few large groups in a noisy graph show only just below the natural resolution, so this is a rung too."""
MUCH_COARSER, REPEATED = 1.5, 0.95
"""If merit chooses this many times fewer communities than the evidence does, the finer ones are sought again.
They stand if the two runs agree this well.
"""
COARSENING, FEW = (FEW_GROUPS, FEW_GROUPS, 0.6, 0.5), 4.5
"""A graph without evidence is polished at these scales in turn, until it has some or this few communities."""
SPLITTING, MAX_SPLITTINGS = 1.5, 3
"""Communities that may be lumps are broken up at this multiple of their resolution, at most this often."""
MIN_SCALE = 2.0**-20
SHAKE_SWEEPS = 6
"""A round of polishing is this many sweeps of the sampler, to leave a local optimum, and a Leiden cycle."""
SETTLED = 0.001
"""A large graph is spared the cycle if the sweeps change the evidence by less than this share of it."""
POLISH_GAIN = 0.03
"""A round that raises the evidence by less than this share of it is the last."""
LARGE_EDGES, LARGE_PASSES, SMALL_PASSES = 100_000, 5, 10
"""Runs and rounds are *passes*. After this many, no round is begun that is not essential."""


@dataclass
class ScaleSearch(Generic[Level, Partition]):
    steps: Inference[Level, Partition, Any]
    params: AutoParams
    natural_resolution: float
    tried: dict[float, Scale] = field(default_factory=dict)
    _natural_fit: Fit | None = None
    _passes: int = 0

    def choose(self, start: Partition | None) -> Candidate[Partition]:
        """Return the best partition. A warm `start`, or a previous resolution, keeps its scale if it can."""
        peak = self._climb()
        polished = self._polish(peak)
        unfinished = _gained(peak, polished)
        thorough = self.params.k is None and self.params.effort == "standard"
        if unfinished and not polished.scale.fit.evidence:
            # Without evidence, there is nothing yet by which to judge a merge.
            polished, unfinished = self._polish_further(polished), False
        few = self._seek_few_groups(polished) if thorough and not polished.scale.fit.evidence else None
        best = self._descend(polished)
        if few is not None:
            best = self._better(best, few)
            unfinished = best is few and few.scale.fit.evidence > 0
        if unfinished and self._may_go_on():
            best = self._finish(best)
        # A large graph is spared this, unless its evidence was hard to find.
        if thorough and best.scale.fit.evidence and (few is not None or not self._large):
            best = self._split_lumps(best)
        return self._keep_previous(best, start)

    def rated(self, partition: Partition, resolution: float) -> Candidate[Partition]:
        level = self.steps.contract(partition)
        scale = self.steps.rate(partition, level, resolution)
        self.steps.discard(level)
        return Candidate(scale, partition)

    def natural_modularity(self) -> float:
        """Return that of a quick run at the natural resolution, to compare with a random graph's."""
        if self._natural_fit is not None:
            return self._natural_fit.modularity
        scale, partition = self._run(self.natural_resolution)
        self.steps.discard(partition)
        return scale.fit.modularity

    @property
    def _large(self) -> bool:
        return self.steps.edges > LARGE_EDGES

    def _may_go_on(self) -> bool:
        passes = LARGE_PASSES if self._large else SMALL_PASSES
        return self.params.effort == "standard" and self._passes < passes

    def _resolution(self, rung: int) -> float:
        return self.natural_resolution * 2.0**rung

    def _solve(self, resolution: float) -> Partition:
        """Solve the whole network quickly."""
        self.steps.progress(f"trying resolution {resolution:.3g}", None)
        self._passes += 1
        optimiser = replace(self.steps.optimiser(resolution), preset=PRESETS["fast"])
        return optimiser.louvain_cycle(self.steps.network)[0]

    def _run(self, resolution: float) -> Candidate[Partition]:
        partition = self._solve(resolution)
        scale = self.tried[resolution] = Scale(resolution, self.steps.fit(partition))
        if resolution == self.natural_resolution:
            self._natural_fit = scale.fit
        return Candidate(scale, partition)

    def _climb(self) -> Candidate[Partition]:
        """Return the run with the most evidence."""
        best, rung, ceiling = self._run(self.natural_resolution), 0, None
        while len(self.tried) < MAX_RUNS and (trial := self._next_rung(best.scale, rung, ceiling)):
            other = self._run(self._resolution(trial))
            before, after = best.scale.fit.evidence, other.scale.fit.evidence
            noisy = trial == rung + 1 and best.scale.fit.modularity < NOISY_MODULARITY
            # Of two equal partitions the one at the finer scale is kept, as it is further from merging.
            if after and after >= before * (NEARLY_AS_GOOD if noisy else 1 - 1e-6):
                best, other, rung = other, best, trial
            if before and after < before * RISE:
                ceiling = trial
            self.steps.discard(other.partition)
        return best

    def _next_rung(self, best: Scale, rung: int, ceiling: int | None) -> int | None:
        """Return the rung to try after the `best` one. Those from `ceiling` up are known to be no better."""
        if ceiling is not None:
            return (rung + ceiling) // 2 if ceiling - rung > 1 else None
        # The model points too high if noise has been fitted, and too low if communities hold smaller ones.
        implied = log2(best.fit.implied_scale) - rung
        step = min(implied * (0.4 + 1.6 * best.fit.modularity), implied + MAX_OVERSHOOT)
        rungs = [rung + max(round(step), 1)] if step > MIN_STEP[len(self.tried)] else []
        if not best.fit.evidence:
            # Small dense groups in a random background show only at a scale of about their own.
            rungs.append(max(round(log2(self.steps.edges + 1) / 2) - 1, 1))
        return next((trial for trial in rungs if self._resolution(trial) not in self.tried), None)

    def _polish(self, start: Candidate[Partition]) -> Candidate[Partition]:
        """Return a candidate after one round of polishing. Consumes its partition."""
        self.steps.progress("refining", None)
        self._passes += 1
        resolution, shaken = start.scale.resolution, self.steps.shake(start.partition, SHAKE_SWEEPS)
        if self._large and (evidence := start.scale.fit.evidence):
            fit = self.steps.fit(shaken)
            if abs(fit.evidence - evidence) < SETTLED * evidence:
                return Candidate(Scale(resolution, fit), shaken)
        partition, _ = self.steps.optimiser(resolution).leiden_cycle(self.steps.network, shaken)
        return Candidate(Scale(resolution, self.steps.fit(partition)), partition)

    def _polish_further(self, candidate: Candidate[Partition]) -> Candidate[Partition]:
        """Polish for as long as that gains."""
        while self._may_go_on():
            before, candidate = candidate, self._polish(candidate)
            if not _gained(before, candidate):
                break
        return candidate

    def _descend(self, peak: Candidate[Partition]) -> Candidate[Partition]:
        """Return the best of a partition and of those that it merges into at lower resolutions."""
        self.steps.progress("trying coarser scales", None)
        level = self.steps.contract(peak.partition)
        peak = best = last = peak._replace(
            scale=self.steps.rate(peak.partition, level, peak.scale.resolution)
        )
        scales = [last.scale]
        while may_be_improved(best.scale, scales, self.params.k) and (lower := self._rung_below(last.scale)):
            merged, level = self.steps.merge(last.partition, level, lower)
            held, last = (peak, best, last), Candidate(self.steps.rate(merged, level, lower), merged)
            if last.scale.fit.evidence > peak.scale.fit.evidence:
                peak = last
            if improves_on(last.scale, best.scale, scales, self.params.k):
                best = last
            scales.append(last.scale)
            self._keep_only(held, peak, best)
        self.steps.discard(level)
        self.tried.update({scale.resolution: scale for scale in scales})
        chosen = peak if self.params.k is None and self._outranks(peak, best) else best
        self._keep_only((peak, best, last), chosen)
        return chosen

    def _outranks(self, peak: Candidate[Partition], coarser: Candidate[Partition]) -> bool:
        """Tell whether the communities with the most evidence are real, though they merge easily.

        Groups within groups do merge easily. Unlike tiles, they come out the same in a second run.
        """
        fine, coarse = peak.scale, coarser.scale
        if not fine.fit.evidence or fine.main_communities < MUCH_COARSER * coarse.main_communities:
            return False
        again = self._solve(fine.resolution)
        agreement = self.steps.agreement(peak.partition, again)
        self.steps.discard(again)
        return agreement >= REPEATED

    def _keep_only(self, held: Sequence[Candidate[Partition]], *kept: Candidate[Partition]) -> None:
        self.steps.discard(*(one.partition for one in held if all(one is not other for other in kept)))

    def _rung_below(self, scale: Scale) -> float | None:
        """Return the highest lower resolution at which any communities merge, or None if none can."""
        factor = scale.resolution / self.natural_resolution
        merging = factor * scale.pull * (1 + 1e-6)
        while merging >= MIN_SCALE:
            factor = {1.0: FEW_GROUPS, FEW_GROUPS: 0.5}.get(round(factor, 9), factor / 2)
            if factor <= merging:
                return factor * self.natural_resolution
        return None

    def _finish(self, best: Candidate[Partition]) -> Candidate[Partition]:
        """Polish at the chosen scale for as long as that gains, and look at coarser ones again."""
        polished = self._polish_further(best)
        if self._large and polished.scale.resolution > FEW_GROUPS * self.natural_resolution:
            return self.rated(polished.partition, polished.scale.resolution)
        return self._descend(polished)

    def _seek_few_groups(self, start: Candidate[Partition]) -> Candidate[Partition]:
        """Look for a few large groups, which merging alone leaves too blurred to have any evidence."""
        trial = start._replace(partition=self.steps.copy(start.partition))
        for factor in COARSENING:
            trial = self._polish(trial.at(factor * self.natural_resolution))
            if trial.scale.fit.evidence or trial.scale.main_communities < FEW:
                break
        return self._descend(trial)

    def _split_lumps(self, best: Candidate[Partition]) -> Candidate[Partition]:
        for _ in range(MAX_SPLITTINGS):
            before, best = best, self._try_splitting(best)
            if not _gained(before, best):
                break
        return best

    def _try_splitting(self, best: Candidate[Partition]) -> Candidate[Partition]:
        """Break large, noisy communities up and let them form again, which parts groups that were lumped."""
        resolution = max(best.scale.resolution, self.natural_resolution)
        if best.scale.fit.modularity > NOISY_MODULARITY or resolution > 2 * self.natural_resolution:
            return best
        optimiser, partition = self.steps.optimiser(SPLITTING * resolution), self.steps.copy(best.partition)
        partition, _ = optimiser.leiden_cycle(self.steps.network, partition)
        trial = self._polish(Candidate(best.scale, partition).at(resolution))
        if trial.scale.fit.evidence > best.scale.fit.evidence:
            self.steps.discard(best.partition)
            return self._descend(trial)
        self.steps.discard(trial.partition)
        return best

    def _better(self, best: Candidate[Partition], trial: Candidate[Partition]) -> Candidate[Partition]:
        """Return the better of two candidates, and discard the other."""
        if improves_on(trial.scale, best.scale, [best.scale], None):
            best, trial = trial, best
        self.steps.discard(trial.partition)
        return best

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
            partition = self._polish(self._run(resolution)).partition
        previous = self.rated(partition, resolution)
        self.tried[resolution] = previous.scale
        chosen, other = (best, previous) if clearly_beats(best.scale, previous.scale) else (previous, best)
        self.steps.discard(other.partition)
        return chosen


def _gained(before: Candidate[Any], after: Candidate[Any]) -> bool:
    earlier, later = before.scale.fit, after.scale.fit
    least = POLISH_GAIN * max(abs(earlier.full_evidence), earlier.evidence)
    return later.full_evidence - earlier.full_evidence > least
