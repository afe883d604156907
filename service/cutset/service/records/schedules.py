"""Schedule records and their history, as users see and change them. `starting_runs` adds runs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from sqlalchemy import Connection, FromClause, case, func, or_, select

from cutset.api.common import Page
from cutset.api.errors import Conflict
from cutset.api.jobs import ACTIVE
from cutset.api.schedules import RunState, Schedule, ScheduleRun, ScheduleSpec
from cutset.core.errors import LimitError
from cutset.service.cron import Cron
from cutset.service.records.batches import BATCH_STATE, batch_failure
from cutset.service.records.common import (
    AnyRow,
    AnySelect,
    Listing,
    fetch_one,
    fetch_page,
    new_id,
    now,
)
from cutset.service.records.jobs import Condition, cancel_jobs, scale_figures
from cutset.service.records.tables import batches, jobs, schedule_runs, schedules
from cutset.service.webhook_urls import shown_url

WAITING = schedule_runs.c.outcome == "waiting"
"""The runs that will get a job when their turn comes."""
ALIGNED = jobs.c.align_to_partition.is_not(None) | jobs.c.align_to_job.is_not(None)

RUN_STATE = case(
    (schedule_runs.c.job.is_not(None), func.coalesce(jobs.c.state, "deleted")),
    (batches.c.id.is_not(None), BATCH_STATE),
    (schedule_runs.c.batch.is_not(None), "deleted"),
    else_=schedule_runs.c.outcome,
)


def _runs_with(its_job: Condition) -> AnySelect:
    columns = jobs.c.id.label("its_job"), jobs.c.error_code.label("job_error_code")
    query = select(
        schedule_runs, RUN_STATE.label("state"), *columns, *jobs.c["error", "finished_at", "summary"]
    )
    return query.outerjoin_from(schedule_runs, jobs, its_job).outerjoin(
        batches, batches.c.id == schedule_runs.c.batch
    )


RUNS = _runs_with(jobs.c.id == schedule_runs.c.job)


def create_schedule(connection: Connection, spec: ScheduleSpec, moment: datetime, *, limit: int) -> str:
    if connection.execute(select(func.count()).select_from(schedules)).scalar_one() >= limit:
        raise LimitError(f"there are already {limit:,} schedules, which is the limit (CUTSET_MAX_SCHEDULES)")
    schedule = new_id("schedule")
    columns = {**_spec_columns(connection, schedule, spec), "next_run_at": _next_run(spec, moment)}
    connection.execute(schedules.insert(), {"id": schedule, "created_at": now(), **columns})
    return schedule


def change_schedule(connection: Connection, row: AnyRow, spec: ScheduleSpec, moment: datetime) -> None:
    columns, before = _spec_columns(connection, row.id, spec), spec_of(row)
    if (spec.cron, spec.time_zone, spec.suspend) != (before.cron, before.time_zone, before.suspend):
        columns["next_run_at"] = _next_run(spec, max(moment, row.fired_until or moment))
    update_schedule(connection, row.id, **columns)


def update_schedule(connection: Connection, schedule: str, **columns: Any) -> None:
    connection.execute(schedules.update().where(schedules.c.id == schedule).values(columns))


def find_schedule(connection: Connection, reference: str) -> AnyRow:
    """Return the schedule with that id or name."""
    by_id = schedules.c.id == reference
    query = select(schedules).where(by_id | (schedules.c.name == reference)).order_by(by_id.desc())
    return fetch_one(connection, query, "schedule", reference)


def list_schedules(
    connection: Connection,
    listing: Listing,
    *,
    name: str | None = None,
    suspend: bool | None = None,
    method: str | None = None,
) -> Page[Schedule]:
    query = select(schedules)
    if method is not None:
        query = query.where(schedules.c.spec["method"].as_string() == method)
    if suspend is not None:
        query = query.where(schedules.c.next_run_at.is_(None) == suspend)
    rows, token = fetch_page(connection, query, schedules, listing, name=name)
    return Page(items=[as_schedule(connection, row) for row in rows], next_page_token=token)


def list_runs(
    connection: Connection, schedule: str, listing: Listing, *, state: RunState | None = None
) -> Page[ScheduleRun]:
    query = RUNS if state is None else RUNS.where(RUN_STATE.in_([state]))
    return _page_of_runs(connection, query, schedule, listing)


def list_aligned_runs(
    connection: Connection, schedule: str, listing: Listing, group: str | None = None
) -> Page[ScheduleRun]:
    """List the runs whose results, or a group's, have stable ids. Of several for one time, the last."""
    rerun, its_job = schedule_runs.alias(), jobs.alias()

    def of_run(job: FromClause, run: FromClause) -> Condition:
        if group is None:
            return job.c.id == run.c.job
        return (job.c.group_key == group) & (job.c.schedule == schedule) & (job.c.position == run.c.position)

    replaced = select(rerun.c.id).join_from(rerun, its_job, of_run(its_job, rerun))
    replaced = replaced.where(
        rerun.c.schedule == schedule,
        rerun.c.scheduled_at == schedule_runs.c.scheduled_at,
        rerun.c.position > schedule_runs.c.position,
        its_job.c.state == "succeeded",
    )
    query = _runs_with(of_run(jobs, schedule_runs)).where(
        jobs.c.state == "succeeded", ALIGNED, ~replaced.exists()
    )
    return _page_of_runs(connection, query, schedule, listing)


