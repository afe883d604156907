"""Starting a schedule's runs.

One transaction queues the job, writes the history and moves the schedule past the fire time. Write
transactions take turns across replicas, so a fire time is used once, even if a replica dies.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, select

from cutset.api.errors import Conflict, QueueFull
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import CutsetError, ParameterError
from cutset.core.results.alignment import NO_EARLIER_RUN
from cutset.io import ReadOptions
from cutset.service.admission import JobPlan, plan_job
from cutset.service.backend import Backend
from cutset.service.cron import Cron
from cutset.service.inline_partitions import InlinePartition
from cutset.service.records.common import AnyRow, new_id, now
from cutset.service.records.database import shared_clock
from cutset.service.records.graphs import create_graphs, find_graph
from cutset.service.records.jobs import cancel_jobs, create_jobs, succeeded_job
from cutset.service.records.schedules import active_job, latest_job, spec_of, update_schedule
from cutset.service.records.tables import graphs, jobs, schedule_runs, schedules
from cutset.workers.facade import lies_within

MAX_COUNTED_MISSES = 100_000
"""Counting missed fire times stops at this many, since every other writer waits meanwhile."""
CLOCK_CORRECTION = timedelta(days=1)
"""A clock that goes back by more than this was wrong, and schedules do not wait for it to catch up."""


def current_time(connection: Connection) -> datetime:
    return datetime.fromtimestamp(shared_clock(connection), UTC)


def check_spec(
    connection: Connection, backend: Backend, spec: ScheduleSpec, latest: str | None = None
) -> None:
    """Refuse a schedule whose runs could never start. `latest` is the job that its next run would follow."""
    if spec.name is not None and ("/" in spec.name or spec.name in (".", "..")):
        raise ParameterError("a schedule's name goes in URLs, so it cannot hold a slash, or be . or ..")
    if (spec.graph is None) == (spec.source is None):
        raise ParameterError("a schedule takes either `graph` or `source`")
    if spec.options is not None and spec.source is None:
        raise ParameterError("`options` say how to read a `source`, and this schedule has a `graph`")
    if spec.options is not None and spec.options.until is not None:
        raise ParameterError("a schedule takes no `until`: each run reads up to its own fire time")
    plan = _plan_run(spec, latest)
    for earlier in plan.earlier_jobs:
        succeeded_job(connection, earlier)
    if spec.warm_start and not plan.method.takes_initial:
        raise ParameterError(f"{spec.method} does not take an initial partition, so it has no warm start")
    _checked_output(backend, spec, now())
    backend.check_notify(spec.notify)
    if spec.source is not None:
        backend.check_source(_filled_in(spec.source, "a source", spec, now()))
    if spec.graph is not None and find_graph(connection, spec.graph).expires_at is not None:
        raise ParameterError(f"{spec.graph} is only a preview, which expires: keep it first")


def due_schedules(connection: Connection, moment: datetime) -> list[str]:
    upcoming = schedules.c.next_run_at
    clock_corrected = upcoming.is_not(None) & (schedules.c.fired_until > moment + CLOCK_CORRECTION)
    query = select(schedules.c.id).where((upcoming <= moment) | clock_corrected).order_by(upcoming)
    return list(connection.scalars(query))


def start_due_runs(connection: Connection, backend: Backend, row: AnyRow, moment: datetime) -> list[str]:
    """Deal with every fire time up to `moment`, and return the new runs.

    A full queue raises, which leaves the time due until there is room.
    """
    first, spec = row.next_run_at, spec_of(row)
    cron = Cron(spec.cron, spec.time_zone)
    if first is None or first > moment:
        if first is not None and row.fired_until is not None and row.fired_until > moment + CLOCK_CORRECTION:
            update_schedule(connection, row.id, next_run_at=cron.next_after(moment), fired_until=None)
        return []
    time, runs = cron.latest(first, moment), []
    update_schedule(connection, row.id, next_run_at=cron.next_after(time), fired_until=time)
    if time > first:
        between = takewhile(lambda missed: missed < time, cron.times_after(first))
        count = 1 + sum(1 for _ in islice(between, MAX_COUNTED_MISSES - 1))
        span = {"fire_times": count, "last_scheduled_at": cron.latest(first, time - timedelta(seconds=1))}
        reason = "missed while the service was down or its queue was full"
        runs.append(_record_run(connection, row, spec, first, outcome="skipped", reason=reason, **span))
    if not _has_run(connection, row.id, time):
        runs.append(
            _record_run(connection, row, spec, time, **_try_timed_run(connection, backend, row, time, moment))
        )
    return runs


def run_now(connection: Connection, backend: Backend, row: AnyRow, moment: datetime) -> str:
    """Start a run by hand, suspended or not. What would skip or fail a timed run raises."""
    spec = spec_of(row)
    if reason := _reason_to_forbid(connection, row.id, spec):
        raise Conflict(reason)
    started = _queue_job(connection, backend, row.id, spec, moment)
    return _record_run(connection, row, spec, moment, trigger="manual", **started)


def _try_timed_run(
    connection: Connection, backend: Backend, row: AnyRow, time: datetime, moment: datetime
) -> dict[str, Any]:
    """Start a timed run if it may and can, and return its columns in the history."""
    spec = spec_of(row)
    late, deadline = (moment - time).total_seconds(), spec.starting_deadline_seconds
    if deadline is not None and late > deadline:
        reason = f"it was {late:,.0f} s late, and the starting deadline is {deadline:g} s"
        return {"outcome": "skipped", "reason": reason}
    if forbidden := _reason_to_forbid(connection, row.id, spec):
        return {"outcome": "skipped", "reason": forbidden}
    try:
        with connection.begin_nested():
            return _queue_job(connection, backend, row.id, spec, time)
    except QueueFull:
        raise
    except CutsetError as error:
        return {"outcome": "failed", "reason": str(error), "error_code": error.code}


def _reason_to_forbid(connection: Connection, schedule: str, spec: ScheduleSpec) -> str | None:
    if spec.concurrency_policy == "forbid" and (earlier := active_job(connection, schedule)):
        return f"the earlier run {earlier} has not ended, and the concurrency policy is forbid"
    return None


def _queue_job(
    connection: Connection, backend: Backend, schedule: str, spec: ScheduleSpec, time: datetime
) -> dict[str, Any]:
    latest, aligned = latest_job(connection, schedule), latest_job(connection, schedule, aligned=True)
    plan, policy, imported = _plan_run(spec, latest, aligned), backend.policy, None
    output = _checked_output(backend, spec, time)
    if spec.concurrency_policy == "replace":
        cancel_jobs(connection, jobs.c.schedule == schedule)
    if spec.source is not None:
        source, options = (
            _filled_in(spec.source, "a source", spec, time),
            spec.options or ReadOptions.checked(),
        )
        backend.check_source(source)
        if options.time_column is not None:
            options = options.model_copy(update={"until": _local(spec, time).isoformat()})
        (imported,) = create_graphs(
            connection,
            [source],
            options,
            # A run's copy must not become the newest graph of a name that users rely on.
            name=f"{(spec.name or schedule)[:480]}@{_timestamp(time)}",
            labels=spec.labels,
            max_queue_length=policy.max_queue_length,
        )
    graph = find_graph(connection, imported or str(spec.graph))
    (job,) = create_jobs(
        connection, [graph], [plan], spec, policy, output=output, output_columns=spec.output_columns
    )
    connection.execute(jobs.update().where(jobs.c.id == job).values(schedule=schedule))
    if imported:
        connection.execute(graphs.update().where(graphs.c.id == imported).values(for_job=job))
    return {"job": job, "imported": imported}


def _plan_run(spec: ScheduleSpec, latest: str | None, aligned: str | None = None) -> JobPlan:
    """Plan a run. The spec's own `initial` and `align_to` serve until there is a latest result to follow."""
    plan = plan_job(spec)
    if latest is not None:
        plan = replace(plan, follows=latest)
    if spec.warm_start and latest is not None:
        plan = replace(plan, initial=None, initial_job=latest)
    if spec.align and latest is not None:
        # Aligning to a run without stable ids would reuse ids that other communities have had.
        return replace(plan, align_to=None, align_to_job=aligned or latest)
    if spec.align and spec.align_to is None:
        return replace(plan, align_to=InlinePartition.of(pa.table(NO_EARLIER_RUN)))
    return plan


