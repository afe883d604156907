"""The report of what became of the earlier run's communities: the table `changes`, and its totals."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from cutset.core.results.alignment.overlaps import Overlaps
from cutset.core.results.contingency import Counts
from cutset.core.results.summary import Alignment


def report_changes(
    new_ids: Counts, new_sizes: Counts, earlier: Overlaps, dormant: Collection[Overlaps]
) -> tuple[pa.Table, Alignment]:
    old, new, counts = earlier.old, earlier.new, earlier.counts
    old_ids, old_sizes = earlier.known.ids, earlier.known.sizes
    matched, continues = earlier.old_ids == new_ids[new], np.isin(new_ids, old_ids)
    is_back = np.zeros(len(new_ids), bool)
    for each in dormant:
        is_back |= ~continues & np.isin(new_ids, each.known.ids)

    # A community comes from, or goes to, its match and any other that holds most of its vertices.
    comes_from, goes_to = matched | (2 * counts > new_sizes[new]), matched | (2 * counts > old_sizes[old])
    has_source = np.bincount(new[comes_from], minlength=len(new_ids)) > 0
    has_heir = np.bincount(old[goes_to], minlength=len(old_ids)) > 0
    born, returned = np.flatnonzero(~(has_source | continues | is_back)), np.flatnonzero(is_back)
    ended = np.flatnonzero(~(has_heir | np.isin(old_ids, new_ids)))
    split, parts = _with_several_items(old[comes_from], new_ids[new[comes_from]])
    merged, sources = _with_several_items(new[goes_to], old_ids[old[goes_to]])

    def arrivals(which: Counts) -> tuple[pa.Array, pa.Array, Counts]:
        return _lists(which[:0], len(which)), _lists(new_ids[which], len(which)), new_sizes[which]

    events = {
        "born": arrivals(born),
        "returned": arrivals(returned),
        "ended": (_lists(old_ids[ended], len(ended)), _lists(ended[:0], len(ended)), old_sizes[ended]),
        "split": (_lists(old_ids[split], len(split)), parts, old_sizes[split]),
        "merged": (sources, _lists(new_ids[merged], len(merged)), new_sizes[merged]),
    }
    changes = pa.concat_tables(
        pa.table([pa.repeat(kind, len(columns[0])), *columns], names=["kind", "before", "after", "size"])
        for kind, columns in events.items()
    )
    shared, kept = int(counts.sum()), int(counts[matched].sum())
    return changes, Alignment(
        kept=kept,
        moved=shared - kept,
        added=int(new_sizes.sum()) - shared,
        removed=int(old_sizes.sum()) - shared,
        continued=int(continues.sum()),
        **{kind: len(columns[0]) for kind, columns in events.items()},
    )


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