def _page_of_runs(
    connection: Connection, query: AnySelect, schedule: str, listing: Listing
) -> Page[ScheduleRun]:
    rows, token = fetch_page(connection, query, schedule_runs, listing, "position", schedule=schedule)
    return Page(items=[_as_run(connection, row) for row in rows], next_page_token=token)


def find_run(connection: Connection, run: str) -> ScheduleRun:
    return _as_run(connection, fetch_one(connection, RUNS.where(schedule_runs.c.id == run), "run", run))


def runs_of(connection: Connection, ids: Sequence[str]) -> list[ScheduleRun]:
    """Return the runs that have one of these ids, or whose job or batch has, oldest first."""
    query = RUNS.where(or_(*(column.in_(ids) for column in schedule_runs.c["id", "job", "batch"])))
    return [_as_run(connection, row) for row in connection.execute(query.order_by(schedule_runs.c.position))]


def count_ending(connection: Connection, run: ScheduleRun) -> None:
    """Add a run that has just ended to its schedule's totals."""
    if run.state == "succeeded":
        update_schedule(connection, run.schedule, last_success_at=run.finished_at or now())
    elif run.state == "failed":
        update_schedule(connection, run.schedule, failures=schedules.c.failures + 1)
    elif run.state == "skipped":
        update_schedule(connection, run.schedule, skips=schedules.c.skips + run.fire_times)


def results_of(schedule: str, group: str | None = None) -> AnySelect:
    """Select the ids of a schedule's or a group's jobs that have succeeded, which follow one another."""
    own = jobs.c.schedule == schedule, jobs.c.group_key == group
    return select(jobs.c.id).where(*own, jobs.c.state == "succeeded")


def latest_job(connection: Connection, schedule: str, group: str | None = None) -> str | None:
    """Return the job that has succeeded for the latest time."""
    job: str | None = connection.scalar(results_of(schedule, group).order_by(jobs.c.position.desc()).limit(1))
    return job


def without_result(connection: Connection, row: AnyRow, group: str | None) -> Conflict:
    """Return the error for a request for a result that a schedule does not have."""
    subject = f"the schedule {row.name or row.id!r}"
    if group is not None:
        return Conflict(f"{subject} has no result for the group {unquote(group)!r}")
    grouped = select(schedule_runs.c.id).where(
        schedule_runs.c.schedule == row.id, schedule_runs.c.batch.is_not(None)
    )
    if connection.scalar(grouped.limit(1)):
        return Conflict(f"{subject} has a result for each group: give `group` once for each column")
    return Conflict(f"{subject} has no result: none of its runs has succeeded")


