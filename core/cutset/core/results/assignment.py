"""Partitions that users bring: a table of `vertex` and `community`, matched to a graph by id."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.blocks.block_table import BlockTable, MemoryTable, in_blocks
from cutset.core.errors import InputError
from cutset.core.graph.foreign import is_from, type_name
from cutset.core.graph.foreign.libraries import igraph_ids, is_networkx
from cutset.core.graph.foreign.tables import as_table, computed, is_table
from cutset.core.graph.foreign.values import as_list, text_column, typed_column
from cutset.core.graph.graph import Graph
from cutset.core.graph.ids import common_type, id_column, number_ids, object_keys, object_order, sort_ids
from cutset.core.graph.sides import has_side
from cutset.core.results.contingency import are_small_integers
from cutset.core.results.foreign_ids import with_ids_of
from cutset.core.results.result import Result

Side = Literal["row", "column"]

ABSENT = -1
"""The label that `look_up` gives a vertex that the partition omits."""


@dataclass(frozen=True)
class MatchedLabels:
    """An assignment in the order of a graph's vertices."""

    labels: Indices
    """Numbered from 0 without gaps. A vertex that the assignment omits is alone."""
    listed: NDArray[np.bool_]
    """Whether the assignment has each vertex."""
    unknown: int
    """How many of its ids are not in the graph."""
    names: pa.Array
    """The assignment's own name for each of its labels."""

    @property
    def missing(self) -> int:
        return int(np.count_nonzero(~self.listed))


def as_assignment(partition: Any, graph: Graph | None = None, *, beside: Result | None = None) -> pa.Table:
    """Return a partition as a table of `vertex` and `community`. None and NaN stand for no label.

    It is a result, a table, a mapping or a pandas Series from id to label, a list of communities as networkx
    has them, igraph's clustering, or labels aligned with `graph`. A bipartite graph's vertex may be given as
    (side, id). Without the graph, a result that the partition is used `beside` tells whether it is bipartite.
    """
    if isinstance(partition, Result):
        return partition.to_arrow()
    partition = settled(partition)
    keys = graph.keys if graph is not None else None if beside is None else beside.vertices
    may_have_sides = keys is None or "side" in keys.column_names
    if is_label_list(partition):
        if graph is None or len(partition) != graph.order:
            raise InputError("a list of labels must have one for each vertex of the graph")
        return graph.keys.append_column("community", typed_column(partition))
    if is_from(partition, "pandas", "Series"):
        _check_index(partition.index, graph)
        return _by_id(partition.index.tolist(), typed_column(partition), may_have_sides)
    if is_from(partition, "igraph", "VertexClustering"):
        return _by_id(igraph_ids(partition.graph), pa.array(partition.membership), may_have_sides)
    if isinstance(partition, list) and not is_table(partition):
        members = [(vertex, label) for label, group in enumerate(partition) for vertex in as_list(group)]
        if len(partition := dict(members)) < len(members):
            raise InputError("the partition lists a vertex in two communities")
    if isinstance(partition, Mapping) and not is_dict_of_columns(partition):
        return _by_id(list(partition), text_column(partition.values()), may_have_sides)
    if not is_table(partition):
        raise InputError(f"a {type_name(partition)} is not a partition")
    table = as_table(partition)
    if not {"vertex", "community"} <= set(table.column_names):
        raise InputError(f"a partition needs the columns vertex and community, not {table.column_names}")
    if pa.types.is_floating((labels := table["community"]).type):
        place = table.column_names.index("community")
        table = table.set_column(place, "community", pc.if_else(pc.is_nan(labels), None, labels))
    return table if graph is None else with_ids_of(table, graph.vertices)


def settled(partition: Any) -> Any:
    """Return a partition that can be read twice: computed if it is lazy, and a list if it is a series.

    Pairs of id and label become a mapping, and any other way to list communities becomes a list of lists.
    """
    partition = computed(partition)
    if isinstance(partition, Mapping) and not is_dict_of_columns(partition):
        # A vertex's label may be a collection too, but then the vertices of a community share its items.
        groups = partition.values()
        has_members = all(isinstance(group, tuple) or _is_community(group) for group in groups)
        return list(map(as_list, groups)) if has_members and _are_communities(groups) else partition
    if isinstance(partition, np.ndarray) and partition.ndim == 1 and partition.dtype != object:
        return partition
    has_ids = is_from(partition, "pandas", "Series") or is_from(partition, "igraph", "VertexClustering")
    if has_ids or isinstance(partition, str | Mapping) or is_table(partition):
        return partition
    if not isinstance(partition, Iterable) or is_networkx(partition) or getattr(partition, "ndim", 1) != 1:
        return partition
    items = as_list(partition)
    if len({_is_community(item) for item in {type(item): item for item in items}.values()}) > 1:
        raise InputError("a partition must list either communities or labels, and this has both")
    if items and all(isinstance(item, tuple) for item in items):
        if _are_communities(items):
            return list(map(list, items))
        with suppress(TypeError, ValueError):
            return by_id if len(by_id := dict(items)) == len(items) else items
    return items


