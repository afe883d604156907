"""The parts of a graph that lose their edges independently."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.dendrogram.building import relative, row_of_entries, weights_of
from cutset.core.dendrogram.tree import groups_after
from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.graph.graph import Graph
from cutset.core.graph.symmetry import Symmetrization, symmetric_rows

SMALL_EDGES = 48
"""Components up to this size cost less than a call from Python, so they go through the kernels together."""
BATCH_EDGES = 100_000


class Piece(NamedTuple):
    """One component, or a batch of small ones. Its vertices are numbered from 0, and each has an edge."""

    edges: Offsets
    """Each edge's place in the canonical order of the whole graph, rising."""
    source: Indices
    target: Indices
    costs: Floats
    """What each edge's betweenness is multiplied by: 1 over its weight."""
    component: Indices
    """For each vertex."""

    @property
    def order(self) -> int:
        return len(self.component)

    @property
    def is_small(self) -> bool:
        return len(self.edges) <= SMALL_EDGES or bool(self.component.any())

    def without(self, removed: Offsets) -> list[Piece]:
        """Return the pieces that are left when the edges at these places are removed."""
        kept = np.ones(len(self.edges), bool)
        kept[removed] = False
        component = groups_after(self.order, self.source[kept], self.target[kept])
        return self._replace(component=component).divide(np.flatnonzero(kept))

    def divide(self, places: Offsets) -> list[Piece]:
        """Share the edges at `places` out among pieces, by `component`."""
        if not len(places):
            return []
        component = self.component[self.source[places]]
        sizes = np.bincount(component)
        large = sizes > SMALL_EDGES
        batch = np.where(
            large, -large.cumsum(dtype=np.int64), (np.cumsum(sizes * ~large) - 1) // BATCH_EDGES
        )[component]
        by_batch = np.argsort(batch, kind="stable")
        ends = np.flatnonzero(np.diff(batch[by_batch])) + 1
        return [self._take(part) for part in np.split(places[by_batch], ends)]

    def _take(self, places: Offsets) -> Piece:
        order, ends = _renumber(np.concatenate([self.source[places], self.target[places]]), self.order)
        source, target = ends[: len(places)], ends[len(places) :]
        return Piece(
            self.edges[places], source, target, self.costs[places], groups_after(order, source, target)
        )


def whole_graph(graph: Graph, symmetrize: Symmetrization) -> Piece:
    """Return all edges but the loops in the order that breaks ties: lighter first, then by their ends."""
    rows = symmetric_rows(graph, symmetrize)
    source = row_of_entries(rows)
    once = source < rows.indices
    weights = weights_of(rows)[once]
    weights = relative(weights, weights.max(initial=0.0))
    places = np.argsort(weights, kind="stable")
    source, target = source[once][places], rows.indices[once][places]
    component = groups_after(graph.order, source, target)
    return Piece(np.arange(len(places)), source, target, 1 / weights[places], component)


def _renumber(vertices: NDArray[Any], order: int) -> tuple[int, Indices]:
    """Number the vertices that appear from 0, in their order. Return how many there are, and the numbers."""
    if order > 8 * len(vertices):
        distinct, numbers = np.unique(vertices, return_inverse=True)
        return len(distinct), numbers.astype(np.uint32)
    used = np.zeros(order, bool)
    used[vertices] = True
    counts = np.cumsum(used, dtype=np.uint32)
    return int(counts[-1]), counts[vertices] - np.uint32(1)
