"""A host's worker processes, for the embedded cluster and for `cutset worker`."""

import asyncio
import logging
import pickle
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import dask
import psutil
from distributed import Nanny, Status, Worker
from distributed.security import Security

from cutset.workers.cluster.liveness import activity
from cutset.workers.memory import KILLED_AT, private_bytes

logger = logging.getLogger(__name__)

WORKER_POLL_SECONDS = 0.25
"""How often the service asks the scheduler which workers there are."""
FROZEN_START_SECONDS = 15
"""How often a worker that is still starting is checked for a sign of life."""
MEMORY_POLL_SECONDS = 0.1
SMALL_WORKER_BYTES = 2**31
"""A worker with less memory than this gives up some speed in order to keep less of what it has freed."""

DASK_SETTINGS = {
    # Dask's HTTP servers cannot be turned off, so they are given nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.preload": ["cutset.workers.cluster.worker_setup"],
    # Tasks hold their own memory, so spilling frees none and pausing never ends.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # Dask would count the pages of files, so `_kill_past_limit` takes its place.
    "distributed.worker.memory.terminate": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.large-graph-warning-threshold": "1TB",
    "distributed.admin.low-level-log-length": 100,
}


@dataclass(frozen=True)
class Node:
    scheduler: str
    security: Security
    processes: int
    memory_bytes: int
    scratch: Path
    host: str | None
    """Where to listen. None is the interface that reaches the scheduler."""
    drain_seconds: float


async def run_node(node: Node) -> None:
    """Keep the workers joined, through restarts of the scheduler, until SIGINT or SIGTERM."""
    dask.config.set(DASK_SETTINGS)
    loop = asyncio.get_running_loop()
    grace: asyncio.Future[float] = loop.create_future()

    def end(seconds: float) -> None:
        if not grace.done():
            grace.set_result(seconds)

    loop.add_signal_handler(signal.SIGINT, end, 0)
    loop.add_signal_handler(signal.SIGTERM, end, node.drain_seconds)
    await keep_workers(node, grace)


async def keep_workers(node: Node, grace: asyncio.Future[float]) -> None:
    """Keep the workers running until `grace` gives the seconds that their tasks have left."""
    await asyncio.gather(*(_keep_worker(node, grace) for _ in range(node.processes)))


async def _keep_worker(node: Node, grace: asyncio.Future[float]) -> None:
    # A nanny restarts a worker that dies, but both give up when the scheduler goes.
    while not grace.done():
        nanny = _nanny(node)
        running: asyncio.Future[Any] = asyncio.create_task(_run_nanny(nanny, node))
        await asyncio.wait([running, grace], return_when=asyncio.FIRST_COMPLETED)
        with suppress(Exception):
            if grace.done() and grace.result() and nanny.status == Status.running:
                await asyncio.wait_for(_drain(nanny), grace.result())
        running.cancel()
        with suppress(Exception):
            await asyncio.wait_for(nanny.close(timeout=2), 10)
        await asyncio.wait([grace], timeout=1)


def _allocator_settings(memory_bytes: int) -> dict[str, object]:
    # With Dask's 64 kB, every temporary array is fetched from the system anew, which slows a job by a fifth.
    kept = min(max(memory_bytes // 64, 2**24), 2**28)
    thresholds = {"MALLOC_TRIM_THRESHOLD_": kept, "MALLOC_MMAP_THRESHOLD_": min(kept // 4, 2**25)}
    # Arrow's own allocator, and the heap of each further thread, keep memory that cannot be given back.
    one_heap = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": 1}
    return {**thresholds, **(one_heap if memory_bytes < SMALL_WORKER_BYTES else {})}


def _nanny(node: Node) -> Nanny:
    allocator = _allocator_settings(node.memory_bytes)
    with dask.config.set(
        {f"distributed.nanny.pre-spawn-environ.{name}": value for name, value in allocator.items()}
    ):
        return Nanny(
            node.scheduler,
            security=node.security,
            nthreads=1,
            memory_limit=node.memory_bytes,
            local_directory=str(node.scratch),
            host=node.host,
            dashboard=False,
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
            death_timeout=60,
        )


async def _run_nanny(nanny: Nanny, node: Node) -> None:
    scheduler = node.scheduler
    watches = [_kill_frozen_starts(nanny), _kill_past_limit(nanny, node.memory_bytes)]
    watching = list(map(asyncio.create_task, watches))
    try:
        await nanny
        logger.info("worker %s has joined %s", nanny.worker_address, scheduler)
        await nanny.finished()
        logger.warning("the connection to %s was lost: trying again", scheduler)
    except Exception as error:
        logger.warning("cannot join %s: %s: trying again", scheduler, error.__cause__ or error)
    finally:
        for watch in watching:
            watch.cancel()


async def _kill_past_limit(nanny: Nanny, memory_bytes: int) -> None:
    while True:
        await asyncio.sleep(MEMORY_POLL_SECONDS)
        with suppress(psutil.Error):
            if nanny.pid and (held := private_bytes(nanny.pid)) > KILLED_AT * memory_bytes:
                logger.warning(
                    "killing worker %s: it holds %.2f GB of its limit of %.2f GB",
                    nanny.worker_address,
                    held / 1e9,
                    memory_bytes / 1e9,
                )
                psutil.Process(nanny.pid).kill()


async def _kill_frozen_starts(nanny: Nanny) -> None:
    """Kill a worker that freezes before it has joined. The service replaces only those that it can see."""
    earlier = None
    while True:
        await asyncio.sleep(FROZEN_START_SECONDS)
        seen = None
        with suppress(psutil.Error):
            if nanny.process and nanny.process.status == Status.starting and nanny.pid:
                seen = nanny.pid, activity(nanny.pid)
                if seen == earlier:
                    logger.warning("restarting a worker that froze as it started")
                    psutil.Process(nanny.pid).kill()
        earlier = seen


async def _drain(nanny: Nanny) -> None:
    await nanny.rpc(nanny.worker_address).run(function=pickle.dumps(_finish_tasks))


async def _finish_tasks(dask_worker: Worker) -> None:
    """Tell the service to send no more, and wait until it has collected every answer."""
    dask_worker.status = Status.closing_gracefully
    idle_since = monotonic()
    while monotonic() - idle_since < 2 * WORKER_POLL_SECONDS:
        await asyncio.sleep(0.05)
        if dask_worker.state.executing_count or dask_worker.data:
            idle_since = monotonic()
