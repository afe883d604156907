"""What a run takes over from its schedule's other results: their stable ids, their scale and their size."""

from dataclasses import dataclass, replace

import pyarrow as pa
from sqlalchemy import Connection

from cutset.api.schedules import ScheduleSpec
from cutset.core.results.alignment import NO_EARLIER_RUN
from cutset.service.admission import JobPlan, plan_job
from cutset.service.inline_partitions import InlinePartition
from cutset.service.records.common import AnySelect
from cutset.service.records.jobs import Condition, find_job
from cutset.service.records.schedules import ALIGNED, last_finished
from cutset.service.records.tables import jobs
from cutset.service.schedules.positions import positions_of_time


@dataclass(frozen=True)
class Neighbours:
    """The jobs that have succeeded around a run. Unless the run is for a past time, all are earlier."""

    earlier: str | None = None
    """The newest before its time, or failing that the one that it replaces."""
    earlier_aligned: str | None = None
    """The same, among those that have stable ids."""
    later: str | None = None
    """The first with stable ids from its time on, and so the one that it replaces if there is one."""
    counter: str | None = None
    """The last with stable ids to have finished, which knows the first id that none has given out."""


def find_neighbours(connection: Connection, results: AnySelect, position: int) -> Neighbours:
    """Find a run's neighbours among `results`, which selects the ids of the jobs that it may follow."""
    place, own_time = jobs.c.position, positions_of_time(position)

    def newest(*conditions: Condition) -> str | None:
        job: str | None = connection.scalar(results.where(*conditions).order_by(place.desc()).limit(1))
        return job

    def earlier(*conditions: Condition) -> str | None:
        return newest(place < own_time.start, *conditions) or newest(place < own_time.stop, *conditions)

    following = results.with_only_columns(place).where(ALIGNED, place >= own_time.start)
    first = connection.scalar(following.order_by(place).limit(1))
    later = None if first is None else newest(ALIGNED, place < positions_of_time(first).stop)
    return Neighbours(earlier(), earlier(ALIGNED), later, last_finished(connection, results.where(ALIGNED)))


def plan_run(connection: Connection, spec: ScheduleSpec, around: Neighbours) -> JobPlan:
    """Plan a run. The spec's own `initial` and `align_to` serve until the schedule has a result."""
    plan, earlier = plan_job(spec), around.earlier
    if (nearest := earlier or around.later) is not None:
        plan = replace(plan, follows=nearest)
        if spec.warm_start:
            plan = replace(plan, initial=None, initial_job=earlier)
    if earlier is not None:
        vertices = find_job(connection, earlier).vertices
        plan = replace(plan, earlier_vertices=vertices, max_vertex_loss=spec.max_vertex_loss)
    if not spec.align or (nearest is None and spec.align_to is not None):
        return plan
    # Aligning to a run without stable ids would reuse ids that other communities have had.
    aligned = earlier if around.counter is None else around.earlier_aligned
    return replace(
        plan,
        align_to=None if aligned else InlinePartition.of(pa.table(NO_EARLIER_RUN)),
        align_to_job=aligned,
        later_job=None if around.later == aligned else around.later,
        counter_job=None if around.counter == aligned else around.counter,
    )


def unless_outdated(
    connection: Connection, results: AnySelect, position: int, output: str | None, output_run: str | None
) -> str | None:
    """Return a run's output, or None if a newer result has been written there, and so must stay.

    In a dataset, that is only within the run's own partition, `output_run`.
    """
    newer = results.where(
        jobs.c.position > position, jobs.c.output == output, jobs.c.output_run == output_run
    )
    return None if output is None or connection.scalar(newer.limit(1)) else output
