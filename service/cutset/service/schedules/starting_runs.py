"""Starting a schedule's runs.

One transaction queues the job, writes the history and moves the schedule past the fire time. Write
transactions take turns across replicas, so a fire time is used once, even if a replica dies.

The runs of a backfill, and timed runs that fall due during one, first wait in the history with no job. They
start one at a time and in order of time, each once the schedule has no job under way.
"""

from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from sqlalchemy import Connection, select

from cutset.api.errors import Conflict, QueueFull
from cutset.api.jobs import ACTIVE
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import CutsetError
from cutset.service.backend import Backend
from cutset.service.cron import Cron
from cutset.service.records.common import AnyRow, new_id, now
from cutset.service.records.database import shared_clock
from cutset.service.records.schedules import (
    WAITING,
    active_job,
    cancel_runs,
    is_backfilling,
    next_waiting_run,
    spec_of,
    update_schedule,
)
from cutset.service.records.tables import jobs, schedule_runs, schedules
from cutset.service.schedules.positions import move_future_runs, new_positions
from cutset.service.schedules.run_jobs import queue_job

MAX_COUNTED_MISSES = 100_000
"""Counting missed fire times stops at this many, since every other writer waits meanwhile."""
CLOCK_CORRECTION = timedelta(days=1)
"""A clock that goes back by more than this was wrong, and schedules do not wait for it to catch up."""


def current_time(connection: Connection) -> datetime:
    return datetime.fromtimestamp(shared_clock(connection), UTC)


def due_schedules(connection: Connection, moment: datetime) -> list[str]:
    upcoming = schedules.c.next_run_at
    clock_corrected = upcoming.is_not(None) & (schedules.c.fired_until > moment + CLOCK_CORRECTION)
    query = select(schedules.c.id).where((upcoming <= moment) | clock_corrected).order_by(upcoming)
    return list(connection.scalars(query))


def schedules_with_a_turn(connection: Connection) -> list[str]:
    """Return the schedules that have a waiting run, and nothing for it to wait for."""
    waiting = select(schedule_runs.c.id).where(WAITING, schedule_runs.c.schedule == schedules.c.id)
    active = select(jobs.c.id).where(jobs.c.schedule == schedules.c.id, jobs.c.state.in_(ACTIVE))
    return list(connection.scalars(select(schedules.c.id).where(waiting.exists(), ~active.exists())))


def start_due_runs(connection: Connection, backend: Backend, row: AnyRow, moment: datetime) -> list[str]:
    """Deal with every fire time up to `moment`, and return the new runs.

    A full queue raises, which leaves the time due until there is room.
    """
    first, spec = row.next_run_at, spec_of(row)
    cron = Cron(spec.cron, spec.time_zone)
    if first is None or first > moment:
        if first is not None and row.fired_until is not None and row.fired_until > moment + CLOCK_CORRECTION:
            update_schedule(connection, row.id, next_run_at=cron.next_after(moment), fired_until=None)
            move_future_runs(connection, row.id, moment, before=moment)
        return []
    time, runs = cron.latest(first, moment), []
    update_schedule(connection, row.id, next_run_at=cron.next_after(time), fired_until=time)
    move_future_runs(connection, row.id, moment, before=first)
    if time > first:
        between = takewhile(lambda missed: missed < time, cron.times_after(first))
        count = 1 + sum(1 for _ in islice(between, MAX_COUNTED_MISSES - 1))
        span = {"fire_times": count, "last_scheduled_at": cron.latest(first, time - timedelta(seconds=1))}
        reason = "missed while the service was down or its queue was full"
        run = _placed_run(connection, row, first, "cron") | span
        runs.append(_record_run(connection, spec, run | {"outcome": "skipped", "reason": reason}))
    if not _has_run(connection, row.id, time):
        run = _placed_run(connection, row, time, "cron")
        if is_backfilling(connection, row.id):
            run["outcome"] = "waiting"
        else:
            run |= _skip_if_late(spec, run, moment) or _try_run(connection, backend, spec, run)
        runs.append(_record_run(connection, spec, run))
    return runs


