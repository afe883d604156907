"""From a schedule and a time to a run's graph and job."""

import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from cutset.api.graphs import SourceOptions
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import ParameterError
from cutset.io.write.dataset import RUN_DATE, RUN_TIME, is_dataset, partition_keys
from cutset.service.admission import plan_job
from cutset.service.backend import Backend
from cutset.service.cron import Cron
from cutset.service.records.batches import find_batch, new_batch
from cutset.service.records.common import AnyRow, now
from cutset.service.records.graphs import check_grouped_by, create_graphs, find_graph, is_table
from cutset.service.records.jobs import create_jobs, find_job, succeeded_job
from cutset.service.records.schedules import last_finished, latest_job, results_of
from cutset.service.records.tables import graphs, jobs
from cutset.service.schedules.following import Neighbours, find_neighbours, plan_run, unless_outdated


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
    if spec.group_by and (spec.align_to is not None or "initial" in spec.params):
        raise ParameterError(
            "with group_by, a schedule takes no initial or align_to: each group follows its own"
        )
    plan = plan_run(connection, spec, Neighbours(schedule and latest_job(connection, schedule)))
    for earlier in plan.earlier_jobs:
        succeeded_job(connection, earlier)
    if spec.warm_start and not plan.method.takes_initial:
        raise ParameterError(f"{spec.method} does not take an initial partition, so it has no warm start")
    _checked_output(backend, spec, now())
    backend.check_notify(spec.notify)
    if spec.source is not None:
        backend.check_source(_filled_in(spec.source, "a source", spec, now()))
    if spec.graph is not None and _named_graph(connection, spec).expires_at is not None:
        raise ParameterError(f"{spec.graph} is only a preview, which expires: keep it first")
    if schedule is not None and spec.output is not None and is_dataset(spec.output):
        _check_same_keys(connection, schedule, spec)


def _check_same_keys(connection: Connection, schedule: str, spec: ScheduleSpec) -> None:
    """Refuse a change after which no run could write to the dataset that the schedule last wrote."""
    if (
        last := last_finished(
            connection, select(jobs.c.id).where(jobs.c.schedule == schedule, jobs.c.state == "succeeded")
        )
    ) is None:
        return
    job = find_job(connection, last)
    if job.output != spec.output or (job.batch and find_batch(connection, job.batch).written_until is None):
        return
    group_by = spec.group_by if spec.graph is None else _named_graph(connection, spec).options.get("group_by")
    had = partition_keys(job.output_run, job.group_values or ())
    if (has := partition_keys(_run_partition(spec, now()), group_by or ())) != had:
        raise ParameterError(
            f"{spec.output} is partitioned by {', '.join(had)}, and this change would partition it by "
            f"{', '.join(has)}, which no reader could take for one table: change `output` too"
        )


def queue_job(
    connection: Connection, backend: Backend, spec: ScheduleSpec, run: dict[str, Any]
) -> dict[str, Any]:
    """Queue the job or the batch of a run, given its columns in the history. Return those that change."""
    schedule, time, position = run["schedule"], run["scheduled_at"], run["position"]
    output = _checked_output(backend, spec, time)
    output_run = _run_partition(spec, time) if output and is_dataset(output) else None
    graph, imported = graph_for_run(connection, backend, schedule, spec, time)
    if run["trigger"] == "backfill" and imported is None and graph.id != spec.graph:
        graph = _graph_as_of(connection, graph.name, time)
    batch, plan = None, plan_job(spec)
    if is_table(graph):
        batch = new_batch(connection, _run_name(schedule, spec, time), spec.labels, output, notify=None)
    else:
        plan = plan_run(connection, spec, find_neighbours(connection, results_of(schedule), position))
        output = unless_outdated(connection, results_of(schedule), position, output, output_run)
    own = {"schedule": schedule, "position": position, "batch": batch}
    own |= {
        "output": output,
        "output_columns": spec.output_columns if output else (),
        "output_run": output_run,
    }
    (job,) = create_jobs(connection, [graph], [plan], spec, backend.policy, **own)
    if imported:
        connection.execute(graphs.update().where(graphs.c.id == imported).values(for_job=job))
    return {"job": None if batch else job, "batch": batch, "imported": imported}


def graph_for_run(
    connection: Connection, backend: Backend, schedule: str, spec: ScheduleSpec, time: datetime
) -> tuple[AnyRow, str | None]:
    """Return the graph for a run at `time`, and its id if it is imported for that run."""
    if spec.source is None:
        return _named_graph(connection, spec), None
    source = _filled_in(spec.source, "a source", spec, time)
    options = (spec.options or SourceOptions()).with_groups(spec.group_by)
    backend.check_source(source)
    if options.time_column is not None:
        options = options.model_copy(update={"until": _local(spec, time).isoformat()})
    (imported,) = create_graphs(
        connection,
        [source],
        options,
        # A run's copy must not become the newest graph of a name that users rely on.
        name=_run_name(schedule, spec, time),
        labels=spec.labels,
        max_queue_length=backend.policy.max_queue_length,
    )
    return find_graph(connection, imported), imported


def _named_graph(connection: Connection, spec: ScheduleSpec) -> AnyRow:
    check_grouped_by(graph := find_graph(connection, str(spec.graph)), spec.group_by)
    return graph


def _run_name(schedule: str, spec: ScheduleSpec, time: datetime) -> str:
    return f"{(spec.name or schedule)[:480]}@{_timestamp(time)}"


def _run_partition(spec: ScheduleSpec, time: datetime) -> str:
    """Return a run's path in a dataset: its date, and its time if the schedule fires more than once a day."""
    date = f"{RUN_DATE}={_local(spec, time).date().isoformat()}"
    return (
        date if Cron(spec.cron, spec.time_zone).times_a_day == 1 else f"{date}/{RUN_TIME}={_timestamp(time)}"
    )


def _graph_as_of(connection: Connection, name: str, time: datetime) -> AnyRow:
    """Return the graph that was the newest of its name at a past time, or else the first to have the name."""
    named = select(graphs).where(graphs.c.name == name, graphs.c.expires_at.is_(None)).limit(1)
    then = named.where(graphs.c.created_at <= time).order_by(graphs.c.serial.desc())
    return connection.execute(then).first() or connection.execute(named.order_by(graphs.c.serial)).one()


def _checked_output(backend: Backend, spec: ScheduleSpec, time: datetime) -> str | None:
    if spec.output is None:
        return None
    output = _filled_in(spec.output, "an output", spec, time)
    if spec.group_by and not is_dataset(output):
        raise ParameterError(f"with group_by the output must be a folder, and {output} names a file")
    backend.check_output(output, spec.source and _filled_in(spec.source, "a source", spec, time))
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
