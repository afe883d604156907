"""The settings of each effort. `params.EFFORT_COSTS` says how its work is shared among tasks."""

from dataclasses import dataclass

from cutset.core.methods.balanced.initial_partitioning import BisectionEffort
from cutset.core.methods.balanced.refinement.multiway_fm import FmSettings


@dataclass(frozen=True, kw_only=True)
class CutPreset:
    vertices_per_part: int
    """Coarsening ends at this many vertices for each part, or at `fewest_vertices` if that is more."""
    fewest_vertices: int
    bisection: BisectionEffort
    """How much work each bisection of the coarsest network gets."""
    fm: FmSettings
    """How far the FM searches go on each level."""
    relaxations: tuple[float, ...]
    """The shares by which the limits are raised in rounds of unconstrained refinement, on each level.

    The rounds end at the first that does not lower the cut.
    """
    cycles: int
    """The number of V-cycles, which coarsen a finished partition within its parts and refine it again."""
    flow_depth: int
    """How many layers of vertices on each side of a boundary flows may move in a V-cycle; 0 for no flows."""


PRESETS = {
    "fast": CutPreset(
        vertices_per_part=50,
        fewest_vertices=500,
        bisection=BisectionEffort(hierarchies=3, starts=2, coarsest=30, patience=20, passes=2),
        fm=FmSettings(patience=10, rounds=3, max_loss_share=0.35, retries=1, max_degree=32),
        relaxations=(0.3,),
        cycles=0,
        flow_depth=0,
    ),
    "standard": CutPreset(
        vertices_per_part=120,
        fewest_vertices=1000,
        bisection=BisectionEffort(hierarchies=4, starts=4, coarsest=30, patience=20, passes=2),
        fm=FmSettings(patience=16, rounds=4, max_loss_share=0.4, retries=1, max_degree=128),
        relaxations=(0.4,),
        cycles=1,
        flow_depth=2,
    ),
    "strong": CutPreset(
        vertices_per_part=120,
        fewest_vertices=1500,
        bisection=BisectionEffort(hierarchies=5, starts=2, coarsest=30, patience=40, passes=3),
        fm=FmSettings(patience=16, rounds=4, max_loss_share=0.4, retries=1, max_degree=1000),
        relaxations=(0.6, 0.2, 0.05),
        cycles=1,
        flow_depth=6,
    ),
}
