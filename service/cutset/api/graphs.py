"""The models of /v1/graphs, and of a subgraph made from a community."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from cutset.api.common import ErrorCode, Group, Labels, Name, Spec, Uri
from cutset.core.graph.graph import Kind
from cutset.io import ImportReport, ReadOptions
from cutset.io.read.first_rows import FirstRows

GraphState = Literal["importing", "ready", "grouped", "failed"]
Preview = Annotated[
    bool,
    Field(
        description="Give it `first_rows`, list it nowhere, and delete it in a day unless it is used or kept."
    ),
]


class SourceSpec(Spec, ReadOptions):
    """A graph that workers read from a URI, with the options for reading it."""

    source: Uri = Field(
        description="A file, or a folder or a glob that is one table, under one of the operator's roots."
    )
    name: Name | None = Field(None, description="By default, the last part of `source`.")
    labels: Labels = Field({})
    preview: Preview = False


class SourceOptions(Spec, ReadOptions):
    """How to read the source of a batch or a schedule."""

    group_by: SkipJsonSchema[None] = Field(default=None, exclude=True)

    @field_validator("group_by", mode="before")
    @classmethod
    def _is_elsewhere(cls, given: object) -> None:
        if given:
            raise ValueError("group_by goes beside `options`, and not in them")

    def with_groups(self, group_by: list[str] | None) -> ReadOptions:
        return ReadOptions.checked(**self.model_dump(exclude_defaults=True), group_by=group_by)


class SubgraphSpec(Spec):
    name: Name | None = Field(None, description="By default, the graph's name and the community's number.")
    labels: Labels = Field({})


class Parent(BaseModel):
    """The community of a job's result that a subgraph was made from."""

    job: str
    community: int
    level: int = Field(1, exclude_if=lambda level: level == 1, description="Left out for the top level.")


class Graph(BaseModel):
    id: str
    name: str
    state: GraphState
    error: str | None
    error_code: ErrorCode = None
    filename: str | None
    source: str | None
    parent: Parent | None = Field(description="The community that it is a copy of.")
    groups: int | None = Field(None, description="For a table with `group_by`, how many graphs it gave.")
    table: str | None = Field(None, description="The table with `group_by` that it came from.")
    group: Group = None
    bytes: int | None = Field(description="The size of the upload.")
    options: dict[str, Any]
    labels: dict[str, str]
    vertices: int | None
    edges: int | None
    directed: bool | None
    kind: Kind | None
    weighted: bool | None
    signed: bool | None = Field(None, description="Whether any edge has a negative weight.")
    report: ImportReport | None
    first_rows: FirstRows | None = Field(None, description="Of a preview, even if its import has failed.")
    expires_at: datetime | None = Field(None, description="When a preview is deleted. Null for other graphs.")
    created_at: datetime
    finished_at: datetime | None
