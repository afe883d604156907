"""Opening stored results for queries. Footers are remembered, and missing files are written on a worker."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from functools import lru_cache, partial
from typing import Any, TypeVar

from fastapi.concurrency import run_in_threadpool

from cutset.api.errors import NotFound
from cutset.core.dendrogram.tree import TABLES, check_count, no_dendrogram
from cutset.core.results.levels import check_level, count_levels
from cutset.io import StoredAssignments
from cutset.io.store import stored_memberships
from cutset.io.store.edge_index import EdgeIndex
from cutset.io.store.parquet_file import StoredTable
from cutset.io.store.result_index import ResultIndex
from cutset.io.store.search_index import SearchIndex
from cutset.io.stored_graph import GraphFiles
from cutset.service.backend import Backend
from cutset.service.http.uploads import new_upload_location
from cutset.workers.facade import StoredResult

REMEMBERED_RESULTS = 32
"""The footers of a result of ten million vertices take a few megabytes."""

Opened = TypeVar("Opened")
Write = Callable[..., Awaitable[None]]
"""A method of the workers' queries that writes files beside a result, as `write_index` does."""
Build = Callable[[StoredResult], Awaitable[None]]

_building: dict[Hashable, asyncio.Task[None]] = {}


def open_assignments(backend: Backend, job_id: str, k: int | None = None) -> StoredAssignments:
    """Open a job's result, or a cut of it that `open_cut` has stored."""
    result = backend.result(job_id).cut(k)
    return _assignments(*result.locate(), result.graph.locate()[1])


def with_tree(backend: Backend, job_id: str, k: int | None = None) -> StoredResult:
    """Return a job's result, unless it has no dendrogram or that cannot be cut into `k` communities."""
    stored = open_assignments(backend, job_id)
    if not set(TABLES) <= set(stored.tables):
        raise no_dendrogram(stored.summary.method)
    if k is not None:
        check_count(k, stored.num_rows)
    return backend.result(job_id)


async def open_cut(backend: Backend, job_id: str, k: int) -> StoredAssignments:
    """Open the cut of a result's dendrogram into `k` communities. It comes before any index with that `k`."""
    await run_in_threadpool(with_tree, backend, job_id, k)
    write = partial(backend.workers.queries.store_cut, k=k)
    return await _open_or_build(backend, job_id, k, partial(open_assignments, backend, job_id, k), write)


async def open_index(backend: Backend, job_id: str, level: int = 1, k: int | None = None) -> ResultIndex:
    return await _open_or_write(backend, job_id, level, k, _index, backend.workers.queries.write_index)


async def open_edge_index(backend: Backend, job_id: str, level: int = 1, k: int | None = None) -> EdgeIndex:
    """Open a level's index of edges, after `open_index`."""
    return await _open_or_write(backend, job_id, level, k, _edges, backend.workers.queries.write_edge_index)


async def open_search_index(backend: Backend, job_id: str) -> SearchIndex:
    return await _open_or_write(backend, job_id, 1, None, _search, backend.workers.queries.write_search_index)


async def open_memberships(backend: Backend, job_id: str, level: int = 1) -> StoredTable:
    write = backend.workers.queries.write_memberships
    return await _open_or_write(backend, job_id, level, None, _memberships, write)


async def _open_or_write(
    backend: Backend,
    job_id: str,
    level: int,
    k: int | None,
    open_files: Callable[[Any, str, int], Opened],
    write: Write,
) -> Opened:
    def stored() -> Opened:
        return open_files(*backend.result(job_id).cut(k).locate(), level)

    async def build(result: StoredResult) -> None:
        rows = await run_in_threadpool(open_assignments, backend, job_id, k)
        check_level(level, count_levels(rows.extra_columns))
        # Named as an upload is, so that the janitor removes the scratch files if this process cannot.
        await write(result.cut(k), rows.summary, new_upload_location(), backend.settings.retries, level)

    return await _open_or_build(backend, job_id, (level, k, write), stored, build)


async def _open_or_build(
    backend: Backend, job_id: str, files: Hashable, stored: Callable[[], Opened], build: Build
) -> Opened:
    """Return what `stored` opens, after `build` if it is missing. `files` tells the builds of a job apart."""
    key = job_id, files
    try:
        return await run_in_threadpool(stored)
    except FileNotFoundError:
        if key not in _building:
            _building[key] = asyncio.create_task(_build(backend, job_id, build))
            _building[key].add_done_callback(lambda _: _building.pop(key))
    # Requests share one build, which goes on if the one that began it is dropped.
    await asyncio.shield(_building[key])
    return await run_in_threadpool(stored)


async def _build(backend: Backend, job_id: str, build: Build) -> None:
    result = await run_in_threadpool(backend.result, job_id)
    try:
        await build(result)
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


@lru_cache(REMEMBERED_RESULTS // 4)
def _edges(filesystem: Any, path: str, level: int) -> EdgeIndex:
    return EdgeIndex(filesystem, path, level)


@lru_cache(REMEMBERED_RESULTS // 4)
def _search(filesystem: Any, path: str, level: int) -> SearchIndex:
    return SearchIndex(filesystem, path)
