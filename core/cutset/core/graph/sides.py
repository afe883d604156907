"""The two sides of a bipartite graph, each of which keeps its own type of id.

An Arrow column has one type. So where accounts are integers and devices are text, `vertex` is text, and the
metadata of that column says which side holds integers. Arrow keeps it through `take`, `filter` and Parquet.
The functions here give the ids their own type back wherever they leave Arrow, or leave Cutset in a file.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.graph.ids import common_type

SIDES = ("row", "column")
IntegerSides = Mapping[str, str]
"""The sides whose ids are integers that a column holds as text, each with its type: int64 or uint64."""
Rows = TypeVar("Rows", pa.Table, pa.RecordBatch)


def join_sides(rows: pa.Array, columns: pa.Array) -> tuple[pa.Array, IntegerSides]:
    """Return the ids of the rows and then the columns in one type, and which sides that turned into text."""
    sides = common_type([pa.chunked_array([rows]), pa.chunked_array([columns])])
    ids = pa.concat_arrays([side.combine_chunks() for side in sides])
    turned = {
        side: "uint64" if own.type == pa.uint64() else "int64"
        for side, own in zip(SIDES, (rows, columns), strict=True)
        if len(own) and pa.types.is_integer(own.type) and not pa.types.is_integer(ids.type)
    }
    return ids, turned


def split_sides(ids: pa.Array, row_vertices: int, integer_sides: IntegerSides) -> list[pa.Array]:
    """Undo `join_sides`."""
    sides = zip(SIDES, (ids[:row_vertices], ids[row_vertices:]), strict=True)
    return [own.cast(integer_sides[side]) if side in integer_sides else own for side, own in sides]


def id_field(name: str, kind: pa.DataType, integer_sides: IntegerSides) -> pa.Field:
    """Return the field of a column of ids."""
    return pa.field(name, kind, metadata={_key(side): own for side, own in integer_sides.items()} or None)


def integer_sides_of(schema: pa.Schema, ids: str = "vertex", sides: str = "side") -> IntegerSides:
    """Return what `id_field` recorded, if a table has the two columns that it takes to use it."""
    marks = schema.field(ids).metadata or {} if {ids, sides} <= {*schema.names} else {}
    return {side: marks[_key(side)].decode() for side in SIDES if _key(side) in marks}


def has_side(item: object) -> bool:
    """Tell whether a Python id is a (side, id) pair, as a bipartite result gives its vertices."""
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str) and item[0] in SIDES


def own_ids(rows: pa.Table, ids: str = "vertex", sides: str = "side") -> NDArray[Any]:
    """Return a column of ids for Python, each in the type of its side."""
    values: NDArray[Any] = rows[ids].to_numpy()
    for side, kind in integer_sides_of(rows.schema, ids, sides).items():
        on_side = pc.equal(rows[sides], side)
        values[on_side.to_numpy()] = rows[ids].filter(on_side).cast(kind).to_numpy().astype(np.object_)
    return values


def as_records(rows: pa.Table, ids: str = "vertex", sides: str = "side") -> list[dict[str, Any]]:
    """Return any table as a dictionary for each row, with each id in the type of its side."""
    records: list[dict[str, Any]] = rows.to_pylist()
    integer_sides = integer_sides_of(rows.schema, ids, sides)
    for record in records if integer_sides else ():
        if record[sides] in integer_sides:
            record[ids] = int(record[ids])
    return records


def with_integer_columns(rows: Rows) -> Rows:
    """Add `row_id` or `column_id` for a side whose integers `vertex` holds as text. Other rows have null."""
    for side, kind in integer_sides_of(rows.schema).items():
        if f"{side}_id" not in rows.schema.names:
            own = pc.if_else(pc.equal(rows["side"], side), rows["vertex"], None)
            rows = rows.append_column(f"{side}_id", own.cast(kind))
    return rows


def without_integer_columns(rows: pa.Table) -> pa.Table:
    """Undo `with_integer_columns`."""
    return rows.drop_columns(
        [*{f"{side}_id" for side in integer_sides_of(rows.schema)} & {*rows.schema.names}]
    )


def _key(side: str) -> bytes:
    return f"cutset.{side}_type".encode()
