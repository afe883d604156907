"""The entries for `spectral-modularity` and `kernighan-lin`."""

from math import log2

from pydantic import Field

from cutset.core.graph import GraphSize
from cutset.core.method import Estimate, Method, Params, Parts, Resolution

TASK_EDGES = 1000
"""A part with fewer edges than this is not worth more than one task."""


class SpectralModularityParams(Params):
    resolution: Resolution = 1.0
    k: Parts = None
    refine: bool = Field(True, description="Refine each split, and the result, by Kernighan–Lin.")


class KernighanLinParams(Params):
    resolution: Resolution = 1.0
    k: Parts = Field(
        None, description="Exactly this many communities; unset bisects, or lets `initial` gain or lose some."
    )


def bisection_fans_out(size: GraphSize, k: int | None) -> bool:
    """Return whether recursive bisection into `k` parts has subproblems that are worth separate tasks."""
    return size.edges >= 2 * TASK_EDGES and (k is None or k > 2)


def _levels(size: GraphSize, k: int | None) -> float:
    return max(1.0, log2(k or min(size.vertices, 256)))


def _estimate_spectral(size: GraphSize, params: SpectralModularityParams) -> Estimate:
    seconds = _levels(size, params.k) * (size.edges * 2e-7 + size.vertices * 2e-6)
    return Estimate(80 * size.edges + 500 * size.vertices, seconds)


def _estimate_kernighan_lin(size: GraphSize, params: KernighanLinParams) -> Estimate:
    seconds = _levels(size, params.k or 2) * (size.edges * 2e-7 + size.vertices * 1e-6)
    return Estimate(60 * size.edges + 200 * size.vertices, seconds)


METHODS = (
    Method(
        "spectral-modularity",
        "Newman's method: split by the modularity matrix's leading eigenvector, refine, and repeat.",
        SpectralModularityParams,
        "cutset.core.methods.spectral_modularity:spectral_modularity",
        _estimate_spectral,
        fans_out=lambda size, params: bisection_fans_out(size, params.k),
    ),
    Method(
        "kernighan-lin",
        "Passes of best single moves on modularity: bisects a graph, or refines a partition that you bring.",
        KernighanLinParams,
        "cutset.core.methods.kernighan_lin.method:kernighan_lin",
        _estimate_kernighan_lin,
        fans_out=lambda size, params: bisection_fans_out(size, params.k or 2),
        takes_initial=True,
    ),
)
