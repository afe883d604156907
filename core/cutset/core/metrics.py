"""Scores of a partition, from the graph's exact weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.graph import Graph


@dataclass(frozen=True)
class Tally:
    """Per-community sums of edge weight, from which every score follows.

    An undirected edge between two communities counts half as leaving and half as entering each.
    A bipartite edge runs from its row to its column.
    """

    internal: Floats
    leaving: Floats
    entering: Floats

    @property
    def cut(self) -> float:
        """The total weight of the edges between communities."""
        return float(self.leaving.sum())

    @property
    def total(self) -> float:
        return float(self.internal.sum()) + self.cut

    def modularity(self, resolution: float = 1.0) -> float | None:
        """Return Q in the graph's own form (Newman's, Leicht and Newman's, or Barber's); None if m = 0."""
        total = self.total
        if not total:
            return None
        expected = ((self.internal + self.leaving) / total) * ((self.internal + self.entering) / total)
        return float(self.internal.sum() / total - resolution * expected.sum())


def tally(graph: Graph, labels: NDArray[np.integer[Any]]) -> Tally:
    """Add up the graph's edges by community. `labels` holds one number from 0 per vertex."""
    from cutset.core.kernels import rows

    if labels.shape != (graph.order,) or labels.min() < 0:
        raise InputError(f"expected {graph.order} labels from 0, one per vertex")
    count = int(labels.max()) + 1
    own: Indices = np.require(labels, np.uint32, "CW")
    # Only the rows' side of a bipartite graph is walked, so that each edge is one arc.
    walked = graph.order if graph.row_vertices is None else graph.row_vertices
    sums = rows.tally(graph.adjacency, walked, own, count)
    inside, leaving, entering = (part / 2 for part in sums) if graph.kind == "undirected" else sums
    return Tally(inside + np.bincount(own, graph.loops, count), leaving, entering)


def modularity(graph: Graph, labels: Any, *, resolution: float = 1.0) -> float | None:
    """Return the modularity of any labels, one per vertex; None if the graph has no edges."""
    return tally(graph, np.unique(labels, return_inverse=True)[1]).modularity(resolution)
