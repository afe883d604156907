"""The order of a schedule's runs, which is that of their times and not that in which they were made.

A run and its job have a `position`: the run's time in milliseconds, times 1,000, plus the number of earlier
runs for the same time. One integer keeps comparisons, indexes and page tokens simple.
"""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select

from cutset.io.read.syntax.times import microseconds
from cutset.service.records.common import update_each
from cutset.service.records.tables import jobs, schedule_runs

RUNS_PER_TIME = 1000


def positions_of_time(position: int) -> range:
    """Return the positions of all runs for the same time as this one."""
    first = position - position % RUNS_PER_TIME
    return range(first, first + RUNS_PER_TIME)


def first_position(time: datetime) -> int:
    return positions_of_time(microseconds(time)).start


def new_positions(connection: Connection, schedule: str, times: Sequence[datetime]) -> list[int]:
    """Return a position for a run at each of these rising times, after any run that the time has had."""
    runs = schedule_runs.c
    query = select(runs.scheduled_at, func.max(runs.position)).group_by(runs.scheduled_at)
    query = query.where(runs.schedule == schedule, runs.scheduled_at.between(times[0], times[-1]))
    taken = dict(connection.execute(query).all())
    return [max(first_position(time), taken.get(time, -1) + 1) for time in times]


def move_future_runs(connection: Connection, schedule: str, moment: datetime, *, before: datetime) -> None:
    """Put runs that a wrong clock placed after `moment` just `before` a time, in the order that they have.

    Otherwise one of them would stay the latest result until the clock caught up.
    """
    runs = schedule_runs.c
    future = runs.schedule == schedule, runs.position >= first_position(moment) + RUNS_PER_TIME
    rows = connection.execute(
        select(runs.id, runs.job, runs.batch).where(*future).order_by(runs.position.desc())
    )
    moved = [
        (row, {"position": first_position(before) - RUNS_PER_TIME * back}) for back, row in enumerate(rows, 1)
    ]
    update_each(connection, schedule_runs, ((row.id, values) for row, values in moved))
    update_each(connection, jobs, ((row.job, values) for row, values in moved if row.job))
    for row, values in moved:
        if row.batch is not None:
            connection.execute(jobs.update().where(jobs.c.batch == row.batch).values(values))
