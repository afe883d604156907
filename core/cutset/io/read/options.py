"""The options that say how to read a file, and the limits on what reading it may take."""

from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cutset.io.read.registry import FORMATS
from cutset.io.read.syntax.conditions import parse_where
from cutset.io.read.syntax.times import parse_until, parse_window, written

if TYPE_CHECKING:
    FormatName = str
else:
    # Pydantic turns the Literal into the schema's list of choices. A type checker cannot evaluate it.
    FormatName = Literal[tuple(FORMATS)]

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}

_ColumnName = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
GroupBy = Annotated[
    Annotated[list[_ColumnName], Field(min_length=1, max_length=4)] | None,
    BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given or None),
    Field(description="Columns of the table, each of whose values gets a graph and a job of its own."),
]


class ReadOptions(BaseModel):
    """How to read a graph file. Whatever is left unset is decided from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    directed: bool | None = Field(default=None, description="Whether edges have a direction.")
    bipartite: bool = Field(default=False, description="Sources and targets are separate sets of vertices.")
    format: FormatName | None = Field(default=None, description="The file's format.")
    source_column: str | None = Field(
        default=None, description="The column of sources: a name, or a number from 1."
    )
    target_column: str | None = Field(
        default=None, description="The column of targets: a name, or a number from 1."
    )
    weight_column: str | None = Field(
        default=None, description="The column or edge attribute that holds weights."
    )
    weighted: bool | None = Field(
        default=None, description="False ignores the file's weights; true requires some."
    )
    signed: bool = Field(default=False, description="Allows negative weights, which push their ends apart.")
    header: bool | None = Field(default=None, description="Whether a table's first row names its columns.")
    duplicates: Literal["sum", "max", "mean", "error"] | None = Field(
        default=None, description="How to merge rows of the same edge."
    )
    delimiter: str | None = Field(
        default=None, description="What separates cells: a character, tab or space."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark of weights.")
    encoding: str | None = Field(
        default=None, description="The encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    skip_lines: int = Field(
        default=0, ge=0, le=2**53, description="How many lines to skip at the top of a table."
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook that holds the edges.")
    vertex_ids: Literal["id", "label"] | None = Field(
        default=None, description="What identifies a vertex in a format that gives it both an id and a label."
    )
    vertex_column: str | None = Field(default=None, description="The column of ids in the vertex table.")
    where: str | None = Field(
        default=None,
        max_length=100_000,
        description="The rows to read, such as amount > 0 and country in ('FR', 'DE').",
    )
    time_column: str | None = Field(
        default=None, description="The column of times or dates that `window` and `until` apply to."
    )
    window: str | None = Field(
        default=None, max_length=100, description="Read the rows from this long before `until`, such as 30d."
    )
    until: str | None = Field(
        default=None,
        description="Read the rows before this date or time. By default it is now, or the fire time.",
    )
    skip_bad_rows: bool = Field(
        default=False, description="Leave out a table's rows that lack an end or have a bad weight or time."
    )
    max_degree: int | None = Field(
        default=None, ge=1, le=2**31, description="Drop the vertices that have more neighbours than this."
    )
    group_by: GroupBy = None

    @field_validator("where", "window", "until", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        """Take a list of conditions, and Python's own dates and lengths of time."""
        if isinstance(value, list | tuple) and all(isinstance(part, str) for part in value):
            return " and ".join(value) or None
        return written(value) if isinstance(value, date | timedelta) else value

    @field_validator("where", "window", "until")
    @classmethod
    def _can_be_parsed(cls, value: str | None, field: ValidationInfo) -> str | None:
        if value is not None:
            {"where": parse_where, "window": parse_window, "until": parse_until}[str(field.field_name)](value)
        return value

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        value = _DELIMITERS.get(value or "", value)
        if value is not None and (len(value) != 1 or not value.isascii() or value in '"\r\n\0'):
            raise ValueError("must be one character, tab or space")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "ascii")
        except LookupError:
            raise ValueError("is not a known text encoding") from None
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.directed and self.bipartite:
            raise ValueError("a graph cannot be both directed and bipartite")
        if self.weighted is False and self.weight_column is not None:
            raise ValueError("weights cannot be both ignored and taken from a column")
        if self.weighted is False and self.signed:
            raise ValueError("weights cannot be both ignored and signed")
        if self.time_column is None and (self.window or self.until):
            raise ValueError("a window or an until needs a time column")
        return self

    @property
    def filters_rows(self) -> bool:
        return bool(self.where or self.window or self.until)

    def with_fixed_window(self) -> Self:
        """Set `until` to now if a window has no end, so that all stages of an import agree on it."""
        if self.window is None or self.until is not None:
            return self
        return self.model_copy(update={"until": datetime.now(UTC).isoformat()})

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Build the options, raising a one-line `ParameterError` for a wrong name or value."""
        # Imported late, because `cutset.core` loads NumPy, which listing the options should not.
        from cutset.core.errors import ParameterError, unknown_name

        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
        name, cause = "".join(map(str, first["loc"][:1])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            raise unknown_name("reading option", name, cls.model_fields)
        if name == "format":
            raise unknown_name("format", str(first["input"]), FORMATS)
        raise ParameterError(f"{name}={first['input']!r}: {cause}" if name else cause)


class ReadLimits(BaseModel):
    """Bounds on what a small file may make the reader allocate."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_decompressed_bytes: int = Field(
        default=64 * 2**30, gt=0, description="The size of a file once unpacked."
    )
    max_expansion: int = Field(
        default=200,
        gt=0,
        description="How many times its packed size a file may unpack to, once past 256 MiB.",
    )
    max_vertices: int = Field(
        default=500_000_000, gt=0, description="The vertices that a file has or declares."
    )
    max_id_bytes: int = Field(default=2**14, gt=0, description="The length of one vertex's id, in UTF-8.")
