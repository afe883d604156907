"""The run that another is aligned to: its levels under their stable ids, and its dormant communities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.blocks.block_table import BlockTable, in_blocks
from cutset.core.blocks.exchange import join_records
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.graph.ids import number_ids
from cutset.core.results.assignment import as_assignment, with_labels
from cutset.core.results.contingency import Counts
from cutset.core.results.levels import COMMUNITY, MAX_LEVELS, STABLE_ID, count_levels, rows_at
from cutset.core.results.result import DORMANT, NEXT_STABLE_ID, Result

MAX_STABLE_ID = 2**52
"""Leaves room for more ids below 2**53, from which JSON readers and spreadsheets round integers."""
MAX_ABSENT_RUNS = 3
"""A community can get its id back after missing this many runs in a row."""
NO_EARLIER_RUN: dict[str, list[Any]] = {"vertex": [], "community": []}
"""The columns to align the first run of a series to."""


@dataclass(frozen=True)
class KnownCommunities:
    """Communities that have stable ids and share no vertex: one level of one run, or a part of that."""

    rows: BlockTable
    """Their members, each with its stable id as `community`."""
    ids: Counts
    """In rising order."""
    sizes: Counts
    next_id: int
    """The first id that the rows show to be free."""

    @classmethod
    def of(cls, rows: BlockTable) -> Self:
        rows, counted, next_id = rows.map(_with_stable_ids), [], 0
        for block in rows.blocks():
            counted.append(np.unique(block["community"].to_numpy(), return_counts=True))
            if NEXT_STABLE_ID in block.column_names:
                next_id = max(next_id, pc.max(block[NEXT_STABLE_ID]).as_py() or 0)
        listed, counts = join_records(counted)
        ids, places = np.unique(listed, return_inverse=True)
        sizes = np.bincount(places, counts).astype(np.int64)
        return cls(rows, ids, sizes, max(next_id, int(ids.max(initial=-1)) + 1))


@dataclass(frozen=True)
class EarlierRun:
    rows: BlockTable
    """A result's rows, or any partition."""
    dormant: BlockTable | None = None
    """Its table `dormant`, if that came with it."""

    @property
    def levels_with_ids(self) -> int:
        return min(count_levels(self.rows.empty().column_names, STABLE_ID), MAX_LEVELS)

    @property
    def levels(self) -> int:
        own = min(count_levels(self.rows.empty().column_names, COMMUNITY), MAX_LEVELS)
        return max(own, self.levels_with_ids)

    @property
    def dormant_levels(self) -> int:
        return max((level for level, _ in self._dormant_groups), default=0)

    def communities(self, level: int) -> KnownCommunities:
        """Return a level, or the lowest if the run has fewer."""
        level = min(level, self.levels)
        return KnownCommunities.of(self.rows.map(lambda rows: rows_at(rows, level)))

    def dormant_communities(self, level: int) -> dict[int, KnownCommunities]:
        """Return the dormant communities of a level, by how many runs they have missed."""
        if (dormant := self.dormant) is None:
            return {}
        level = min(level, max(self.levels, self.dormant_levels))

        def having_missed(runs: int) -> KnownCommunities:
            chosen = (pc.field("level") == level) & (pc.field("absent_runs") == runs)
            return KnownCommunities.of(dormant.map(lambda rows: rows.filter(chosen)))

        return {runs: having_missed(runs) for own, runs in self._dormant_groups if own == level}

    @cached_property
    def _dormant_groups(self) -> list[tuple[int, int]]:
        """Each level and number of absent runs that the table `dormant` has rows of."""
        blocks = () if self.dormant is None else self.dormant.blocks()
        groups = (
            block.group_by(["level", "absent_runs"], use_threads=False).aggregate([]) for block in blocks
        )
        return sorted({(row["level"], row["absent_runs"]) for found in groups for row in found.to_pylist()})


def as_earlier_run(given: Any, graph: Graph | None = None) -> EarlierRun:
    """Return blocks of a result's rows, or anything that `as_assignment` takes, as a run to align to."""
    if isinstance(given, EarlierRun):
        return given
    rows = given if isinstance(given, BlockTable) else in_blocks(as_assignment(given, graph))
    dormant = given.tables.get(DORMANT) if isinstance(given, Result) else None
    return EarlierRun(rows, None if dormant is None else in_blocks(dormant))


def _with_stable_ids(table: pa.Table) -> pa.Table:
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
