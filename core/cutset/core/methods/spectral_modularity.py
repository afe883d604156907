"""Spectral modularity: repeated bisection by the modularity matrix's leading eigenvector (Newman 2006)."""

from dataclasses import dataclass

import numpy as np

from cutset.core.catalog.bisection import SpectralModularityParams
from cutset.core.eigen import largest, modularity_operator
from cutset.core.method import Job, Outcome
from cutset.core.methods.bisection import Part, Plan, Split, SplitRule, bisect
from cutset.core.network import scaled_weights

START_ACCURACY = 2e-2
"""The residual, over the eigenvalue, of a vector that only gives Kernighan–Lin its start."""
KEPT_ACCURACY = 1e-4
"""The same for a large component's first vector, which the result keeps. Any other is solved in full."""
SMALL_ORDER = 5000


@dataclass(frozen=True)
class LeadingEigenvector(SplitRule):
    resolution: float
    refined: bool

    def split(self, part: Part) -> Split:
        order = part.network.order
        pairs = largest(
            modularity_operator(part.network, self.resolution),
            stop=part.context.stop,
            relative=self._accuracy(part),
            # Rows sum to zero. Without this vector, "no positive eigenvalue" shows as a negative one.
            known=np.full((1, order), order**-0.5),
        )
        value, vector, details = pairs.values[0], pairs.vectors[0], {}
        if part.start == 0 and part.is_component:
            # The network's heaviest edge is 1, and the summary speaks in the graph's own weights.
            unit = scaled_weights(part.context.graph)[0]
            details = {"eigenvalue": float(unit * value), "residual": float(unit * pairs.residuals[0])}
        return Split((vector > 0) & (value > 0), vector, details)

    def _accuracy(self, part: Part) -> float:
        if not self.refined:
            return 0.0
        if not part.is_component:
            return START_ACCURACY
        return KEPT_ACCURACY if part.network.order > SMALL_ORDER else 0.0


def spectral_modularity(job: Job[SpectralModularityParams]) -> Outcome:
    k, resolution, refine = job.params.k, job.params.resolution, job.params.refine
    rule = LeadingEigenvector(resolution, refine)
    return bisect(
        job, Plan(rule, k, resolution, refine_splits=refine, refine_result=refine, local_order=True)
    )
