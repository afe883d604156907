"""The parameters that choose an objective, shared by the methods that can maximise any."""

from typing import Literal

from pydantic import Field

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
