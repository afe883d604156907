"""Following communities from one run to the next: stable ids, and a report of what changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable, MemoryTable
from cutset.core.blocks.exchange import join_records
from cutset.core.errors import InputError
from cutset.core.graph.ids import number_ids
from cutset.core.results.assignment import ABSENT, as_assignment, check_sides, look_up, with_labels
from cutset.core.results.contingency import CheckSize, Contingency, Counts, any_size, contingency_of_blocks
from cutset.core.results.levels import (
    COMMUNITY,
    MAX_LEVELS,
    STABLE_ID,
    community_values,
    count_levels,
    name_at,
    rows_at,
)
from cutset.core.results.matching import greedy_matching
from cutset.core.results.result import NEXT_STABLE_ID, Result
from cutset.core.results.summary import Alignment, Summary
from cutset.core.runtime.compile_hooks import job_clock

LEAST_SHARED = 0.3
"""A community can take over an earlier one's id only if they share this much of the smaller of the two."""
MAX_STABLE_ID = 2**52
"""Leaves room for more ids below 2**53, from which JSON readers and spreadsheets round integers."""
NO_EARLIER_RUN: dict[str, list[Any]] = {"vertex": [], "community": []}
"""The columns to align the first run of a series to."""


@dataclass(frozen=True)
class AlignedRun:
    """What aligning adds to a result. Whatever has a row for each vertex is given a block at a time."""

    summary: Summary
    vertices: BlockTable
    labels: NDArray[np.integer[Any]]
    earlier_ids: Counts
    """Each vertex's stable id in the earlier run, or `ABSENT`."""
    stable_ids: Counts
    """One for each community."""
    is_new: NDArray[np.bool_]
    """Whether each community's id is not from the earlier run."""
    next_id: int
    changes: pa.Table

    def columns(self, rows: slice) -> dict[str, Counts]:
        """Return the further columns of a range of the vertices."""
        ids = self.stable_ids[self.labels[rows]]
        return {STABLE_ID: ids, NEXT_STABLE_ID: np.full(len(ids), self.next_id)}

    def tables(self) -> dict[str, Iterator[pa.Table]]:
        return {"changes": iter([self.changes]), "moved": self._moved()}

    def _moved(self) -> Iterator[pa.Table]:
        for rows, block in self.vertices.numbered_blocks():
            before, after = self.earlier_ids[rows], self.stable_ids[self.labels[rows]]
            moved = np.flatnonzero((before != after) & (before != ABSENT))
            table = block.take(moved).append_column("before", pa.array(before[moved]))
            yield table.append_column("after", pa.array(after[moved]))


def align_to(result: Result, earlier: Any, *, unused_id: int = 0) -> Result:
    """Return `result` with a `stable_id` for each vertex, and the tables `changes` and `moved`.

    `earlier` is a result, a table of `vertex` and `community`, or a mapping from id to label. If it has no
    stable ids, its community numbers serve. Pairs of communities are matched from the largest overlap down,
    and a community left over gets an id that the series has never used. Each lower level gets the
    same under its own names, such as `level_2_stable_id` and `level_2_changes`.

    >>> from cutset.core import Graph, partition
    >>> result = partition(Graph.from_edges([("a", "b"), ("c", "d")]))
    >>> align_to(result, {"c": 7, "d": 7}).stable_ids.tolist()
    [8, 8, 7, 7]
    """
    columns, tables, runs = (
        dict(result.columns),
        dict(result.tables),
        _align_levels(result, earlier, unused_id),
    )
    for level, run in enumerate(runs, 1):
        columns[name_at(level, STABLE_ID)] = run.stable_ids[run.labels]
        tables |= {name_at(level, name): pa.concat_tables(rows) for name, rows in run.tables().items()}
    columns[NEXT_STABLE_ID] = np.full(len(result.labels), runs[-1].next_id)
    report = {
        "level_alignments": [run.summary.alignment for run in runs[1:]],
        "timings": {**result.summary.timings, "align": sum(run.summary.timings["align"] for run in runs)},
    }
    return replace(result, summary=runs[0].summary.model_copy(update=report), columns=columns, tables=tables)


