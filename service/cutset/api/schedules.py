"""The models of /v1/schedules: a schedule, its runs, and a community's timeline through them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from cutset.api.common import ErrorCode, Name, ShownUrl, Spec, Uri
from cutset.api.graphs import SourceOptions
from cutset.api.jobs import JobSettings, JobState, OutputColumns
from cutset.api.queries.communities import Community
from cutset.core.methods.method import Number
from cutset.core.results.summary import Alignment
from cutset.io.read.options import GroupBy

RunState = Literal[JobState, "waiting", "skipped", "deleted"]
MAX_WAITING_RUNS = 10_000


class ScheduleSpec(JobSettings):
    """A job to queue at each fire time, on either a `graph` or a `source`."""

    name: Name | None = Field(None, description="Unique. It can stand for the id.")
    cron: Name = Field(
        description="Five fields, six with seconds first, or a word such as @daily.", examples=["30 2 * * *"]
    )
    time_zone: Name = Field("UTC", description="An IANA name.", examples=["Europe/Paris"])
    graph: Name | None = Field(None, description="A name, for the newest graph that has it, or an id.")
    source: Uri | None = Field(
        None, description="A URI or a glob that each run reads afresh. It may hold {time} and {date}."
    )
    options: SourceOptions | None = Field(None, description="How to read `source`.")
    group_by: GroupBy = None
    output: Uri | None = Field(
        None,
        description="A .parquet, .csv or .xlsx URI, or a dataset's folder. It may hold {time} and {date}.",
    )
    output_columns: OutputColumns = Field([])
    concurrency_policy: Literal["forbid", "allow", "replace"] = Field(
        "forbid", description="If an earlier run has not ended: skip this one, run both, or cancel that one."
    )
    align: bool = Field(True, description="Carry stable ids on from the latest result.")
    warm_start: bool = Field(False, description="Start from the latest result, so that fewer vertices move.")
    max_vertex_loss: Annotated[float | None, Number] = Field(
        0.9, ge=0, le=1, description="Fail a run whose graph has shrunk by more than this share. Null: never."
    )
    suspend: bool = False
    starting_deadline_seconds: Annotated[float | None, Number] = Field(
        None, ge=1, le=1e9, description="Skip a run that cannot be queued this soon after its time."
    )
    keep_runs: Annotated[int | None, Number] = Field(
        None, ge=1, le=10**9, description="Delete ended runs beyond this many. By default all are kept."
    )


class ScheduleChanges(ScheduleSpec):
    """The fields to replace. Those left out stay as they are."""

    cron: Name = Field("@daily", examples=["30 2 * * *"])


class Backfill(Spec):
    """Past dates or times to run a schedule for. Both ends count. No offset means its time zone."""

    first: Name = Field(alias="from", examples=["2026-12-01"])
    last: Name | None = Field(None, alias="to", description="By default the same.", examples=["2026-12-10"])


class RunScale(BaseModel):
    """The scale at which a run found its communities. A change of scale explains many splits or merges."""

    resolution: float | None = Field(None, description="Chosen or given; null if the method has none.")
    significant: bool | None = Field(
        None, description="False if a random graph would do as well; null if the method does not test that."
    )


class ScheduleRun(RunScale):
    """An entry in a schedule's history."""

    id: str
    schedule: str
    state: RunState = Field(description="Its job's state; `waiting` before it has one, `deleted` after.")
    trigger: Literal["cron", "manual", "backfill"]
    scheduled_at: datetime
    fire_times: int = Field(description="More than 1 if it stands for consecutive skipped times.")
    last_scheduled_at: datetime = Field(description="The last of those times.")
    job: str | None
    batch: str | None = Field(None, description="With `group_by`, a run has this in place of a job.")
    reason: str | None = Field(description="Why it was skipped, or failed.")
    error_code: ErrorCode = None
    communities: int | None = Field(description="Of its result, as are `modularity` and `alignment`.")
    modularity: float | None
    alignment: Alignment | None
    warnings: list[str] = Field([], description="Those of its result's summary.")
    created_at: datetime
    finished_at: datetime | None


class Change(BaseModel):
    """A row of a result's table `changes`. `before` and `after` hold stable ids."""

    kind: Literal["born", "returned", "ended", "split", "merged"]
    before: list[int]
    after: list[int]
    size: int


class TimelineEntry(RunScale):
    """One community in one run of a schedule."""

    scheduled_at: datetime
    job: str
    figures: Community | None = Field(description="Null if the run has no community with this stable id.")
    moved_in: int = Field(description="Vertices that were in another community in the run before.")
    moved_out: int = Field(description="Vertices that it had in the run before, and another has now.")
    events: list[Change] = Field(description="Those that it took part in.")


class Schedule(ScheduleSpec):
    id: str
    notify: ShownUrl = None
    next_run_at: datetime | None = Field(description="Null while it is suspended.")
    last_run: ScheduleRun | None
    latest_job: str | None = Field(
        description="The job that has succeeded for the latest time; see `?group=`."
    )
    waiting_runs: int = Field(0, description="The runs of a backfill, or behind one, that have yet to start.")
    created_at: datetime
