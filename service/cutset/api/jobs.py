"""The models of /v1/jobs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue

from cutset.api.common import ErrorCode, Group, Labels, Name, ShownUrl, Spec, Uri
from cutset.api.methods import MethodName
from cutset.core.methods.method import Number
from cutset.core.methods.registry import DEFAULT_METHOD
from cutset.core.results.summary import Summary
from cutset.core.runtime.seeds import MAX_SEED

JobState = Literal["queued", "running", "cancelling", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[JobState, ...] = ("queued", "running", "cancelling")
OutputColumns = Annotated[
    list[Name],
    Field(max_length=64, description="Further columns of `output`: attributes, `confidence`, say, or `all`."),
]


class JobSettings(Spec):
    """The fields that a job, a batch and a schedule share: everything but the graph and the output."""

    method: MethodName = DEFAULT_METHOD
    params: dict[str, JsonValue] = Field(
        {}, description="See /v1/methods. `initial` is an earlier job's id, or a mapping from id to label."
    )
    align_to: Name | dict[str, JsonValue] | None = Field(
        None,
        description="An earlier job's id, or a partition as for `initial`, whose stable ids to carry on.",
    )
    seed: Annotated[int, Number] = Field(
        0, ge=0, le=MAX_SEED, description="The same seed gives the same communities."
    )
    priority: Annotated[int, Number] = Field(0, ge=-1000, le=1000, description="Higher starts first.")
    timeout: Annotated[float | None, Number] = Field(
        None, gt=0, le=1e9, description="The seconds that an attempt may run."
    )
    retries: Annotated[int | None, Number] = Field(
        None, ge=0, le=100, description="How often to try again if its worker dies or the storage fails."
    )
    force: bool = Field(False, description="Run it even if it is estimated not to fit.")
    labels: Labels = Field(default={})
    notify: Uri | None = Field(
        None, repr=False, description="A webhook's URL, which gets a message when the job, batch or run ends."
    )


class JobSpec(JobSettings):
    graph: Name = Field(description="A graph's id, or a name, which means the newest graph of that name.")
    output: Uri | None = Field(
        None,
        description="A .parquet, .csv or .xlsx URI that also gets the assignments, or a dataset's folder.",
    )
    output_columns: OutputColumns = Field([])


class Progress(BaseModel):
    phase: str
    done: float | None = Field(default=None, description="The share of the phase that is done, if known.")
    compiling: bool = Field(
        default=False, description="A worker is compiling kernels, which it does only once."
    )


class Job(BaseModel):
    id: str
    state: JobState
    progress: Progress | None = Field(description="Null once the job has ended.")
    error: str | None
    error_code: ErrorCode = None
    warnings: list[str] = Field(description="From the import of its graph: what may not be as meant.")
    column_choice: str | None = Field(
        default=None,
        description="From the import of its graph: the columns used, if there was a choice.",
    )
    graph: str
    graph_name: str
    group: Group = None
    batch: str | None
    schedule: str | None
    method: str
    params: dict[str, Any] = Field(description="Every parameter, defaults included.")
    seed: int
    initial_job: str | None
    align_to_job: str | None
    priority: int
    timeout: float | None
    retries: int
    force: bool
    accepted: bool = Field(default=False, description="Whether it was let run although its graph had shrunk.")
    labels: dict[str, str]
    output: str | None
    output_columns: list[str] = []
    notify: ShownUrl = None
    attempt: int = Field(description="How many times it has begun to run.")
    workers: int = Field(description="How many workers took part in the latest attempt.")
    reused_tasks: int = Field(description="Tasks whose answers an earlier attempt had left.")
    estimated_memory_bytes: int | None
    estimated_seconds: float | None
    summary: Summary | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
