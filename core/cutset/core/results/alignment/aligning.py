"""Aligning a result to an earlier run, level by level, in memory or a block of vertices at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable, MemoryTable
from cutset.core.results.alignment.changes import report_changes
from cutset.core.results.alignment.dormant import (
    DormantCommunities,
    dormant_size,
    dormant_table,
    still_dormant,
)
from cutset.core.results.alignment.earlier_run import EarlierRun, KnownCommunities, as_earlier_run
from cutset.core.results.alignment.inheritance import inherited_ids
from cutset.core.results.alignment.overlaps import Labels, NewCommunities, Overlaps
from cutset.core.results.assignment import ABSENT, check_sides
from cutset.core.results.contingency import CheckSize, Counts, any_size
from cutset.core.results.levels import STABLE_ID, community_values, count_levels, name_at
from cutset.core.results.result import DORMANT, NEXT_STABLE_ID, Result
from cutset.core.results.summary import Alignment, Summary
from cutset.core.runtime.compile_hooks import job_clock


@dataclass(frozen=True)
class AlignedLevel:
    labels: Labels
    earlier_ids: Counts
    """Each vertex's stable id in the earlier run, or `ABSENT`."""
    stable_ids: Counts
    """One for each community."""
    is_new: NDArray[np.bool_]
    """Whether each community's id is from no other run."""
    changes: pa.Table
    totals: Alignment

    def moved(self, vertices: BlockTable) -> Iterator[pa.Table]:
        for rows, block in vertices.numbered_blocks():
            before, after = self.earlier_ids[rows], self.stable_ids[self.labels[rows]]
            moved = np.flatnonzero((before != after) & (before != ABSENT))
            table = block.take(moved).append_column("before", pa.array(before[moved]))
            yield table.append_column("after", pa.array(after[moved]))


@dataclass(frozen=True)
class AlignedRun:
    """What aligning adds to a result. Whatever has a row for each vertex is given a block at a time."""

    summary: Summary
    vertices: BlockTable
    levels: Sequence[AlignedLevel]
    dormant: Sequence[DormantCommunities]
    next_id: int

    def columns(self, rows: slice) -> dict[str, Counts]:
        """Return the further columns of a range of the vertices."""
        numbered = enumerate(self.levels, 1)
        ids = {name_at(number, STABLE_ID): level.stable_ids[level.labels[rows]] for number, level in numbered}
        return ids | {NEXT_STABLE_ID: np.full(len(ids[STABLE_ID]), self.next_id)}

    def tables(self) -> dict[str, Iterator[pa.Table]]:
        tables: dict[str, Iterator[pa.Table]] = {}
        for number, level in enumerate(self.levels, 1):
            tables[name_at(number, "changes")] = iter([level.changes])
            tables[name_at(number, "moved")] = level.moved(self.vertices)
        return tables | {DORMANT: dormant_table(self.dormant, self.vertices.empty().schema)}


def align_to(result: Result, earlier: Any, *, later: Any = None, unused_id: int = 0) -> Result:
    """Return `result` with a `stable_id` for each vertex, and the tables `changes`, `moved` and `dormant`.

    `earlier` is a result, a table of `vertex` and `community`, or a mapping from id to label. If it has no
    stable ids, its community numbers serve. Pairs of communities are matched from the largest overlap down.
    If it is a result, a community that it has only lately lost gets its id back. A community left over gets
    an id that the series has never used. Each lower level gets the same under its own names, such as
    `level_2_stable_id` and `level_2_changes`.

    To put a run into the middle of a series, give the run that comes `later`, whose ids the communities left
    over take if they match, and the series' first `unused_id`.

    >>> from cutset.core import Graph, partition
    >>> result = partition(Graph.from_edges([("a", "b"), ("c", "d")]))
    >>> align_to(result, {"c": 7, "d": 7}).stable_ids.tolist()
    [8, 8, 7, 7]
    """
    lower = [result.labels_at(level) for level in range(2, count_levels(result.columns) + 1)]
    vertices = MemoryTable(result.vertices)
    run = align_in_blocks(
        result.summary, vertices, result.labels, earlier, lower=lower, later=later, unused_id=unused_id
    )
    tables = {**result.tables, **{name: pa.concat_tables(rows) for name, rows in run.tables().items()}}
    columns = {**result.columns, **run.columns(slice(None))}
    return replace(result, summary=run.summary, columns=columns, tables=tables)


