"""What the API takes and gives. The client shares these, so they know nothing of FastAPI or SQL."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, model_validator

from cutset.core.errors import unknown_name
from cutset.core.graph.graph import Kind
from cutset.core.methods.method import Number
from cutset.core.methods.registry import DEFAULT_METHOD, METHODS
from cutset.core.results.result import Summary
from cutset.core.runtime.seeds import MAX_SEED
from cutset.io import ImportReport, ReadOptions

Item = TypeVar("Item")

_NO_CONTROLS = r"^[^\x00-\x1f\x7f]*$"
Name = Annotated[str, StringConstraints(min_length=1, max_length=512, pattern=_NO_CONTROLS)]
Uri = Annotated[str, StringConstraints(min_length=1, max_length=2048, pattern=_NO_CONTROLS)]
LABEL_KEY = r"[A-Za-z0-9][A-Za-z0-9_./-]{0,62}"
LabelKey = Annotated[str, StringConstraints(pattern=f"^{LABEL_KEY}$")]
LabelValue = Annotated[str, StringConstraints(max_length=512, pattern=_NO_CONTROLS)]
Labels = Annotated[
    dict[LabelKey, LabelValue], Field(max_length=64, description="Your own tags, to filter by.")
]
MethodName = Annotated[str, Field(json_schema_extra={"enum": list(METHODS)})]
ErrorCode = Annotated[str | None, Field(description="If it has failed, the kind of error, for programs.")]

GraphState = Literal["importing", "ready", "failed"]
JobState = Literal["queued", "running", "cancelling", "succeeded", "failed", "cancelled"]
BatchState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE: tuple[JobState, ...] = ("queued", "running", "cancelling")


class Spec(BaseModel):
    """Base of every request body. An unknown field is an error that suggests the nearest name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise unknown_name("field", name, cls.model_fields)
        return given


class SourceSpec(Spec, ReadOptions):
    """A graph that workers read from a URI, with the options for reading it."""

    source: Uri = Field(
        description="A file, or a folder of Parquet files, under one of the operator's roots."
    )
    name: Name | None = Field(None, description="By default, the last part of `source`.")
    labels: Labels = {}


class JobSettings(Spec):
    """All of a job but its graph."""

    method: MethodName = DEFAULT_METHOD
    params: dict[str, JsonValue] = Field(
        {}, description="See /v1/methods. `initial` is an earlier job's id, or a mapping from id to label."
    )
    align_to: Name | dict[str, JsonValue] | None = Field(
        None,
        description="An earlier job's id, or a partition as for `initial`, whose stable ids to carry on.",
    )
    seed: Annotated[int, Number] = Field(0, ge=0, le=MAX_SEED)
    priority: Annotated[int, Number] = Field(0, ge=-1000, le=1000, description="Higher starts first.")
    timeout: Annotated[float | None, Number] = Field(
        None, gt=0, le=1e9, description="The seconds that an attempt may run."
    )
    retries: Annotated[int | None, Number] = Field(
        None, ge=0, le=100, description="How often to try again if its worker dies or the storage fails."
    )
    force: bool = Field(False, description="Run it even if it is estimated not to fit.")
    labels: Labels = {}


class JobSpec(JobSettings):
    graph: Name = Field(description="A graph's id, or a name, which means the newest graph of that name.")
    output: Uri | None = Field(None, description="A .parquet or .csv URI that also gets the assignments.")


class BatchMethod(Spec):
    method: MethodName
    params: dict[str, JsonValue] = Field(default={}, description="Added to the batch's own.")
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}


class BatchSpec(JobSettings):
    """A job for each graph, method and point of the grid."""

    name: Name | None = None
    graphs: list[Name] = Field(min_length=1, description="Ids or names.")
    methods: list[MethodName | BatchMethod] | None = Field(
        None, min_length=1, description="In place of `method`."
    )
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(
        {}, description="The values to try for each parameter, or for `seed`."
    )


class SizeSpec(Spec):
    vertices: int = Field(ge=1, le=10**15)
    edges: int = Field(ge=0, le=10**15)
    kind: Kind = "undirected"
    weighted: bool = False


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


class Parent(BaseModel):
    job: str
    community: int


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
    report: ImportReport | None
    created_at: datetime
    finished_at: datetime | None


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
    graph: str
    graph_name: str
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
    labels: dict[str, str]
    output: str | None
    attempt: int = Field(description="How many times it has been handed to the workers.")
    workers: int = Field(description="How many workers took part in the latest attempt.")
    reused_tasks: int = Field(description="Tasks whose answers an earlier attempt had left.")
    estimated_memory_bytes: int | None
    estimated_seconds: float | None
    summary: Summary | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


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
    created_at: datetime


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_page_token: str | None = Field(default=None, description="Null on the last page.")


class Assignment(BaseModel):
    model_config = ConfigDict(extra="allow")

    vertex: int | str
    community: int


class MethodInfo(BaseModel):
    name: str
    description: str
    takes: list[Kind]
    takes_initial: bool
    params: dict[str, Any] = Field(description="A JSON Schema.")


class Readiness(BaseModel):
    ready: bool
    version: str
    workers: int
    checks: dict[str, str] = Field(description="`ok`, or what is wrong with each part.")
    refused_workers: dict[str, str] = Field(description="Workers that get no work, and why.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="The kind of error, for programs. Unlike `detail`, it is never reworded.")