def _align_levels(result: Result, earlier: Any, unused_id: int) -> list[AlignedRun]:
    """Align each level to the same one of the earlier run, or to its lowest if it has fewer.

    All levels draw their new ids from one counter, so none is used again when a level comes and goes.
    """
    vertices, levels = MemoryTable(result.vertices), range(2, count_levels(result.columns) + 1)
    before = earlier_levels(as_assignment(earlier), count_levels(result.columns))
    lower = [before[min(level, len(before)) - 1] for level in levels]
    unused = max([unused_id, *(_earlier_communities(rows)[2] for rows in lower)])
    runs = [align_in_blocks(result.summary, vertices, result.labels, before[0], unused_id=unused)]
    for level, rows in zip(levels, lower, strict=True):
        above, labels = runs[-1], result.columns[name_at(level)]
        parents = community_values(labels, above.labels)
        repeated = np.bincount(labels) == np.bincount(above.labels)[parents]
        # An id from an earlier run is not offered, since it may belong to another community at this level.
        offered = np.where(repeated & above.is_new[parents], above.stable_ids[parents], ABSENT)
        runs.append(
            align_in_blocks(result.summary, vertices, labels, rows, unused_id=above.next_id, offered=offered)
        )
    return runs


def earlier_levels(table: pa.Table, most: int = MAX_LEVELS) -> list[BlockTable]:
    """Return an earlier run's levels from the top down, each with its stable ids as `community`."""
    levels = min(most, max(count_levels(table.column_names, name) for name in (COMMUNITY, STABLE_ID)))
    return [MemoryTable(with_stable_ids(rows_at(table, level))) for level in range(1, levels + 1)]


def align_in_blocks(
    summary: Summary,
    vertices: BlockTable,
    labels: NDArray[np.integer[Any]],
    earlier: BlockTable,
    check_size: CheckSize = any_size,
    *,
    unused_id: int = 0,
    offered: Counts | int = ABSENT,
) -> AlignedRun:
    """Align the `labels` of a graph's `vertices` to an earlier run, a block of each table at a time.

    A community that is left over takes the id that it is `offered`, or else a new one, from `unused_id` on.
    """
    started = job_clock()
    earlier = earlier.map(with_stable_ids)
    old_ids, old_sizes, next_id = _earlier_communities(earlier)
    next_id = max(next_id, unused_id)
    check_size(max(len(old_ids), summary.communities))
    if len(old_ids):
        check_sides(vertices, earlier)
    earlier_ids = np.empty(len(labels), np.int64)

    def shared_labels() -> Iterator[tuple[Counts, Counts]]:
        for rows, block in vertices.numbered_blocks():
            earlier_ids[rows] = look_up(block, earlier)[0]
            shared = earlier_ids[rows] != ABSENT
            yield earlier_ids[rows][shared], labels[rows][shared].astype(np.int64, copy=False)

    cells = contingency_of_blocks(shared_labels(), check_size)
    stable_ids, is_new, changes, alignment = _match_communities(
        cells, old_ids, old_sizes, np.bincount(labels), next_id, offered
    )
    next_id = max(next_id, int(stable_ids.max()) + 1)
    timings = {**summary.timings, "align": job_clock() - started}
    summary = summary.model_copy(update={"alignment": alignment, "timings": timings})
    return AlignedRun(summary, vertices, labels, earlier_ids, stable_ids, is_new, next_id, changes)


def _earlier_communities(earlier: BlockTable) -> tuple[Counts, Counts, int]:
    """Return the earlier run's stable ids in order, the size of each, and the first id that is still free."""
    counted, next_id = [], 0
    for block in earlier.blocks():
        counted.append(np.unique(block["community"].to_numpy(), return_counts=True))
        if NEXT_STABLE_ID in block.column_names:
            next_id = max(next_id, pc.max(block[NEXT_STABLE_ID]).as_py() or 0)
    listed, counts = join_records(counted)
    ids, places = np.unique(listed, return_inverse=True)
    sizes = np.bincount(places, counts).astype(np.int64)
    return ids, sizes, max(next_id, int(ids.max(initial=-1)) + 1)