def start_waiting_run(connection: Connection, backend: Backend, row: AnyRow, moment: datetime) -> list[str]:
    """Start the waiting run of the earliest time if its turn has come, and return it. A full queue raises."""
    if active_job(connection, row.id) or (waiting := next_waiting_run(connection, row.id)) is None:
        return []
    spec, run = spec_of(row), waiting._asdict()
    columns = _skip_if_late(spec, run, moment) or _try_run(connection, backend, spec, run, in_turn=True)
    started = schedule_runs.update().where(schedule_runs.c.id == waiting.id)
    connection.execute(started.values({"outcome": None, **columns}))
    update_schedule(connection, row.id, untidy=spec.keep_runs is not None)
    return [waiting.id]


def run_now(connection: Connection, backend: Backend, row: AnyRow, moment: datetime) -> str:
    """Start a run by hand, suspended or not. What would skip or fail a timed run raises."""
    if is_backfilling(connection, row.id):
        raise Conflict("the schedule is being run for past times: wait for those runs, or cancel them")
    spec = spec_of(row)
    if reason := _reason_to_forbid(connection, row.id, spec):
        raise Conflict(reason)
    move_future_runs(connection, row.id, moment, before=moment)
    run = _placed_run(connection, row, moment, "manual")
    if spec.concurrency_policy == "replace":
        cancel_runs(connection, row.id)
    return _record_run(connection, spec, run | queue_job(connection, backend, spec, run))


def new_run(row: AnyRow, time: datetime, position: int, trigger: str) -> dict[str, Any]:
    """Return the columns that every entry in the history of the schedule `row` has."""
    run = {"id": new_id("run"), "schedule": row.id, "labels": row.labels, "created_at": now()}
    when = {"scheduled_at": time, "last_scheduled_at": time, "fire_times": 1, "position": position}
    return {**run, **when, "trigger": trigger}


def _placed_run(connection: Connection, row: AnyRow, time: datetime, trigger: str) -> dict[str, Any]:
    return new_run(row, time, new_positions(connection, row.id, [time])[0], trigger)


def _skip_if_late(spec: ScheduleSpec, run: dict[str, Any], moment: datetime) -> dict[str, Any] | None:
    late, deadline = (moment - run["scheduled_at"]).total_seconds(), spec.starting_deadline_seconds
    if run["trigger"] == "cron" and deadline is not None and late > deadline:
        reason = f"it was {late:,.0f} s late, and the starting deadline is {deadline:g} s"
        return {"outcome": "skipped", "reason": reason}
    return None


def _try_run(
    connection: Connection,
    backend: Backend,
    spec: ScheduleSpec,
    run: dict[str, Any],
    *,
    in_turn: bool = False,
) -> dict[str, Any]:
    """Start a run if it may and can, and return its columns in the history.

    The concurrency policy does not apply to one that has waited until it is `in_turn`.
    """
    if not in_turn and (forbidden := _reason_to_forbid(connection, run["schedule"], spec)):
        return {"outcome": "skipped", "reason": forbidden}
    try:
        with connection.begin_nested():
            if not in_turn and spec.concurrency_policy == "replace":
                cancel_runs(connection, run["schedule"])
            return queue_job(connection, backend, spec, run)
    except QueueFull:
        raise
    except CutsetError as error:
        return {"outcome": "failed", "reason": str(error), "error_code": error.code}


def _reason_to_forbid(connection: Connection, schedule: str, spec: ScheduleSpec) -> str | None:
    if spec.concurrency_policy != "forbid":
        return None
    waiting = next_waiting_run(connection, schedule)
    earlier = active_job(connection, schedule) or (waiting and waiting.id)
    return (
        f"the earlier run {earlier} has not ended, and the concurrency policy is forbid" if earlier else None
    )


def _has_run(connection: Connection, schedule: str, time: datetime) -> bool:
    """Say whether a fire time already has a job, as it may after the clock was corrected."""
    runs = schedule_runs.c
    query = select(runs.id).where(runs.schedule == schedule, runs.scheduled_at == time)
    return (
        connection.scalar(
            query.where(runs.trigger == "cron", runs.job.is_not(None) | runs.batch.is_not(None))
        )
        is not None
    )


def _record_run(connection: Connection, spec: ScheduleSpec, run: dict[str, Any]) -> str:
    connection.execute(schedule_runs.insert(), run)
    update_schedule(connection, run["schedule"], untidy=spec.keep_runs is not None)
    return str(run["id"])
