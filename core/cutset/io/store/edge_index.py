"""The files that give a vertex's edges without a reading of the graph.

A vertex goes by its row in the index's `members`, so a community's most central members and their edges lie
together. Each level has its own files, written when neighbours or a map of members are first asked for.

- `edges`: each edge under both its ends, with the other end's row and community. A vertex's heaviest come
  first, and among equals those to the neighbours that have the most edges;
- `edge-starts`: where each member's edges begin, and in a last row where they all end;
- `member-rows`: each vertex's row in `members` and its community, in the order of the graph's vertices.
"""

from collections.abc import Iterable, Iterator
from math import isqrt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fsspec import AbstractFileSystem

from cutset.core.arrays import Floats
from cutset.core.blocks.exchange import Array, TaskIO, join_records
from cutset.core.blocks.external_sort import HELD_ROWS, Columns, sort_blocks
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.stages import GraphStages
from cutset.core.graph.graph import GraphSize
from cutset.io.store.parquet_file import VERTICES_PER_GROUP, StoredTable
from cutset.io.store.result_index import POSITION, ResultFolder, ResultIndex, first_rows, index_filename

EDGES_LAYOUT = 1
"""Raise this when the files change, so that earlier results get them anew."""
_EDGES, _STARTS, _ROWS = (f"{name}{EDGES_LAYOUT}" for name in ("edges", "edge-starts", "member-rows"))
_MOST_GROUPS = 2**12
"""The API holds a file's footer, which grows with its row groups."""


class EdgeIndex:
    """Opening raises `FileNotFoundError` until the files are written."""

    def __init__(self, filesystem: AbstractFileSystem, path: str, level: int = 1) -> None:
        self._rows, self._starts, self._edges = (
            StoredTable(filesystem, f"{path}/{index_filename(name, level)}")
            for name in (_ROWS, _STARTS, _EDGES)
        )

    def member_at(self, position: int) -> tuple[int, int]:
        """Return a vertex's row in `members`, and its community."""
        (row,) = self._rows.slice(position, 1).to_pylist()
        return row["member"], row["community"]

    def edges_of(self, member: int) -> range:
        return range(*self._starts.slice(member, 2).column(0).to_pylist())

    def neighbours(self, edges: range, index: ResultIndex) -> pa.Table:
        """Return the members at the other end of some edges, with `community`, `weight` and `direction`."""
        rows = self._edges.slice(edges.start, len(edges))
        members = index.members_at(rows["member"].to_numpy().astype(np.int64))
        for name in ("community", "weight"):
            members = members.append_column(name, rows[name])
        if "outgoing" in rows.column_names:
            members = members.append_column("direction", pc.if_else(rows["outgoing"], "out", "in"))
        return members

    def community_totals(self, edges: range, count: int) -> pa.Table:
        """Return the communities that get most weight from some edges, with their `edges` and `weight`."""
        parts = [(np.empty(0, np.int64), np.empty(0), np.empty(0))]
        for rows in self._edges.scan(["community", "weight"], start=edges.start, stop=edges.stop):
            parts.append(_totals(rows["community"].to_numpy(), np.ones(len(rows)), rows["weight"].to_numpy()))
        communities, counts, weights = _totals(*join_records(parts))
        totals = pa.table({"community": communities, "edges": counts.astype(np.int64), "weight": weights})
        return totals.take(np.argsort(-weights, kind="stable")[:count])

    def weights_among(self, first: int, count: int, most: int) -> Floats:
        """Return the weights between consecutive members, as far as the first `most` edges of each tell."""
        starts = self._starts.slice(first, count + 1).column(0).to_numpy()
        owners, rows = first_rows(starts[:-1], np.diff(starts), most)
        edges = self._edges.take(rows, ["member", "weight"])
        others = edges["member"].to_numpy().astype(np.int64) - first
        shown = (others >= 0) & (others < count) & (others != owners)
        weights = np.zeros((count, count))
        np.add.at(weights, (owners[shown], others[shown]), edges["weight"].to_numpy()[shown])
        return np.where(np.abs(weights) >= np.abs(weights.T), weights, weights.T)


def _totals(communities: Array, edges: Array, weights: Array) -> tuple[Array, Array, Array]:
    distinct, which = np.unique(communities, return_inverse=True)
    return distinct, np.bincount(which, edges), np.bincount(which, weights).astype(np.float64)


def edge_index_bytes(size: GraphSize) -> int:
    """Return the memory that writing the files takes. All the edges of one vertex are held at once."""
    hub = 2 * (size.largest_degree or size.vertices)
    return 2**23 + 32 * size.vertices + 160 * min(2 * size.edges, _held_edges(size)) + 80 * hub


def write_edge_index(stages: GraphStages, folder: ResultFolder) -> None:
    """Write the files in one task, after the index. Two callers may do it at once."""
    stages.one(_write, folder, EdgeRange(0, stages.size.edges, stages.graph))


def _held_edges(size: GraphSize) -> int:
    """Return how many the sort holds. With the root of their number, its reads grow only as they do."""
    return max(HELD_ROWS, 128 * isqrt(2 * size.edges))


def _write(task_io: TaskIO, folder: ResultFolder, span: EdgeRange) -> None:
    size, labels = span.graph.size, folder.assignments().labels(folder.level)
    member_rows, start = np.empty(size.vertices, np.uint32), 0
    for members in folder.read("members").scan([POSITION]):
        member_rows[members.column(0).to_numpy()] = np.arange(start, start := start + len(members))
    communities, counts = np.empty_like(labels), np.zeros(size.vertices, np.int64)
    communities[member_rows] = labels

    def keyed_by_each_end() -> Iterator[Columns]:
        yield np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0), np.empty(0, bool)
        for source, target, given in task_io.edges(span):
            one, other = member_rows[source], member_rows[target]
            weights, no_loop = np.ones(len(one)) if given is None else given, one != other
            for owner, *rest in (
                (one, other, weights, np.ones(len(one), bool)),
                (other[no_loop], one[no_loop], weights[no_loop], np.zeros(no_loop.sum(), bool)),
            ):
                np.add.at(counts, owner, 1)
                yield owner, *rest

    def tables() -> Iterator[pa.Table]:
        # The sort reads all its input before it yields, so `counts` is complete by then.
        by_owner = sort_blocks(task_io, keyed_by_each_end(), 2 * size.edges, "edges", _held_edges(size))
        for owner, other, weight, outgoing in _with_whole_owners(by_owner):
            order = np.lexsort((other - (counts[other] << 32), -weight, owner))
            columns = {"member": other, "community": communities[other], "weight": weight}
            yield pa.table(columns | ({"outgoing": outgoing} if size.kind == "directed" else {})).take(order)

    folder.write(_EDGES, tables(), max(VERTICES_PER_GROUP, 2 * size.edges // _MOST_GROUPS))
    starts = np.zeros(size.vertices + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    folder.write(_STARTS, [pa.table({"first_edge": starts})], VERTICES_PER_GROUP)
    folder.write(_ROWS, [pa.table({"member": member_rows, "community": labels})], VERTICES_PER_GROUP)


def _with_whole_owners(blocks: Iterable[Columns]) -> Iterator[Columns]:
    """Cut sorted rows into blocks anew, so that all the rows of one key are in the same block."""
    held: list[Columns] = []
    for columns in blocks:
        if len(columns[0]) and (last := columns[0].searchsorted(columns[0][-1])):
            yield join_records([*held, [column[:last] for column in columns]])
            held, columns = [], [column[last:] for column in columns]
        held.append(columns)
    yield join_records(held)
