"""Tests and conversions on Arrow arrays of text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def can_be_text(kind: pa.DataType) -> bool:
    """Whether the values of a type can be cast to text, unlike lists, structs and bytes."""
    if pa.types.is_dictionary(kind):
        return can_be_text(kind.value_type)
    tests = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_string_view, is_text)
    return any(test(kind) for test in tests) and not pa.types.is_interval(kind)


def as_ids(cells: pa.Array) -> pa.Array:
    """Return text cells as int64 if each number prints exactly as it was written, or else unchanged."""
    if not len(cells) or cells.null_count:
        return cells
    offsets, data = _buffers(cells)
    # Arrow also parses 0x1F, +7, 007 and -0, which would not be written back in the same way. Letters are
    # ruled out here, and cells that start with a sign or a zero are checked below.
    if offsets[0] == offsets[-1] or data[offsets[0] : offsets[-1]].max() > ord("9"):
        return cells
    try:
        numbers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells
    suspects = np.flatnonzero(data[offsets[:-1]] <= ord("0"))
    if len(suspects) and not numbers.take(suspects).cast(cells.type).equals(cells.take(suspects)):
        return cells
    return numbers


def is_empty(cells: pa.Array) -> NDArray[np.bool_]:
    """Return which text cells have no characters."""
    offsets, _ = _buffers(cells)
    empty: NDArray[np.bool_] = offsets[1:] == offsets[:-1]
    return empty


def longest_value(cells: pa.Array) -> int:
    """Return the most bytes that one value decodes to. A dictionary or a view may repeat it in each row."""
    kind = cells.type
    if isinstance(cells, pa.ExtensionArray):
        return longest_value(cells.storage)
    if pa.types.is_dictionary(kind):
        return longest_value(cells.dictionary)
    if pa.types.is_struct(kind):
        return sum(longest_value(cells.field(index)) for index in range(kind.num_fields))
    if pa.types.is_nested(kind) and hasattr(cells, "values"):
        return longest_value(cells.values)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        views = np.frombuffer(cells.buffers()[1] or b"", np.int32, 4 * len(cells), 16 * cells.offset)
        return int(views[::4].max(initial=0))
    if is_text(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return int(pc.max(pc.binary_length(cells)).as_py() or 0)
    return int(kind.byte_width) if pa.types.is_fixed_size_binary(kind) else 8


def group_places(cells: pa.Array) -> list[tuple[str, NDArray[np.int64]]]:
    """Return each distinct text of cells that have no nulls, with the places that hold it in order."""
    encoded = cells.dictionary_encode()
    texts, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    if len(texts) < 2:
        return [(text, np.arange(len(cells))) for text in texts]
    order = np.argsort(codes.astype(np.min_scalar_type(len(texts))), kind="stable")
    return list(zip(texts, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True))


def concatenated_bytes(cells: pa.Array) -> NDArray[np.uint8]:
    """Return the bytes of text cells end to end, without a copy."""
    offsets, data = _buffers(cells)
    return data[offsets[0] : offsets[-1]]


def _buffers(cells: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Return a text array's offsets and bytes."""
    _, offsets, data = cells.buffers()
    kind = np.dtype(np.int32 if cells.type == pa.string() else np.int64)
    if not len(cells):
        return np.zeros(1, kind), np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, kind, len(cells) + 1, cells.offset * kind.itemsize)
    return bounds, np.frombuffer(data or b"", np.uint8)