def _are_communities(groups: Collection[Any]) -> bool:
    """Tell whether no item is in two of the groups, and there are more items than groups."""
    seen: set[Any] = set()
    for group in groups:
        before = len(seen)
        try:
            seen.update(group)
        except TypeError:
            return False
        if len(seen) < before + len(group):
            return False
    return len(seen) > len(groups)


def is_label_list(partition: Any) -> bool:
    """Tell whether a `settled` partition has only labels, and so relies on an order of the vertices."""
    if isinstance(partition, np.ndarray):
        return partition.ndim == 1 and not is_table(partition)
    return (
        isinstance(partition, list) and not is_table(partition) and not any(map(_is_community, partition[:1]))
    )


def is_dict_of_columns(partition: Mapping[Any, Any]) -> bool:
    ids = partition.get("vertex")
    return isinstance(ids, Sized) and not isinstance(ids, str) and "community" in partition


def _is_community(item: object) -> bool:
    return isinstance(item, list | Set | range | np.ndarray)


def _by_id(ids: Sequence[Any], labels: pa.Array, may_have_sides: bool) -> pa.Table:
    """Return the table of distinct Python ids, or of (side, id) pairs, and their labels."""
    if may_have_sides and ids and all(map(has_side, ids)):
        sides, own = zip(*ids, strict=True)
        return pa.table({"vertex": object_keys(own), "community": labels, "side": pa.array(sides)})
    keys, order = object_order(ids)
    return pa.table({"vertex": keys, "community": labels.take(order)})


def _check_index(index: Any, graph: Graph | None) -> None:
    """Refuse a Series that has a row for each vertex, and an index that counts them and is not their ids."""
    if graph is None or index.name is not None or not is_from(index, "pandas", "RangeIndex"):
        return
    if len(index) == graph.order and index.start == 0 and set(index) != set(graph.ids.tolist()):
        raise InputError(
            "the index of this Series only counts its rows; make the vertices' ids its index, with set_index"
        )


def match_partition(graph: Graph, partition: Any) -> MatchedLabels:
    """Match a partition, in any form that `as_assignment` takes, to a graph that it has a vertex of."""
    matched = match_labels(graph.keys, as_assignment(partition, graph))
    if not matched.listed.any():
        raise InputError("the partition names no vertex of the graph")
    return matched


def match_labels(vertices: pa.Table | BlockTable, assignment: pa.Table | BlockTable) -> MatchedLabels:
    """Match an assignment to `vertices`, a table of `vertex` and, for a bipartite graph, `side`."""
    keys, (partition, distinct) = in_blocks(vertices), with_numbered_labels(assignment)
    check_sides(keys, partition)
    blocks, unknown = [], partition.count_rows()
    for block in keys.blocks():
        labels, matched_rows = look_up(block, partition)
        blocks.append(labels.astype(np.int32, copy=False))
        unknown -= matched_rows
    labels = np.concatenate(blocks)
    blocks.clear()
    # The numbers have gaps where a label is unused or has only unknown ids. `ABSENT` indexes the last place.
    is_used = np.zeros(labels.max() + 2, bool)
    is_used[labels] = True
    used = np.flatnonzero(is_used[:-1])
    names, ranks = pa.array(used), np.arange(len(used), dtype=np.uint32)
    if distinct is not None:
        # Communities are numbered in the order of their names as text, so that 7 and "7" start alike.
        names, ranks = sort_ids(distinct.take(used).cast(pa.large_string()))
    numbers = np.empty(len(is_used), np.uint32)
    numbers[used] = ranks
    numbered, omitted = numbers[labels], np.flatnonzero(labels == ABSENT)
    numbered[omitted] = len(used) + np.arange(len(omitted))
    return MatchedLabels(numbered, labels != ABSENT, unknown, names)


