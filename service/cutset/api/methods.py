"""The models of /v1/methods."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from cutset.core.graph.graph import Kind
from cutset.core.methods.registry import METHODS

MethodName = Annotated[str, Field(json_schema_extra={"enum": list(METHODS)})]


class MethodInfo(BaseModel):
    name: str
    description: str
    takes: list[Kind]
    takes_initial: bool
    takes_signed: bool = Field(description="Whether it takes a graph with negative weights.")
    params: dict[str, Any] = Field(description="A JSON Schema.")
