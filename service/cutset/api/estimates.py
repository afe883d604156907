"""The models of /v1/estimates."""

from typing import Any

from pydantic import BaseModel, Field

from cutset.api.common import Name, Spec
from cutset.api.jobs import JobSpec
from cutset.core.graph.graph import Kind


class SizeSpec(Spec):
    vertices: int = Field(ge=1, le=10**15)
    edges: int = Field(ge=0, le=10**15)
    kind: Kind = "undirected"
    weighted: bool = False
    signed: bool = False


class EstimateSpec(JobSpec):
    graph: Name | SizeSpec = Field(description="A ready graph, or the size of one.")  # type: ignore[assignment]


class Estimate(BaseModel):
    method: str
    params: dict[str, Any]
    memory_bytes: int = Field(description="On one worker, the graph included.")
    seconds: float = Field(description="On one core.")
    available_bytes: int | None = Field(description="The largest worker's memory, if one has connected.")
    fits: bool
    refusal: str | None = Field(description="Why the job would be refused without `force`.")
