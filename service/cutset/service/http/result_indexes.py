"""Opening stored results for queries. Footers are remembered, and a missing index is built on a worker."""

import asyncio
from functools import lru_cache
from typing import Any

from fastapi.concurrency import run_in_threadpool

from cutset.api.errors import NotFound
from cutset.core.results.levels import check_level, count_levels
from cutset.io import StoredAssignments
from cutset.io.store.result_index import ResultIndex
from cutset.service.backend import Backend
from cutset.service.http.uploads import new_upload_location

REMEMBERED_RESULTS = 32
"""The footers of a result of ten million vertices take a few megabytes."""

_building: dict[tuple[str, int], asyncio.Task[None]] = {}


def open_assignments(backend: Backend, job_id: str) -> StoredAssignments:
    return _assignments(*backend.result(job_id).locate())


async def open_index(backend: Backend, job_id: str, level: int = 1) -> ResultIndex:
    def stored() -> ResultIndex:
        return _index(*backend.result(job_id).locate(), level)

    key = job_id, level
    try:
        return await run_in_threadpool(stored)
    except FileNotFoundError:
        if key not in _building:
            _building[key] = asyncio.create_task(_build(backend, job_id, level))
            _building[key].add_done_callback(lambda _: _building.pop(key))
    # Requests share one build, which goes on if the one that began it is dropped.
    await asyncio.shield(_building[key])
    return await run_in_threadpool(stored)


async def _build(backend: Backend, job_id: str, level: int) -> None:
    result = await run_in_threadpool(backend.result, job_id)
    try:
        stored = await run_in_threadpool(open_assignments, backend, job_id)
        check_level(level, count_levels(stored.extra_columns))
        # Named as an upload is, so that the janitor removes the scratch files if this process cannot.
        scratch = new_upload_location()
        await backend.workers.queries.write_index(
            result, stored.summary, scratch, backend.settings.retries, level
        )
    finally:
        await run_in_threadpool(_check_still_there, backend, job_id, result.location)


def _check_still_there(backend: Backend, job_id: str, location: str) -> None:
    """A job that was deleted meanwhile is a 404, and must not leave its index behind."""
    try:
        backend.result(job_id)
    except NotFound:
        backend.discard([location])
        raise


@lru_cache(REMEMBERED_RESULTS)
def _assignments(filesystem: Any, path: str) -> StoredAssignments:
    return StoredAssignments(filesystem, path)


@lru_cache(REMEMBERED_RESULTS)
def _index(filesystem: Any, path: str, level: int) -> ResultIndex:
    return ResultIndex(filesystem, path, level)
