"""A stored result's index: the files that answer queries about its communities, and how they are written.

They follow from the result and its graph, so they are put beside the result only when first needed:

- `members`: every vertex with any name, by community and then by centrality;
- `explanations`: each community's central names, and what its members' attributes say of it;
- `links`: the links between communities, heaviest first;
- `neighbours`: each link under both of its communities;
- `communities`: the figures, and where each community's rows start in `members` and `neighbours`.

Each level of the result has an index of its own, which is written when that level is first asked about.

To add a file, write it in a stage of `write_index` before the last, open it in `ResultIndex`, and raise
`INDEX_LAYOUT`, so that results which were indexed earlier are indexed again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.external_sort import Columns, merge_runs, sort_blocks, store_run
from cutset.core.blocks.graph_source import EdgeRange
from cutset.core.blocks.stages import GraphStages
from cutset.core.communities import (
    degrees,
    figure_columns,
    link_totals,
    links_table,
    member_columns,
    member_order,
    members_table,
)
from cutset.core.explanations import NAME, VertexColumns, explanation_blocks, has_names
from cutset.core.graph.sides import as_records, integer_sides_of
from cutset.core.results.levels import STABLE_ID, community_count, community_values, name_at, rows_at
from cutset.core.results.tally import Tally, add_records, tally_shards
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK, StoredBlocks, StoredTable, write_blocks
from cutset.io.store.stored_result import StoredAssignments

INDEX_LAYOUT = 2
"""Layout 2 adds the density, the counts of each side, the members' names and positions, and explanations."""
ROWS_PER_GROUP = 2**13
EXPLANATIONS_PER_GROUP = 2**9
"""An explanation has many more values than a row of the other files."""
MEMBER_PASSES = 16
"""A sharded result is read this many times, for a range of the members each time."""
_OFFSET_COLUMNS = ["first_member", "first_link"]
POSITION = "position"
"""A member's row in the assignments and in the graph's vertices."""

Bounds = Mapping[str, tuple[float | None, float | None]]
"""The least and the greatest value that each named figure may have."""


class ResultIndex:
    """Opening raises `FileNotFoundError` until the index is written. A query holds only a few row groups."""

    def __init__(self, filesystem: AbstractFileSystem, path: str, level: int = 1) -> None:
        self.communities, self._members, self._neighbours, self.links = (
            StoredTable(filesystem, f"{path}/{index_filename(name, level)}")
            for name in ("communities", "members", "neighbours", "links")
        )
        self.figures = [name for name in self.communities.schema.names if name not in _OFFSET_COLUMNS]
        self._member_columns = [name for name in self._members.schema.names if name != POSITION]
        self._explanations_file = filesystem, f"{path}/{index_filename('explanations', level)}"

    @cached_property
    def explanations(self) -> StoredTable:
        """A row for each community. It is a file of its own, so that only the queries that want it pay."""
        return StoredTable(*self._explanations_file)

    def community(self, number: int) -> dict[str, Any]:
        """Return the row of a community that exists."""
        row: dict[str, Any] = self.records(self.communities.slice(number, 1))[0]
        return row

    @staticmethod
    def records(communities: pa.Table) -> list[Any]:
        """Return rows of `communities` as dictionaries, with the id `central` in the type of its side."""
        return as_records(communities, "central", "central_side")

    def members(
        self, community: Mapping[str, Any], offset: int, length: int, further: StoredAssignments | None = None
    ) -> pa.Table:
        """Return a page of a community's members, with any more columns that `further` has."""
        page = community["first_member"] + offset, min(length, community["size"] - offset)
        members = self._members.slice(*page, self._member_columns)
        if further is not None:
            rows = further.take(self._members.slice(*page, [POSITION])[POSITION].to_numpy())
            for name in rows.column_names:
                if name not in ("community", STABLE_ID, *self._member_columns):
                    members = members.append_column(name, rows[name])
        return members

    def members_at(self, rows: NDArray[np.int64]) -> pa.Table:
        """Return rows of `members`, of any communities."""
        return self._members.take(rows, self._member_columns)

    def central_names(self, communities: pa.ChunkedArray) -> pa.ChunkedArray:
        return self.explanations.take(communities.to_numpy().astype(np.int64), ["central_names"]).column(0)

    def links_of(self, community: Mapping[str, Any], offset: int, length: int) -> pa.Table:
        return self._neighbours.slice(
            community["first_link"] + offset, min(length, community["links"] - offset)
        )

    def weights_among(self, communities: NDArray[np.int64], most: int) -> Floats:
        """Return the weights between sorted communities, as far as the first `most` links of each tell."""
        spans = self.communities.take(communities, ["first_link", "links"])
        owners, rows = first_rows(spans["first_link"].to_numpy(), spans["links"].to_numpy(), most)
        source, target, weight = self._neighbours.take(rows, ["source", "target", "weight"]).columns
        others = source.to_numpy() + target.to_numpy() - communities[owners]
        shown, weights = np.isin(others, communities), np.zeros((len(communities),) * 2)
        np.add.at(weights, (owners[shown], communities.searchsorted(others[shown])), weight.to_numpy()[shown])
        return np.where(np.abs(weights) >= np.abs(weights.T), weights, weights.T)

    def linked_communities(self, community: Mapping[str, Any], most: int, count: int) -> pa.Table:
        """Return the `count` communities that get most `weight` from the first `most` links of one."""
        links = self.links_of(community, 0, most)
        others = links["source"].to_numpy() + links["target"].to_numpy() - community["community"]
        distinct, which = np.unique(others, return_inverse=True)
        weights = np.bincount(which, links["weight"].to_numpy()).astype(np.float64)
        heaviest = np.argsort(-weights, kind="stable")[:count]
        rows = self.communities.take(distinct[heaviest], ["community", "size"])
        rows = rows.append_column("central_names", self.central_names(rows["community"]))
        return rows.append_column("weight", pa.array(weights[heaviest]))

    def select(
        self, *, sort: str, descending: bool, bounds: Bounds, after: int | None, length: int
    ) -> tuple[pa.Table, int]:
        """Return the communities within `bounds` that follow the community `after`, and how many match.

        Nulls come last, and ties are in order of number.
        """
        if sort == "size" and descending and not bounds:
            start = 0 if after is None else after + 1
            return self.communities.slice(start, length, self.figures), self.communities.num_rows

        def sort_keys(rows: pa.Table) -> Any:
            values = rows[sort].to_numpy().astype(np.float64)
            return np.where(np.isnan(values), np.inf, -values if descending else values)

        last = None if after is None else sort_keys(self.communities.slice(after, 1, [sort]))[0]
        best, best_keys, total = np.empty(0, np.int64), np.empty(0), 0
        for rows in self.communities.scan(list({"community", sort, *bounds})):
            numbers, keys, kept = rows["community"].to_numpy(), sort_keys(rows), np.ones(len(rows), bool)
            for name, (least, most) in bounds.items():
                values = rows[name].to_numpy()
                kept &= (values >= (-np.inf if least is None else least)) & (
                    values <= (np.inf if most is None else most)
                )
            total += int(kept.sum())
            if last is not None:
                kept &= (keys > last) | ((keys == last) & (numbers > after))
            if len(best) == length:
                kept &= keys < best_keys[-1]
            best, best_keys = np.append(best, numbers[kept]), np.append(best_keys, keys[kept])
            top = np.argsort(best_keys, kind="stable")[:length]
            best, best_keys = best[top], best_keys[top]
        return self.communities.take(best, self.figures), total


