"""Sinks, which receive the rows of an edge table as a reader finds them.

The caller of a reader chooses the sink, so one reader serves imports in memory and in shards.
"""

from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.graph.ids import Numbering
from cutset.io.read.draft import Draft, bipartite_draft


class EdgeSink(Protocol):
    """Receives the rows of one edge table, a block at a time."""

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None:
        """Take a block of rows. `undirected` is given if each row declares its own direction."""

    def end_block(self, *, weights_pending: bool) -> None:
        """Called after every block, even one that had faults and so was not added.

        While `weights_pending`, the decimal mark is unknown. The reader will fill in the arrays of weights
        that it has passed to `add`, so the sink must hold on to them and not copy them yet.
        """

    def finish(self) -> Draft:
        """Number the ids, and return the draft of all the rows."""


class GroupingSink(EdgeSink, Protocol):
    """The sink that a table needs under `group_by`."""

    def add_groups(self, groups: Indices) -> None:
        """Take the groups of the rows that were last added."""


class SinkFactory(Protocol):
    """Makes an empty sink.

    Readers take a factory because only the file may say that the graph is bipartite, and because a reader
    starts again if what it took for a header turns out to be an edge.
    """

    def __call__(self, *, bipartite: bool) -> EdgeSink: ...


class MemorySink:
    """The default sink, which keeps every row in memory."""

    def __init__(self, *, bipartite: bool) -> None:
        self._numberings = [Numbering(1), Numbering(1)] if bipartite else [Numbering(2)]
        self._weights: list[Floats] = []
        self._undirected: list[NDArray[np.bool_]] = []

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None:
        self._numberings[0].add(0, source)
        self._numberings[-1].add(2 - len(self._numberings), target)
        if weights is not None:
            self._weights.append(weights)
        if undirected is not None:
            self._undirected.append(undirected)

    def end_block(self, *, weights_pending: bool) -> None:
        pass

    def finish(self) -> Draft:
        weights = np.concatenate(self._weights) if self._weights else None
        self._weights.clear()
        if len(self._numberings) == 1:
            ids, (source, target) = self._numberings[0].finish()
            draft = Draft(ids, source, target, weights)
        else:
            (rows, (source,)), (columns, (target,)) = (numbering.finish() for numbering in self._numberings)
            draft = bipartite_draft(rows, columns, source, target, weights)
        if self._undirected:
            draft.declare_direction(np.concatenate(self._undirected))
        return draft
