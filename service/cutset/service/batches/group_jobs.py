"""Giving each group of a table its job.

A batch or a run is made before its table has been read, so at first one job stands for all the groups. It
carries the settings, and fails, is cancelled or is retried as any job is. Once the table is split, it is
replaced by the groups' jobs, a few in each transaction so that other writers get their turns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, func, select

from cutset.api.errors import GraphShrank
from cutset.api.jobs import JobSettings
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import CutsetError, InputError, LimitError
from cutset.core.methods.registry import find_method
from cutset.core.results.alignment import NO_EARLIER_RUN
from cutset.io.group_keys import joined_values
from cutset.io.write.dataset import partition_path
from cutset.service.admission import JobPlan
from cutset.service.backend import Backend
from cutset.service.inline_partitions import InlinePartition
from cutset.service.records.common import AnyRow
from cutset.service.records.jobs import create_jobs, fail_job
from cutset.service.records.schedules import results_of, spec_of
from cutset.service.records.tables import graphs, jobs, schedules
from cutset.service.schedules.following import find_neighbours, plan_run
from cutset.service.schedules.positions import positions_of_time

GROUPS_PER_TRANSACTION = 50
_STANDING_FOR_GROUPS = (
    select(jobs, graphs.c.groups)
    .join_from(jobs, graphs)
    .where(jobs.c.groups_after.is_not(None), jobs.c.state == "queued", graphs.c.state == "grouped")
)


def jobs_to_replace(connection: Connection) -> Sequence[str]:
    # Asked of the sparse index alone, since a condition on the state would draw the planner to the queue's.
    standing = select(jobs.c.id, jobs.c.state).where(jobs.c.groups_after >= 0)
    queued = [job.id for job in connection.execute(standing) if job.state == "queued"]
    return [job for job in queued if _find(connection, job)]


def add_group_jobs(connection: Connection, backend: Backend, job_id: str) -> None:
    """Queue the jobs of the next few groups, and after the last, delete the job that stood for them."""
    if (standing := _find(connection, job_id)) is None:
        return
    schedule = connection.execute(select(schedules).where(schedules.c.id == standing.schedule)).first()
    spec = None if schedule is None else spec_of(schedule)
    try:
        if standing.groups_after == 0:
            _check_groups(connection, backend, standing, spec)
        method = find_method(standing.method)
        plan = JobPlan(method, method.resolve(standing.params), standing.seed)
    except InputError as error:
        fail_job(connection, job_id, error)
        return
    following = select(graphs).where(
        graphs.c.from_table == standing.graph, graphs.c.serial > standing.groups_after
    )
    found = connection.execute(following.order_by(graphs.c.serial).limit(GROUPS_PER_TRANSACTION + 1)).all()
    for graph in found[:GROUPS_PER_TRANSACTION]:
        _add_job(connection, backend, standing, spec, plan, graph)
    this = jobs.c.id == job_id
    if len(found) > GROUPS_PER_TRANSACTION:
        connection.execute(jobs.update().where(this).values(groups_after=found[-2].serial))
    elif found or standing.groups_after:
        connection.execute(jobs.delete().where(this))
    else:
        fail_job(connection, job_id, InputError("the graphs of the table's groups have all been deleted"))


def _find(connection: Connection, job_id: str) -> AnyRow | None:
    return connection.execute(_STANDING_FOR_GROUPS.where(jobs.c.id == job_id)).first()


def _check_groups(
    connection: Connection, backend: Backend, standing: AnyRow, spec: ScheduleSpec | None
) -> None:
    """Refuse too many groups, and a run that has lost nearly all. A missing group has no guard itself."""
    size = select(func.count()).where(jobs.c.batch == standing.batch)
    limit, standing_jobs = backend.settings.max_batch_size, size.where(jobs.c.groups_after.is_not(None))
    waiting = connection.execute(standing_jobs.where(jobs.c.graph == standing.graph)).scalar_one()
    if (total := connection.execute(size).scalar_one() + waiting * (standing.groups - 1)) > limit:
        raise LimitError(
            f"with its {standing.groups:,} groups the batch has {total:,} jobs, and the limit is {limit:,}"
        )
    if spec is None or spec.max_vertex_loss is None or standing.accepted:
        return
    results = jobs.c.schedule == standing.schedule, jobs.c.state == "succeeded"
    own_time, newest = positions_of_time(standing.position), select(func.max(jobs.c.position)).where(*results)
    # As for a graph, a run with none before it is measured against the one that it replaces.
    ends = own_time.start, own_time.stop
    last = connection.scalar(
        select(func.coalesce(*(newest.where(jobs.c.position < end).scalar_subquery() for end in ends)))
    )
    earlier = connection.execute(select(func.count()).where(*results, jobs.c.position == last)).scalar_one()
    if earlier and (earlier - standing.groups) / earlier > spec.max_vertex_loss:
        raise GraphShrank(
            f"the table has {standing.groups:,} of the {earlier:,} groups that the run before it had, a loss "
            f"of over {100 * spec.max_vertex_loss:g}%, so nothing was written. If that is right, accept this "
            f"run with `cutset jobs accept {standing.id}`. If not, repair the input and run its date again"
        )


def _add_job(
    connection: Connection,
    backend: Backend,
    standing: AnyRow,
    spec: ScheduleSpec | None,
    plan: JobPlan,
    graph: AnyRow,
) -> None:
    group = joined_values(graph.group_values.values())
    if spec is not None:
        results = results_of(standing.schedule, group)
        followed = plan_run(connection, spec, find_neighbours(connection, results, standing.position))
        # The schedule may have changed since the run began.
        start = followed.initial_job if plan.method.takes_initial else None
        plan = replace(followed, method=plan.method, params=plan.params, seed=plan.seed, initial_job=start)
    elif standing.earlier_batches:
        plan = _following_batches(connection, plan, standing.earlier_batches, group)
    settings = JobSettings.model_construct(
        **{name: standing._mapping[name] for name in ("priority", "timeout", "force", "labels", "retries")}
    )
    inherited = "batch", "schedule", "position", "accepted", "output", "output_run"
    own: dict[str, Any] = {name: standing._mapping[name] for name in inherited}
    own |= {"group_key": group, "output_columns": standing.output_columns or ()}
    (job,) = create_jobs(connection, [graph], [plan], settings, backend.policy, **own)
    try:
        partition_path(graph.group_values if standing.output else {})
    except CutsetError as error:
        fail_job(connection, job, error)


def _following_batches(connection: Connection, plan: JobPlan, batches: dict[str, str], group: str) -> JobPlan:
    """Have a group follow its own results in earlier batches. One that is new starts its stable ids."""

    def earlier(role: str) -> str | None:
        own = jobs.c.group_key == group, jobs.c.schedule == _schedule_of(connection, batches[role])
        found = connection.execute(select(jobs.c.id, jobs.c.batch).where(*own, jobs.c.state == "succeeded"))
        return next((job.id for job in found if job.batch == batches[role]), None)

    if "initial" in batches and (start := earlier("initial")):
        plan = replace(plan, initial_job=start, follows=start)
    if "align_to" in batches:
        aligned = earlier("align_to")
        nothing = None if aligned else InlinePartition.of(pa.table(NO_EARLIER_RUN))
        plan = replace(plan, align_to_job=aligned, align_to=nothing)
    return plan


def _schedule_of(connection: Connection, batch: str) -> str | None:
    """It lets a group's job be found by the index of groups, and not by a search of the whole batch."""
    schedule: str | None = connection.scalar(select(jobs.c.schedule).where(jobs.c.batch == batch).limit(1))
    return schedule
