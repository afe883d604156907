"""The parameters, estimate and registry entry of `balanced`."""

from math import log2
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.graph.symmetrize import Symmetrize
from cutset.core.methods.method import Estimate, Method, Number, Params, Parts


class BalancedParams(Params):
    k: Parts = Field(None, description="Exactly this many parts; unset bisects.")
    imbalance: Annotated[
        float,
        Field(ge=0, le=1e9, description="How far a part may exceed the mean size or weight: 0.03 is 3%."),
        Number,
    ] = 0.03
    effort: Literal["fast", "standard", "strong"] = Field(
        "standard", description="More effort takes longer and finds a smaller cut."
    )
    vertex_weight: str | None = Field(
        None,
        description="The vertex attribute to balance: by default `weight`, if any. `none` counts vertices.",
    )
    symmetrize: Symmetrize = "add"

    @property
    def parts(self) -> int:
        return self.k or 2


class EffortCosts(NamedTuple):
    """What an effort costs, and from what size its work is shared among several tasks."""

    seconds_per_edge: float
    task_edges: int
    """A subproblem with fewer edges is one task."""
    task_parts: int
    """A larger subproblem is bisected into two tasks if it is to become more parts than this."""
    attempts: int
    """How many independent runs a subproblem gets. The best two are combined."""
    budget_edges: int
    """A smaller graph gets more attempts, until they cost about as much as one on this many edges."""


EFFORT_COSTS = {
    "fast": EffortCosts(1e-7, 500_000, 256, 1, 0),
    "standard": EffortCosts(5e-7, 200_000, 64, 1, 3000),
    "strong": EffortCosts(2e-6, 5_000, 64, 2, 10_000),
}


def fans_out(size: GraphSize, params: BalancedParams) -> bool:
    costs = EFFORT_COSTS[params.effort]
    several = params.parts > costs.task_parts or costs.attempts > 1
    return several and size.edges >= costs.task_edges


def _estimate(size: GraphSize, params: BalancedParams) -> Estimate:
    costs = EFFORT_COSTS[params.effort]
    # Where contraction merges few edges, as in a social graph, every level is nearly the graph's size.
    per_edge = 80 + 40 * (size.kind == "directed") + 40 * costs.attempts * (params.effort != "fast")
    work = (size.edges + 2 * size.vertices) * (1 + log2(params.parts) / 2) + 500 * params.parts
    return Estimate(per_edge * size.edges + 140 * size.vertices, costs.seconds_per_edge * work)


METHODS = (
    Method(
        "balanced",
        "Cuts a graph into k parts of nearly equal size or weight, with the least weight between them.",
        BalancedParams,
        "cutset.core.methods.balanced.driver:balanced",
        _estimate,
        fans_out=fans_out,
    ),
)
