"""The entry for `balanced`."""

from math import log2
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.graph.symmetry import Symmetrize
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


class Scale(NamedTuple):
    """What an effort costs, and where its work is worth several tasks."""

    seconds_per_edge: float
    task_edges: int
    """A subproblem with fewer edges is one task."""
    task_parts: int
    """A larger one is bisected first, and its sides are tasks, if it is to be more parts than this."""
    attempts: int
    """How many independent runs a subproblem gets. The best two are combined."""
    spare_edges: int
    """A smaller graph gets more attempts, for about the cost of one on this many edges."""


SCALES = {
    "fast": Scale(1e-7, 500_000, 256, 1, 0),
    "standard": Scale(5e-7, 200_000, 64, 1, 3000),
    "strong": Scale(2e-6, 5_000, 64, 2, 10_000),
}


def fans_out(size: GraphSize, params: BalancedParams) -> bool:
    scale = SCALES[params.effort]
    several = params.parts > scale.task_parts or scale.attempts > 1
    return several and size.edges >= scale.task_edges


def _estimate(size: GraphSize, params: BalancedParams) -> Estimate:
    # Where contraction merges few edges, as in a social graph, every level is nearly the graph's size.
    per_edge = (
        80 + 40 * (size.kind == "directed") + 40 * SCALES[params.effort].attempts * (params.effort != "fast")
    )
    work = (size.edges + 2 * size.vertices) * (1 + log2(params.parts) / 2) + 500 * params.parts
    return Estimate(
        per_edge * size.edges + 140 * size.vertices, SCALES[params.effort].seconds_per_edge * work
    )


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
