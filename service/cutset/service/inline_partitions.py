"""The partitions that a request holds as `initial` or `align_to`: checking and packing them."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints, TypeAdapter, ValidationError

from cutset.core.errors import ParameterError
from cutset.core.results.alignment import MAX_STABLE_ID, earlier_levels
from cutset.core.results.levels import LEVEL_COLUMN


@dataclass(frozen=True)
class InlinePartition:
    digest: str
    """Of `content`. Jobs that are given the same partition share one record of it."""
    content: bytes
    """A compressed Arrow stream, which only a worker unpacks."""
    rows: int
    unpacked_bytes: int

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(
            sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
        ) as file:
            file.write_table(table)
        content = sink.getvalue().to_pybytes()
        return cls(sha256(content).hexdigest(), content, len(table), table.nbytes)


_LevelColumn = Annotated[str, StringConstraints(pattern=f"^{LEVEL_COLUMN.pattern}$")]
_StableIds = Annotated[list[Annotated[int, Field(ge=0, le=MAX_STABLE_ID)] | None], Field(fail_fast=True)]
_Labels = Annotated[list[str | None], Field(fail_fast=True)]


class _Lists(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    __pydantic_extra__: dict[_LevelColumn, _Labels]
    vertex: list[str] = Field(fail_fast=True)
    community: _Labels
    side: Annotated[list[Literal["row", "column"]], Field(fail_fast=True)] | None = None
    stable_id: _StableIds | None = None
    next_stable_id: _StableIds | None = None


_MAPPING: TypeAdapter[dict[str, int | str]] = TypeAdapter(dict[str, StrictInt | str])


def inline_partition(given: Any, name: Literal["initial", "align_to"]) -> InlinePartition:
    """Check a partition. Its ids become text, which is how ids of any type are matched to a graph's."""
    try:
        table = pa.table(_columns(given, name))
    except UnicodeError:
        raise ParameterError(f"{name} holds text that is not valid Unicode") from None
    if name == "align_to":
        earlier_levels(table)
    return InlinePartition.of(table)


def _columns(given: Any, name: str) -> dict[str, list[Any]]:
    try:
        if isinstance(given, dict) and isinstance(given.get("vertex"), list):
            columns = _Lists.model_validate(given).model_dump(exclude_none=True)
        else:
            mapping = _MAPPING.validate_python(given)
            columns = {"vertex": list(mapping), "community": list(map(str, mapping.values()))}
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        if where[:1] in (("stable_id",), ("next_stable_id",)):
            raise ParameterError(
                f"in {name}, each {where[0]} must be a whole number from 0 to {MAX_STABLE_ID:,}"
            ) from None
        columns = {}
    if len({len(column) for column in columns.values()}) != 1 or not columns["vertex"]:
        raise ParameterError(
            f"{name} must be a job's id, a mapping from id to label, or lists `vertex` and `community` "
            "of one length, and not empty"
        )
    return columns
