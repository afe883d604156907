"""Partitions from other programs, which number the vertices or write their ids in another way.

METIS and Pajek give a label for each vertex in order, and Infomap gives each vertex's number. Such a table is
marked in its metadata, and gets the real ids once the vertices that it is meant for are known.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.errors import InputError
from cutset.core.graph.ids import WITH_POINT_PATTERN

_MARK = b"cutset.vertices"


def by_position(labels: pa.Array) -> pa.Table:
    """Return the partition that has a label for each vertex in order. Taken alone, its ids count from 1."""
    columns = {"vertex": np.arange(1, len(labels) + 1), "community": labels}
    return pa.table(columns, metadata={_MARK: b"positions"})


def by_number(numbers: pa.Array, labels: pa.Array) -> pa.Table:
    """Return a partition that gives vertices by the numbers that they have in the graph's file."""
    return pa.table({"vertex": numbers, "community": labels}, metadata={_MARK: b"numbers"})


def with_ids_of(partition: pa.Table, vertices: pa.Table) -> pa.Table:
    """Return a partition with its vertices under the ids that they have in `vertices`."""
    mark, ids = _mark(partition), vertices["vertex"]
    if mark is None:
        return _without_points(partition) if pa.types.is_integer(ids.type) else partition
    # A reader that names vertices by their labels keeps their numbers as the attribute `id`.
    numbers = vertices["id"] if "id" in vertices.column_names and _are_numbers(vertices["id"]) else ids
    if not _are_numbers(numbers):
        raise InputError(
            "the partition gives vertices by number, and here they have only names; "
            "give it the columns vertex and community, or read the graph with --vertex-ids id"
        )
    keys = vertices.select([name for name in ("vertex", "side") if name in vertices.column_names])
    if mark == b"positions":
        return keys.append_column("community", partition["community"].take(_lines(numbers, len(partition))))
    if numbers is ids:
        return partition
    places = pc.index_in(partition["vertex"], numbers.combine_chunks())
    return keys.take(places.drop_null()).append_column(
        "community", partition["community"].filter(places.is_valid())
    )


def with_common_ids(first: pa.Table, second: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Return two partitions, each under the other's ids where those are the more exact."""
    marks = [_mark(first), _mark(second)]
    if marks[0] and marks[0] == marks[1]:
        return first, second
    if marks[0] == b"positions" or (marks[0] and not marks[1]):
        return with_ids_of(first, second), second
    if marks[1]:
        return first, with_ids_of(second, first)
    return with_ids_of(first, second), with_ids_of(second, first)


def _mark(partition: pa.Table) -> bytes | None:
    mark: bytes | None = (partition.schema.metadata or {}).get(_MARK)
    return mark


def _are_numbers(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type)) and not column.null_count


def _lines(numbers: pa.ChunkedArray, count: int) -> NDArray[Any]:
    """Return the line, counted from 0, that has the label of each numbered vertex."""
    values: NDArray[Any] = numbers.to_numpy()
    lowest, highest = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    # An edge list lacks the vertices that have no edges, but its first or last number may settle the count.
    if lowest == 0 and highest < count:
        return values
    if lowest >= 1 and highest == count:
        return np.asarray(values - 1)
    raise InputError(
        f"the partition has a label for each of {count:,} vertices in order, "
        f"but there are {len(values):,}, numbered from {lowest:,} to {highest:,}"
    )


def _without_points(partition: pa.Table) -> pa.Table:
    """Turn ids such as `7.0` into `7`."""
    ids = partition["vertex"]
    if not (pa.types.is_string(ids.type) or pa.types.is_large_string(ids.type)):
        return partition
    whole = pc.replace_substring_regex(ids, f"^{WITH_POINT_PATTERN}$", r"\1")
    return partition.set_column(partition.column_names.index("vertex"), "vertex", whole)
