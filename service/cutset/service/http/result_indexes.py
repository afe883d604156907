"""Opening stored results for queries. Footers are remembered, and missing files are written on a worker."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any, TypeVar

from fastapi.concurrency import run_in_threadpool

from cutset.api.errors import NotFound
from cutset.core.results.levels import check_level, count_levels
from cutset.io import StoredAssignments
from cutset.io.store import stored_memberships
from cutset.io.store.parquet_file import StoredTable
from cutset.io.store.result_index import ResultIndex
from cutset.io.stored_graph import GraphFiles
from cutset.service.backend import Backend
from cutset.service.http.uploads import new_upload_location

REMEMBERED_RESULTS = 32
"""The footers of a result of ten million vertices take a few megabytes."""

Opened = TypeVar("Opened")
Write = Callable[..., Awaitable[None]]
"""A method of the workers' queries that writes files beside a result, as `write_index` does."""

_building: dict[tuple[str, int, Write], asyncio.Task[None]] = {}


def open_assignments(backend: Backend, job_id: str) -> StoredAssignments:
    result = backend.result(job_id)
    return _assignments(*result.locate(), result.graph.locate()[1])


async def open_index(backend: Backend, job_id: str, level: int = 1) -> ResultIndex:
    return await _open_or_write(backend, job_id, level, _index, backend.workers.queries.write_index)


async def open_memberships(backend: Backend, job_id: str, level: int = 1) -> StoredTable:
    write = backend.workers.queries.write_memberships
    return await _open_or_write(backend, job_id, level, _memberships, write)


async def _open_or_write(
    backend: Backend, job_id: str, level: int, open_files: Callable[[Any, str, int], Opened], write: Write
) -> Opened:
    def stored() -> Opened:
        return open_files(*backend.result(job_id).locate(), level)

    key = job_id, level, write
    try:
        return await run_in_threadpool(stored)
    except FileNotFoundError:
        if key not in _building:
            _building[key] = asyncio.create_task(_build(backend, job_id, level, write))
            _building[key].add_done_callback(lambda _: _building.pop(key))
    # Requests share one build, which goes on if the one that began it is dropped.
    await asyncio.shield(_building[key])
    return await run_in_threadpool(stored)


async def _build(backend: Backend, job_id: str, level: int, write: Write) -> None:
    result = await run_in_threadpool(backend.result, job_id)
    try:
        stored = await run_in_threadpool(open_assignments, backend, job_id)
        check_level(level, count_levels(stored.extra_columns))
        # Named as an upload is, so that the janitor removes the scratch files if this process cannot.
        scratch = new_upload_location()
        await write(result, stored.summary, scratch, backend.settings.retries, level)
    finally:
        await run_in_threadpool(_check_still_there, backend, job_id, result.location)


def _check_still_there(backend: Backend, job_id: str, location: str) -> None:
    """A job that was deleted meanwhile is a 404, and must not leave these files behind."""
    try:
        backend.result(job_id)
    except NotFound:
        backend.discard([location])
        raise


@lru_cache(REMEMBERED_RESULTS)
def _assignments(filesystem: Any, path: str, graph_path: str) -> StoredAssignments:
    return StoredAssignments(filesystem, path, lambda: GraphFiles(filesystem, graph_path).vertices)


@lru_cache(REMEMBERED_RESULTS)
def _index(filesystem: Any, path: str, level: int) -> ResultIndex:
    return ResultIndex(filesystem, path, level)


@lru_cache(REMEMBERED_RESULTS)
def _memberships(filesystem: Any, path: str, level: int) -> StoredTable:
    return stored_memberships.open_memberships(filesystem, path, level)
