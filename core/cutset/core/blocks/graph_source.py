"""A graph that is read a block of edges or vertices at a time, from memory or from storage."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.blocks.block_table import BlockTable, MemoryTable
from cutset.core.graph.edges import edge_blocks
from cutset.core.graph.graph import Graph, GraphSize

EdgeBlock = tuple[Indices, Indices, Floats | None]
"""The sources, targets and weights of distinct edges in sorted order. None means that all weights are 1."""

_ENTRIES_PER_BLOCK = 2**22


class GraphSource(Protocol):
    @property
    def size(self) -> GraphSize: ...

    def edges(self, start: int, stop: int) -> Iterable[EdgeBlock]:
        """Yield a range of the sorted edges, in blocks of any length."""

    def keys(self) -> BlockTable:
        """Return the table of `vertex` and, for a bipartite graph, `side`."""


class EdgeRange(NamedTuple):
    """The edges that one task reads."""

    start: int
    stop: int
    graph: GraphSource


class MemoryGraphSource:
    """A copy of a graph's edges, for a sharded run within one process."""

    def __init__(self, graph: Graph) -> None:
        self.size, self._keys = graph.size, graph.keys
        blocks = [(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0)), *all_edges(graph)]
        self._columns = list(map(np.concatenate, list(zip(*blocks, strict=True))[: 2 + graph.size.weighted]))

    def edges(self, start: int, stop: int) -> Iterator[EdgeBlock]:
        source, target, *weights = (column[start:stop] for column in self._columns)
        yield source, target, weights[0] if weights else None

    def keys(self) -> BlockTable:
        return MemoryTable(self._keys)


def all_edges(graph: Graph) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Yield the edges of a graph in memory."""
    return edge_blocks(graph.adjacency, graph.loops, _ENTRIES_PER_BLOCK, directed=graph.directed)