def first_rows(starts: NDArray[Any], lengths: NDArray[Any], most: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the first `most` rows of each of some ranges, after the number of each row's range."""
    lengths = np.minimum(lengths, most)
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, (starts - np.cumsum(lengths) + lengths)[owners] + np.arange(len(owners))


class ExplainedCommunities:
    """An index as the rows of `community_figures` with explanations, read a part at a time."""

    def __init__(self, index: ResultIndex) -> None:
        self._index = index
        self._figures = [name for name in index.figures if name not in ("central", "central_side", "links")]
        fields = map(index.communities.schema.field, self._figures)
        self.schema = pa.schema([*fields, *index.explanations.schema])
        self.num_rows = index.communities.num_rows

    def slice(self, offset: int, length: int) -> pa.Table:
        figures = self._index.communities.slice(offset, length, self._figures)
        lists = self._index.explanations.slice(offset, length)
        return pa.table([*figures.columns, *lists.columns], schema=self.schema).combine_chunks()

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        for start in range(0, self.num_rows, 4 * ROWS_PER_GROUP):
            yield from self.slice(start, 4 * ROWS_PER_GROUP).to_batches()


@dataclass(frozen=True)
class ResultFolder:
    filesystem: AbstractFileSystem
    path: str
    create: Callable[[str], AbstractContextManager[IO[bytes]]]
    """Opens a file of this name in the folder, which appears only once it is whole."""
    open_vertices: Callable[[], StoredTable]
    """Opens the table of the graph's vertices."""
    level: int = 1
    """The level whose index `read` and `write` refer to."""

    def assignments(self) -> StoredAssignments:
        return StoredAssignments(self.filesystem, self.path, self.open_vertices)

    def read(self, name: str) -> StoredTable:
        return StoredTable(self.filesystem, f"{self.path}/{index_filename(name, self.level)}")

    def write(self, name: str, blocks: Iterable[pa.Table], group_rows: int | None = None) -> None:
        with self.create(index_filename(name, self.level)) as file:
            distinct = ["vertex", NAME, POSITION, "central", "member", "first_edge", *_OFFSET_COLUMNS]
            write_blocks(blocks, file, group_rows or ROWS_PER_GROUP, distinct, write_statistics=False)


def write_index(stages: GraphStages, folder: ResultFolder) -> None:
    """Write the index. A result that fits one task is the case of one shard.

    The bytes are the same each time, so two callers may do it at once.
    """
    labels, spans = stages.one(read_labels, folder), stages.spans()
    sums = stages.map(_add_degrees, [(span, labels) for span in stages.spans(1)])
    stages.one(_write_members, folder, labels, sums, MEMBER_PASSES if stages.shards > 1 else 1)
    stages.discard(*sums)
    stages.one(_write_explanations, folder, labels)
    runs = stages.map(_add_links, [(span, labels, len(spans)) for span in spans])
    links = stages.one(_write_links, folder, runs)
    stages.discard(*(run for run, _ in runs))
    stages.one(_write_communities, folder, labels, tally_shards(stages, labels), links)


def read_labels(task_io: TaskIO, folder: ResultFolder) -> ArrayRef:
    return task_io.keep(folder.assignments().labels(folder.level))


def _add_degrees(task_io: TaskIO, span: EdgeRange, labels: ArrayRef) -> ArrayFile:
    return task_io.save([row] for row in degrees(task_io.edges(span), task_io.load(labels)[0]))


def _write_members(
    task_io: TaskIO, folder: ResultFolder, labels: ArrayRef, sums: Sequence[ArrayFile], passes: int
) -> None:
    degree, internal = add_records(task_io, sums)
    order, stored = member_order(task_io.load(labels)[0], internal), folder.assignments()
    unasked = member_columns(stored.extra_columns, stored.vertices.schema, folder.level)
    rows = stored.with_columns(unasked, counter=False)
    length = max(-(-len(order) // passes), VERTICES_PER_BLOCK)

    def blocks() -> Iterator[pa.Table]:
        for start in range(0, len(order), length):
            task_io.stop.check()
            chosen = order[start : start + length]
            members = rows_at(rows.take(chosen), folder.level).append_column(POSITION, pa.array(chosen))
            yield members_table(members, degree[chosen], internal[chosen]).drop_columns("community")

    folder.write("members", blocks())


def _write_explanations(task_io: TaskIO, folder: ResultFolder, labels: ArrayRef) -> None:
    vertices, members = folder.open_vertices(), folder.read("members")

    def read(name: str) -> Iterator[pa.ChunkedArray]:
        column = StoredBlocks(vertices, [name], VERTICES_PER_BLOCK).checking(task_io.stop.check)
        return (block[name] for block in column.blocks())

    def named(rows: NDArray[Any]) -> pa.Table:
        return members.take(rows, ["vertex", *[NAME] * has_names(members.schema)])

    blocks = explanation_blocks(task_io.load(labels)[0], VertexColumns(vertices.schema, read), named)
    folder.write("explanations", blocks, EXPLANATIONS_PER_GROUP)


def _add_links(task_io: TaskIO, span: EdgeRange, labels: ArrayRef, runs: int) -> tuple[ArrayFile, int]:
    """Store the links that a range of the edges makes as a sorted run, and count them."""
    directed = span.graph.size.kind == "directed"
    links = link_totals(task_io.edges(span), task_io.load(labels)[0], directed=directed)
    return store_run(task_io, links, runs), len(links[0])


def _write_links(task_io: TaskIO, folder: ResultFolder, runs: Sequence[tuple[ArrayFile, int]]) -> ArrayRef:
    """Write the links by falling weight, and again by community. Return how many each community has."""
    most = sum(count for _, count in runs)
    counts = np.zeros(community_count(folder.assignments().summary, folder.level), np.int64)

    def keyed_by_weight() -> Iterator[Columns]:
        for pairs, weight, edges in merge_runs(task_io, [run for run, _ in runs], distinct=True):
            starts = np.flatnonzero(np.diff(pairs, prepend=-1))
            yield -np.add.reduceat(weight, starts), pairs[starts], np.add.reduceat(edges, starts)

    def keyed_by_each_end() -> Iterator[Columns]:
        links = folder.read("links")
        for start in range(0, links.num_rows or 1, VERTICES_PER_BLOCK):
            block = links.slice(start, VERTICES_PER_BLOCK)
            source, target, weight, edges = (column.to_numpy() for column in block.columns)
            ends = np.column_stack([source, target]).astype(np.uint32).ravel()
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
    (own,), (links,) = task_io.load(labels), task_io.load(link_counts)
    sizes = np.bincount(own)
    kind = folder.assignments().summary.modularity_form
    row_vertices = folder.open_vertices().facts["row_vertices"]
    figures = figure_columns(Tally.from_sums(add_records(task_io, sums), kind), own, row_vertices)
    if folder.level > 1:
        figures["parent"] = community_values(own, folder.assignments().labels(folder.level - 1))
    members, first_member = folder.read("members"), np.cumsum(sizes) - sizes
    stable = [STABLE_ID] if STABLE_ID in members.schema.names else []
    side = ["side"] if integer_sides_of(members.schema) else []
    central = members.take(first_member, ["vertex", *side, *stable])
    further = {
        **{name: central[name] for name in stable},
        **{f"central_{name}": central[name] for name in side},
        "links": links,
        "first_member": first_member,
        "first_link": np.cumsum(links) - links,
    }
    central_field = central.field("vertex").with_name("central")
    folder.write("communities", [pa.table(figures | further).append_column(central_field, central["vertex"])])


def index_filename(name: str, level: int) -> str:
    return f"index{INDEX_LAYOUT}-{name_at(level, name)}.parquet"