def align_in_blocks(
    summary: Summary,
    vertices: BlockTable,
    labels: Labels,
    earlier: Any,
    check_size: CheckSize = any_size,
    *,
    lower: Sequence[Labels] = (),
    later: Any = None,
    unused_id: int = 0,
) -> AlignedRun:
    """Align the `labels` of a graph's `vertices`, and any `lower` levels, a block of each table at a time.

    Each level is aligned to the same one of the earlier run, or to its lowest if it has fewer. All draw
    their new ids from one counter, so none is used again when a level comes and goes.
    """
    started, own = job_clock(), [labels, *lower]
    before, known_later = as_earlier_run(earlier), list[KnownCommunities]()
    if later is not None:
        known_later += map(as_earlier_run(later).communities, range(1, len(own) + 1))
    depth = max(len(own), before.levels_with_ids)
    known = [_known_at(before, level, depth) for level in range(1, max(depth, before.dormant_levels) + 1)]
    others = [*(each for by_absence in known for each in by_absence.values()), *known_later]
    next_id = max(unused_id, *(each.next_id for each in others))
    if len(known[0][0].ids):
        check_sides(vertices, known[0][0].rows)
    levels, dormant = list[AlignedLevel](), list[DormantCommunities]()
    bipartite = vertices.has_column("side")
    for level, by_absence in enumerate(known, 1):
        # The lowest level stands for those that this run lacks, whose communities may return with them.
        new = NewCommunities(vertices, own[min(level, len(own)) - 1], check_size)
        earlier_ids = np.empty(len(labels), np.int64) if level <= len(own) else None
        overlaps = {
            runs: new.overlaps(each, None if runs else earlier_ids) for runs, each in by_absence.items()
        }
        if earlier_ids is not None:
            following = new.overlaps(known_later[level - 1]) if known_later else None
            above = levels[-1] if levels else None
            levels.append(_align_level(new, earlier_ids, overlaps, following, above, next_id))
            next_id = max(next_id, int(levels[-1].stable_ids.max()) + 1)
        dormant += still_dormant(level, overlaps, levels[-1].stable_ids, bipartite=bipartite)
    report = {
        "alignment": levels[0].totals,
        "level_alignments": [level.totals for level in levels[1:]],
        "dormant": dormant_size(dormant),
        "timings": {**summary.timings, "align": job_clock() - started},
    }
    return AlignedRun(summary.model_copy(update=report), vertices, levels, dormant, next_id)


def _known_at(run: EarlierRun, level: int, depth: int) -> dict[int, KnownCommunities]:
    """Return a level's communities by how many runs they have missed. Below `depth`, all are dormant."""
    return ({0: run.communities(level)} if level <= depth else {}) | run.dormant_communities(level)


def _align_level(
    new: NewCommunities,
    earlier_ids: Counts,
    known: dict[int, Overlaps],
    later: Overlaps | None,
    above: AlignedLevel | None,
    next_id: int,
) -> AlignedLevel:
    earlier, dormant = known[0], [overlaps for absent_runs, overlaps in known.items() if absent_runs]
    ids = inherited_ids(len(new.sizes), earlier, dormant, later)
    is_new = ids == ABSENT
    if above is not None:
        # A new community that is not divided has one id at both levels. One from another run is not passed
        # down, since it may belong to another community at this level.
        parents = community_values(new.labels, above.labels)
        repeated = is_new & above.is_new[parents] & (new.sizes == np.bincount(above.labels)[parents])
        ids[repeated] = above.stable_ids[parents[repeated]]
    fresh = np.flatnonzero(ids == ABSENT)
    ids[fresh] = next_id + np.arange(len(fresh))
    return AlignedLevel(
        new.labels, earlier_ids, ids, is_new, *report_changes(ids, new.sizes, earlier, dormant)
    )
