"""The partitions that a request holds as `initial` or `align_to`: checking and packing them."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints, TypeAdapter, ValidationError

from cutset.core.errors import ParameterError
from cutset.core.results.alignment import MAX_ABSENT_RUNS, MAX_STABLE_ID, as_earlier_run
from cutset.core.results.levels import LEVEL_COLUMN, MAX_LEVELS
from cutset.core.results.result import DORMANT


@dataclass(frozen=True)
class InlinePartition:
    digest: str
    """Of `content`. Jobs that are given the same partition share one record of it."""
    content: bytes
    """A compressed Arrow stream of the rows, and one of any table `dormant`. Only a worker unpacks them."""
    rows: int
    unpacked_bytes: int

    @classmethod
    def of(cls, *tables: pa.Table) -> Self:
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        for table in tables:
            with pa.ipc.new_stream(sink, table.schema, options=options) as file:
                file.write_table(table)
        content, unpacked_bytes = sink.getvalue().to_pybytes(), sum(table.nbytes for table in tables)
        return cls(sha256(content).hexdigest(), content, sum(map(len, tables)), unpacked_bytes)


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


class _Dormant(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    vertex: list[str] = Field(fail_fast=True)
    side: Annotated[list[Literal["row", "column"]], Field(fail_fast=True)] | None = None
    stable_id: list[Annotated[int, Field(ge=0, le=MAX_STABLE_ID)]] = Field(fail_fast=True)
    level: list[Annotated[int, Field(ge=1, le=MAX_LEVELS)]] = Field(fail_fast=True)
    absent_runs: list[Annotated[int, Field(ge=1, le=MAX_ABSENT_RUNS)]] = Field(fail_fast=True)


_MAPPING: TypeAdapter[dict[str, int | str]] = TypeAdapter(dict[str, StrictInt | str])


def inline_partition(given: Any, name: Literal["initial", "align_to"]) -> InlinePartition:
    """Check a partition. Its ids become text, which is how ids of any type are matched to a graph's."""
    try:
        given, dormant = _split_off_dormant(given) if name == "align_to" else (given, [])
        table = pa.table(_columns(given, name))
    except UnicodeError:
        raise ParameterError(f"{name} holds text that is not valid Unicode") from None
    if name == "align_to":
        run = as_earlier_run(table)
        for level in range(1, run.levels + 1):
            run.communities(level)
    return InlinePartition.of(table, *dormant)


def _split_off_dormant(given: Any) -> tuple[Any, list[pa.Table]]:
    """Separate a partition's lists from those of its table `dormant`, if it comes with any rows of that."""
    if not (isinstance(given, dict) and isinstance(given.get(DORMANT), dict)):
        return given, []
    lists = dict(given)
    try:
        table = pa.table(_Dormant.model_validate(lists.pop(DORMANT)).model_dump(exclude_none=True))
    except (ValidationError, pa.ArrowInvalid):
        raise ParameterError(
            f"in align_to, `{DORMANT}` must have the columns of a result's table of that name, as lists"
        ) from None
    return lists, [table] if len(table) else []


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
