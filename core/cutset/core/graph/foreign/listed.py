"""A graph in the order in which a program's own object lists it, on its way to becoming a `Graph`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.graph.edges import Duplicates
from cutset.core.graph.ids import inverse_order, object_order, sort_ids
from cutset.core.graph.sides import IntegerSides, join_sides


class SortedVertices(NamedTuple):
    """The vertices of a `ListedGraph` in a `Graph`'s order."""

    ids: pa.Array
    order: Indices
    """Where each was listed."""
    objects: NDArray[np.object_] | None
    integer_sides: IntegerSides


@dataclass(frozen=True)
class ListedGraph:
    """Distinct vertices in any order, and edges that give positions among them."""

    sides: Sequence[Sequence[Hashable] | pa.Array]
    """One list of ids, or for a bipartite graph that of the rows and then that of the columns."""
    source: Indices
    target: Indices
    weights: Floats | None = None
    directed: bool = False
    attributes: Mapping[str, pa.Array] = field(default_factory=dict)
    duplicates: Duplicates | None = None
    """What a repeated edge means in this kind of object, unless the user says otherwise."""
    has_rows: bool = False
    """Whether the user knows an edge by its row. Otherwise a message names its ends."""

    def sorted_vertices(self) -> SortedVertices:
        ids, orders = zip(*map(_in_order, self.sides), strict=True)
        order = np.concatenate([orders[0], *(own + np.uint32(len(ids[0])) for own in orders[1:])])
        joined, integer_sides = join_sides(*ids) if len(ids) == 2 else (ids[0], {})
        if pa.types.is_integer(joined.type) or any(isinstance(side, pa.Array) for side in self.sides):
            return SortedVertices(joined, order, None, integer_sides)
        objects = np.concatenate([np.fromiter(side, object, len(side)) for side in self.sides])
        return SortedVertices(joined, order, objects[order], integer_sides)

    def edge_name(self, row: int) -> str:
        """Return how a message refers to an edge."""
        if self.has_rows:
            return f"row {row + 1}"
        ids = [
            item for side in self.sides for item in (side.to_pylist() if isinstance(side, pa.Array) else side)
        ]
        return f"the edge {ids[self.source[row]]!r}–{ids[self.target[row]]!r}"

    def with_direction(self, directed: bool | None) -> "ListedGraph":
        """Override the direction. As in a file, an undirected edge becomes an arc each way."""
        if not directed or self.directed:
            return self if directed is None else replace(self, directed=directed)
        back = self.source != self.target
        return replace(
            self,
            source=np.append(self.source, self.target[back]),
            target=np.append(self.target, self.source[back]),
            weights=None if self.weights is None else np.append(self.weights, self.weights[back]),
            directed=True,
        )

    def with_sides(self, values: Sequence[Any], attribute: str) -> "ListedGraph":
        """Make the graph bipartite, given an attribute that is 0 for a row and 1 for a column."""
        (ids,) = self.sides
        for item, value in zip(ids, values, strict=True):
            if value not in (0, 1):
                raise InputError(
                    f"bipartite needs the vertex attribute {attribute!r} to be 0 or 1, "
                    f"and for {item!r} it is {value!r}"
                )
        is_column = np.array(values, bool)
        if len(within := np.flatnonzero(is_column[self.source] == is_column[self.target])):
            raise InputError(f"{self.edge_name(int(within[0]))} joins two vertices of one side")
        order, rows = np.argsort(is_column, kind="stable"), int(np.count_nonzero(~is_column))
        rank, listed = inverse_order(order), [ids[place] for place in order.tolist()]
        source, target = rank[self.source], rank[self.target]
        return replace(
            self,
            sides=[listed[:rows], listed[rows:]],
            source=np.minimum(source, target),
            target=np.maximum(source, target),
            directed=False,
            attributes={name: column.take(order) for name, column in self.attributes.items()},
        )


def as_weights(values: Any) -> Floats:
    """Return a list or an array as floats, with NaN where it has None."""
    try:
        weights = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"weights must be numbers: {error}") from error
    if weights.ndim != 1:
        raise InputError("weights must be numbers, not lists of them")
    return weights


def _in_order(ids: Sequence[Hashable] | pa.Array) -> tuple[pa.Array, Indices]:
    """Return one side's ids as they are sorted in Arrow, and where each was listed."""
    if isinstance(ids, range) and ids == range(len(ids)):
        return pa.array(np.arange(len(ids))), np.arange(len(ids), dtype=np.uint32)
    if isinstance(ids, pa.Array):
        ordered, rank = sort_ids(ids)
        return ordered, inverse_order(rank)
    return object_order(ids)