def _checked_output(backend: Backend, spec: ScheduleSpec, time: datetime) -> str | None:
    if spec.output is None:
        return None
    output = _filled_in(spec.output, "an output", spec, time)
    if spec.source is not None and lies_within(output, _filled_in(spec.source, "a source", spec, time)):
        raise ParameterError("the output would be written over the source, or into it")
    backend.check_output(output)
    return output


def _filled_in(uri: str, what: str, spec: ScheduleSpec, time: datetime) -> str:
    uri = uri.replace("{time}", _timestamp(time)).replace("{date}", _local(spec, time).date().isoformat())
    if unknown := re.search(r"\{.*?\}", uri):
        raise ParameterError(f"{what} may hold {{time}} and {{date}}, and not {unknown[0]}")
    return uri


def _local(spec: ScheduleSpec, time: datetime) -> datetime:
    return time.astimezone(Cron(spec.cron, spec.time_zone).zone)


def _timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")


def _has_run(connection: Connection, schedule: str, time: datetime) -> bool:
    """Say whether a fire time already has a job, as it may after the clock was corrected."""
    runs = schedule_runs.c
    query = select(runs.id).where(runs.schedule == schedule, runs.scheduled_at == time)
    return connection.scalar(query.where(runs.trigger == "cron", runs.job.is_not(None))) is not None


def _record_run(
    connection: Connection, row: AnyRow, spec: ScheduleSpec, time: datetime, **columns: Any
) -> str:
    run = {"id": new_id("run"), "schedule": row.id, "labels": spec.labels, "created_at": now()}
    when = {"trigger": "cron", "scheduled_at": time, "last_scheduled_at": time, "fire_times": 1}
    connection.execute(schedule_runs.insert(), {**run, **when, **columns})
    update_schedule(connection, row.id, untidy=spec.keep_runs is not None)
    return str(run["id"])
