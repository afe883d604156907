"""What a reader found in a file, before its rows are merged into a graph."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.graph.sides import IntegerSides, join_sides

DROPPED = 2**32 - 1
"""The position of a vertex that has been removed."""
_BLOCK_ROWS = 2**20


@dataclass
class Draft:
    """The vertices and edge rows of a file. Rows may repeat, and may have a weight of zero."""

    ids: pa.Array
    """Distinct and sorted. In a bipartite graph, the rows' ids and then the columns'."""
    source: Indices
    """The position in `ids` of each row's source. `target` is alike."""
    target: Indices
    weights: Floats | None = None
    row_vertices: int | None = None
    """In a bipartite graph, how many of `ids` are on the side of the rows. Otherwise None."""
    directed: bool | None = None
    """The direction that the file declares, if it declares one."""
    two_way: NDArray[np.bool_] | None = None
    """Which rows are undirected edges. If the graph is read as directed, each becomes an arc each way."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """Arrow columns aligned with `ids`."""
    report_fields: dict[str, Any] = field(default_factory=dict)
    """Values for the fields of `ImportReport` that only the reader knows, such as the delimiter."""
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    integer_sides: IntegerSides = field(default_factory=dict)
    """In a bipartite graph, the sides whose integers `ids` holds as text."""

    @property
    def rows(self) -> int:
        return len(self.source)

    def first_row_ends(self) -> dict[int, bool]:
        """Return the positions of the first row's ends, and whether each is in a later row too."""
        return {
            int(end): bool((self.source[1:] == end).any() or (self.target[1:] == end).any())
            for end in (self.source[0], self.target[0])
        }

    @property
    def spare_pairs(self) -> int:
        """How many pairs of vertices there is room to sort beside the rows."""
        return max(self.rows // 2, _BLOCK_ROWS)

    def row_blocks(self) -> Iterator[tuple[Indices, Indices, Floats | None]]:
        """Yield the sources, the targets and any weights of all the rows, a block at a time."""
        for start in range(0, self.rows, _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            yield self.source[rows], self.target[rows], None if self.weights is None else self.weights[rows]

    def drop_vertices(self, dropped: NDArray[np.bool_]) -> None:
        """Remove these vertices and their rows. Any reverse arcs must have been added."""
        kept = ~dropped
        self.ids = self.ids.filter(kept)
        self.attributes = {name: values.filter(kept) for name, values in self.attributes.items()}
        if self.row_vertices is not None:
            self.row_vertices = int(np.count_nonzero(kept[: self.row_vertices]))
        self._renumber(np.where(kept, np.cumsum(kept) - 1, DROPPED).astype(np.uint32))

    def _renumber(self, positions: Indices) -> None:
        self.source, self.target, self.weights = without_dropped(
            positions[self.source], positions[self.target], self.weights
        )

    def add_reverse_arcs(self) -> int:
        """Give each `two_way` row its second arc, and return how many there are."""
        before = self.rows
        self.source, self.target, self.weights = with_reverse_arcs(
            self.source, self.target, self.weights, self.two_way
        )
        return self.rows - before

    def declare_direction(self, undirected: NDArray[np.bool_]) -> None:
        """Take the direction from a flag on each row. A mixed graph is directed."""
        self.directed = not undirected.all()
        if self.directed and undirected.any():
            self.two_way = undirected


def with_reverse_arcs(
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


def without_dropped(
    source: Indices, target: Indices, weights: Floats | None
) -> tuple[Indices, Indices, Floats | None]:
    """Return the rows of which neither end is `DROPPED`."""
    if max(source.max(initial=0), target.max(initial=0)) < DROPPED:
        return source, target, weights
    # Unlike a mask as an index, this does not slow down when the rows that go are scattered.
    kept = np.flatnonzero((source != DROPPED) & (target != DROPPED))
    return source.take(kept), target.take(kept), None if weights is None else weights.take(kept)


def bipartite_draft(
    rows: pa.Array, columns: pa.Array, source: Indices, target: Indices, weights: Floats | None
) -> Draft:
    """Build a draft from each side's sorted ids and from positions within each side."""
    ids, integer_sides = join_sides(rows, columns)
    return Draft(ids, source, target + np.uint32(len(rows)), weights, len(rows), integer_sides=integer_sides)
