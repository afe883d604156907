"""/v1/schedules"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from cutset.api.common import Name, Page
from cutset.api.errors import NotFound
from cutset.api.jobs import ACTIVE
from cutset.api.methods import MethodName
from cutset.api.schedules import Backfill, RunState, Schedule, ScheduleChanges, ScheduleRun, ScheduleSpec
from cutset.service.backend import Backend
from cutset.service.http.dependencies import (
    IdempotencyKey,
    OneGroup,
    Paging,
    Searching,
    UseBackend,
    Wait,
    poll,
)
from cutset.service.http.fingerprints import idempotent_request
from cutset.service.records import schedules as records
from cutset.service.records.idempotency import create_once
from cutset.service.schedules import retention
from cutset.service.schedules.backfills import backfill
from cutset.service.schedules.run_jobs import check_spec
from cutset.service.schedules.starting_runs import current_time, run_now
from cutset.service.webhook_urls import shown_url

router = APIRouter(prefix="/schedules", tags=["schedules"])


@router.post("", status_code=201)
def create_schedule(
    spec: ScheduleSpec, response: Response, backend: UseBackend, idempotency_key: IdempotencyKey = None
) -> Schedule:
    """Queue a job at each fire time, on a `source` read afresh or on the newest graph of a name."""
    with backend.database.write() as connection:

        def create() -> list[str]:
            check_spec(connection, backend, spec)
            limit = backend.settings.max_schedules
            return [records.create_schedule(connection, spec, current_time(connection), limit=limit)]

        (schedule,) = create_once(connection, idempotent_request("schedules", idempotency_key, spec), create)
        response.headers["Location"] = f"/v1/schedules/{schedule}"
        return _describe(connection, schedule)


@router.get("")
def list_schedules(
    backend: UseBackend,
    listing: Searching,
    name: Name | None = None,
    suspend: bool | None = None,
    method: MethodName | None = None,
) -> Page[Schedule]:
    with backend.database.read() as connection:
        return records.list_schedules(connection, listing, name=name, suspend=suspend, method=method)


@router.get("/{schedule}")
def get_schedule(schedule: str, backend: UseBackend, group: OneGroup) -> Schedule:
    """Get a schedule by its id or name. With a `group`, its `latest_job` is that group's."""
    with backend.database.read() as connection:
        return records.as_schedule(connection, records.find_schedule(connection, schedule), group)


@router.patch("/{schedule}")
def change_schedule(schedule: str, changes: ScheduleChanges, backend: UseBackend) -> Schedule:
    """Replace the fields that are given. Runs that have started are not affected."""
    return _change(backend, schedule, changes.model_dump(exclude_unset=True))


@router.post("/{schedule}/suspend")
def suspend_schedule(schedule: str, backend: UseBackend) -> Schedule:
    """Start no more timed runs."""
    return _change(backend, schedule, {"suspend": True})


@router.post("/{schedule}/resume")
def resume_schedule(schedule: str, backend: UseBackend) -> Schedule:
    """Go on from the next fire time."""
    return _change(backend, schedule, {"suspend": False})


@router.post("/{schedule}/run", status_code=201)
def run_schedule(
    schedule: str, response: Response, backend: UseBackend, idempotency_key: IdempotencyKey = None
) -> ScheduleRun:
    """Start a run now, even if it is suspended. The concurrency policy applies."""
    with backend.database.write() as connection:
        row = records.find_schedule(connection, schedule)
        idempotent = idempotent_request("runs", idempotency_key, row.id)
        (started,) = create_once(
            connection, idempotent, lambda: [run_now(connection, backend, row, current_time(connection))]
        )
        run = records.find_run(connection, started)
    response.headers["Location"] = f"/v1/batches/{run.batch}" if run.batch else f"/v1/jobs/{run.job}"
    return run


@router.post("/{schedule}/backfill", status_code=201)
def backfill_schedule(
    schedule: str, span: Backfill, backend: UseBackend, idempotency_key: IdempotencyKey = None
) -> Page[ScheduleRun]:
    """Run it for each past fire time in a range, one after another, even if it is suspended."""
    with backend.database.write() as connection:
        row = records.find_schedule(connection, schedule)
        idempotent = idempotent_request("backfills", idempotency_key, row.id, span)
        runs = create_once(
            connection, idempotent, lambda: backfill(connection, row, span, current_time(connection))
        )
    with backend.database.read() as connection:
        return Page(items=records.runs_of(connection, runs))


@router.post("/{schedule}/cancel")
def cancel_runs(schedule: str, backend: UseBackend) -> Schedule:
    """Cancel the runs that have not ended, waiting ones included. Later ones still start."""
    with backend.database.write() as connection:
        records.cancel_runs(connection, records.find_schedule(connection, schedule).id)
        return _describe(connection, schedule)


@router.get("/{schedule}/runs")
def list_runs(
    schedule: str, backend: UseBackend, listing: Paging, state: RunState | None = None
) -> Page[ScheduleRun]:
    """Get the history in order of time: what became of each fire time, and the runs started by hand."""
    with backend.database.read() as connection:
        row = records.find_schedule(connection, schedule)
        return records.list_runs(connection, row.id, listing, state=state)


@router.get("/{schedule}/runs/{run_id}")
async def get_run(schedule: str, run_id: str, backend: UseBackend, wait: Wait = 0) -> ScheduleRun:
    def find(connection: Connection) -> ScheduleRun:
        owner, run = records.find_schedule(connection, schedule), records.find_run(connection, run_id)
        if run.schedule != owner.id:
            raise NotFound(f"the schedule {schedule!r} has no run {run_id!r}")
        return run

    return await poll(backend, find, lambda run: run.state not in (*ACTIVE, "waiting"), wait)


@router.delete("/{schedule}", status_code=204)
def delete_schedule(
    schedule: str,
    backend: UseBackend,
    cascade: Annotated[bool, Query(description="Delete its jobs, and the graphs it imported, too.")] = False,
) -> None:
    """Delete a schedule and its history. Its jobs and their results stay."""
    with backend.database.write() as connection:
        row = records.find_schedule(connection, schedule)
        unused = retention.delete_schedule(connection, row.id, cascade=cascade)
    backend.discard(unused)


def _change(backend: Backend, schedule: str, changes: dict[str, Any]) -> Schedule:
    with backend.database.write() as connection:
        row = records.find_schedule(connection, schedule)
        # A program that reads a schedule and sends it back has seen only the start of the webhook's URL.
        if (url := row.spec.get("notify")) and changes.get("notify") == shown_url(url):
            changes = changes | {"notify": url}
        spec = ScheduleSpec.model_validate({**row.spec, **changes})
        # A schedule whose graph or roots have gone can still be suspended.
        if changes.keys() != {"suspend"}:
            check_spec(connection, backend, spec, row.id)
        records.change_schedule(connection, row, spec, current_time(connection))
        return _describe(connection, row.id)


def _describe(connection: Connection, schedule: str) -> Schedule:
    return records.as_schedule(connection, records.find_schedule(connection, schedule))
