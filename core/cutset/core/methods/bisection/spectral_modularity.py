"""Spectral modularity: repeated bisection by the modularity matrix's leading eigenvector (Newman 2006)."""

from dataclasses import dataclass

from cutset.core.linalg.eigenpairs import Eigenpairs
from cutset.core.linalg.operator import modularity_operator
from cutset.core.linalg.symmetric import largest
from cutset.core.methods.bisection.driver import bisect
from cutset.core.methods.bisection.params import SpectralModularityParams
from cutset.core.methods.bisection.parts import Part
from cutset.core.methods.bisection.split_rule import BisectionSettings, Split, SplitRule
from cutset.core.methods.method import Job, Outcome
from cutset.core.objectives.modularity import Modularity

START_ACCURACY, START_ORDER = 2e-2, 100
"""The relative residual of a vector that is only a start for Kernighan–Lin.

In a part of at most `START_ORDER` vertices, full accuracy costs no more.
"""
KEPT_ACCURACY, KEPT_ORDER = 1e-4, 5000
"""The same two figures for a component's first vector, which the result keeps."""
ROUGH_ACCURACY, ROUGH_ORDER = 0.1, 2000
"""In a part above `ROUGH_ORDER`, the top eigenvalues are close, and any mix of their vectors will do."""


@dataclass(frozen=True)
class LeadingEigenvector(SplitRule):
    resolution: float
    refined: bool

    def split(self, part: Part) -> Split:
        pairs = self._solve(part)
        vector, details = pairs.vectors[0], {}
        if part.start == 0 and part.is_component:
            # The network's weights are scaled so that the heaviest is 1. The summary uses the graph's own.
            unit = part.context.graph.weight_unit
            details = {
                "eigenvalue": unit * float(pairs.values[0]),
                "residual": unit * float(pairs.residuals[0]),
            }
        return Split(vector > 0, vector, details)

    def _solve(self, part: Part) -> Eigenpairs:
        """Return the top eigenpair. If no eigenvalue is positive, that is 0 and the constant vector."""
        order, stop = part.network.order, part.context.stop
        operator = modularity_operator(part.network, self.resolution)
        accuracy, exact_up_to = ROUGH_ACCURACY if order > ROUGH_ORDER else START_ACCURACY, START_ORDER
        if part.is_component:
            accuracy, exact_up_to = KEPT_ACCURACY, KEPT_ORDER
        if self.refined and order > exact_up_to:
            pairs = largest(operator, stop=stop, relative=accuracy)
            # Only a full solve may call a part indivisible: a rough one can settle on a negative
            # eigenvalue that is repeated many times, as that of a hub's leaves is.
            if pairs.values[0] > 0:
                return pairs
        return largest(operator, stop=stop)


def spectral_modularity(job: Job[SpectralModularityParams]) -> Outcome:
    k, resolution, refine = job.params.k, job.params.resolution, job.params.refine
    rule, objective = LeadingEigenvector(resolution, refine), Modularity(resolution)
    settings = BisectionSettings(
        rule, k, objective, refine_splits=refine, refine_result=refine, local_order=True
    )
    return bisect(job, settings)
