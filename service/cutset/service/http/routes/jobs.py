"""/v1/jobs"""

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from math import inf
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from cutset.api.common import Name, Page
from cutset.api.errors import Conflict, GraphShrank, NotFound
from cutset.api.jobs import ACTIVE, Job, JobSpec, JobState
from cutset.api.methods import MethodName
from cutset.service.admission import plan_job
from cutset.service.backend import Backend
from cutset.service.http.dependencies import (
    IdempotencyKey,
    OneGroup,
    Searching,
    UseBackend,
    Wait,
    poll,
    read,
)
from cutset.service.http.fingerprints import idempotent_request
from cutset.service.records import jobs as records
from cutset.service.records.graphs import find_graph
from cutset.service.records.idempotency import create_once
from cutset.service.records.schedules import find_schedule
from cutset.service.records.tables import jobs
from cutset.service.schedules.retrying import prepare_retry

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.post("", status_code=201)
def create_job(
    spec: JobSpec, response: Response, backend: UseBackend, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queue a job. If its graph is still importing, it waits for that."""
    plan, idempotent = plan_job(spec), idempotent_request("jobs", idempotency_key, spec)
    if spec.output is not None:
        backend.check_output(spec.output)
    backend.check_notify(spec.notify)
    with backend.database.write() as connection:

        def create() -> list[str]:
            graph = find_graph(connection, spec.graph)
            return records.create_jobs(
                connection,
                [graph],
                [plan],
                spec,
                backend.policy,
                output=spec.output,
                output_columns=spec.output_columns,
                notify=spec.notify,
                refuse=True,
            )

        job = records.find_job(connection, *create_once(connection, idempotent, create))
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return records.as_job(job)


@router.get("")
def list_jobs(
    backend: UseBackend,
    listing: Searching,
    group: OneGroup,
    state: JobState | None = None,
    graph: Name | None = None,
    batch: Name | None = None,
    method: MethodName | None = None,
    schedule: Name | None = None,
) -> Page[Job]:
    with backend.database.read() as connection:
        with suppress(NotFound):
            graph = graph and find_graph(connection, graph).id
        with suppress(NotFound):
            schedule = schedule and find_schedule(connection, schedule).id
        return records.list_jobs(
            connection,
            listing,
            state=state,
            graph=graph,
            batch=batch,
            method=method,
            schedule=schedule,
            group=group,
        )


@router.get("/{job_id}")
async def get_job(job_id: str, backend: UseBackend, wait: Wait = 0) -> Job:
    row = await poll(
        backend,
        lambda connection: records.find_job(connection, job_id),
        lambda job: job.state not in ACTIVE,
        wait,
    )
    return records.as_job(row)


async def _existing_job(job_id: str, backend: UseBackend) -> Job:
    return await get_job(job_id, backend)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def job_events(
    job: Annotated[Job, Depends(_existing_job)], backend: UseBackend
) -> AsyncIterator[ServerSentEvent]:
    """Send the job whenever it changes, until it ends. An event's name is the job's state."""
    sent = None
    async with aclosing(backend.commits.wakeups(inf)) as wakeups:
        async for _ in wakeups:
            try:
                latest = records.as_job(
                    await read(backend, lambda connection: records.find_job(connection, job.id))
                )
            except NotFound:
                return
            if latest != sent:
                yield ServerSentEvent(event=latest.state, raw_data=(sent := latest).model_dump_json())
            if latest.state not in ACTIVE:
                return


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, backend: UseBackend) -> Job:
    """Cancel a job. One that has already ended stays as it is."""
    with backend.database.write() as connection:
        records.cancel_jobs(connection, jobs.c.id == job_id)
        return records.as_job(records.find_job(connection, job_id))


@router.post("/{job_id}/retry")
def retry_job(job_id: str, backend: UseBackend) -> Job:
    """Queue a failed or cancelled job again, under the same id."""
    return _queue_again(backend, job_id, accept=False)


@router.post("/{job_id}/accept")
def accept_job(job_id: str, backend: UseBackend) -> Job:
    """Let a schedule's job that failed with `graph_shrank` run on that graph after all."""
    return _queue_again(backend, job_id, accept=True)


def _queue_again(backend: Backend, job_id: str, *, accept: bool) -> Job:
    with backend.database.write() as connection:
        job, this = records.find_job(connection, job_id), jobs.c.id == job_id
        if accept and job.error_code != GraphShrank.code:
            has = job.state if job.error_code is None else f"failed with {job.error_code}"
            raise Conflict(f"only a job that failed with {GraphShrank.code} can be accepted; this is {has}")
        if job.state not in ("failed", "cancelled"):
            raise Conflict(
                f"only a failed or cancelled job can be retried, and this one's state is {job.state}"
            )
        if accept:
            connection.execute(jobs.update().where(this).values(accepted=True))
        unused = prepare_retry(connection, backend, [records.find_job(connection, job_id)])
        records.retry_jobs(connection, this, backend.policy)
        job = records.find_job(connection, job_id)
        if job.state == "failed":
            raise Conflict(f"{job_id} would fail again: {job.error}")
    backend.discard(unused)
    return records.as_job(job)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, backend: UseBackend) -> None:
    """Delete a job that has ended, with its result."""
    with backend.database.write() as connection:
        records.find_job(connection, job_id)
        unused = records.delete_jobs(connection, jobs.c.id == job_id)
    backend.discard(unused)
