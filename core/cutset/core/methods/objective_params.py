"""The parameters that choose an objective, shared by the methods that can maximise any."""

from cutset.core.methods.method import Params, Resolution
from cutset.core.objectives.modularity import Modularity
from cutset.core.objectives.objective import Objective


class ObjectiveParams(Params):
    resolution: Resolution = 1.0

    def make_objective(self) -> Objective:
        return Modularity(self.resolution)