def last_finished(connection: Connection, results: AnySelect) -> str | None:
    """Return the job that was the last of `results` to finish, which may have been run for a past time."""
    last_first = jobs.c.finished_at.desc(), jobs.c.serial.desc()
    job: str | None = connection.scalar(results.order_by(*last_first).limit(1))
    return job


def active_job(connection: Connection, schedule: str, *further: Condition) -> str | None:
    query = select(jobs.c.id).where(jobs.c.schedule == schedule, jobs.c.state.in_(ACTIVE), *further)
    job: str | None = connection.scalar(query.limit(1))
    return job


def next_waiting_run(connection: Connection, schedule: str) -> AnyRow | None:
    query = select(schedule_runs).where(WAITING, schedule_runs.c.schedule == schedule)
    return connection.execute(query.order_by(schedule_runs.c.position).limit(1)).first()


def is_backfilling(connection: Connection, schedule: str) -> bool:
    """Say whether a run for a past time is waiting or under way."""
    runs = schedule_runs.c
    past = select(runs.id).where(runs.schedule == schedule, runs.trigger == "backfill").limit(1)
    active = select(jobs.c.position).where(jobs.c.schedule == schedule, jobs.c.state.in_(ACTIVE))
    return any(connection.scalar(past.where(which)) for which in (WAITING, runs.position.in_(active)))


def cancel_runs(connection: Connection, schedule: str) -> None:
    """Cancel the runs that have not ended, whether they have a job or still wait for one."""
    waiting = schedule_runs.update().where(WAITING, schedule_runs.c.schedule == schedule)
    connection.execute(waiting.values(outcome="cancelled"))
    cancel_jobs(connection, jobs.c.schedule == schedule)


def spec_of(row: AnyRow) -> ScheduleSpec:
    return ScheduleSpec.model_validate(row.spec)


def as_schedule(connection: Connection, row: AnyRow, group: str | None = None) -> Schedule:
    last = _page_of_runs(connection, RUNS.where(RUN_STATE != "waiting"), row.id, Listing(size=1)).items
    waiting = select(func.count()).where(WAITING, schedule_runs.c.schedule == row.id)
    return Schedule(
        **row.spec | {"notify": shown_url(row.spec.get("notify"))},
        id=row.id,
        next_run_at=row.next_run_at,
        last_run=last[0] if last else None,
        latest_job=latest_job(connection, row.id, group),
        waiting_runs=connection.execute(waiting).scalar_one(),
        created_at=row.created_at,
    )


def _as_run(connection: Connection, row: AnyRow) -> ScheduleRun:
    summary = row.summary or {}
    figures = {name: summary.get(name) for name in ("communities", "modularity", "alignment")}
    figures |= {**scale_figures(summary), "warnings": summary.get("warnings", [])}
    cause = {"reason": row.reason or row.error, "error_code": row.error_code or row.job_error_code}
    own = {"job": row.job or row.its_job}
    if row.batch is not None and own["job"] is None and row.state not in (*ACTIVE, "deleted"):
        cause["reason"], cause["error_code"] = batch_failure(connection, row.batch)
        ends = select(func.max(jobs.c.finished_at)).where(jobs.c.batch == row.batch)
        own["finished_at"] = connection.scalar(ends)
    return ScheduleRun.model_validate({**row._mapping, **figures, **cause, **own})


def _spec_columns(connection: Connection, schedule: str, spec: ScheduleSpec) -> dict[str, Any]:
    same_name = select(schedules.c.id).where(schedules.c.name == spec.name, schedules.c.id != schedule)
    if spec.name is not None and (other := connection.scalar(same_name)):
        raise Conflict(f"the name {spec.name!r} is taken by {other}")
    # The method is always stored, so that a schedule keeps it when a later version has another default.
    stored = spec.model_dump(mode="json", exclude_unset=True) | {"method": spec.method}
    return {"name": spec.name, "labels": spec.labels, "spec": stored, "untidy": spec.keep_runs is not None}


def _next_run(spec: ScheduleSpec, moment: datetime) -> datetime | None:
    upcoming = Cron(spec.cron, spec.time_zone).next_after(moment)
    return None if spec.suspend else upcoming
