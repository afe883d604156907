"""Running a schedule for past times. Each becomes a waiting run, which `starting_runs` starts in its turn."""

from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, takewhile

from sqlalchemy import Connection, select

from cutset.api.schedules import MAX_WAITING_RUNS, Backfill
from cutset.core.errors import LimitError, ParameterError
from cutset.io.read.syntax.times import MICROSECOND, parse_time
from cutset.service.cron import Cron
from cutset.service.records.common import AnyRow
from cutset.service.records.schedules import WAITING, spec_of
from cutset.service.records.tables import schedule_runs
from cutset.service.schedules.positions import move_future_runs, new_positions
from cutset.service.schedules.starting_runs import new_run


def backfill(connection: Connection, row: AnyRow, span: Backfill, moment: datetime) -> list[str]:
    """Have a run wait for each fire time in the span, and return them. One that waits already serves."""
    spec, runs = spec_of(row), schedule_runs.c
    times = past_fire_times(Cron(spec.cron, spec.time_zone), span, moment)
    query = select(runs.scheduled_at, runs.id).where(WAITING, runs.schedule == row.id)
    waiting = dict(connection.execute(query).all())
    if len(waiting.keys() | times) > MAX_WAITING_RUNS:
        raise LimitError(
            f"at most {MAX_WAITING_RUNS:,} of a schedule's runs may wait, and {len(waiting):,} do already: "
            "give a shorter range"
        )
    move_future_runs(connection, row.id, moment, before=moment)
    added = [
        new_run(row, time, position, "backfill") | {"outcome": "waiting"}
        for time, position in zip(times, new_positions(connection, row.id, times), strict=True)
        if time not in waiting
    ]
    if added:
        connection.execute(schedule_runs.insert(), added)
    waiting |= {run["scheduled_at"]: run["id"] for run in added}
    return [waiting[time] for time in times]


def past_fire_times(cron: Cron, span: Backfill, moment: datetime) -> list[datetime]:
    """Return the fire times in the span that `moment` has reached, but no more than one past the limit."""
    last = span.last or span.first
    start, end = _bounds(span.first, "from", cron.zone)[0], _bounds(last, "to", cron.zone)[1]
    if end < start:
        raise ParameterError(f"`from` is {span.first}, which is after `to`, {last}")
    if start > moment:
        raise ParameterError(f"a backfill is for past times, and {span.first} is yet to come")
    within = takewhile(min(end, moment).__ge__, cron.times_after(start - MICROSECOND))
    if not (times := list(islice(within, MAX_WAITING_RUNS + 1))):
        following = cron.next_after(start).astimezone(cron.zone).isoformat()
        raise ParameterError(f"no fire time from {span.first} to {last} has passed: the next is {following}")
    return times


def _bounds(text: str, field: str, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return the first and the last instant that a date or a time stands for."""
    if (time := parse_time(text, zone)) is None or not 1970 < time.year < 9999:
        raise ParameterError(
            f"`{field}` must be a date or a time after 1970, such as 2026-12-10 or 2026-12-10T02:30, "
            f"not {text!r}"
        )
    start = time.astimezone(UTC)
    return start, start if ":" in text else (time + timedelta(days=1)).astimezone(UTC) - MICROSECOND
