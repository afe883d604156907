"""Writing a stored result's index, in stages. A result that fits one task is the case of one shard."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.external_sort import Columns, merge_runs, sort_blocks, store_run
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.stages import GraphStages
from cutset.core.communities import (
    degrees,
    figures_table,
    link_totals,
    links_table,
    member_order,
    members_table,
)
from cutset.core.results.result import STABLE_ID
from cutset.core.results.tally import Tally, add_records, tally_shards
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK, StoredTable, write_blocks
from cutset.io.store.result_index import OFFSET_COLUMNS, index_filename, open_index_file
from cutset.io.store.stored_result import StoredAssignments

ROWS_PER_GROUP = 2**13
MEMBER_PASSES = 16
"""A sharded result is read this many times, for a part of the members each time."""


@dataclass(frozen=True)
class ResultFolder:
    filesystem: AbstractFileSystem
    path: str
    create: Callable[[str], AbstractContextManager[IO[bytes]]]
    """Opens a file of this name in the folder, which appears only once it is whole."""

    def assignments(self) -> StoredAssignments:
        return StoredAssignments(self.filesystem, self.path).with_columns((), counter=False)

    def read(self, name: str) -> StoredTable:
        return open_index_file(self.filesystem, self.path, name)

    def write(self, name: str, blocks: Iterable[pa.Table]) -> None:
        with self.create(index_filename(name)) as file:
            distinct = ["vertex", "central", *OFFSET_COLUMNS]
            write_blocks(blocks, file, ROWS_PER_GROUP, distinct, write_statistics=False)


def write_index(stages: GraphStages, folder: ResultFolder) -> None:
    """Write the index. Its bytes are the same each time, so two callers may do it at once."""
    labels, spans = stages.one(_read_labels, folder), stages.spans()
    sums = stages.map(_add_degrees, [(span, labels) for span in stages.spans(1)])
    stages.one(_write_members, folder, labels, sums, MEMBER_PASSES if stages.shards > 1 else 1)
    stages.discard(*sums)
    runs = stages.map(_add_links, [(span, labels, len(spans)) for span in spans])
    links = stages.one(_write_links, folder, runs)
    stages.one(_write_communities, folder, labels, tally_shards(stages, labels), links)


def _read_labels(task_io: TaskIO, folder: ResultFolder) -> ArrayRef:
    blocks = (batch["community"].to_numpy().astype(np.uint32) for batch in folder.assignments().to_batches())
    return task_io.keep(np.concatenate(list(blocks)))


def _add_degrees(task_io: TaskIO, span: EdgeRange, labels: ArrayRef) -> ArrayFile:
    return task_io.save([row] for row in degrees(task_io.edges(span), task_io.load(labels)[0]))


def _write_members(
    task_io: TaskIO, folder: ResultFolder, labels: ArrayRef, sums: Sequence[ArrayFile], passes: int
) -> None:
    degree, internal = add_records(task_io, sums)
    order, rows = member_order(task_io.load(labels)[0], internal), folder.assignments()
    length = max(-(-len(order) // passes), VERTICES_PER_BLOCK)

    def blocks() -> Iterator[pa.Table]:
        for start in range(0, len(order), length):
            task_io.stop.check()
            chosen = order[start : start + length]
            yield members_table(rows.take(chosen), degree[chosen], internal[chosen]).drop_columns("community")

    folder.write("members", blocks())


def _add_links(task_io: TaskIO, span: EdgeRange, labels: ArrayRef, runs: int) -> tuple[ArrayFile, int]:
    """Store the links that a range of the edges makes as a sorted run, and count them."""
    directed = span.graph.size.kind == "directed"
    links = link_totals(task_io.edges(span), task_io.load(labels)[0], directed=directed)
    return store_run(task_io, links, runs), len(links[0])


def _write_links(task_io: TaskIO, folder: ResultFolder, runs: Sequence[tuple[ArrayFile, int]]) -> ArrayRef:
    """Write the links by falling weight, and again by community. Return how many each community has."""
    most = sum(count for _, count in runs)
    counts = np.zeros(folder.assignments().summary.communities, np.int64)

    def keyed_by_weight() -> Iterator[Columns]:
        for pairs, weight, edges in merge_runs(task_io, [run for run, _ in runs], distinct=True):
            starts = np.flatnonzero(np.diff(pairs, prepend=-1))
            yield -np.add.reduceat(weight, starts), pairs[starts], np.add.reduceat(edges, starts)

    def keyed_by_each_end() -> Iterator[Columns]:
        links = folder.read("links")
        for start in range(0, links.num_rows or 1, VERTICES_PER_BLOCK):
            block = links.slice(start, VERTICES_PER_BLOCK)
            source, target, weight, edges = (column.to_numpy() for column in block.columns)
            ends = np.column_stack([source, target]).ravel()
            np.add.at(counts, ends, 1)
            yield ends, *(column.repeat(2) for column in (source << 32 | target, weight, edges))

    by_weight = sort_blocks(task_io, keyed_by_weight(), most, "links")
    folder.write("links", (links_table(pairs, -negated, edges) for negated, pairs, edges in by_weight))
    by_end = sort_blocks(task_io, keyed_by_each_end(), 2 * most, "ends")
    folder.write("neighbours", (links_table(*link) for _, *link in by_end))
    return task_io.keep(counts)


def _write_communities(
    task_io: TaskIO, folder: ResultFolder, labels: ArrayRef, sums: Sequence[ArrayFile], link_counts: ArrayRef
) -> None:
    """Write the last file, which readers take to mean that the others are there."""
    sizes, (links,) = np.bincount(task_io.load(labels)[0]), task_io.load(link_counts)
    kind = folder.assignments().summary.modularity_form
    table = figures_table(Tally.from_sums(add_records(task_io, sums), kind), sizes)
    members, first_member = folder.read("members"), np.cumsum(sizes) - sizes
    stable = [STABLE_ID] if STABLE_ID in members.schema.names else []
    central = members.take(first_member, ["vertex", *stable])
    columns = {
        **dict(zip(table.column_names, table.columns, strict=True)),
        **{name: central[name] for name in stable},
        "central": central["vertex"],
        "links": links,
        "first_member": first_member,
        "first_link": np.cumsum(links) - links,
    }
    folder.write("communities", [pa.table(columns)])
