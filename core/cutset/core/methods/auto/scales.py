"""What is known of one scale, and the rules by which one scale is preferred to another."""

from math import exp, log, log2
from typing import NamedTuple

from cutset.core.methods.auto.model.evidence import Fit

RISE = 1.01
"""Evidence or merit that is not this many times as much is as good as equal."""
NEARLY_AS_MODULAR = 0.97
"""Where merit does not decide, a simpler partition must keep this share of the modularity."""
CLEARLY_MORE_EVIDENCE, CLEARLY_MORE_MERIT = 1.1, 2.0
"""The factors by which another scale must beat the previous run's to replace it."""
STABILITY_POWER, MIN_STABILITY = 1.75, 0.25
"""*Merit* is evidence times this power of stability. A stability below the minimum counts as that."""
NOISY_MODULARITY = 0.6
NEAR_K = 1.25
"""A scale suits `k` if its number of communities is within this factor."""


class Scale(NamedTuple):
    """The partition at one resolution, as a row of the table `scales`."""

    resolution: float
    fit: Fit
    stability: float | None = None
    """From 0 to 1: how far the communities are from merging. It is measured only on the way down."""
    pull: float = 0.0
    """No communities merge until the resolution has fallen to this share."""

    @property
    def merit(self) -> float:
        return self.fit.evidence * float(max(self.stability or 0.0, MIN_STABILITY) ** STABILITY_POWER)

    @property
    def noisy(self) -> bool:
        """Whether so many ties run between communities that Leiden may lump groups together."""
        return self.fit.modularity < NOISY_MODULARITY

    @property
    def main_communities(self) -> float:
        """How many communities of equal size would have the same entropy. Tiny ones hardly count."""
        return exp(self.fit.entropy)

    def distance_from(self, k: int | None) -> float:
        """Return 0 if `k` is unset or suits this scale, and otherwise the logarithm of the factor between."""
        if k is None:
            return 0.0
        return max(log(self.main_communities / k / NEAR_K), log(k / self.fit.communities / NEAR_K), 0.0)


def improves_on(coarser: Scale, best: Scale, finer: list[Scale], k: int | None) -> bool:
    """Tell whether to prefer a scale to the `best` of the `finer` ones from which it was merged."""
    if coarser.distance_from(k) != best.distance_from(k):
        return coarser.distance_from(k) < best.distance_from(k)
    # Stability is there to look past tiles. It must not keep fragments that the evidence would join.
    if coarser.fit.evidence > max(scale.fit.evidence for scale in finer) or coarser.merit > RISE * best.merit:
        return True
    if coarser.merit * RISE < best.merit:
        return False
    return _nearly_as_modular(coarser, finer) and coarser.fit.full_evidence > best.fit.full_evidence


def may_be_improved(best: Scale, scales: list[Scale], k: int | None) -> bool:
    """Tell whether a scale coarser than all `scales` could be preferred to the `best` of them."""
    last = scales[-1]
    if k is not None and last.main_communities > k * NEAR_K:
        return True
    # Evidence falls from here on, and merit is never above it.
    return last.fit.evidence >= best.merit if best.merit else _nearly_as_modular(last, scales)


def clearly_beats(challenger: Scale, previous: Scale) -> bool:
    """Tell whether a run should leave the scale of the one before it."""
    if challenger.fit.evidence <= previous.fit.evidence:
        return challenger.merit > CLEARLY_MORE_MERIT * previous.merit
    return challenger.fit.evidence > CLEARLY_MORE_EVIDENCE * previous.fit.evidence and (
        challenger.resolution <= previous.resolution or challenger.merit > previous.merit
    )


def nearest_by_entropy(scales: list[Scale], entropy: float) -> Scale:
    """Return the scale whose communities are closest in size to a partition's. Ties go to the first."""
    return min(scales, key=lambda scale: round(abs(scale.fit.entropy - entropy), 2))


def resolution_for(scale: Scale, k: int | None) -> float:
    """Return the scale's resolution, raised in proportion if `k` asks for many more communities."""
    if k is None or k <= NEAR_K * scale.fit.communities:
        return scale.resolution
    return scale.resolution * 2.0 ** round(log2(k / scale.fit.communities))


def _nearly_as_modular(scale: Scale, others: list[Scale]) -> bool:
    return scale.fit.modularity >= NEARLY_AS_MODULAR * max(other.fit.modularity for other in others)
