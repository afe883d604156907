"""Python's values as Arrow columns: the attributes of vertices, and columns of mixed types."""

from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from itertools import islice
from numbers import Number, Real
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from cutset.core.errors import ParameterError, unknown_name
from cutset.core.graph.foreign import is_from
from cutset.core.graph.ids import as_text

MAX_ATTRIBUTES = 1000
Wanted = bool | str | Collection[Hashable]
"""Which attributes to bring along: all, none, or those named."""
_POINT = pa.list_(pa.float64())
_SCALARS = (str, Number, np.generic, date, time, timedelta, Enum, UUID)


def is_missing(value: object) -> bool:
    """Tell whether a value is None, NaN, or pandas' NA or NaT."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_list(values: Any) -> list[Any]:
    """Return the items of any library's array or series as Python's own values."""
    if is_from(values, "pandas", "DataFrame"):
        values = values.to_numpy()
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def text_column(values: Iterable[Any]) -> pa.Array:
    """Return any values as the text that stands for them, with null for those that are missing."""
    return pa.array([None if is_missing(value) else as_text(value) for value in values], pa.large_string())


def typed_column(values: Any, *, nested: bool = False) -> pa.Array:
    """Return values in the one type that holds them all, or else as text. Lists are text unless `nested`."""
    with suppress(TypeError, ValueError, OverflowError, pa.ArrowException):
        column = pa.array(values, from_pandas=True)
        if nested or not pa.types.is_nested(column.type):
            return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return text_column(values)


def vertex_attributes(
    names: Collection[Hashable], read: Callable[[Any], Any], wanted: Wanted, weight: Hashable | None
) -> dict[str, pa.Array]:
    """Return the `wanted` attributes, whose values `read` gives. The one called `weight` is the weights.

    Single values and points are kept. Sets, lists and other objects are not: they may be of any size.
    """
    if isinstance(wanted, bool):
        chosen = list(islice(names, MAX_ATTRIBUTES if wanted else 0))
    elif isinstance(wanted, Iterable):
        chosen = [wanted] if isinstance(wanted, str) else list(wanted)
    else:
        raise ParameterError(f"attributes must be True, False or a list of names, not {wanted!r}")
    columns = {}
    for name in chosen:
        if name not in names:
            raise unknown_name("vertex attribute", str(name), map(str, names))
        if name != weight and (column := _attribute(read(name))) is not None:
            is_reserved = as_text(name).strip().lower() in ("vertex", "side", "weight")
            columns[as_text(name) + "_attribute" * is_reserved] = column
    if weight is not None and weight in names:
        # A weight that is not a number is kept as text, so that it fails only a job that uses it.
        columns["weight"] = typed_column(read(weight))
    return {name: column for name, column in columns.items() if column.null_count < len(column)}


def _attribute(values: Any) -> pa.Array | None:
    if isinstance(values, np.ndarray) and values.shape[1:] == (2,):
        return pa.FixedSizeListArray.from_arrays(values.astype(np.float64).ravel(), 2).cast(_POINT)
    if hasattr(values, "dtype") and values.dtype != object:
        column = typed_column(values)
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    kinds = {kind for kind in set(map(type, values)) if kind.__name__ not in ("NoneType", "NAType")}
    if all(issubclass(kind, _SCALARS) for kind in kinds):
        return typed_column(values)
    if all(value is None or _is_point(value) for value in values):
        points = [None if value is None else list(map(float, value)) for value in values]
        return pa.array(points, _POINT)
    return None


def _is_point(value: object) -> bool:
    is_list = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim == 1)
    parts: Any = value
    return is_list and len(parts) == 2 and all(isinstance(part, Real) for part in parts)
