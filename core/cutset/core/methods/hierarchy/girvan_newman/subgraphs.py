"""The subgraphs from which edges are removed independently: components, and batches of small ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.dendrogram.tree import groups_after
from cutset.core.graph.graph import Graph
from cutset.core.graph.symmetrize import Symmetrization, symmetric_rows
from cutset.core.methods.hierarchy.edge_lists import edge_list, rounded_ratios

SMALL_EDGES = 48
"""Components up to this size cost less than a call from Python, so the kernels take many at once."""
BATCH_EDGES = 100_000
"""A batch of small components has about this many edges."""


class Subgraph(NamedTuple):
    """One component, or a batch of small ones. Its vertices are numbered from 0, and each has an edge."""

    edges: Offsets
    """Each edge's position in the order of `whole_graph`, ascending."""
    source: Indices
    target: Indices
    inverse_weights: Floats
    """An edge's score is its betweenness times this, so that heavy edges are removed late."""
    component: Indices
    """The component of each vertex."""

    @property
    def order(self) -> int:
        return len(self.component)

    @property
    def is_small(self) -> bool:
        """Whether it is one small component or a batch of them."""
        return len(self.edges) <= SMALL_EDGES or bool(self.component.any())

    def without(self, removed: Offsets) -> list[Subgraph]:
        """Return the subgraphs that are left when the edges at these positions are removed."""
        kept = np.ones(len(self.edges), bool)
        kept[removed] = False
        component = groups_after(self.order, self.source[kept], self.target[kept])
        return self._replace(component=component).split_by_component(np.flatnonzero(kept))

    def split_by_component(self, positions: Offsets) -> list[Subgraph]:
        """Return the edges at `positions` as subgraphs: one per large component, and batches of the rest."""
        if not len(positions):
            return []
        component = self.component[self.source[positions]]
        sizes = np.bincount(component)
        large = sizes > SMALL_EDGES
        # Each large component gets a negative number to itself, and small ones share numbers from 0.
        shared = (np.cumsum(sizes * ~large) - 1) // BATCH_EDGES
        batch = np.where(large, -large.cumsum(dtype=np.int64), shared)[component]
        return self._split(positions, batch)

    def components(self) -> list[Subgraph]:
        """Return each component as a subgraph of its own."""
        if not self.component.any():
            return [self]
        return self._split(np.arange(len(self.edges)), self.component[self.source])

    def _split(self, positions: Offsets, batch: NDArray[Any]) -> list[Subgraph]:
        """Return a subgraph for the edges at `positions` that share a number in `batch`."""
        by_batch = np.argsort(batch, kind="stable")
        ends = np.flatnonzero(np.diff(batch[by_batch])) + 1
        return [self._take(members) for members in np.split(positions[by_batch], ends)]

    def _take(self, positions: Offsets) -> Subgraph:
        order, ends = _renumber(np.concatenate([self.source[positions], self.target[positions]]), self.order)
        source, target = ends[: len(positions)], ends[len(positions) :]
        component = groups_after(order, source, target)
        return Subgraph(self.edges[positions], source, target, self.inverse_weights[positions], component)


def whole_graph(graph: Graph, symmetrize: Symmetrization) -> Subgraph:
    """Return all edges but the loops in the order that breaks ties: lighter first, then by their ends."""
    source, target, weights = edge_list(symmetric_rows(graph, symmetrize), directed=False)
    weights = rounded_ratios(weights, weights.max(initial=0.0))
    positions = np.argsort(weights, kind="stable")
    source, target = source[positions], target[positions]
    component = groups_after(graph.order, source, target)
    return Subgraph(np.arange(len(positions)), source, target, 1 / weights[positions], component)


def _renumber(vertices: NDArray[Any], order: int) -> tuple[int, Indices]:
    """Number the vertices that appear from 0, in their order. Return how many there are, and the numbers."""
    if order > 8 * len(vertices):
        distinct, numbers = np.unique(vertices, return_inverse=True)
        return len(distinct), numbers.astype(np.uint32)
    used = np.zeros(order, bool)
    used[vertices] = True
    counts = np.cumsum(used, dtype=np.uint32)
    return int(counts[-1]), counts[vertices] - np.uint32(1)
