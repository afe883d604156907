"""The levels of a result: the names of their columns and tables, and the table of how they nest.

Level 1 is `community`, and each level after it divides the one before. Every level labels every vertex, so
a community that is not divided is repeated at the next level.
"""

import re
from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import ParameterError
from cutset.core.results.summary import Summary

MAX_LEVELS = 16
COMMUNITY = "community"
STABLE_ID = "stable_id"
LEVEL_COLUMN = re.compile(rf"level_[0-9]+(_{STABLE_ID})?")
"""The names of the columns that the levels below the top add."""


def name_at(level: int, name: str = COMMUNITY) -> str:
    """Return what a level calls a column, table or file of the top level.

    >>> name_at(1), name_at(2), name_at(2, "stable_id")
    ('community', 'level_2', 'level_2_stable_id')
    """
    if level == 1:
        return name
    return f"level_{level}" if name == COMMUNITY else f"level_{level}_{name}"


def count_levels(columns: Collection[str], name: str = COMMUNITY) -> int:
    """Return how many levels have the column `name` among these. The top level always counts."""
    levels = 1
    while name_at(levels + 1, name) in columns:
        levels += 1
    return levels


def community_count(summary: Summary, level: int) -> int:
    """Return how many communities a level has, or refuse a level that the result does not have."""
    counts = [summary.communities]
    while (name := count_name(len(counts) + 1)) in summary.details:
        counts.append(summary.details[name])
    check_level(level, len(counts))
    return counts[level - 1]


def count_name(level: int) -> str:
    """Return the name, among a summary's details, of the number of communities at a lower level."""
    return name_at(level, "communities")


def check_level(level: object, levels: int) -> None:
    """Refuse a level that a result with this many does not have."""
    if isinstance(level, bool) or not isinstance(level, Integral) or not 1 <= int(level) <= levels:
        has = "only level 1" if levels == 1 else f"levels 1 to {levels}"
        raise ParameterError(f"there is no level {level!r}: the result has {has}")


def rows_at(rows: pa.Table, level: int) -> pa.Table:
    """Return rows of a result with one of its levels as `community`, and that level's ids as `stable_id`."""
    for name in (COMMUNITY, STABLE_ID):
        if level > 1 and name in rows.column_names:
            place, own = rows.column_names.index(name), name_at(level, name)
            # A result may have stable ids for its top level alone, and those say nothing of this one.
            has_own = own in rows.column_names
            rows = rows.set_column(place, name, rows[own]) if has_own else rows.remove_column(place)
    return rows


def community_values(labels: NDArray[np.integer[Any]], values: NDArray[Any]) -> NDArray[np.int64]:
    """Return for each community the value that all its vertices have, such as their parent or stable id."""
    found = np.empty(int(labels.max()) + 1, np.int64)
    found[labels] = values
    return found


def hierarchy_table(levels: Sequence[NDArray[np.int64]]) -> pa.Table:
    """Return a row for each community of each level, given the labels of the levels from the top down.

    A community is `final` if no lower level divides it, and `repeated` if it is all of its `parent`.
    """
    sizes = [np.bincount(labels) for labels in levels]
    tables = []
    for above, labels in enumerate(levels):
        size = sizes[above]
        parent = community_values(labels, levels[above - 1]) if above else None
        columns = {
            "level": np.full(len(size), above + 1),
            COMMUNITY: np.arange(len(size)),
            "parent": pa.nulls(len(size), pa.int64()) if parent is None else parent,
            "size": size,
            "final": size == sizes[-1][community_values(labels, levels[-1])],
            "repeated": np.zeros(len(size), bool) if parent is None else size == sizes[above - 1][parent],
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables).combine_chunks()
