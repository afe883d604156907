"""Partitions that users bring: a table of `vertex` and `community`, matched to a graph by id."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.errors import InputError
from cutset.core.graph.arrays import Indices
from cutset.core.graph.graph import Graph
from cutset.core.graph.ids import common_type, id_column, number_ids, order_objects
from cutset.core.results.result import Result


@dataclass(frozen=True)
class Aligned:
    """An assignment in the order of a graph's vertices."""

    labels: Indices
    """Numbered from 0 without gaps. A vertex that the assignment omits is alone."""
    listed: NDArray[np.bool_]
    """Whether the assignment has each vertex."""
    unknown: int
    """How many of its ids are not in the graph."""
    names: pa.Array
    """The assignment's own name for each of its labels, as text."""

    @property
    def missing(self) -> int:
        return int(np.count_nonzero(~self.listed))


def as_assignment(partition: Any, graph: Graph | None = None) -> pa.Table:
    """Return a partition as a table of `vertex` and `community`.

    It is a result, a table, a mapping from id to label, a list of communities as networkx has them,
    or labels aligned with `graph`.
    """
    if isinstance(partition, list | tuple) and partition and isinstance(partition[0], list | Set):
        members = [(vertex, label) for label, community in enumerate(partition) for vertex in community]
        if len(partition := dict(members)) < len(members):
            raise InputError("the partition lists a vertex in two communities")
    if isinstance(partition, Result):
        return partition.to_arrow()
    if isinstance(partition, Mapping):
        ids, objects = order_objects(partition)
        return pa.table({"vertex": ids, "community": [str(partition[item]) for item in objects]})
    if isinstance(partition, list | tuple | np.ndarray):
        if graph is None or np.shape(partition) != (graph.order,):
            raise InputError("a list of labels must have one for each vertex of the graph")
        return graph.keys.append_column("community", pa.array(partition))
    try:
        table = pa.table(partition)
    except (TypeError, ValueError) as error:
        raise InputError(f"a {type(partition).__name__} is not a partition") from error
    if not {"vertex", "community"} <= set(table.column_names):
        raise InputError(f"a partition needs the columns vertex and community, not {table.column_names}")
    return table


def align(vertices: pa.Table, assignment: pa.Table) -> Aligned:
    """Match an assignment to `vertices`, a table of `vertex` and, for a bipartite graph, `side`.

    Ids match as text where the types differ, so the JSON key "7" finds the vertex 7.
    """
    if assignment["community"].null_count:
        assignment = assignment.filter(assignment["community"].is_valid())
    ours, theirs = comparable_keys(vertices, assignment)
    sideless = "side" in vertices.column_names and "side" not in assignment.column_names
    if sideless and len(ours.unique()) < len(ours):
        raise InputError("rows and columns of this graph share ids, so the partition needs a side column")
    if ours.equals(theirs) and _ascending(ours):
        names, given = _named_labels(assignment["community"])
        return Aligned(given, np.ones(len(vertices), bool), 0, names)
    found = pc.index_in(theirs, value_set=ours.combine_chunks())
    known = found.is_valid()
    positions = found.filter(known).to_numpy()
    names, given = _named_labels(assignment["community"].filter(known))
    labels = np.zeros(len(vertices), np.uint32)
    labels[positions] = given
    clashes = positions[labels[positions] != given]
    if len(clashes):
        raise InputError(f"the partition puts {vertices['vertex'][clashes[0]].as_py()!r} in two communities")
    listed = np.zeros(len(vertices), bool)
    listed[positions] = True
    labels[~listed] = len(names) + np.arange(np.count_nonzero(~listed))
    return Aligned(labels, listed, found.null_count, names)


def comparable_keys(one: pa.Table, other: pa.Table) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return two tables' vertices in one type, and with their sides if both tables have them."""
    ours, theirs = common_type([id_column(one["vertex"]), id_column(other["vertex"])])
    if "side" in one.column_names and "side" in other.column_names:
        return _with_side(ours, one), _with_side(theirs, other)
    return ours, theirs


def _ascending(ids: pa.ChunkedArray) -> bool:
    """Whether each id is above the one before, as in a graph, which shows that none is repeated."""
    return bool(pc.all(pc.less(ids[:-1], ids[1:])).as_py())


def _named_labels(labels: pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """Return the distinct labels as sorted text, and each one's place there. 7 and "7" then start alike."""
    is_integer = pa.types.is_integer(labels.type)
    distinct, (places,) = number_ids([labels if is_integer else labels.cast(pa.large_string())])
    names, (ranks,) = number_ids([distinct.cast(pa.large_string())])
    return names, ranks.take(places)


def _with_side(ids: pa.ChunkedArray, table: pa.Table) -> pa.ChunkedArray:
    text = pa.large_string()
    return pc.binary_join_element_wise(table["side"].cast(text), ids.cast(text), pa.scalar(":", text))
