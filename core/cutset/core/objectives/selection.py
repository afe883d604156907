"""The one place where a method's parameters become its objective."""

from typing import Protocol

from cutset.core.objectives.modularity import Modularity
from cutset.core.objectives.objective import Objective


class ObjectiveParams(Protocol):
    """The parameters of a method that can maximise any objective."""

    @property
    def resolution(self) -> float: ...


def objective_of(params: ObjectiveParams) -> Objective:
    return Modularity(params.resolution)
