"""Vertex ids: their types, their canonical order and their positions."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.errors import InputError, LimitError

MAX_VERTICES = 2**31 - 1


def id_column(values: Any) -> pa.ChunkedArray:
    """Return ids from Arrow, NumPy or a list as an Arrow column of integers or text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values)
    column = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.null_count:
        first = pc.index(column.is_null(), True).as_py() + 1
        raise InputError(f"row {first} has no vertex id ({column.null_count} such rows)")
    if pa.types.is_integer(column.type):
        return column
    try:
        # Whole numbers turn into floats on their way through pandas or a stacked NumPy array.
        return column.cast(pa.int64() if pa.types.is_floating(column.type) else pa.large_string())
    except pa.ArrowException as error:
        raise InputError(f"vertex ids must be whole numbers or text, not {column.type}: {error}") from error


def common_type(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """Cast id columns to the first of int64, uint64 and text that holds them all."""
    if all(pa.types.is_integer(column.type) for column in columns if len(column)):
        for kind in (pa.int64(), pa.uint64()):
            try:
                return [column.cast(kind) for column in columns]
            except pa.ArrowInvalid:
                continue
    return [column.cast(pa.large_string()) for column in columns]


def number_ids(columns: Iterable[Any]) -> tuple[pa.Array, list[Indices]]:
    """Return the distinct ids of the columns in sorted order, and each column as positions among them."""
    typed = common_type([id_column(column) for column in columns])
    whole = pa.chunked_array([chunk for column in typed for chunk in column.chunks], type=typed[0].type)
    encoded = whole.dictionary_encode().combine_chunks()
    if len(encoded.dictionary) > MAX_VERTICES:
        raise LimitError(f"a graph can have at most {MAX_VERTICES:,} vertices")
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    rank = np.empty(len(order), np.uint32)
    rank[order] = np.arange(len(order), dtype=np.uint32)
    positions = rank[encoded.indices.to_numpy()]
    ends = np.cumsum([len(column) for column in typed])
    return encoded.dictionary.take(order), np.split(positions, ends[:-1])


def order_objects(objects: Iterable[Any]) -> tuple[pa.Array, NDArray[np.object_]]:
    """Sort distinct Python ids canonically. Return their Arrow form and the objects in that order.

    The Arrow form is int64 if every id is an integer that fits, and otherwise each id's `str`.
    """
    items = list(objects)
    whole = all(
        isinstance(item, int | np.integer) and not isinstance(item, bool) and -(2**63) <= item < 2**63
        for item in items
    )
    keys = pa.array(items, pa.int64()) if whole else pa.array(map(_as_text, items), pa.large_string())
    order = pc.sort_indices(keys).to_numpy()
    keys = keys.take(order)
    clashes = keys[1:].filter(pc.equal(keys[1:], keys[:-1]))
    if len(clashes):
        raise InputError(f"two different vertex ids are both written {clashes[0].as_py()!r}")
    return keys, np.fromiter(items, object, len(items))[order]


def _as_text(item: object) -> str:
    # A set prints in hash order, which differs between processes.
    if isinstance(item, frozenset):
        return "{" + ", ".join(sorted(map(repr, item))) + "}"
    return str(item)
