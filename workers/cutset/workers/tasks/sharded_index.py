"""The index of a sharded job's result, made from ranges of the edge table and written as it is sorted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.blocks.exchange import Array, ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.external_sort import Columns, merge_runs, sort_blocks, store_run
from cutset.core.blocks.scoring import added_up, tally_shards, total_tally, weighted_edges
from cutset.core.blocks.shard_sizes import task_bytes
from cutset.core.blocks.sharded_network import load_labels
from cutset.core.communities import degrees, figures_table, link_totals, links_table, members_table
from cutset.core.results.result import STABLE_ID, Summary
from cutset.io import StoredAssignments
from cutset.io.store.result_index import open_part, write_communities, write_part
from cutset.workers.cluster.connection import Cluster
from cutset.workers.scheduling.memory import check_room
from cutset.workers.scheduling.orders import StoredGraph
from cutset.workers.scheduling.pool import Lane
from cutset.workers.storage.scratch import WorkspaceExecutor
from cutset.workers.storage.store import Store, writing

BYTES_PER_COMMUNITY = 160
MEMBER_PASSES = 16
"""The result is read this many times, for a part of the members each time."""
BLOCK = 2**18


@dataclass(frozen=True)
class _Folder:
    """A stored result."""

    store: Store
    location: str

    def rows(self) -> StoredAssignments:
        return StoredAssignments(*self.store.locate(self.location)).with_columns((), counter=False)

    def create(self, name: str) -> Any:
        return writing(self.store.url(f"{self.location}/{name}"), self.store.options)


def index_in_shards(
    cluster: Cluster, graph: StoredGraph, location: str, summary: Summary, scratch: str, retries: int
) -> None:
    """Have the workers write a result's index, with `scratch` as a folder of their own."""
    shards, folder = summary.params["shards"], _Folder(graph.store, location)
    need = BYTES_PER_COMMUNITY * summary.communities
    check_room(
        f"listing {summary.communities:,} communities", need, cluster.largest_bytes, "use the assignments"
    )
    cluster.require_worker()
    lane = Lane([scratch], memory_bytes=max(task_bytes(graph.size, shards), need))
    with WorkspaceExecutor(cluster, lane, scratch, retries).stages(graph, scratch, shards) as stages:
        labels, spans = stages.one(_read_labels, folder), stages.spans()
        sums = stages.map(_add_degrees, [(span, labels) for span in stages.spans(1)])
        stages.one(_write_members, folder, labels, sums)
        stages.discard(*sums)
        runs = stages.map(_add_links, [(span, labels, summary.directed, len(spans)) for span in spans])
        links = stages.one(_write_links, folder, runs, summary.communities)
        stages.one(_write_communities, folder, labels, tally_shards(stages, labels), links)


def _read_labels(task_io: TaskIO, folder: _Folder) -> ArrayRef:
    blocks = (batch["community"].to_numpy().astype(np.uint32) for batch in folder.rows().to_batches())
    return task_io.keep(np.concatenate(list(blocks)))


def _add_degrees(task_io: TaskIO, span: tuple[int, int], labels: ArrayRef) -> ArrayFile:
    return task_io.save([row] for row in degrees(weighted_edges(task_io, span), load_labels(task_io, labels)))


def _write_members(task_io: TaskIO, folder: _Folder, labels: ArrayRef, sums: Sequence[ArrayFile]) -> None:
    degree, internal = added_up(task_io, sums)
    order, rows = np.lexsort((-internal, load_labels(task_io, labels))), folder.rows()
    length = max(-(-len(order) // MEMBER_PASSES), BLOCK)

    def blocks() -> Iterator[pa.Table]:
        for start in range(0, len(order), length):
            task_io.stop.check()
            chosen = order[start : start + length]
            yield members_table(rows.take(chosen), degree[chosen], internal[chosen]).drop_columns("community")

    write_part("members", blocks(), folder.create)


def _add_links(
    task_io: TaskIO, span: tuple[int, int], labels: ArrayRef, directed: bool, runs: int
) -> tuple[ArrayFile, int]:
    links = link_totals(weighted_edges(task_io, span), load_labels(task_io, labels), directed=directed)
    return store_run(task_io, links, runs), len(links[0])


def _write_links(
    task_io: TaskIO, folder: _Folder, runs: Sequence[tuple[ArrayFile, int]], communities: int
) -> ArrayRef:
    """Write the links by weight and by community. Return how many each community has."""
    most, counts = sum(count for _, count in runs), np.zeros(communities, np.int64)

    def distinct() -> Iterator[Columns]:
        for pairs, weight, edges in merge_runs(task_io, [run for run, _ in runs], 1):
            starts = np.flatnonzero(np.diff(pairs, prepend=-1))
            yield -np.add.reduceat(weight, starts), pairs[starts], np.add.reduceat(edges, starts)

    def under_both_ends() -> Iterator[Columns]:
        links = open_part(*folder.store.locate(folder.location), "links")
        for start in range(0, links.num_rows or 1, BLOCK):
            source, target, weight, edges = (
                column.to_numpy() for column in links.slice(start, BLOCK).columns
            )
            for end in (source, target):
                np.add.at(counts, end, 1)
                yield end, -weight, source << 32 | target, edges

    def tables(blocks: Iterable[Sequence[Array]]) -> Iterator[pa.Table]:
        return (links_table(pairs, -lightness, edges) for *_, lightness, pairs, edges in blocks)

    write_part("links", tables(sort_blocks(task_io, distinct(), 2, most, "links")), folder.create)
    write_part(
        "neighbours", tables(sort_blocks(task_io, under_both_ends(), 3, 2 * most, "ends")), folder.create
    )
    return task_io.keep(counts)


def _write_communities(
    task_io: TaskIO, folder: _Folder, labels: ArrayRef, shards: Sequence[ArrayFile], links: ArrayRef
) -> None:
    sizes = np.bincount(load_labels(task_io, labels))
    figures = figures_table(total_tally(task_io, shards, folder.rows().summary.modularity_form), sizes)
    members = open_part(*folder.store.locate(folder.location), "members")
    central = members.take(
        np.cumsum(sizes) - sizes, [name for name in ("vertex", STABLE_ID) if name in members.schema.names]
    )
    if STABLE_ID in central.column_names:
        figures = figures.append_column(STABLE_ID, central[STABLE_ID])
    write_communities(figures, central["vertex"], task_io.load(links)[0], folder.create)
