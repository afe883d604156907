"""/v1/batches"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from cutset.api.batches import Batch, BatchSpec, BatchState
from cutset.api.common import Name, Page
from cutset.api.errors import Conflict, GraphShrank
from cutset.api.jobs import ACTIVE
from cutset.api.methods import MethodName
from cutset.service.admission import plan_batch
from cutset.service.backend import Backend
from cutset.service.http.batch_results import assignments_archive, results_table
from cutset.service.http.dependencies import (
    Exact,
    IdempotencyKey,
    Searching,
    UseBackend,
    Wait,
    poll,
    read,
)
from cutset.service.http.downloads import DOCUMENTED, TableFormat, as_json, attachment, documented, download
from cutset.service.http.fingerprints import idempotent_request
from cutset.service.records import batches as records
from cutset.service.records.idempotency import create_once
from cutset.service.records.jobs import WITH_GRAPH, Condition, cancel_jobs, retry_jobs, write_output_again
from cutset.service.records.tables import batches, jobs
from cutset.service.schedules.retrying import prepare_retry

router = APIRouter(prefix="/batches", tags=["batches"])


@router.post("", status_code=201)
def create_batch(
    spec: BatchSpec, response: Response, backend: UseBackend, idempotency_key: IdempotencyKey = None
) -> Batch:
    """Queue a job for each graph, method and point of the grid. A bad graph fails only its own jobs."""
    limits = backend.settings
    plans = plan_batch(spec, max_batch_size=limits.max_batch_size, max_batch_bytes=limits.max_batch_bytes)
    backend.check_notify(spec.notify)
    if spec.source is not None:
        backend.check_source(spec.source)
    if spec.output is not None:
        backend.check_output(spec.output, spec.source)
    idempotent = idempotent_request("batches", idempotency_key, spec)
    with backend.database.write() as connection:
        (batch,) = create_once(
            connection, idempotent, lambda: [records.create_batch(connection, spec, plans, backend.policy)]
        )
        response.headers["Location"] = f"/v1/batches/{batch}"
        return _describe(connection, batch)


@router.get("")
def list_batches(
    backend: UseBackend,
    listing: Searching,
    state: BatchState | None = None,
    name: Name | None = None,
    method: MethodName | None = None,
) -> Page[Batch]:
    with backend.database.read() as connection:
        return records.list_batches(connection, listing, state=state, name=name, method=method)


@router.get("/{batch_id}")
async def get_batch(batch_id: str, backend: UseBackend, wait: Wait = 0) -> Batch:
    if wait:
        await poll(
            backend,
            lambda connection: records.find_batch(connection, batch_id),
            lambda batch: batch.state not in ACTIVE,
            wait,
        )
    return await read(backend, lambda connection: _describe(connection, batch_id))


@router.post("/{batch_id}/cancel")
def cancel_batch(batch_id: str, backend: UseBackend) -> Batch:
    """Cancel the jobs that have not ended. The others keep their results."""
    with backend.database.write() as connection:
        cancel_jobs(connection, jobs.c.batch == batch_id)
        return _describe(connection, batch_id)


@router.post("/{batch_id}/retry")
def retry_batch(batch_id: str, backend: UseBackend) -> Batch:
    """Queue the failed and cancelled jobs again, and write a dataset that could not be written."""
    with backend.database.write() as connection:
        write_output_again(connection, (batches.c.id == batch_id) & batches.c.error.is_not(None))
        _queue_again(connection, backend, jobs.c.batch == batch_id)
        return _describe(connection, batch_id)


@router.post("/{batch_id}/accept")
def accept_batch(batch_id: str, backend: UseBackend) -> Batch:
    """Let every group of a schedule's run that failed with `graph_shrank` run on its graph after all."""
    with backend.database.write() as connection:
        records.find_batch(connection, batch_id)
        shrunk = (jobs.c.batch == batch_id) & (jobs.c.error_code == GraphShrank.code)
        if not connection.execute(jobs.update().where(shrunk).values(accepted=True)).rowcount:
            raise Conflict(f"no job of {batch_id} has failed with {GraphShrank.code}")
        _queue_again(connection, backend, shrunk)
        return _describe(connection, batch_id)


def _queue_again(connection: Connection, backend: Backend, which: Condition) -> None:
    of_a_run = which, jobs.c.schedule.is_not(None), jobs.c.state.in_(["failed", "cancelled"])
    if again := connection.execute(WITH_GRAPH.where(*of_a_run)).all():
        prepare_retry(connection, backend, again)
    retry_jobs(connection, which, backend.policy)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(batch_id: str, backend: UseBackend) -> None:
    """Delete a batch that has ended, with its jobs and their results. Its graphs stay."""
    with backend.database.write() as connection:
        unused = records.delete_batch(connection, batch_id)
    backend.discard(unused)


@router.get("/{batch_id}/results", response_model=Page[dict[str, Any]], responses=DOCUMENTED)
def get_results(
    batch_id: str,
    backend: UseBackend,
    format: TableFormat = "json",
    exact: Exact = False,
) -> Response:
    """Get one table with a row per job: its graph, method, parameters, state and figures."""
    with backend.database.read() as connection:
        table = results_table(records.batch_jobs(connection, batch_id))
    if format == "json":
        return as_json({"items": table.to_pylist(), "next_page_token": None})
    return download(table, batch_id, format, exact=exact)


@router.get("/{batch_id}/assignments", response_class=Response, responses=documented("application/x-tar"))
def get_assignments(
    batch_id: str,
    backend: UseBackend,
    job: Annotated[list[str] | None, Query(max_length=1000, description="Only this job; repeatable.")] = None,
) -> Response:
    """Get a tar archive with the file `JOB.parquet` for each job that has succeeded."""
    with backend.database.read() as connection:
        results = records.result_locations(connection, batch_id, job)
    return attachment(assignments_archive(backend.store, results), f"{batch_id}.tar", "application/x-tar")


def _describe(connection: Connection, batch_id: str) -> Batch:
    return records.as_batch(connection, records.find_batch(connection, batch_id))
