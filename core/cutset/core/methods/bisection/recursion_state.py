"""What the recursion has found so far: each vertex's part, and its entries in the vectors that split it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.methods.bisection.division import Division


@dataclass
class RecursionState:
    """The state of the whole graph or of one part. The arrays have an item for each vertex."""

    starts: Offsets
    """The first position of the vertex's part in the vertex order, which serves as its label."""
    last_vector: Floats
    """Its entry in the last vector that split its part."""
    first_vector: Floats
    """Its entry in its component's first vector."""
    moved: NDArray[np.bool_]
    """Whether the refinement of any split has moved it."""
    refinement_gains: list[float] = field(default_factory=list)
    """What each refinement added to modularity. They are summed exactly, so their order does not matter."""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, starts: Offsets) -> Self:
        return cls(starts, np.zeros(len(starts)), np.zeros(len(starts)), np.zeros(len(starts), bool))

    def set_first_vector(self, members: Indices, vector: Floats) -> None:
        """Record the vector of a root's first split, whether or not the split is made."""
        self.first_vector[members] = self.last_vector[members] = vector

    def accept(self, members: Indices, division: Division, starts: Offsets) -> None:
        """Record a division of `members`, which puts them in the parts at `starts`."""
        self.starts[members] = starts
        self.last_vector[members] = division.vector
        self.moved[members] |= division.moved
        self.refinement_gains.append(division.refinement_gain)
