"""The parameters that choose an objective, shared by the methods that can maximise any."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from cutset.core.graph.graph import GraphSize
from cutset.core.methods.method import Params, Resolution
from cutset.core.objectives.cpm import ConstantPotts
from cutset.core.objectives.modularity import Modularity
from cutset.core.objectives.objective import Objective

OBJECTIVES: dict[str, type[Objective]] = {
    objective.name: objective for objective in (Modularity, ConstantPotts)
}


class ObjectiveParams(Params):
    resolution: Resolution = 1.0
    objective: Literal["modularity", "cpm"] = Field(
        "modularity",
        description="What to maximise. With `cpm`, `resolution` is the least weight per pair in a community.",
    )

    @property
    def objective_class(self) -> type[Objective]:
        return OBJECTIVES[self.objective]

    def objective_bytes(self, size: GraphSize) -> int:
        # Signed networks have more strengths, and the constant Potts model has larger coarse levels.
        return (160 * size.signed + 48 * (self.objective == "cpm")) * size.vertices

    def quality_warnings(self, figures: Mapping[str, Any]) -> list[str]:
        if self.objective != "cpm" or figures["quality"] > 0 or not figures["edges"]:
            return []
        return [
            f"These communities score no better than single vertices at resolution={self.resolution:g}. "
            "With objective=cpm the resolution is a weight per pair of vertices, so try a lower one."
        ]
