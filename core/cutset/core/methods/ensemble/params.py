"""The parameters of `ensemble`, its estimate, and its entry in the registry."""

from typing import Annotated, Literal

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.methods.method import Count, Estimate, Method, Number
from cutset.core.methods.objective_params import ObjectiveParams

Step = Literal["first", "run", "recombine", "mutate", "cross"]
"""What a round does."""

MAX_ROUNDS = 10**9
POPULATION = 16
ARCHIVE_SIZE = 4
"""How many earlier populations have their best member kept."""
ROUNDS_IN_FLIGHT = 8
"""How many rounds may run at once. It shapes the search, so it cannot follow the number of threads."""


class EnsembleParams(ObjectiveParams):
    rounds: Count = Field(
        None, le=MAX_ROUNDS, description="Stop after this many rounds, each a task that makes a partition."
    )
    time_limit: Annotated[
        float | None,
        Field(
            gt=0,
            le=1e9,
            description="Stop after this many seconds. With neither limit, it stops when gains dry up.",
        ),
        Number,
    ] = None


def default_rounds(size: GraphSize) -> int:
    """Return the most rounds that a job without limits takes: fewer as each costs more."""
    return min(max(100_000_000 // (size.edges + size.vertices), 2 * POPULATION), 400)


def _estimate(size: GraphSize, params: EnsembleParams) -> Estimate:
    one_round = 2e-3 + (size.edges + 2 * size.vertices) * 4e-7
    seconds = one_round * (params.rounds or default_rounds(size))
    if params.time_limit:
        seconds = max(min(params.time_limit, seconds) if params.rounds else params.time_limit, one_round)
    per_edge = 110 if size.kind == "directed" else 70
    return Estimate(per_edge * size.edges + (150 + 16 * POPULATION) * size.vertices, seconds)


METHODS = (
    Method(
        "ensemble",
        "The highest modularity, from recombining many partitions, with a confidence for each vertex.",
        EnsembleParams,
        "cutset.core.methods.ensemble.driver:ensemble",
        _estimate,
        # On a smaller graph a round takes less time than sending it to a worker.
        fans_out=lambda size, params: size.edges >= 50_000 and params.rounds != 1,
        takes_initial=True,
        takes_signed=True,
    ),
)
