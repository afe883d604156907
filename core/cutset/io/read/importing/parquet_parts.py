"""Reading the Parquet parts of a folder or a Delta table as one table."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.errors import InputError
from cutset.io.read.formats.parquet_and_arrow import (
    TypedTable,
    check_parquet_size,
    decoded_table,
    plain_column,
    plain_type,
    reporting_corruption,
)
from cutset.io.read.formats.parquet_batches import parquet_batches
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.registry import FORMATS
from cutset.io.read.rows.row_groups import gaps_between, named_predicates, plan_groups, runs_of
from cutset.io.read.rows.skipping import passing_keys, stored_predicates
from cutset.io.read.sources.parts import Parts
from cutset.io.text.arrays import can_be_text
from cutset.io.text.messages import shown

_FIELD_ID = b"PARQUET:field_id"


class _Footer(NamedTuple):
    metadata: pq.FileMetaData
    schema: pa.Schema


def are_parquet(parts: Parts) -> bool:
    """Whether a table's parts are meant to be Parquet, and not text. Hive gives them no suffix."""
    if parts.schema is not None or any(name.lower().endswith(".parquet") for name in parts.sizes):
        return True
    with (parts.folder / max(parts.sizes, key=parts.sizes.__getitem__)).open("rb") as file:
        return file.read(4).startswith(FORMATS["parquet"].signatures)


@contextmanager
def open_parquet_parts(parts: Parts, options: ReadOptions, limits: ReadLimits) -> Iterator[TypedTable]:
    """Open the parts as one table, which has the partition columns too, and no deleted rows.

    The row groups in which `options` can choose no row are left out.
    """
    footers = {name: _read_footer(parts, name) for name in parts.sizes}
    packed = sum(parts.sizes.values())
    check_parquet_size([footer.metadata for footer in footers.values()], packed, limits)
    schema = _common_schema(parts, list(footers.values())) if parts.schema is None else parts.schema
    metadata = [footer.metadata for footer in footers.values()]
    predicates = named_predicates(options, schema.names)
    plans = plan_groups(metadata, stored_predicates(parts, predicates))
    keys = passing_keys(parts, predicates, schema)
    for index, name in enumerate(footers):
        # A deletion vector counts the rows of the whole part.
        if name in parts.kept_rows:
            plans[index] = {group: set() for group in range(metadata[index].num_row_groups)}
    gaps = gaps_between(metadata, plans)

    def batches(names: Sequence[str], rows: int, tested: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
        # Arrow's scanner would read ahead of a slow consumer without bound.
        whole, stored = (
            pa.schema(map(schema.field, names)),
            {parts.stored_as.get(name, name): name for name in tested},
        )
        for index, (name, footer) in enumerate(footers.items()):
            by_key = {
                key for key in tested if key in keys and keys[key][index] and key not in footer.schema.names
            }
            for groups, settled in runs_of(
                plans[index], [column for column in stored if isinstance(column, str)]
            ):
                unread = by_key.union(stored[column] for column in settled)
                wanted = pa.schema(field for field in whole if field.name not in unread) if unread else whole
                yield from _part_batches(parts, index, name, footer, groups, wanted, rows)

    left_out = sum(kept.false_count for kept in parts.kept_rows.values()) + sum(gaps.values())
    count = sum(part.num_rows for part in metadata) - left_out
    with reporting_corruption(str(parts.folder)):
        yield decoded_table(TypedTable(schema, batches, count, gaps), packed, limits)


def _read_footer(parts: Parts, name: str) -> _Footer:
    try:
        with pq.ParquetFile(parts.folder / name) as file:
            return _Footer(file.metadata, file.schema_arrow)
    except PermissionError:
        raise InputError(f"the part {shown(name)} may not be read") from None
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError(
            f"a folder must hold the parts of one Parquet table, and {shown(name)} is not one, "
            "or is cut short"
        ) from None


def _common_schema(parts: Parts, footers: list[_Footer]) -> pa.Schema:
    """Return every column of any part. Polars keeps a key in the parts too, where it has its real type."""
    types: dict[str, dict[pa.DataType, None]] = {}
    for footer in footers:
        if len(set(names := footer.schema.names)) < len(names):
            raise InputError(f"two columns are named {shown(max(names, key=names.count))}")
        for name, kind in zip(names, footer.schema.types, strict=True):
            types.setdefault(name, {})[kind] = None
    own = {name: _common_type(name, list(map(plain_type, kinds))) for name, kinds in types.items()}
    return pa.schema(own | {key: values.type for key, values in parts.keys.items() if key not in own})


def _common_type(name: str, types: list[pa.DataType]) -> pa.DataType:
    """Return a type that holds a column of every part, as text does if nothing narrower will."""
    try:
        schemas = [pa.schema({name: kind}) for kind in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        if all(can_be_text(kind) or pa.types.is_null(kind) for kind in types):
            return pa.large_string()
    raise InputError(f"the column {shown(name)} is {types[0]} in one part, and {types[-1]} in another")


def _part_batches(
    parts: Parts, index: int, name: str, footer: _Footer, groups: list[int], wanted: pa.Schema, rows: int
) -> Iterator[pa.RecordBatch]:
    """Yield the `wanted` columns of one part. A column that was added after it was written is null."""
    stored: dict[str | int, str] = {column: column for column in footer.schema.names}
    if parts.stored_as:
        numbered = (field for field in footer.schema if _FIELD_ID in (field.metadata or {}))
        stored |= {int(field.metadata[_FIELD_ID]): field.name for field in numbered}
    own = {column: stored.get(parts.stored_as.get(column, column)) for column in wanted.names}
    constants = {
        field.name: parts.keys[field.name][index].cast(field.type)
        for field in wanted
        # A log's value for a partition overrides a part's own.
        if field.name in parts.keys and (own[field.name] is None or parts.schema is not None)
    }
    kept, start = parts.kept_rows.get(name), 0

    def column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
        if field.name in constants:
            return pa.repeat(constants[field.name], len(batch))
        if own[field.name] is None:
            return pa.nulls(len(batch), field.type)
        return plain_column(batch[own[field.name]]).cast(field.type)

    present = [found for found in own.values() if found is not None]
    for batch in parquet_batches(parts.folder / name, footer.metadata, groups, present, rows, threads=True):
        converted = pa.record_batch([column(batch, field) for field in wanted], schema=wanted)
        if kept is not None:
            known = kept[start : (start := start + len(batch))]
            converted = converted.filter(pa.concat_arrays([known, pa.repeat(True, len(batch) - len(known))]))
        yield converted
