"""What each effort means. `params.SCALES` says how its work is shared among tasks."""

from dataclasses import dataclass

from cutset.core.methods.balanced.initial_partitioning import Search
from cutset.core.methods.balanced.refinement.multiway_fm import Climbing


@dataclass(frozen=True, kw_only=True)
class Preset:
    vertices_per_part: int
    """Coarsening ends at this many vertices for each part, or at `fewest_vertices` if that is more."""
    fewest_vertices: int
    search: Search
    """How hard each bisection of the coarsest network tries."""
    climbing: Climbing
    """How far refinement goes at each level."""
    overfills: tuple[float, ...]
    """By what shares in turn the limits are lifted for a while, at each level, until that fails to gain."""
    cycles: int
    """How many times a finished partition is coarsened within its parts and refined again."""
    flow_depth: int
    """How many layers of vertices on each side of a border a flow may redraw in those cycles; 0 for none."""


PRESETS = {
    "fast": Preset(
        vertices_per_part=50,
        fewest_vertices=500,
        search=Search(hierarchies=3, starts=2, coarsest=30, patience=20, passes=2),
        climbing=Climbing(patience=10, rounds=3, daring=0.35, retries=1, degree=32),
        overfills=(0.3,),
        cycles=0,
        flow_depth=0,
    ),
    "standard": Preset(
        vertices_per_part=120,
        fewest_vertices=1000,
        search=Search(hierarchies=4, starts=4, coarsest=30, patience=20, passes=2),
        climbing=Climbing(patience=16, rounds=4, daring=0.4, retries=1, degree=128),
        overfills=(0.4,),
        cycles=1,
        flow_depth=2,
    ),
    "strong": Preset(
        vertices_per_part=120,
        fewest_vertices=1500,
        search=Search(hierarchies=5, starts=2, coarsest=30, patience=40, passes=3),
        climbing=Climbing(patience=16, rounds=4, daring=0.4, retries=1, degree=1000),
        overfills=(0.6, 0.2, 0.05),
        cycles=1,
        flow_depth=6,
    ),
}
