"""The models of /v1/batches."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from cutset.api.common import ErrorCode, Name, ShownUrl, Spec, Uri
from cutset.api.graphs import SourceOptions
from cutset.api.jobs import JobSettings, JobState, OutputColumns
from cutset.api.methods import MethodName
from cutset.io.read.options import GroupBy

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
    graphs: list[Name] = Field([], description="Ids or names. A table with `group_by` stands for its groups.")
    source: Uri | None = Field(None, description="A URI to import, in place of `graphs`.")
    options: SourceOptions | None = Field(None, description="How to read `source`.")
    group_by: GroupBy = None
    output: Uri | None = Field(None, description="A folder, which gets the results as a dataset at the end.")
    output_columns: OutputColumns = Field([])
    methods: list[MethodName | BatchMethod] | None = Field(
        None, min_length=1, description="In place of `method`."
    )
    grid: Grid = Field({}, description="The values to try for each parameter, or for `seed`.")

    @model_validator(mode="after")
    def _has_graphs(self) -> Self:
        if bool(self.graphs) == (self.source is not None):
            raise ValueError("a batch takes either `graphs`, at least one, or a `source`")
        if self.options is not None and self.source is None:
            raise ValueError("`options` say how to read a `source`, and this batch has `graphs`")
        return self


class Batch(BaseModel):
    id: str
    name: str | None
    state: BatchState = Field(
        description="Once all jobs end: failed if any did, or else cancelled if any was."
    )
    jobs: int
    counts: dict[JobState, int]
    done: float = Field(description="The share of its jobs that have ended.")
    output: str | None = None
    error: str | None = Field(None, description="Why its `output` could not be written.")
    error_code: ErrorCode = None
    labels: dict[str, str]
    notify: ShownUrl = None
    created_at: datetime
