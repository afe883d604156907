"""The records of a batch's dataset: when it is due, what goes into it, and how writing it ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from cutset.core.errors import CutsetError
from cutset.service.backend import Backend
from cutset.service.records.batches import WITHOUT_ACTIVE_JOBS, batch_jobs
from cutset.service.records.common import AnyRow
from cutset.service.records.tables import batches, jobs, possible_endings, schedule_runs
from cutset.workers.facade import DatasetOutput, ExternalUri, GroupResult


@dataclass(frozen=True)
class DueDataset:
    batch: AnyRow
    output: DatasetOutput | None
    """None if there is nothing to write."""
    until: datetime | None = None
    """When the last of its results was finished."""


def due_batches(connection: Connection) -> Sequence[AnyRow]:
    """Return, oldest first, the batches whose jobs have ended and whose dataset is still to be written."""
    found = connection.execute(select(batches).where(batches.c.output_due > 0, WITHOUT_ACTIVE_JOBS))
    return sorted(found, key=lambda batch: batch.serial)


def due_dataset(connection: Connection, backend: Backend, batch: AnyRow) -> DueDataset:
    """A cancelled batch writes nothing, since it has only part of a run. A retry may complete it."""
    rows = batch_jobs(connection, batch.id)
    if any(job.state == "cancelled" or job.groups_after is not None for job in rows):
        return DueDataset(batch, None)
    results, new, written = [], [], batch.written_until
    for job in rows:
        if is_new := job.state == "succeeded" and (written is None or job.finished_at > written):
            new.append(job)
        key = job.group_values if job.group_key is not None else {"graph": job.graph_name}
        result = backend.result_of(job) if job.state == "succeeded" else str(job.error)
        results.append(GroupResult(key, job.id, result, is_new))
    if not new or _is_outdated(connection, new[0]):
        return DueDataset(batch, None)
    output = ExternalUri(batch.output, backend.settings.output_roots, backend.private_locations)
    dataset = DatasetOutput(batch.id, output, new[0].output_columns or (), new[0].output_run, results)
    return DueDataset(batch, dataset, max(job.finished_at for job in new))


def _is_outdated(connection: Connection, job: AnyRow) -> bool:
    """Tell whether a later run of a job's schedule has written the same partition, which must then stay.

    This is asked when the folder's turn has come, since a run may be retried or overtaken after it began.
    """
    runs = schedule_runs.c
    its_partition = select(jobs.c.output_run).where(jobs.c.batch == runs.batch).limit(1).scalar_subquery()
    later = select(runs.id).join_from(schedule_runs, batches, batches.c.id == runs.batch)
    later = later.where(runs.schedule == job.schedule, runs.position > (job.position or 0))
    same = batches.c.output == job.output, its_partition == job.output_run
    return connection.scalar(later.where(batches.c.written_until.is_not(None), *same).limit(1)) is not None


def record_dataset(connection: Connection, due: DueDataset, error: CutsetError | None) -> None:
    """Record how writing ended, unless the batch has been retried meanwhile and is to write again."""
    written = {} if error or due.until is None else {"written_until": due.until}
    failure = {"error": error and str(error), "error_code": error and error.code}
    unchanged = batches.c.id == due.batch.id, batches.c.output_due == due.batch.output_due
    if connection.execute(
        batches.update().where(*unchanged).values(output_due=None, **written, **failure)
    ).rowcount:
        # No job has ended in this transaction, so no trigger has noted the batch.
        connection.execute(possible_endings.delete().where(possible_endings.c.record == due.batch.id))
        connection.execute(possible_endings.insert(), {"record": due.batch.id})
