"""Telling from Parquet's statistics which row groups to read, and which of their columns need no test."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.errors import InputError
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.predicates import Predicate, predicates_of
from cutset.io.read.tables.names import find_column

GroupPlan = dict[int, set[str]]
"""The row groups of a file that may hold a chosen row, each with the columns in which every cell passes."""
_TIME_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
_PLAIN_TYPES = {"INT32": pa.int64(), "INT64": pa.int64(), "FLOAT": pa.float32(), "DOUBLE": pa.float64()}


def named_predicates(options: ReadOptions, names: Sequence[str]) -> list[tuple[str, Predicate]]:
    """Return each predicate with the exact name of its column."""
    return [(names[find_column(names, each.column)], each) for each in predicates_of(options)]


def plan_groups(
    footers: Sequence[pq.FileMetaData], predicates: Sequence[tuple[str, Predicate]]
) -> list[GroupPlan]:
    """Return a plan for each file. The predicates come with their columns' names in the files."""
    starts = np.cumsum([0, *(footer.num_row_groups for footer in footers)]).tolist()
    possible = np.ones(starts[-1], bool)
    settled = {name: possible.copy() for name, _ in predicates}
    for name, predicate in predicates:
        passes = np.zeros(len(possible), bool)
        for kind, statistics in _statistics_by_type(footers, name).items():
            numbers, lowest, highest, are_full = zip(*statistics, strict=True)
            places = np.array(numbers, np.int64)
            bounds = pa.array(lowest, kind), pa.array(highest, kind)
            # The reader reports a condition that does not fit its column.
            with suppress(InputError):
                possible[places] &= predicate.may_pass(*bounds)
                passes[places] = predicate.must_pass(*bounds) & np.array(are_full, bool)
        settled[name] &= passes
    return [
        {
            group: {name for name, passes in settled.items() if passes[start + group]}
            for group in range(footer.num_row_groups)
            if possible[start + group]
        }
        for footer, start in zip(footers, starts, strict=False)
    ]


def runs_of(plan: GroupPlan, tested: Collection[str]) -> Iterator[tuple[list[int], set[str]]]:
    """Yield consecutive row groups in which the same ones of the `tested` columns need not be read."""
    for unread, groups in groupby(plan, lambda group: plan[group].intersection(tested)):
        yield list(groups), unread


def gaps_between(footers: Iterable[pq.FileMetaData], plans: Iterable[GroupPlan]) -> dict[int, int]:
    """Return how many rows the plans skip, by how many are read before them."""
    gaps, read = dict[int, int](), 0
    for footer, plan in zip(footers, plans, strict=True):
        for group in range(footer.num_row_groups):
            rows = footer.row_group(group).num_rows
            if group in plan:
                read += rows
            else:
                gaps[read] = gaps.get(read, 0) + rows
    return gaps


def _statistics_by_type(
    footers: Sequence[pq.FileMetaData], name: str
) -> dict[pa.DataType, list[tuple[Any, ...]]]:
    """Return each row group's place, a column's bounds there, and whether it is free of nulls."""
    found: dict[pa.DataType, list[tuple[Any, ...]]] = {}
    start, schema, leaf, kind = 0, None, 0, None
    for footer in footers:
        if schema is None or not footer.schema.equals(schema):
            schema = footer.schema
            leaf, kind = _find_leaf(schema, name)
        for group in range(footer.num_row_groups if kind is not None else 0):
            facts = footer.row_group(group).column(leaf).statistics
            if facts is not None and facts.has_min_max:
                # A writer may have cut long text short inside a character.
                with suppress(UnicodeError):
                    is_raw = pa.types.is_temporal(kind)
                    bounds = (facts.min_raw, facts.max_raw) if is_raw else (facts.min, facts.max)
                    found.setdefault(kind, []).append((start + group, *bounds, facts.null_count == 0))
        start += footer.num_row_groups
    return found


def _find_leaf(schema: pq.ParquetSchema, name: str) -> tuple[int, pa.DataType | None]:
    """Return a column's number in a Parquet file, and the type of its statistics if they can be used."""
    for leaf in range(len(schema)):
        if (column := schema.column(leaf)).path == column.name == name:
            logical = json.loads(column.logical_type.to_json())
            match column.logical_type.type:
                case "TIMESTAMP":
                    return leaf, pa.timestamp(_TIME_UNITS[logical["timeUnit"]])
                case "DATE":
                    return leaf, pa.date32()
                case "STRING":
                    return leaf, pa.string()
                case "INT":
                    return leaf, pa.int64() if logical["isSigned"] else pa.uint64()
                case "NONE":
                    return leaf, _PLAIN_TYPES.get(column.physical_type)
    return 0, None
