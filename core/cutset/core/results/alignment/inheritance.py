"""Which known id each new community takes, if any."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from cutset.core.blocks.exchange import join_records
from cutset.core.results.alignment.overlaps import Overlaps
from cutset.core.results.assignment import ABSENT
from cutset.core.results.contingency import Counts
from cutset.core.results.matching import greedy_matching

LEAST_SHARED = 0.3
"""To pass an id on, two communities share this much of the smaller. To get it back, of the larger."""
_SIMILARITY_STEPS = 2**40


def inherited_ids(
    communities: int, earlier: Overlaps, dormant: Collection[Overlaps], later: Overlaps | None
) -> Counts:
    """Return each new community's id, or `ABSENT` if it needs a new one. No id is given twice.

    Those that return choose first, then the heirs of the `earlier` run, then those that a `later` run has.
    """
    ids = np.full(communities, ABSENT)
    if dormant:
        _hand_over(ids, *_returns(communities, earlier, dormant))
    _hand_over(ids, *_entries(earlier, _are_close(earlier)))
    if later is not None:
        # An id that the earlier run had, and that found no heir, has ended here.
        _hand_over(ids, *_entries(later, _are_close(later) & ~np.isin(later.old_ids, earlier.known.ids)))
    return ids


def _returns(
    communities: int, earlier: Overlaps, dormant: Collection[Overlaps]
) -> tuple[Counts, Counts, Counts]:
    """Return the id, the new community and the weight of each pair that may be a community's return.

    The new one must be more like the dormant one than like any of the earlier run. So two that have merged
    stay as they are, and get their own ids again only once they part.
    """
    likest = np.zeros(communities)
    np.maximum.at(likest, earlier.new, earlier.jaccard)
    found = []
    for each in dormant:
        alike = each.counts >= LEAST_SHARED * np.maximum(each.old_sizes, each.new_sizes)
        alike &= (similarity := each.jaccard) > likest[each.new]
        found.append((*_entries(each, alike), (similarity[alike] * _SIMILARITY_STEPS).astype(np.int64)))
    old_ids, new, counts, weights = join_records(found)

    # The id may still be in use, by a remnant of the community or by what it merged with. If that has an heir
    # with no other id to return to, the heir loses it only to a claim that is over twice as large.
    heirs = ~np.isin(earlier.new, new)
    rival = np.zeros(len(earlier.known.ids), np.int64)
    np.maximum.at(rival, earlier.old[heirs], earlier.counts[heirs])
    in_use, prevails = np.isin(old_ids, earlier.known.ids), np.ones(len(new), bool)
    prevails[in_use] = counts[in_use] > 2 * rival[np.searchsorted(earlier.known.ids, old_ids[in_use])]
    return old_ids[prevails], new[prevails], weights[prevails]


def _are_close(overlaps: Overlaps) -> NDArray[np.bool_]:
    return overlaps.counts >= LEAST_SHARED * np.minimum(overlaps.old_sizes, overlaps.new_sizes)


def _entries(overlaps: Overlaps, chosen: NDArray[np.bool_]) -> tuple[Counts, Counts, Counts]:
    return overlaps.old_ids[chosen], overlaps.new[chosen], overlaps.counts[chosen]


def _hand_over(ids: Counts, old_ids: Counts, new: Counts, weights: Counts) -> None:
    """Give ids that are still free to communities that still have none, from the heaviest pair down."""
    is_open = (ids[new] == ABSENT) & ~np.isin(old_ids, ids)
    old_ids, new = old_ids[is_open], new[is_open]
    taken = greedy_matching(np.unique(old_ids, return_inverse=True)[1], new, weights[is_open])
    ids[new[taken]] = old_ids[taken]
