"""The loop that starts the runs that are due and deletes old ones. Every replica runs it."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, select

from cutset.api.errors import Conflict, NotFound, QueueFull
from cutset.service.backend import Backend
from cutset.service.background_loop import Loop
from cutset.service.records import schedules as records
from cutset.service.records.common import Listing
from cutset.service.records.tables import schedule_runs, schedules
from cutset.service.schedules import retention
from cutset.service.schedules.starting_runs import (
    current_time,
    due_schedules,
    schedules_with_a_turn,
    start_due_runs,
    start_waiting_run,
)

logger = logging.getLogger(__name__)

STEP_SECONDS = 0.25
DELETIONS_PER_STEP = 50


class ScheduleLoop(Loop):
    def __init__(self, backend: Backend, clock: Callable[[Connection], datetime] = current_time) -> None:
        super().__init__("schedule loop", STEP_SECONDS)
        self._backend = backend
        self._clock = clock
        self._failing: set[str] = set()

    def step(self) -> None:
        with self._backend.database.read() as connection:
            due = due_schedules(connection, self._clock(connection))
            in_turn = schedules_with_a_turn(connection)
            untidy = connection.scalars(select(schedules.c.id).where(schedules.c.untidy)).all()
        self._failing = (
            self._for_each(partial(self._start, start_due_runs), due)
            | self._for_each(partial(self._start, start_waiting_run), in_turn)
            | self._for_each(self._apply_retention, untidy)
        )

    def _for_each(self, action: Callable[[str], None], ids: Iterable[str]) -> set[str]:
        """Act on each schedule, and return those that failed. One that keeps failing is logged only once."""
        failing = set()
        for schedule in ids:
            try:
                with suppress(NotFound):
                    action(schedule)
            except Exception as error:
                failing.add(schedule)
                if schedule not in self._failing:
                    unexpected, fields = not isinstance(error, QueueFull), {"schedule": schedule}
                    logger.warning("%s must wait: %s", schedule, error, exc_info=unexpected, extra=fields)
        return failing

    def _start(self, start: Callable[..., list[str]], schedule: str) -> None:
        with self._backend.database.write() as connection:
            row = records.find_schedule(connection, schedule)
            started = start(connection, self._backend, row, self._clock(connection))
            runs = [records.find_run(connection, run) for run in started]
        for run in runs:
            outcome = run.job or run.batch or ": ".join(filter(None, [run.state, run.reason]))
            fields = {"schedule": schedule, "job": run.job}
            logger.info("%s at %s: %s", schedule, run.scheduled_at.isoformat(), outcome, extra=fields)

    def _apply_retention(self, schedule: str) -> None:
        database, unused = self._backend.database, []
        with database.read() as connection:
            row = records.find_schedule(connection, schedule)
            if records.active_job(connection, schedule) and not retention.expired_runs(connection, row, 1):
                return
        with database.write() as connection:
            row, deleted = records.find_schedule(connection, schedule), 0
            for run in retention.expired_runs(connection, row, DELETIONS_PER_STEP):
                # A result that an unfinished job starts from is left for after the next run.
                with suppress(Conflict), connection.begin_nested():
                    unused += retention.delete_runs(connection, schedule_runs.c.id == run)
                    deleted += 1
            if not deleted and not records.active_job(connection, schedule):
                with suppress(Conflict), connection.begin_nested():
                    unused += retention.delete_superseded_group_jobs(connection, schedule)
                writing = records.list_runs(connection, schedule, Listing(size=1), state="running").items
                records.update_schedule(connection, schedule, untidy=bool(writing))
        self._backend.discard(unused, wait=False)
