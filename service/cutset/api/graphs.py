"""The models of /v1/graphs, and of a subgraph made from a community."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cutset.api.common import ErrorCode, Labels, Name, Spec, Uri
from cutset.core.graph.graph import Kind
from cutset.io import ImportReport, ReadOptions
from cutset.io.read.first_rows import FirstRows

GraphState = Literal["importing", "ready", "failed"]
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
