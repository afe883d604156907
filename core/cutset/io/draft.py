"""What a reader found in a file, before its rows are merged into a graph."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.ids import Numbering, join_sides


@dataclass
class Draft:
    ids: pa.Array
    """Distinct and sorted. In a bipartite graph, the rows' ids and then the columns'."""
    source: Indices
    target: Indices
    weights: Floats | None = None
    row_vertices: int | None = None
    directed: bool | None = None
    """The direction that the file declares."""
    two_way: NDArray[np.bool_] | None = None
    """The rows that stand for an arc each way, should the graph be read as directed."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Arrow columns aligned with `ids`."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Fields of the import report."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def declare_direction(self, undirected: NDArray[np.bool_]) -> None:
        """Take the direction from a flag on each row. A mixed graph is directed."""
        self.directed = not undirected.all()
        if self.directed and undirected.any():
            self.two_way = undirected


class EdgeCollector:
    """Gathers rows of ids, in chunks, into a draft."""

    def __init__(self, *, bipartite: bool) -> None:
        self._numberings = [Numbering(1), Numbering(1)] if bipartite else [Numbering(2)]
        self._weights: list[Floats] = []

    def add(self, source: pa.Array, target: pa.Array, weights: Floats | None) -> None:
        self._numberings[0].add(0, source)
        self._numberings[-1].add(2 - len(self._numberings), target)
        if weights is not None:
            self._weights.append(weights)

    def finish(self) -> Draft:
        weights = np.concatenate(self._weights) if self._weights else None
        self._weights.clear()
        if len(self._numberings) == 1:
            ids, (source, target) = self._numberings[0].finish()
            return Draft(ids, source, target, weights)
        (rows, (source,)), (columns, (target,)) = (numbering.finish() for numbering in self._numberings)
        return bipartite_draft(rows, columns, source, target, weights)


def bipartite_draft(
    rows: pa.Array, columns: pa.Array, source: Indices, target: Indices, weights: Floats | None
) -> Draft:
    """Build a draft from each side's sorted ids and from positions within each side."""
    return Draft(join_sides(rows, columns), source, target + np.uint32(len(rows)), weights, len(rows))