def _match_communities(
    cells: Contingency,
    old_ids: Counts,
    old_sizes: Counts,
    new_sizes: Counts,
    next_id: int,
    offered: Counts | int,
) -> tuple[Counts, NDArray[np.bool_], pa.Table, Alignment]:
    """Return each new community's stable id and whether that is new, the table of changes, and its totals."""
    old = np.searchsorted(old_ids, cells.row_labels)[cells.rows]
    new, counts = cells.column_labels[cells.columns], cells.counts
    close = np.flatnonzero(counts >= LEAST_SHARED * np.minimum(old_sizes[old], new_sizes[new]))
    matched = np.zeros(len(counts), bool)
    matched[close[greedy_matching(old[close], new[close], counts[close])]] = True
    new_ids = np.full(len(new_sizes), ABSENT)
    new_ids[new[matched]] = old_ids[old[matched]]
    is_new = new_ids == ABSENT
    new_ids = np.where(is_new, offered, new_ids)
    fresh = np.flatnonzero(new_ids == ABSENT)
    new_ids[fresh] = next_id + np.arange(len(fresh))

    # A community comes from, or goes to, its match and any other that holds most of its vertices.
    comes_from, goes_to = matched | (2 * counts > new_sizes[new]), matched | (2 * counts > old_sizes[old])
    born = np.flatnonzero(np.bincount(new[comes_from], minlength=len(new_ids)) == 0)
    ended = np.flatnonzero(np.bincount(old[goes_to], minlength=len(old_ids)) == 0)
    split, parts = _with_several_items(old[comes_from], new_ids[new[comes_from]])
    merged, sources = _with_several_items(new[goes_to], old_ids[old[goes_to]])
    events = {
        "born": (_lists(born[:0], len(born)), _lists(new_ids[born], len(born)), new_sizes[born]),
        "ended": (_lists(old_ids[ended], len(ended)), _lists(ended[:0], len(ended)), old_sizes[ended]),
        "split": (_lists(old_ids[split], len(split)), parts, old_sizes[split]),
        "merged": (sources, _lists(new_ids[merged], len(merged)), new_sizes[merged]),
    }
    changes = pa.concat_tables(
        pa.table([pa.repeat(kind, len(columns[0])), *columns], names=["kind", "before", "after", "size"])
        for kind, columns in events.items()
    )
    shared, kept = int(counts.sum()), int(counts[matched].sum())
    alignment = Alignment(
        kept=kept,
        moved=shared - kept,
        added=int(new_sizes.sum()) - shared,
        removed=int(old_sizes.sum()) - shared,
        continued=int(matched.sum()),
        **{kind: len(columns[0]) for kind, columns in events.items()},
    )
    return new_ids, is_new, changes, alignment


def with_stable_ids(table: pa.Table) -> pa.Table:
    """Return a partition with its stable ids as `community`, and any `next_stable_id` as an integer."""
    name = STABLE_ID if STABLE_ID in table.column_names else "community"
    if table[name].null_count:
        table = table.filter(table[name].is_valid())
    ids = _whole_numbers(table[name])
    if ids is None and name == STABLE_ID:
        raise InputError(f"each {STABLE_ID} must be a whole number from 0 to {MAX_STABLE_ID:,}")
    if ids is None:
        ids = number_ids([table[name].cast(pa.large_string())])[1][0].astype(np.int64)
    if NEXT_STABLE_ID not in table.column_names:
        return with_labels(table, ids)
    if _whole_numbers(table[NEXT_STABLE_ID].drop_null()) is None:
        raise InputError(f"{NEXT_STABLE_ID} must be a whole number from 0 to {MAX_STABLE_ID:,}")
    return with_labels(table, ids).append_column(NEXT_STABLE_ID, table[NEXT_STABLE_ID].cast(pa.int64()))


def _whole_numbers(column: pa.ChunkedArray) -> Counts | None:
    """Return a column as stable ids, or None. Text must be exact, since "07" is not the label "7"."""
    try:
        numbers = column.cast(pa.int64())
    except pa.ArrowException:
        return None
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and pc.not_equal(numbers.cast(column.type), column).combine_chunks().true_count:
        return None
    values: Counts = numbers.to_numpy()
    return values if values.min(initial=0) >= 0 and values.max(initial=0) <= MAX_STABLE_ID else None


def _with_several_items(owners: Counts, items: Counts) -> tuple[Counts, pa.Array]:
    """Return the owners of more than one item, and a sorted list of each one's items."""
    counts = np.bincount(owners)
    kept = counts[owners] > 1
    owners, items = owners[kept], items[kept]
    offsets = np.append(0, np.cumsum(counts[counts > 1]))
    return np.flatnonzero(counts > 1), pa.ListArray.from_arrays(offsets, items[np.lexsort((items, owners))])


def _lists(items: Counts, count: int) -> pa.Array:
    """Return `count` lists, each of one item, or all empty if there are no items."""
    return pa.ListArray.from_arrays(np.arange(count + 1) * (len(items) > 0), items)
