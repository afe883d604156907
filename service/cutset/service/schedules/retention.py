"""Deleting a schedule's runs with what they made, and sparing the results that its next run needs."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from cutset.api.errors import Conflict
from cutset.api.jobs import ACTIVE
from cutset.service.records.batches import delete_batch, find_batch
from cutset.service.records.common import AnyRow, chunks
from cutset.service.records.graphs import delete_graph
from cutset.service.records.jobs import Condition, delete_jobs
from cutset.service.records.schedules import RUN_STATE, RUNS, last_finished, latest_job, results_of
from cutset.service.records.tables import batches, graphs, jobs, schedule_runs, schedules

LEAST_KEPT_ENTRIES = 100


def _has_newer(column: str) -> Condition:
    newer = jobs.alias()
    same = (newer.c[name] == jobs.c[name] for name in ("group_key", "schedule", "state"))
    return exists().where(*same, newer.c[column] > jobs.c[column])


_SUPERSEDED = _has_newer("position") & _has_newer("finished_at")
"""Whether a group's job is neither its `latest_job` nor its `last_finished`."""


def delete_schedule(connection: Connection, schedule: str, *, cascade: bool) -> list[str]:
    """Delete a schedule and its history, and return the files that are now unused."""
    history = schedule_runs.c.schedule == schedule
    unused = []
    if cascade:
        unused = delete_runs(connection, history) + _delete_group_jobs(connection, schedule)
    connection.execute(schedule_runs.delete().where(history))
    connection.execute(schedules.delete().where(schedules.c.id == schedule))
    return unused


def delete_runs(connection: Connection, which: Condition) -> list[str]:
    """Delete runs with their jobs, and the graphs that they imported unless another job uses them.

    The jobs that a group's next run needs leave their batch and stay, since that group may have no newer one.
    """
    its_batches = select(schedule_runs.c.batch).where(which)
    unused = delete_jobs(connection, jobs.c.id.in_(select(schedule_runs.c.job).where(which)))
    for batch in connection.scalars(select(batches.c.id).where(batches.c.id.in_(its_batches))).all():
        if find_batch(connection, batch).state in ACTIVE:
            raise Conflict(f"{batch} has not ended: cancel it, or wait for it to end")
        needed = jobs.c.batch == batch, jobs.c.state == "succeeded", ~_SUPERSEDED
        connection.execute(jobs.update().where(*needed).values(batch=None))
        unused += delete_batch(connection, batch)
    unused += delete_unused_graphs(connection, graphs.c.id.in_(select(schedule_runs.c.imported).where(which)))
    connection.execute(schedule_runs.delete().where(which))
    return unused


def delete_superseded_group_jobs(connection: Connection, schedule: str) -> list[str]:
    """Delete the jobs that `delete_runs` spared, once their groups have newer ones."""
    return _delete_group_jobs(connection, schedule, _SUPERSEDED)


def _delete_group_jobs(connection: Connection, schedule: str, *which: Condition) -> list[str]:
    spared = jobs.c.schedule == schedule, jobs.c.batch.is_(None), jobs.c.group_key.is_not(None)
    unused = []
    for chunk in chunks(connection.execute(select(jobs.c.id, jobs.c.graph).where(*spared, *which)).all()):
        unused += delete_jobs(connection, jobs.c.id.in_([job.id for job in chunk]))
        orphans = graphs.c.id.in_([job.graph for job in chunk]) & graphs.c.from_table.is_(None)
        unused += delete_unused_graphs(connection, orphans)
    return unused


def delete_unused_graphs(connection: Connection, which: Condition) -> list[str]:
    """Delete those of these graphs that have no job, and return the files that are now unused."""
    used = select(jobs.c.id).where(jobs.c.graph == graphs.c.id).exists()
    found = connection.execute(select(graphs).where(which, ~used)).all()
    return [file for graph in found for file in delete_graph(connection, graph)]


def expired_runs(connection: Connection, row: AnyRow, limit: int) -> Sequence[str]:
    """Return runs that are past the schedule's retention. The results that the next run needs are not."""
    if (keep := row.spec.get("keep_runs")) is None:
        return []
    runs = schedule_runs.c
    ended = RUNS.with_only_columns(runs.id, runs.job).where(
        runs.schedule == row.id, RUN_STATE.not_in([*ACTIVE, "waiting"])
    )
    # Runs without a job have their own limit, so that many skipped times cannot displace results. A past time
    # that failed counts with them, or it would be gone before anyone could see it.
    without_work = runs.job.is_(None) & runs.batch.is_(None)
    apart = without_work | ((runs.trigger == "backfill") & (RUN_STATE != "succeeded"))
    results = results_of(row.id)
    needed = {latest_job(connection, row.id), last_finished(connection, results)} - {None}
    started = ended.where(~apart).order_by(runs.position.desc()).offset(keep).limit(limit + len(needed))
    others = (
        ended.where(apart).order_by(runs.serial.desc()).offset(max(keep, LEAST_KEPT_ENTRIES)).limit(limit)
    )
    found = [*connection.execute(started), *connection.execute(others)]
    return [run.id for run in found if run.job not in needed]
