"""Tables of any library, as Arrow tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.core.graph.foreign import is_from, type_name
from cutset.core.graph.foreign.values import typed_column


def computed(given: Any) -> Any:
    """Run a lazy Polars frame, a Dask collection or an Arrow dataset. Return anything else as it is."""
    if is_from(given, "polars", "LazyFrame"):
        return given.collect()
    if is_from(given, "pyarrow.dataset", "Dataset"):
        return given.to_table()
    return given.compute() if hasattr(type(given), "__dask_graph__") else given


def is_table(given: Any) -> bool:
    """Tell whether something that has been `computed` has named columns.

    That is a data frame, an Arrow stream, a dict of columns, a list of dicts or a NumPy array with fields.
    """
    if isinstance(given, dict):
        return all(isinstance(name, str) for name in given)
    if isinstance(given, list | tuple):
        return bool(given) and isinstance(given[0], Mapping)
    if isinstance(given, np.ndarray):
        return given.dtype.names is not None
    if is_from(given, "pandas", "Series"):
        return bool(given.index.nlevels > 1)
    is_column = isinstance(given, pa.ChunkedArray) or is_from(given, "polars", "Series")
    return is_from(given, "pandas", "DataFrame") or (
        hasattr(type(given), "__arrow_c_stream__") and not is_column
    )


def as_table(given: Any) -> pa.Table:
    """Return a table in Arrow. A column of Python objects that has no one plain type becomes text."""
    given = computed(given)
    if not (is_table(given) or isinstance(given, Mapping)):
        raise InputError(f"expected a table, not a {type_name(given)}")
    try:
        if (columns := _python_columns(given)) is not None:
            names = [str(name) for name, _ in columns]
            table = pa.table([_column(name, values) for name, values in columns], names=names)
        else:
            table = given if isinstance(given, pa.Table) else pa.table(given)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"this {type_name(given)} cannot be read as a table: {error}") from error
    for place, column in enumerate(table.schema):
        table = _without_views(table, place, column)
    return table


def without_views(kind: pa.DataType) -> pa.DataType:
    """Replace Polars' views of text in a type, since Arrow can neither decode nor write its categories."""
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return pa.dictionary(kind.index_type, pa.large_string(), kind.ordered)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _without_views(table: pa.Table, place: int, field: pa.Field) -> pa.Table:
    if (kind := without_views(field.type)) == field.type:
        return table
    return table.set_column(place, field.with_type(kind), table.column(place).cast(kind))


def _python_columns(given: Any) -> list[tuple[Any, Any]] | None:
    """Return the name and the values of each column, unless the table is in Arrow's memory already."""
    if is_from(given, "pandas", "Series"):
        # The index holds the ends, as after `groupby(["source", "target"]).size()`.
        levels = enumerate(given.index.names, 1)
        ends = [(name or f"level_{level}", given.index.get_level_values(level - 1)) for level, name in levels]
        return [*ends, ("weight", given)]
    if is_from(given, "pandas", "DataFrame"):
        # A named index comes last, as in the frame's Parquet file. Any other would be taken for data.
        named = [name for name in given.index.names if name is not None and name not in given.columns]
        return [*given.items(), *((name, given.index.get_level_values(name)) for name in named)]
    if isinstance(given, Mapping):
        return list(given.items())
    if isinstance(given, np.ndarray):
        return [(name, given[name]) for name in given.dtype.names or ()]
    if isinstance(given, list | tuple):
        if not all(isinstance(row, Mapping) for row in given):
            raise TypeError("some of its rows are dicts, and some are not")
        names = dict.fromkeys(name for row in given for name in row)
        return [(name, [row.get(name) for row in given]) for name in names]
    return None


def _column(name: object, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
        raise TypeError(f"the column {name!r} is a {type_name(values)}, and not a list of values")
    # Tuples may be ids. Lists and arrays cannot be, and would take long to write as text.
    return typed_column(values, nested=not isinstance(next(iter(values), None), tuple))
