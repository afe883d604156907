"""Schedule records and their history, as users see and change them. `starting_runs` adds runs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, case, func, select

from cutset.api.common import Page
from cutset.api.errors import Conflict
from cutset.api.jobs import ACTIVE
from cutset.api.schedules import RunState, Schedule, ScheduleRun, ScheduleSpec
from cutset.core.errors import LimitError
from cutset.service.cron import Cron
from cutset.service.records.common import AnyRow, AnySelect, Listing, fetch_one, fetch_page, new_id, now
from cutset.service.records.graphs import delete_graph
from cutset.service.records.jobs import Condition, delete_jobs, scale_figures
from cutset.service.records.tables import graphs, jobs, schedule_runs, schedules
from cutset.service.webhook_urls import shown_url

_RUN_STATE = case(
    (schedule_runs.c.job.is_(None), schedule_runs.c.outcome), else_=func.coalesce(jobs.c.state, "deleted")
)
_RUNS = select(
    schedule_runs,
    _RUN_STATE.label("state"),
    jobs.c.error_code.label("job_error_code"),
    *jobs.c["error", "finished_at", "summary"],
).outerjoin_from(schedule_runs, jobs, jobs.c.id == schedule_runs.c.job)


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
    query = _RUNS if state is None else _RUNS.where(_RUN_STATE.in_([state]))
    return _page_of_runs(connection, query, schedule, listing)


def list_aligned_runs(connection: Connection, schedule: str, listing: Listing) -> Page[ScheduleRun]:
    """List the runs whose results have stable ids."""
    aligned = jobs.c.summary["alignment", "kept"].as_integer().is_not(None)
    return _page_of_runs(connection, _RUNS.where(jobs.c.state == "succeeded", aligned), schedule, listing)


def _page_of_runs(
    connection: Connection, query: AnySelect, schedule: str, listing: Listing
) -> Page[ScheduleRun]:
    rows, token = fetch_page(connection, query, schedule_runs, listing, schedule=schedule)
    return Page(items=[_as_run(row) for row in rows], next_page_token=token)


def find_run(connection: Connection, run: str) -> ScheduleRun:
    return _as_run(fetch_one(connection, _RUNS.where(schedule_runs.c.id == run), "run", run))


def runs_of(connection: Connection, ids: Sequence[str]) -> list[ScheduleRun]:
    """Return the runs that have one of these ids, or whose job has, oldest first."""
    query = _RUNS.where(schedule_runs.c.id.in_(ids) | schedule_runs.c.job.in_(ids))
    return [_as_run(row) for row in connection.execute(query.order_by(schedule_runs.c.serial))]


def count_ending(connection: Connection, run: ScheduleRun) -> None:
    """Add a run that has just ended to its schedule's totals."""
    if run.state == "succeeded":
        update_schedule(connection, run.schedule, last_success_at=run.finished_at or now())
    elif run.state == "failed":
        update_schedule(connection, run.schedule, failures=schedules.c.failures + 1)
    elif run.state == "skipped":
        update_schedule(connection, run.schedule, skips=schedules.c.skips + run.fire_times)


def latest_job(connection: Connection, schedule: str, *, aligned: bool = False) -> str | None:
    """Return the newest of a schedule's jobs that has succeeded, and if `aligned`, has stable ids."""
    query = select(jobs.c.id).where(jobs.c.schedule == schedule, jobs.c.state == "succeeded")
    if aligned:
        query = query.where(jobs.c.align_to_partition.is_not(None) | jobs.c.align_to_job.is_not(None))
    job: str | None = connection.scalar(query.order_by(jobs.c.serial.desc()).limit(1))
    return job


def active_job(connection: Connection, schedule: str) -> str | None:
    query = select(jobs.c.id).where(jobs.c.schedule == schedule, jobs.c.state.in_(ACTIVE))
    job: str | None = connection.scalar(query.limit(1))
    return job


def delete_schedule(connection: Connection, schedule: str, *, cascade: bool) -> list[str]:
    """Delete a schedule and its history, and return the files that are now unused."""
    history = schedule_runs.c.schedule == schedule
    unused = delete_runs(connection, history) if cascade else []
    connection.execute(schedule_runs.delete().where(history))
    connection.execute(schedules.delete().where(schedules.c.id == schedule))
    return unused


def delete_runs(connection: Connection, which: Condition) -> list[str]:
    """Delete runs with their jobs, and the graphs that they imported unless another job uses them."""
    unused = delete_jobs(connection, jobs.c.id.in_(select(schedule_runs.c.job).where(which)))
    imported = graphs.c.id.in_(select(schedule_runs.c.imported).where(which))
    used = select(jobs.c.id).where(jobs.c.graph == graphs.c.id).exists()
    for graph in connection.execute(select(graphs).where(imported, ~used)).all():
        unused += delete_graph(connection, graph)
    connection.execute(schedule_runs.delete().where(which))
    return unused


def expired_runs(connection: Connection, row: AnyRow, limit: int) -> Sequence[str]:
    """Return runs that are past the schedule's retention. The latest result is never among them."""
    if (keep := row.spec.get("keep_runs")) is None:
        return []
    ended = _RUNS.with_only_columns(schedule_runs.c.id).where(
        schedule_runs.c.schedule == row.id, _RUN_STATE.not_in(ACTIVE)
    )
    newest = ended.order_by(schedule_runs.c.serial.desc())
    # Runs without a job have their own limit, so that many skipped times cannot displace results.
    started = newest.where(schedule_runs.c.job.is_not(None)).offset(keep).limit(limit)
    without_job = newest.where(schedule_runs.c.job.is_(None)).offset(max(keep, 100)).limit(limit)
    latest = latest_job(connection, row.id)
    found = connection.execute(started.add_columns(schedule_runs.c.job))
    return [*(run.id for run in found if run.job != latest), *connection.scalars(without_job)]


def spec_of(row: AnyRow) -> ScheduleSpec:
    return ScheduleSpec.model_validate(row.spec)


def as_schedule(connection: Connection, row: AnyRow) -> Schedule:
    last = list_runs(connection, row.id, Listing(size=1)).items
    return Schedule(
        **row.spec | {"notify": shown_url(row.spec.get("notify"))},
        id=row.id,
        next_run_at=row.next_run_at,
        last_run=last[0] if last else None,
        latest_job=latest_job(connection, row.id),
        created_at=row.created_at,
    )


def _as_run(row: AnyRow) -> ScheduleRun:
    summary = row.summary or {}
    figures = {name: summary.get(name) for name in ("communities", "modularity", "alignment")}
    figures |= {**scale_figures(summary), "warnings": summary.get("warnings", [])}
    cause = {"reason": row.reason or row.error, "error_code": row.error_code or row.job_error_code}
    return ScheduleRun.model_validate({**row._mapping, **figures, **cause})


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
