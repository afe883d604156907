"""What each effort means."""

from dataclasses import dataclass

from cutset.core.kernels.cut_starts import Search


@dataclass(frozen=True)
class Preset:
    search: Search
    """How hard each bisection of the coarsest network tries."""
    vertices_per_part: int
    """Coarsening ends at this many vertices for each part, or at `fewest_vertices` if that is more."""
    fewest_vertices: int
    patience: int
    rounds: int
    daring: float
    """With `patience` and `rounds`, how far the searches among all parts go: see `refine_multiway`."""
    flow_rounds: int = 0
    flow_depth: int = 0
    flow_width: float = 0.0
    cycles: int = 0
    """How many times a finished partition is coarsened within its parts and refined again."""
    loosening: float = 0.0
    growth: float = 6.0


PRESETS = {
    "fast": Preset(Search(1, 4, 40, 30, 3), 30, 300, 12, 3, 0.5),
    "standard": Preset(Search(2, 6, 40, 50, 4), 40, 600, 30, 5, 1.0, 1, 3, 0.3, 0),
    "strong": Preset(Search(4, 6, 40, 50, 4), 60, 600, 50, 8, 1.0, 2, 4, 0.4, 1),
}
