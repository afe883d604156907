"""Matching an earlier partition to a stored graph's vertices, a block of them at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.comparison import Counts
from cutset.core.errors import InputError
from cutset.core.graph.arrays import Indices
from cutset.core.methods.leiden.sharded.driver import keep_start
from cutset.core.methods.warm_start import starting_details
from cutset.core.results.alignment import Flows, Following, earlier_ids, earlier_labels, flows, follow
from cutset.core.results.assignment import align, comparable_keys
from cutset.io import StoredAssignments
from cutset.io.store.parquet_file import StoredTable
from cutset.io.stored_graph import GraphFiles
from cutset.workers.scheduling.memory import check_room
from cutset.workers.scheduling.orders import StoredGraph

BLOCK = 2**18
BYTES_PER_FLOW = 200
ABSENT = -1

Given = str | dict[str, Any]
"""As in `JobOrder`: where a result is stored, or the columns of a partition that a request held."""


@dataclass(frozen=True)
class Vertices:
    """The columns that identify a stored graph's vertices."""

    table: StoredTable
    names: list[str]

    @classmethod
    def of(cls, graph: StoredGraph) -> "Vertices":
        names = ["vertex", "side"][: 1 + (graph.size.kind == "bipartite")]
        return cls(GraphFiles(*graph.store.locate(graph.location)).vertices, names)

    def blocks(self, task_io: TaskIO) -> Iterator[tuple[slice, pa.Table]]:
        for start in range(0, self.table.num_rows, BLOCK):
            task_io.stop.check()
            yield slice(start, start + BLOCK), self.table.slice(start, BLOCK, self.names)


def starting_point(task_io: TaskIO, graph: StoredGraph, initial: Given) -> tuple[ArrayRef, dict[str, int]]:
    """Return the labels that `initial` gives, with the vertices that it omits alone, and details."""
    vertices = Vertices.of(graph)
    if isinstance(initial, str):
        stored = StoredAssignments(*graph.store.locate(initial))
        values = _joined(task_io, vertices, stored, stable=False)
        unknown = stored.num_rows - int(np.count_nonzero(values != ABSENT))
    else:
        positions, named = _named_in(task_io, vertices, table := pa.table(initial))
        found, values = align(named, table), np.full(graph.size.vertices, ABSENT)
        values[positions[found.listed]], unknown = found.labels[found.listed], found.unknown
    omitted = values == ABSENT
    details = starting_details(len(values), int(np.count_nonzero(omitted)), unknown)
    values[omitted] = values.max() + 1 + np.arange(details["initial_missing"])
    return keep_start(task_io, values.astype(np.uint32)), details


def follow_earlier(
    task_io: TaskIO, graph: StoredGraph, labels: Indices, earlier: Given, worker_bytes: float | None
) -> tuple[Following, Counts]:
    """Return how the communities follow from those of `earlier`, and each vertex's stable id there."""
    vertices = Vertices.of(graph)
    if isinstance(earlier, str):
        stored = StoredAssignments(*graph.store.locate(earlier))
        next_id, counted = 0, []
        for start in range(0, stored.num_rows, BLOCK):
            table, free = earlier_ids(stored.slice(start, BLOCK))
            counted.append(np.unique(table["community"].to_numpy(), return_counts=True))
            next_id = max(next_id, free)
        old_ids, old_sizes = _totals(counted)
        del counted
        before = _joined(task_io, vertices, stored, stable=True)
    else:
        table, next_id = earlier_ids(pa.table(earlier))
        old_ids, old_sizes = np.unique(table["community"].to_numpy(), return_counts=True)
        before = np.full(len(labels), ABSENT)
        if len(table):
            positions, named = _named_in(task_io, vertices, table)
            shared, places = earlier_labels(named, table, old_ids)
            before[positions[shared]] = old_ids[places]
    cells = _flows(before, labels, old_ids)
    need = 12 * len(labels) + BYTES_PER_FLOW * max(len(cells[0]), len(old_ids), int(labels.max()))
    check_room("aligning this many communities", need, worker_bytes, "leave out align_to")
    return follow(old_ids, old_sizes, np.bincount(labels), cells, next_id), before


def _flows(before: Counts, labels: Indices, old_ids: Counts) -> Flows:
    found = []
    for start in range(0, len(labels), BLOCK):
        shared = start + np.flatnonzero(before[start : start + BLOCK] != ABSENT)
        found.append(flows(np.searchsorted(old_ids, before[shared]), labels[shared].astype(np.int64)))
    return total_flows(found)


def total_flows(blocks: list[Flows]) -> Flows:
    """Give up the flows of several blocks of vertices for their sum."""
    counted = []
    while blocks:
        old, new, counts = blocks.pop()
        counted.append((old << 32 | new, counts))
    pairs, counts = _totals(counted)
    return pairs >> 32, pairs & 0xFFFFFFFF, counts


def _totals(counted: list[tuple[Counts, Counts]]) -> tuple[Counts, Counts]:
    """Return the distinct keys of several blocks, and each one's count over all of them."""
    keys = np.unique(np.concatenate([np.empty(0, np.int64), *(keys for keys, _ in counted)]))
    totals = np.zeros(len(keys), np.int64)
    for some, counts in counted:
        totals[np.searchsorted(keys, some)] += counts
    return keys, totals


def _joined(task_io: TaskIO, vertices: Vertices, stored: StoredAssignments, *, stable: bool) -> Counts:
    values = np.empty(vertices.table.num_rows, np.int64)
    for span, block in vertices.blocks(task_io):
        values[span] = looked_up_in(stored, block, stable=stable)
    return values


def looked_up_in(stored: StoredAssignments, vertices: pa.Table, *, stable: bool) -> Counts:
    """Return the community or the stable id that a stored result gives each of a run of sorted vertices."""
    if ("side" in stored.schema.names) != ("side" in vertices.column_names):
        raise InputError("in shards, a bipartite graph can be matched only to a bipartite result")
    values = np.full(len(vertices), ABSENT)
    for rows in stored.near(vertices["vertex"], BLOCK):
        ours, theirs = comparable_keys(vertices, rows)
        found = pc.index_in(theirs, value_set=ours.combine_chunks())
        known = (earlier_ids(rows)[0] if stable else rows)["community"].filter(found.is_valid())
        values[found.drop_null().to_numpy()] = known.to_numpy()
    return values


def _named_in(task_io: TaskIO, vertices: Vertices, partition: pa.Table) -> tuple[Counts, pa.Table]:
    """Return the positions and the rows of the vertices whose ids the partition has."""
    positions, rows = [], []
    for span, block in vertices.blocks(task_io):
        ours, theirs = comparable_keys(block.select(["vertex"]), partition)
        places = np.flatnonzero(pc.is_in(ours, value_set=theirs.combine_chunks()).to_numpy())
        positions.append(span.start + places)
        rows.append(block.take(places))
    return np.concatenate(positions), pa.concat_tables(rows)
