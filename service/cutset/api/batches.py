"""The models of /v1/batches."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from cutset.api.common import Name, ShownUrl, Spec
from cutset.api.jobs import JobSettings, JobState
from cutset.api.methods import MethodName

BatchState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
# No method has nearly as many parameters.
Grid = Annotated[dict[str, Annotated[list[JsonValue], Field(min_length=1)]], Field(max_length=64)]


class BatchMethod(Spec):
    """One of a batch's methods, with parameters and a grid that apply to it alone."""

    method: MethodName
    params: dict[str, JsonValue] = Field(default={}, description="Added to the batch's own.")
    grid: Grid = Field(default={})


class BatchSpec(JobSettings):
    """A job for each graph, method and point of the grid."""

    name: Name | None = None
    graphs: list[Name] = Field(min_length=1, description="Ids or names.")
    methods: list[MethodName | BatchMethod] | None = Field(
        None, min_length=1, description="In place of `method`."
    )
    grid: Grid = Field({}, description="The values to try for each parameter, or for `seed`.")


class Batch(BaseModel):
    id: str
    name: str | None
    state: BatchState = Field(
        description="Once all jobs end: failed if any did, or else cancelled if any was."
    )
    jobs: int
    counts: dict[JobState, int]
    done: float = Field(description="The share of its jobs that have ended.")
    labels: dict[str, str]
    notify: ShownUrl = None
    created_at: datetime
