"""The index of a sharded job's result, made from ranges of the edge table and written as it is sorted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.communities import degrees, figures_table, link_totals, links_table, members_table
from cutset.core.methods.sharded.levels import load_labels
from cutset.core.methods.sharded.scoring import added_up, tally_shards, total_tally, weighted_edges
from cutset.core.methods.sharded.site import Array, Desk, Record, Shelf
from cutset.core.methods.sharded.sorting import Columns, merge_runs, sort_blocks, store_run
from cutset.core.result import STABLE_ID, Summary
from cutset.core.sharding import task_bytes
from cutset.io import StoredAssignments
from cutset.io.result_index import open_part, write_communities, write_part
from cutset.workers.cluster import Cluster
from cutset.workers.memory import check_room
from cutset.workers.orders import StoredGraph
from cutset.workers.pool import Lane
from cutset.workers.sharded.scratch import SiteExecutor
from cutset.workers.storage import Store, writing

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
    with SiteExecutor(cluster, lane, scratch, retries).crew(graph, scratch, shards) as crew:
        labels, spans = crew.one(_read_labels, folder), crew.spans()
        sums = crew.map(_add_degrees, [(span, labels) for span in crew.spans(1)])
        crew.one(_write_members, folder, labels, sums)
        crew.discard(*sums)
        runs = crew.map(_add_links, [(span, labels, summary.directed, len(spans)) for span in spans])
        links = crew.one(_write_links, folder, runs, summary.communities)
        crew.one(_write_communities, folder, labels, tally_shards(crew, labels), links)


def _read_labels(desk: Desk, folder: _Folder) -> Record:
    blocks = (batch["community"].to_numpy().astype(np.uint32) for batch in folder.rows().to_batches())
    return desk.keep(np.concatenate(list(blocks)))


def _add_degrees(desk: Desk, span: tuple[int, int], labels: Record) -> Shelf:
    return desk.save([row] for row in degrees(weighted_edges(desk, span), load_labels(desk, labels)))


def _write_members(desk: Desk, folder: _Folder, labels: Record, sums: Sequence[Shelf]) -> None:
    degree, internal = added_up(desk, sums)
    order, rows = np.lexsort((-internal, load_labels(desk, labels))), folder.rows()
    length = max(-(-len(order) // MEMBER_PASSES), BLOCK)

    def blocks() -> Iterator[pa.Table]:
        for start in range(0, len(order), length):
            desk.stop.check()
            chosen = order[start : start + length]
            yield members_table(rows.take(chosen), degree[chosen], internal[chosen]).drop_columns("community")

    write_part("members", blocks(), folder.create)


def _add_links(
    desk: Desk, span: tuple[int, int], labels: Record, directed: bool, runs: int
) -> tuple[Shelf, int]:
    links = link_totals(weighted_edges(desk, span), load_labels(desk, labels), directed=directed)
    return store_run(desk, links, runs), len(links[0])


def _write_links(desk: Desk, folder: _Folder, runs: Sequence[tuple[Shelf, int]], communities: int) -> Record:
    """Write the links by weight and by community. Return how many each community has."""
    most, counts = sum(count for _, count in runs), np.zeros(communities, np.int64)

    def distinct() -> Iterator[Columns]:
        for pairs, weight, edges in merge_runs(desk, [run for run, _ in runs], 1):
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

    write_part("links", tables(sort_blocks(desk, distinct(), 2, most, "links")), folder.create)
    write_part("neighbours", tables(sort_blocks(desk, under_both_ends(), 3, 2 * most, "ends")), folder.create)
    return desk.keep(counts)


def _write_communities(
    desk: Desk, folder: _Folder, labels: Record, shards: Sequence[Shelf], links: Record
) -> None:
    sizes = np.bincount(load_labels(desk, labels))
    figures = figures_table(total_tally(desk, shards, folder.rows().summary.modularity_form), sizes)
    members = open_part(*folder.store.locate(folder.location), "members")
    central = members.take(
        np.cumsum(sizes) - sizes, [name for name in ("vertex", STABLE_ID) if name in members.schema.names]
    )
    if STABLE_ID in central.column_names:
        figures = figures.append_column(STABLE_ID, central[STABLE_ID])
    write_communities(figures, central["vertex"], desk.load(links)[0], folder.create)
