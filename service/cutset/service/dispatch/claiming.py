"""Claiming queued records, and turning each into an attempt that a worker can run."""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf

from sqlalchemy import Connection

from cutset.api.errors import NotFound
from cutset.api.graphs import Parent
from cutset.io import ReadOptions
from cutset.service.backend import Backend
from cutset.service.records import queue
from cutset.service.records.common import AnyRow
from cutset.service.records.graphs import graph_size
from cutset.service.records.jobs import find_job
from cutset.service.records.partitions import partition_content
from cutset.workers.facade import (
    ExternalUri,
    ImportAttempt,
    JobAttempt,
    ResultCommunity,
    StoredGraph,
    Upload,
    UploadedFile,
)


def claim_jobs(connection: Connection, backend: Backend, rows: Sequence[AnyRow]) -> list[JobAttempt]:
    """Return an attempt at each of these jobs that is still queued."""
    claims = queue.claim_jobs(connection, [row.id for row in rows])

    # The jobs of a group share one copy of a partition, here and on their worker.
    @cache
    def earlier(job: str | None, digest: str | None) -> str | bytes | None:
        if job is not None:
            return queue.result_location(connection, job)
        return None if digest is None else partition_content(connection, digest)

    return [_job_attempt(backend, row, claims[row.id], earlier) for row in rows if row.id in claims]


def claim_imports(connection: Connection, backend: Backend, rows: Sequence[AnyRow]) -> list[ImportAttempt]:
    """Return an attempt at importing each of these graphs that is still waiting."""
    numbers = queue.claim_imports(connection, [row.id for row in rows])
    return [_import_attempt(connection, backend, row, numbers[row.id]) for row in rows if row.id in numbers]


def _job_attempt(
    backend: Backend, row: AnyRow, claimed: AnyRow, earlier: Callable[..., str | bytes | None]
) -> JobAttempt:
    settings = backend.settings
    return JobAttempt(
        row.id,
        claimed.attempt,
        StoredGraph(backend.store, row.graph_location, graph_size(row)),
        row.method,
        row.params,
        row.seed,
        earlier(row.initial_job, row.initial_partition),
        row.output and ExternalUri(row.output, settings.output_roots, backend.private_locations),
        row.retries,
        settings.checkpoint_seconds,
        earlier(row.align_to_job, row.align_to_partition),
        row.timeout,
        output_columns=tuple(row.output_columns or ()),
        output_run=row.output_run,
        in_batch=row.batch is not None,
        later_result=earlier(row.later_job, None),
        counter_result=earlier(row.counter_job, None),
    )


def _community(
    connection: Connection, backend: Backend, job_id: str, community: int, level: int
) -> ResultCommunity:
    try:
        return ResultCommunity(job_id, community, backend.result_of(find_job(connection, job_id)), level)
    except NotFound:
        return ResultCommunity(job_id, community, None, level)


def _import_attempt(connection: Connection, backend: Backend, row: AnyRow, number: int) -> ImportAttempt:
    settings = backend.settings
    origin: Upload | ExternalUri | ResultCommunity
    if row.parent is not None:
        parent = Parent.model_validate(row.parent)
        origin = _community(connection, backend, parent.job, parent.community, parent.level)
    elif row.upload:
        vertices = row.vertex_table and UploadedFile(**row.vertex_table)
        file = UploadedFile(row.filename, row.upload_offset, row.bytes)
        origin = Upload(row.upload, file, vertices, is_group=row.group_values is not None)
    else:
        origin = ExternalUri(row.source, settings.source_roots, backend.private_locations)
    worker_bytes = backend.workers.largest_bytes or inf
    return ImportAttempt(
        row.id,
        number,
        backend.store,
        origin,
        ReadOptions.model_construct(**row.options),
        settings.read_limits,
        int(settings.max_upload_bytes),
        worker_bytes,
        # If the estimate was too low and the import killed its worker, the next try is sharded.
        shard_from_bytes=min(settings.shard_imports_from or inf, worker_bytes / 8 if row.crashes else inf),
        retries=settings.retries,
        timeout=row.for_job and queue.job_timeout(connection, row.for_job),
        preview=row.expires_at is not None,
    )
