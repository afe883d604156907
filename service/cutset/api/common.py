"""The field types, the base of request bodies and the pages of lists, which every resource uses."""

from typing import Annotated, Any, Generic, TypeVar

import pyarrow as pa
import pydantic_core
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from cutset.core.errors import unknown_name
from cutset.core.graph.sides import as_records

Item = TypeVar("Item")
NO_CONTROLS = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[str, StringConstraints(min_length=1, max_length=512, pattern=NO_CONTROLS)]
Uri = Annotated[str, StringConstraints(min_length=1, max_length=2048, pattern=NO_CONTROLS)]
PAGE_TOKEN = r"^[0-9]{1,18}$"
LABEL_KEY = r"[A-Za-z0-9][A-Za-z0-9_./-]{0,62}"
LabelKey = Annotated[str, StringConstraints(pattern=f"^{LABEL_KEY}$")]
LabelValue = Annotated[str, StringConstraints(max_length=512, pattern=NO_CONTROLS)]
Labels = Annotated[
    dict[LabelKey, LabelValue], Field(max_length=64, description="Your own tags, to filter by.")
]
ShownUrl = Annotated[
    str | None, Field(description="Its webhook's scheme, host and port. The rest may be a secret.")
]
Group = Annotated[
    dict[str, str | None] | None, Field(description="With `group_by`, its value in each column, as text.")
]
ErrorCode = Annotated[str | None, Field(description="If it has failed, the kind of error, for programs.")]


class Spec(BaseModel):
    """Base of every request body. An unknown field is an error that suggests the nearest name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                raise unknown_name("field", name, known)
        return given


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_page_token: str | None = Field(default=None, description="Null on the last page.")


class CountedPage(Page[Item], Generic[Item]):
    total: int = Field(description="How many items there are on all pages.")


def to_json(answer: Any) -> bytes:
    """Return a model or plain values as JSON. NaN and infinities become null, and bytes become base64."""
    return pydantic_core.to_json(answer, inf_nan_mode="null", bytes_mode="base64")


def page_of(rows: pa.Table, start: int, total: int) -> dict[str, Any]:
    """Return the fields of a `CountedPage`, given the rows from `start` of a table of `total` rows."""
    end = start + len(rows)
    return {"items": as_records(rows), "next_page_token": str(end) if end < total else None, "total": total}