def with_numbered_labels(assignment: pa.Table | BlockTable) -> tuple[BlockTable, pa.Array | None]:
    """Return an assignment whose communities are small integers from 0, and the label that each stands for.

    One that comes in blocks is a stored result, whose communities are numbered already.
    """
    if isinstance(assignment, BlockTable):
        return assignment, None
    if assignment["community"].null_count:
        assignment = assignment.filter(assignment["community"].is_valid())
    labels = assignment["community"]
    if not pa.types.is_integer(labels.type):
        labels = labels.cast(pa.large_string())
    elif are_small_integers(values := labels.to_numpy()):
        distinct = pa.array(np.arange(int(values.max(initial=0)) + 1))
        return MemoryTable(with_labels(assignment, values.astype(np.int32))), distinct
    distinct, (numbers,) = number_ids([labels])
    return MemoryTable(with_labels(assignment, numbers.view(np.int32))), distinct


def with_labels(rows: pa.Table, labels: NDArray[np.integer[Any]]) -> pa.Table:
    """Return the columns that identify the vertices of `rows`, with `labels` as their `community`."""
    keys = rows.select([name for name in ("vertex", "side") if name in rows.column_names])
    return keys.append_column("community", pa.array(labels))


def look_up(vertices: pa.Table, partition: BlockTable, *, strict: bool = True) -> tuple[NDArray[Any], int]:
    """Return the integer label that a partition gives each vertex, and how many of its rows matched.

    Ids match as text where the types differ, so the JSON key "7" finds the vertex 7. A vertex with two
    labels is refused if `strict`, and otherwise gets one of them.
    """
    matches = [_matching_rows(vertices, rows) for rows in partition.near(vertices["vertex"]) if len(rows)]
    labels = np.full(len(vertices), ABSENT, matches[0][1].dtype if matches else np.int64)
    for positions, given in matches:
        labels[positions] = given
    for positions, given in matches if strict else ():
        if (clashes := labels[positions] != given).any():
            vertex = vertices["vertex"][np.arange(len(vertices))[positions][clashes][0]].as_py()
            raise InputError(f"the partition puts {vertex!r} in two communities")
    return labels, sum(len(given) for _, given in matches)


def check_sides(vertices: BlockTable, partition: BlockTable) -> None:
    if needs_sides(vertices, partition):
        raise InputError("rows and columns of this graph share ids, so the partition needs a side column")


def needs_sides(vertices: BlockTable, partition: BlockTable) -> bool:
    """Tell whether a row and a column of `vertices` have the same id, and the partition has no `side`."""
    if partition.has_column("side") or not vertices.has_column("side"):
        return False
    for block in vertices.blocks():
        columns = id_column(on_side(block, "column")["vertex"])
        for others in vertices.near(columns) if len(columns) else ():
            rows = id_column(on_side(others, "row")["vertex"])
            if pc.any(pc.is_in(rows, value_set=columns.combine_chunks())).as_py():
                return True
    return False


def on_side(table: pa.Table, side: Side | None) -> pa.Table:
    """Return the rows of one side, without the column that says so."""
    if side is None or "side" not in table.column_names:
        return table
    return table.filter(pc.field("side") == side).drop_columns(["side"])


def _matching_rows(vertices: pa.Table, rows: pa.Table) -> tuple[NDArray[Any] | slice, NDArray[Any]]:
    """Return the position among `vertices` and the label of each row that names one of them."""
    ours, theirs = common_type([id_column(vertices["vertex"]), id_column(rows["vertex"])])
    if "side" in vertices.column_names and "side" in rows.column_names:
        ours, theirs = _with_side(ours, vertices), _with_side(theirs, rows)
    if ours.equals(theirs) and _ascending(ours):
        return slice(None), rows["community"].to_numpy()
    found = pc.index_in(theirs, value_set=ours.combine_chunks())
    return found.drop_null().to_numpy(), rows["community"].filter(found.is_valid()).to_numpy()


def _ascending(ids: pa.ChunkedArray) -> bool:
    """Whether each id is above the one before, as in a graph, which shows that none is repeated."""
    return bool(pc.all(pc.less(ids[:-1], ids[1:])).as_py())


def _with_side(ids: pa.ChunkedArray, table: pa.Table) -> pa.ChunkedArray:
    text = pa.large_string()
    return pc.binary_join_element_wise(table["side"].cast(text), ids.cast(text), pa.scalar(":", text))
