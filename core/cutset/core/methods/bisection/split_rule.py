"""What a method gives the bisection driver: a rule that splits one part, and settings for the recursion."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Network
from cutset.core.graph.graph import Graph
from cutset.core.methods.bisection.parts import Part
from cutset.core.objectives.modularity import Modularity


@dataclass(frozen=True)
class Split:
    """A rule's answer for one part."""

    sides: NDArray[np.bool_]
    """True for the side that comes second in the vertex order.

    If all are equal, the part stays whole. If `k` requires a split even so, the driver takes off the one
    vertex that costs least.
    """
    vector: Floats | None = None
    """The values behind the split. They order the vertices within each side."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values. Those of the heaviest component's first split go into the summary."""


class SplitRule(ABC):
    """How to split a part. It is sent to tasks, so it must pickle, and must depend only on the part."""

    @abstractmethod
    def split(self, part: Part) -> Split:
        """Split a connected part of two or more vertices."""

    def network(self, graph: Graph) -> Network:
        """Return the network that defines components, gains and refinement. Every task asks for it once."""
        return graph.network


@dataclass(frozen=True)
class BisectionSettings:
    rule: SplitRule
    k: int | None = None
    """Exactly this many parts, best split first. If unset, split while that raises modularity."""
    objective: Modularity = field(default_factory=Modularity)
    """What judges and refines the splits. Its null model is the one that the rule's network has."""
    refine_splits: bool = False
    """Refine each split by two-way Kernighan–Lin, before it is judged and before its sides are split."""
    refine_result: bool = False
    """Finish with multiway Kernighan–Lin."""
    local_order: bool = False
    """Whether to number a large graph's parts breadth-first, so that neighbours are close in memory.

    It suits rules that need neither `Part.vertices` ascending nor the rows of `Part.network` sorted.
    """
    small_component: float = 0.0
    """A component below this share of a mean part's weight gets a part to itself only if no split gains."""
