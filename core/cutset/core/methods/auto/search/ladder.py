"""The scales that a search has tried, and the passes over the whole network that it may spend on them."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic

from cutset.core.methods.auto.inference import MIN_MODULARITY_KEPT, Candidate, Inference
from cutset.core.methods.auto.params import AutoParams
from cutset.core.methods.auto.scales import Scale, improves_on
from cutset.core.multilevel.loop import Level, Partition
from cutset.core.multilevel.presets import PRESETS

SHAKE_SWEEPS = 6
"""A round of polishing is this many sweeps of the sampler, to leave a local optimum, and a Leiden cycle."""
SETTLED = 0.001
"""A large graph is spared the cycle if the sweeps change the evidence by less than this share of it."""
POLISH_GAIN = 0.03
"""A round that raises the evidence by less than this share of it is the last."""
LARGE_EDGES, LARGE_PASSES, SMALL_PASSES = 100_000, 5, 10
"""Runs and rounds are *passes*. After this many, no round is begun that is not essential."""


@dataclass
class Ladder(Generic[Level, Partition]):
    """Rung r has the objective's natural resolution times 2^r."""

    steps: Inference[Level, Partition, Any]
    params: AutoParams
    natural_resolution: float
    tried: dict[float, Scale] = field(default_factory=dict)
    _natural_modularity: float | None = None
    _passes: int = 0

    @property
    def large(self) -> bool:
        return self.steps.edges > LARGE_EDGES

    def may_go_on(self) -> bool:
        passes = LARGE_PASSES if self.large else SMALL_PASSES
        return self.params.effort == "standard" and self._passes < passes

    def solve(self, resolution: float) -> Partition:
        """Solve the whole network quickly."""
        self.steps.progress(f"trying resolution {resolution:.3g}", None)
        self._passes += 1
        optimiser = replace(self.steps.optimiser(resolution), preset=PRESETS["fast"])
        return optimiser.louvain_cycle(self.steps.network)[0]

    def run(self, resolution: float) -> Candidate[Partition]:
        """Solve the whole network quickly, and note the scale as tried."""
        partition = self.solve(resolution)
        scale = self.tried[resolution] = Scale(resolution, self.steps.fit(partition))
        if resolution == self.natural_resolution:
            self._natural_modularity = scale.fit.modularity
        return Candidate(scale, partition)

    def natural_modularity(self) -> float:
        """Return that of a quick run at the natural resolution, to compare with a random graph's."""
        if self._natural_modularity is not None:
            return self._natural_modularity
        scale, partition = self.run(self.natural_resolution)
        self.steps.discard(partition)
        return scale.fit.modularity

    def rated(self, partition: Partition, resolution: float) -> Candidate[Partition]:
        """Return a partition with its fit and its stability."""
        level = self.steps.contract(partition)
        scale = self.steps.rate(partition, level, resolution)
        self.steps.discard(level)
        return Candidate(scale, partition)

    def copy(self, candidate: Candidate[Partition]) -> Candidate[Partition]:
        return Candidate(candidate.scale, self.steps.copy(candidate.partition))

    def better(self, best: Candidate[Partition], trial: Candidate[Partition]) -> Candidate[Partition]:
        """Return the better of a candidate and a coarser one, and discard the other."""
        if improves_on(trial.scale, best.scale, [best.scale], self.params.k):
            best, trial = trial, best
        self.steps.discard(trial.partition)
        return best

    def polish(self, start: Candidate[Partition]) -> Candidate[Partition]:
        """Return a candidate after one round of polishing. Consumes its partition."""
        self.steps.progress("refining", None)
        self._passes += 1
        resolution, shaken = start.scale.resolution, self.steps.shake(start.partition, SHAKE_SWEEPS)
        if self.large and (evidence := start.scale.fit.evidence):
            fit = self.steps.fit(shaken)
            if abs(fit.evidence - evidence) < SETTLED * evidence:
                return Candidate(Scale(resolution, fit), shaken)
        partition, _ = self.steps.optimiser(resolution).leiden_cycle(self.steps.network, shaken)
        fit = self.steps.fit(partition)
        dissolved = not fit.evidence and fit.modularity < MIN_MODULARITY_KEPT * start.scale.fit.modularity
        if dissolved and resolution == self.natural_resolution:
            # In a tiny graph the sampler may join everything, which the cycle cannot undo.
            self.steps.discard(partition)
            partition = self.solve(resolution)
            fit = self.steps.fit(partition)
        return Candidate(Scale(resolution, fit), partition)

    def polish_further(self, candidate: Candidate[Partition]) -> Candidate[Partition]:
        """Polish for as long as that gains."""
        while self.may_go_on():
            before, candidate = candidate, self.polish(candidate)
            if not gained(before, candidate):
                break
        return candidate


def gained(before: Candidate[Any], after: Candidate[Any]) -> bool:
    """Tell whether a round gained enough for another to be worth trying."""
    earlier, later = before.scale.fit, after.scale.fit
    least = POLISH_GAIN * max(abs(earlier.full_evidence), earlier.evidence)
    return later.full_evidence - earlier.full_evidence > least
