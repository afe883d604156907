"""Following communities from one run to the next: stable ids, and a report of what changed."""

from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.comparison import Counts, overlaps
from cutset.core.errors import InputError
from cutset.core.graph.ids import number_ids
from cutset.core.results.assignment import align, as_assignment
from cutset.core.results.matching import greedy_matching
from cutset.core.results.result import NEXT_STABLE_ID, STABLE_ID, Alignment, Result

LEAST_SHARED = 0.3
"""A community can take over an earlier one's id only if they share this much of the smaller of the two."""
MAX_STABLE_ID = 2**52
"""With room to count on, below the integers that JSON readers and spreadsheets round."""
NO_EARLIER_RUN: dict[str, list[Any]] = {"vertex": [], "community": []}
"""The columns to align the first run of a series to."""

Flows = tuple[Counts, Counts, Counts]


class Following(NamedTuple):
    """How a run's communities follow from an earlier run's."""

    stable_ids: Counts
    """One for each community."""
    next_id: int
    changes: pa.Table
    alignment: Alignment

    def columns(self, labels: Counts) -> dict[str, Counts]:
        """Return the further columns of vertices that have these labels."""
        return {STABLE_ID: self.stable_ids[labels], NEXT_STABLE_ID: np.full(len(labels), self.next_id)}


def align_to(result: Result, earlier: Any) -> Result:
    """Return `result` with a `stable_id` for each vertex, and the tables `changes` and `moved`.

    `earlier` is a result, a table of `vertex` and `community`, or a mapping from id to label. If it has no
    stable ids, its community numbers serve. Pairs of communities are matched from the largest overlap down,
    and a community left over gets an id that the series has never used.

    >>> from cutset.core import Graph, partition
    >>> result = partition(Graph.from_edges([("a", "b"), ("c", "d")]))
    >>> align_to(result, {"c": 7, "d": 7}).stable_ids.tolist()
    [8, 8, 7, 7]
    """
    started = perf_counter()
    table, next_id = earlier_ids(as_assignment(earlier))
    old_ids, old_sizes = np.unique(table["community"].to_numpy(), return_counts=True)
    shared, before = earlier_labels(result.vertices, table, old_ids)
    after = result.labels[shared]
    found = follow(old_ids, old_sizes, np.bincount(result.labels), flows(before, after), next_id)
    moved = moved_rows(result.vertices, shared, old_ids.take(before), found.stable_ids.take(after))
    timings = {**result.summary.timings, "align": perf_counter() - started}
    return replace(
        result,
        summary=result.summary.model_copy(update={"alignment": found.alignment, "timings": timings}),
        columns={**result.columns, **found.columns(result.labels)},
        tables={**result.tables, "changes": found.changes, "moved": moved},
    )


def follow(old_ids: Counts, old_sizes: Counts, new_sizes: Counts, cells: Flows, next_id: int) -> Following:
    """Match the communities of two runs, given their `flows`."""
    old, new, counts = cells
    close = np.flatnonzero(counts >= LEAST_SHARED * np.minimum(old_sizes[old], new_sizes[new]))
    matched = np.zeros(len(counts), bool)
    matched[close[greedy_matching(old[close], new[close], counts[close])]] = True
    new_ids = np.full(len(new_sizes), -1)
    new_ids[new[matched]] = old_ids[old[matched]]
    fresh = np.flatnonzero(new_ids < 0)
    new_ids[fresh] = next_id + np.arange(len(fresh))

    comes_from, goes_to = matched | (2 * counts > new_sizes[new]), matched | (2 * counts > old_sizes[old])
    born = np.flatnonzero(np.bincount(new[comes_from], minlength=len(new_ids)) == 0)
    ended = np.flatnonzero(np.bincount(old[goes_to], minlength=len(old_ids)) == 0)
    split, parts = _several(old[comes_from], new_ids[new[comes_from]])
    merged, sources = _several(new[goes_to], old_ids[old[goes_to]])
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
        continued=len(new_ids) - len(fresh),
        **{kind: len(columns[0]) for kind, columns in events.items()},
    )
    return Following(new_ids, next_id + len(fresh), changes, alignment)


def moved_rows(vertices: pa.Table, shared: Counts, before: Counts, after: Counts) -> pa.Table:
    """Return those of the `shared` vertices whose stable ids differ, with both ids."""
    differs = np.flatnonzero(before != after)
    moved = vertices.take(shared[differs]).append_column("before", pa.array(before[differs]))
    return moved.append_column("after", pa.array(after[differs]))


def earlier_ids(table: pa.Table) -> tuple[pa.Table, int]:
    """Return a partition with its stable ids as `community`, and the first id that is still free."""
    name = STABLE_ID if STABLE_ID in table.column_names else "community"
    if table[name].null_count:
        table = table.filter(table[name].is_valid())
    ids = _whole_numbers(table[name])
    if ids is None and name == STABLE_ID:
        raise InputError(f"each {STABLE_ID} must be a whole number from 0 to {MAX_STABLE_ID:,}")
    if ids is None:
        ids = number_ids([table[name].cast(pa.large_string())])[1][0].astype(np.int64)
    next_id = int(ids.max(initial=-1)) + 1
    if NEXT_STABLE_ID in table.column_names:
        if (counter := _whole_numbers(table[NEXT_STABLE_ID].drop_null())) is None:
            raise InputError(f"{NEXT_STABLE_ID} must be a whole number from 0 to {MAX_STABLE_ID:,}")
        next_id = int(counter.max(initial=next_id))
    keys = table.select([key for key in ("vertex", "side") if key in table.column_names])
    return keys.append_column("community", pa.array(ids)), next_id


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


def earlier_labels(vertices: pa.Table, earlier: pa.Table, old_ids: Counts) -> tuple[Counts, Counts]:
    """Return the positions of the vertices that both runs have, and each one's place among `old_ids`."""
    if not len(earlier):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    found = align(vertices, earlier)
    shared = np.flatnonzero(found.listed)
    return shared, np.searchsorted(old_ids, found.names.cast(pa.int64()).to_numpy())[found.labels[shared]]


def flows(before: Counts, after: Counts) -> Flows:
    """Return each pair of an earlier and a later community that share vertices, and how many."""
    if not len(before):
        return before, after, before
    cells = overlaps(before, after)
    old, new = (np.flatnonzero(np.bincount(labels)) for labels in (before, after))
    return old[cells.rows], new[cells.columns], cells.counts


def _several(owners: Counts, items: Counts) -> tuple[Counts, pa.Array]:
    """Return the owners of more than one item, and a sorted list of each one's items."""
    counts = np.bincount(owners)
    kept = counts[owners] > 1
    owners, items = owners[kept], items[kept]
    offsets = np.append(0, np.cumsum(counts[counts > 1]))
    return np.flatnonzero(counts > 1), pa.ListArray.from_arrays(offsets, items[np.lexsort((items, owners))])


def _lists(items: Counts, count: int) -> pa.Array:
    """Return `count` lists, each of one item, or all empty if there are no items."""
    return pa.ListArray.from_arrays(np.arange(count + 1) * (len(items) > 0), items)
