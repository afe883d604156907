"""The optimiser as `cli.background_compilation` still calls it."""

from cutset.core.executor import Stop
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.runtime.intrinsics import Random


class Optimiser:
    def __init__(self, resolution: float, random: Random, stop: Stop) -> None:
        self.regroup = SerialOptimiser(Modularity(resolution), random, stop).leiden_cycle
