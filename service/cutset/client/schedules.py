"""The client's methods for schedules."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, Literal, Unpack

from cutset.api.common import Page
from cutset.api.jobs import ACTIVE
from cutset.api.schedules import RunState, Schedule, ScheduleRun, TimelineEntry
from cutset.client.connection import LONG_POLL_SECONDS, Connection, ListFilters, SearchFilters, group_values
from cutset.client.inputs import job_json
from cutset.client.jobs import JobFields
from cutset.client.transport import ServiceError


class ScheduleFields(JobFields, total=False):
    """The fields of `ScheduleSpec`."""

    name: str | None
    cron: str
    time_zone: str
    graph: str | None
    source: str | None
    options: Mapping[str, Any] | None
    group_by: str | list[str] | None
    output: str | None
    output_columns: list[str]
    concurrency_policy: Literal["forbid", "allow", "replace"]
    align: bool
    warm_start: bool
    max_vertex_loss: float | None
    suspend: bool
    starting_deadline_seconds: float | None
    keep_runs: int | None


class Schedules(Connection):
    """A schedule is named by its id or its name."""

    def create_schedule(self, **fields: Unpack[ScheduleFields]) -> Schedule:
        """Queue a job at each time of `cron`, on a `source` read afresh or the newest `graph` of a name."""
        return self.call(Schedule, "POST", "schedules", json=job_json(fields))

    def schedule(self, schedule: str, *, group: Any = None) -> Schedule:
        """With a `group`, its `latest_job` is that group's. For several columns, a group is a tuple."""
        return self.call(Schedule, "GET", "schedules", schedule, params={"group": group_values(group)})

    def schedules(
        self, *, name: str | None = None, suspend: bool | None = None, **listing: Unpack[SearchFilters]
    ) -> Iterator[Schedule]:
        return self.each(Schedule, "schedules", name=name, suspend=suspend, **listing)

    def change_schedule(self, schedule: str, **fields: Unpack[ScheduleFields]) -> Schedule:
        """Replace the fields that are given."""
        # The name is resolved first, since a request that renames it could not be retried under the old one.
        return self.call(Schedule, "PATCH", "schedules", self.schedule(schedule).id, json=job_json(fields))

    def suspend_schedule(self, schedule: str) -> Schedule:
        return self.call(Schedule, "POST", "schedules", schedule, "suspend")

    def resume_schedule(self, schedule: str) -> Schedule:
        return self.call(Schedule, "POST", "schedules", schedule, "resume")

    def run_schedule(self, schedule: str) -> ScheduleRun:
        """Start a run now."""
        return self.call(ScheduleRun, "POST", "schedules", schedule, "run")

    def backfill(self, schedule: str, first: date | str, last: date | str | None = None) -> list[ScheduleRun]:
        """Run it for each past fire time from the date or time `first` to `last`, one after another."""
        span = {"from": str(first), "to": None if last is None else str(last)}
        return self.call(Page[ScheduleRun], "POST", "schedules", schedule, "backfill", json=span).items

    def wait_for_run(self, run: ScheduleRun) -> ScheduleRun:
        """Return a run once it has ended, however it did. It is `deleted` if retention was quicker."""
        path, params = ("schedules", run.schedule, "runs", run.id), {"wait": LONG_POLL_SECONDS}
        try:
            while (run := self.call(ScheduleRun, "GET", *path, params=params)).state in (*ACTIVE, "waiting"):
                pass
        except ServiceError as error:
            if error.status != 404:
                raise
            self.schedule(run.schedule)  # This raises if the whole schedule has gone.
            return run.model_copy(update={"state": "deleted"})
        return run

    def cancel_runs(self, schedule: str) -> Schedule:
        """Cancel the runs that have not ended, waiting ones included."""
        return self.call(Schedule, "POST", "schedules", schedule, "cancel")

    def runs(
        self, schedule: str, *, state: RunState | None = None, **listing: Unpack[ListFilters]
    ) -> Iterator[ScheduleRun]:
        return self.each(ScheduleRun, "schedules", schedule, "runs", state=state, **listing)

    def timeline(
        self,
        schedule: str,
        stable_id: int,
        *,
        group: Any = None,
        order: Literal["newest", "oldest"] = "newest",
        level: int = 1,
    ) -> Iterator[TimelineEntry]:
        """Yield a community's figures, and what happened to it, in each run."""
        path = "schedules", schedule, "timeline", str(stable_id)
        return self.each(
            TimelineEntry, *path, group=group_values(group), order=order, level=level, page_size=25
        )

    def delete_schedule(self, schedule: str, *, cascade: bool = False) -> None:
        """Delete a schedule, and with `cascade` its jobs and the graphs that it imported."""
        self.delete("schedules", schedule, cascade=cascade)
