"""From a schedule and a time to a run's graph and job."""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import ParameterError
from cutset.io import ReadOptions
from cutset.service.backend import Backend
from cutset.service.cron import Cron
from cutset.service.records.common import AnyRow, now
from cutset.service.records.graphs import create_graphs, find_graph
from cutset.service.records.jobs import create_jobs, succeeded_job
from cutset.service.records.schedules import latest_job, results_of
from cutset.service.records.tables import graphs, jobs
from cutset.service.schedules.following import Neighbours, find_neighbours, plan_run, unless_outdated
from cutset.workers.facade import lies_within


def check_spec(
    connection: Connection, backend: Backend, spec: ScheduleSpec, schedule: str | None = None
) -> None:
    """Refuse a spec whose runs could never start. `schedule` is the one that it changes, if any."""
    if spec.name is not None and ("/" in spec.name or spec.name in (".", "..")):
        raise ParameterError("a schedule's name goes in URLs, so it cannot hold a slash, or be . or ..")
    if (spec.graph is None) == (spec.source is None):
        raise ParameterError("a schedule takes either `graph` or `source`")
    if spec.options is not None and spec.source is None:
        raise ParameterError("`options` say how to read a `source`, and this schedule has a `graph`")
    if spec.options is not None and spec.options.until is not None:
        raise ParameterError("a schedule takes no `until`: each run reads up to its own fire time")
    plan = plan_run(connection, spec, Neighbours(schedule and latest_job(connection, schedule)))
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


def queue_job(
    connection: Connection, backend: Backend, spec: ScheduleSpec, run: dict[str, Any]
) -> dict[str, Any]:
    """Queue the job of a run, given its columns in the history, and return those that then change."""
    schedule, time, position = run["schedule"], run["scheduled_at"], run["position"]
    results = results_of(schedule)
    plan = plan_run(connection, spec, find_neighbours(connection, results, position))
    output = unless_outdated(connection, results, position, _checked_output(backend, spec, time))
    graph, imported = graph_for_run(connection, backend, schedule, spec, time)
    if run["trigger"] == "backfill" and imported is None and graph.id != spec.graph:
        graph = _graph_as_of(connection, graph.name, time)
    columns = spec.output_columns if output else ()
    (job,) = create_jobs(
        connection, [graph], [plan], spec, backend.policy, output=output, output_columns=columns
    )
    connection.execute(jobs.update().where(jobs.c.id == job).values(schedule=schedule, position=position))
    if imported:
        connection.execute(graphs.update().where(graphs.c.id == imported).values(for_job=job))
    return {"job": job, "imported": imported}


def graph_for_run(
    connection: Connection, backend: Backend, schedule: str, spec: ScheduleSpec, time: datetime
) -> tuple[AnyRow, str | None]:
    """Return the graph for a run at `time`, and its id if it is imported for that run."""
    if spec.source is None:
        return find_graph(connection, str(spec.graph)), None
    source, options = _filled_in(spec.source, "a source", spec, time), spec.options or ReadOptions.checked()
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
        max_queue_length=backend.policy.max_queue_length,
    )
    return find_graph(connection, imported), imported


def _graph_as_of(connection: Connection, name: str, time: datetime) -> AnyRow:
    """Return the graph that was the newest of its name at a past time, or else the first to have the name."""
    named = select(graphs).where(graphs.c.name == name, graphs.c.expires_at.is_(None)).limit(1)
    then = named.where(graphs.c.created_at <= time).order_by(graphs.c.serial.desc())
    return connection.execute(then).first() or connection.execute(named.order_by(graphs.c.serial)).one()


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
