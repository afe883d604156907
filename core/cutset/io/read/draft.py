"""What a reader found in a file, before its rows are merged into a graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.ids import Numbering, join_sides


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

    @property
    def rows(self) -> int:
        return len(self.source)

    def first_ends(self) -> dict[int, bool]:
        """Return the positions of the first row's ends, and whether each is in a later row too."""
        return {
            int(end): bool((self.source[1:] == end).any() or (self.target[1:] == end).any())
            for end in (self.source[0], self.target[0])
        }

    def add_reverse_arcs(self) -> int:
        """Give each `two_way` row its second arc, and return how many there are."""
        before = self.rows
        self.source, self.target, self.weights = both_ways(
            self.source, self.target, self.weights, self.two_way
        )
        return self.rows - before

    def declare_direction(self, undirected: NDArray[np.bool_]) -> None:
        """Take the direction from a flag on each row. A mixed graph is directed."""
        self.directed = not undirected.all()
        if self.directed and undirected.any():
            self.two_way = undirected


def both_ways(
    source: Indices, target: Indices, weights: Floats | None, two_way: NDArray[np.bool_] | None
) -> tuple[Indices, Indices, Floats | None]:
    """Return the rows, followed by the reverse of each that is `two_way` and not a loop."""
    if two_way is None:
        return source, target, weights
    back = two_way & (source != target)
    return (
        np.concatenate([source, target[back]]),
        np.concatenate([target, source[back]]),
        None if weights is None else np.concatenate([weights, weights[back]]),
    )


class Collector(Protocol):
    """Where the rows of an edge table go."""

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None: ...

    def end_chunk(self, *, in_doubt: bool) -> None:
        """Called after every chunk, even a faulty one. While `in_doubt`, weights are yet to be filled in."""

    def finish(self) -> Draft: ...


class EdgeCollector:
    """Gathers rows of ids, in chunks, into a draft."""

    def __init__(self, *, bipartite: bool) -> None:
        self._numberings = [Numbering(1), Numbering(1)] if bipartite else [Numbering(2)]
        self._weights: list[Floats] = []
        self._undirected: list[NDArray[np.bool_]] = []

    def add(
        self,
        source: pa.Array,
        target: pa.Array,
        weights: Floats | None,
        undirected: NDArray[np.bool_] | None = None,
    ) -> None:
        self._numberings[0].add(0, source)
        self._numberings[-1].add(2 - len(self._numberings), target)
        if weights is not None:
            self._weights.append(weights)
        if undirected is not None:
            self._undirected.append(undirected)

    def end_chunk(self, *, in_doubt: bool) -> None:
        pass

    def finish(self) -> Draft:
        draft = self._numbered()
        if self._undirected:
            draft.declare_direction(np.concatenate(self._undirected))
        return draft

    def _numbered(self) -> Draft:
        weights = np.concatenate(self._weights) if self._weights else None
        self._weights.clear()
        if len(self._numberings) == 1:
            ids, (source, target) = self._numberings[0].finish()
            return Draft(ids, source, target, weights)
        (rows, (source,)), (columns, (target,)) = (numbering.finish() for numbering in self._numberings)
        return bipartite_draft(rows, columns, source, target, weights)


_collectors: ContextVar[Callable[..., Collector]] = ContextVar("collectors", default=EdgeCollector)


def new_collector(*, bipartite: bool) -> Collector:
    return _collectors.get()(bipartite=bipartite)


@contextmanager
def collecting(make: Callable[..., Collector]) -> Iterator[None]:
    """Send the rows of the edge tables that this thread reads to the collectors that `make` returns."""
    token = _collectors.set(make)
    try:
        yield
    finally:
        _collectors.reset(token)


def bipartite_draft(
    rows: pa.Array, columns: pa.Array, source: Indices, target: Indices, weights: Floats | None
) -> Draft:
    """Build a draft from each side's sorted ids and from positions within each side."""
    return Draft(join_sides(rows, columns), source, target + np.uint32(len(rows)), weights, len(rows))
