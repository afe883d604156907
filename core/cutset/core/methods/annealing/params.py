"""The parameters of `annealing`, its estimate, and its entry in the registry."""

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.methods.memory_bounds import level_bytes
from cutset.core.methods.method import Estimate, Method, Parts
from cutset.core.methods.objective_params import ObjectiveParams


class AnnealingParams(ObjectiveParams):
    connected_without = ("k",)

    k: Parts = None
    restarts: int = Field(16, ge=1, le=10_000, description="Independent runs, each a task. The best wins.")
    sweeps: int = Field(
        200, ge=1, le=10_000_000, description="Attempted moves per vertex in one run. More cools more slowly."
    )


def _estimate(size: GraphSize, params: AnnealingParams) -> Estimate:
    seconds = params.restarts * params.sweeps * (size.edges * 1e-8 + size.vertices * 3e-8)
    return Estimate(60 * size.edges + 150 * size.vertices, seconds, unstructured_bytes=level_bytes(size, 55))


METHODS = (
    Method(
        "annealing",
        "Simulated annealing: slower than leiden, and better on small or noisy graphs.",
        AnnealingParams,
        "cutset.core.methods.annealing.driver:annealing",
        _estimate,
        fans_out=lambda size, params: params.restarts > 1,
        takes_initial=True,
        takes_signed=True,
    ),
)
