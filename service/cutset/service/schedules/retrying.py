"""Retrying or accepting the jobs of a schedule's run, whose other runs may have gone on meanwhile."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from cutset.api.errors import Conflict, GraphShrank
from cutset.api.schedules import ScheduleSpec
from cutset.service.backend import Backend
from cutset.service.records.common import AnyRow
from cutset.service.records.graphs import is_table
from cutset.service.records.jobs import following_columns
from cutset.service.records.partitions import delete_unused_partitions, store_partitions
from cutset.service.records.schedules import active_job, results_of, spec_of, update_schedule
from cutset.service.records.tables import graphs, jobs, schedule_runs, schedules
from cutset.service.schedules.following import find_neighbours, plan_run, unless_outdated
from cutset.service.schedules.retention import delete_unused_graphs
from cutset.service.schedules.run_jobs import graph_for_run


def prepare_retry(connection: Connection, backend: Backend, again: Sequence[AnyRow]) -> list[str]:
    """Fit one run's jobs into their schedule before they are queued again. Return the files now unused."""
    job = again[0]
    row = connection.execute(select(schedules).where(schedules.c.id == job.schedule)).first()
    if row is None:
        return []
    spec = spec_of(row)
    # Two runs at once could give the same new id to different communities.
    if spec.concurrency_policy != "allow" and (
        other := active_job(connection, row.id, jobs.c.position != job.position)
    ):
        raise Conflict(f"{other}, another run of its schedule, has not ended: wait for it, or cancel it")
    update_schedule(connection, row.id, untidy=spec.keep_runs is not None)
    for each in again:
        if each.groups_after is None:
            _follow_anew(connection, spec, each)
    if job.error_code == GraphShrank.code and not job.accepted and job.batch is None:
        return _read_anew(connection, backend, spec, job)
    return []


def _follow_anew(connection: Connection, spec: ScheduleSpec, job: AnyRow) -> None:
    """Have a job follow the results that its schedule has now, as a new run for the same time would."""
    results = results_of(job.schedule, job.group_key)
    plan = plan_run(connection, spec, find_neighbours(connection, results, job.position))
    columns = following_columns(plan)
    if (job.initial_job or job.initial_partition) is None:
        # The schedule may have changed to another method, and this job's may take no start.
        columns |= {"initial_job": None, "initial_partition": None}
    # A batch decides for all its groups, when it comes to write them.
    if job.batch is None and not unless_outdated(
        connection, results, job.position, job.output, job.output_run
    ):
        columns |= {"output": None, "output_columns": None}
    store_partitions(connection, plan.partitions)
    connection.execute(jobs.update().where(jobs.c.id == job.id).values(columns))
    named = job.initial_partition, job.align_to_partition, *(given.digest for given in plan.partitions)
    delete_unused_partitions(connection, filter(None, named))


def _read_anew(connection: Connection, backend: Backend, spec: ScheduleSpec, job: AnyRow) -> list[str]:
    """Give a job whose graph was too small another, since the source may have been repaired."""
    its_run = (schedule_runs.c.schedule == job.schedule) & (schedule_runs.c.position == job.position)
    run = connection.execute(select(schedule_runs).where(its_run, schedule_runs.c.job == job.id)).one()
    graph, imported = graph_for_run(connection, backend, job.schedule, spec, run.scheduled_at)
    if is_table(graph):
        raise Conflict(f"the schedule now has groups, and {job.id} is for one graph: run its date again")
    connection.execute(jobs.update().where(jobs.c.id == job.id).values(graph=graph.id))
    connection.execute(schedule_runs.update().where(schedule_runs.c.id == run.id).values(imported=imported))
    connection.execute(graphs.update().where(graphs.c.id == imported).values(for_job=job.id))
    return delete_unused_graphs(connection, graphs.c.id == run.imported)
