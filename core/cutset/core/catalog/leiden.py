"""The entry for `leiden`."""

from typing import Literal

from pydantic import Field

from cutset.core.graph import GraphSize
from cutset.core.method import Estimate, Method, Params, Resolution


class LeidenParams(Params):
    resolution: Resolution = 1.0
    effort: Literal["fast", "standard"] = Field(
        "standard", description="`fast` takes about half the time, for slightly lower modularity."
    )


def _estimate(size: GraphSize, params: LeidenParams) -> Estimate:
    per_edge = 60 if size.kind == "directed" else 36 if size.weighted else 28
    seconds = (size.edges + 2 * size.vertices) * (1e-7 if params.effort == "fast" else 2e-7)
    return Estimate(per_edge * size.edges + 100 * size.vertices, seconds)


METHODS = (
    Method(
        "leiden",
        "Fast modularity maximisation with connected communities, for graphs of any size.",
        LeidenParams,
        "cutset.core.methods.leiden:leiden",
        _estimate,
        takes_initial=True,
    ),
)
