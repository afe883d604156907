"""Opening stored results for queries. Footers are remembered, and a missing index is built on a worker."""

import asyncio
from concurrent.futures import Future
from functools import lru_cache, partial
from math import inf
from threading import Thread
from typing import Any

from fastapi.concurrency import run_in_threadpool

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.methods.estimates import estimate
from cutset.core.methods.registry import DEFAULT_METHOD, find_method
from cutset.core.results.result import Summary
from cutset.io import StoredAssignments
from cutset.io.store.result_index import ResultIndex
from cutset.service.backend import Backend, StoredResult
from cutset.service.dispatch.worker_calls import call_in_room
from cutset.service.errors import NotFound
from cutset.service.http.uploads import new_upload_location
from cutset.workers.cluster.connection import Cluster
from cutset.workers.scheduling.memory import usable_bytes
from cutset.workers.tasks.communities import index_result

REMEMBERED_RESULTS = 32
"""The footers of a result of ten million vertices take a few megabytes."""

_building: dict[str, asyncio.Task[None]] = {}


def open_assignments(backend: Backend, job_id: str) -> StoredAssignments:
    return _assignments(*backend.result(job_id).locate())


async def open_index(backend: Backend, job_id: str) -> ResultIndex:
    def stored() -> ResultIndex:
        return _index(*backend.result(job_id).locate())

    try:
        return await run_in_threadpool(stored)
    except FileNotFoundError:
        if job_id not in _building:
            _building[job_id] = asyncio.create_task(_build(backend, job_id))
            _building[job_id].add_done_callback(lambda _: _building.pop(job_id))
    # Requests share one build, which goes on if the one that began it is dropped.
    await asyncio.shield(_building[job_id])
    return await run_in_threadpool(stored)


async def _build(backend: Backend, job_id: str) -> None:
    result = await run_in_threadpool(backend.result, job_id)
    try:
        summary = (await run_in_threadpool(open_assignments, backend, job_id)).summary
        if is_sharded(summary.params):
            built: Future[None] = Future()
            # A daemon, so that a shutdown need not wait for workers that are gone.
            Thread(target=_build_in_shards, args=[backend, result, summary, built], daemon=True).start()
            await asyncio.wrap_future(built)
        else:
            await _build_whole(backend.cluster, result)
    finally:
        await run_in_threadpool(_check_still_there, backend, job_id, result.location)


async def _build_whole(cluster: Cluster, result: StoredResult) -> None:
    """It takes about the default method's memory, and is never refused for a graph that a job has held."""
    method = find_method(DEFAULT_METHOD)
    need = estimate(method, result.graph.size, method.resolve({})).memory_bytes
    need = min(need, usable_bytes(cluster.largest_bytes or inf))
    await call_in_room(
        cluster, partial(index_result, result.graph, result.location), need, "the index", "retry"
    )


def _build_in_shards(backend: Backend, result: StoredResult, summary: Summary, built: Future[None]) -> None:
    built.set_running_or_notify_cancel()
    try:
        from cutset.workers.tasks.sharded_index import index_in_shards

        # Named as an upload is, so that the janitor removes the scratch files if this process cannot.
        scratch, retries = new_upload_location(), backend.settings.retries
        index_in_shards(backend.cluster, result.graph, result.location, summary, scratch, retries)
        built.set_result(None)
    except Exception as error:
        built.set_exception(error)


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
def _index(filesystem: Any, path: str) -> ResultIndex:
    return ResultIndex(filesystem, path)
