"""The last step of every write transaction: acting on the jobs, batches and scheduled runs that it ended.

Triggers put into `possible_endings` each new batch, each run that starts, fails to or is skipped, and each
job that ends and has a webhook or a schedule. For a job in a batch they put the batch. So no code that ends a
job has to say so, and a transaction that ends nothing of interest pays for one query of an empty table.

A batch that goes on without an active job stays in the table, since no job's ending will bring it back.
"""

from datetime import timedelta
from typing import get_args

from sqlalchemy import Connection, select

from cutset.api.jobs import ACTIVE
from cutset.api.schedules import ScheduleRun
from cutset.api.webhooks import EndState
from cutset.service.records.batches import batches_without_active_jobs
from cutset.service.records.common import chunks, now
from cutset.service.records.jobs import WITH_GRAPH
from cutset.service.records.schedules import count_ending, find_schedule, runs_of, update_schedule
from cutset.service.records.tables import jobs, possible_endings
from cutset.service.webhooks.messages import Messages
from cutset.service.webhooks.outbox import add_webhook

SKIPS_REPORTED_EVERY = timedelta(hours=1)
"""A schedule that fires often may skip thousands of times for one cause."""
_NOTED = select(possible_endings.c.record)


def record_endings(connection: Connection, messages: Messages) -> None:
    """Put a message for each ending into the outbox, and add the runs to their schedules' totals."""
    if not (noted := set(connection.scalars(_NOTED))):
        return
    waiting, runs = set[str](), dict[str, ScheduleRun]()
    for chunk in chunks(noted):
        for job in connection.execute(WITH_GRAPH.where(jobs.c.id.in_(chunk))).all():
            if job.notify is not None and job.state not in ACTIVE:
                add_webhook(connection, job.notify, messages.of_job(job))
        for batch in batches_without_active_jobs(connection, chunk):
            if batch.state in ACTIVE:
                waiting.add(batch.id)
            elif batch.notify is not None:
                add_webhook(connection, batch.notify, messages.of_batch(connection, batch))
        runs |= {run.id: run for run in runs_of(connection, chunk)}
    for run in runs.values():
        if run.state in get_args(EndState):
            _record_run(connection, run, messages)
    for chunk in chunks(noted - waiting):
        connection.execute(possible_endings.delete().where(possible_endings.c.record.in_(chunk)))


def _record_run(connection: Connection, run: ScheduleRun, messages: Messages) -> None:
    count_ending(connection, run)
    schedule = find_schedule(connection, run.schedule)
    if (url := schedule.spec.get("notify")) is None:
        return
    if run.state == "skipped":
        if schedule.skip_reported_at and abs(now() - schedule.skip_reported_at) < SKIPS_REPORTED_EVERY:
            return
        update_schedule(connection, schedule.id, skip_reported_at=now())
    add_webhook(connection, url, messages.of_run(connection, run, schedule))
