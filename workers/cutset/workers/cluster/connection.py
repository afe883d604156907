"""The connection to a Dask cluster, embedded or external, kept alive on a thread of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Thread
from time import monotonic
from typing import Any, ParamSpec, TypeVar

import dask
from distributed import Client, Scheduler
from distributed.security import Security

from cutset.workers.cluster.node import DASK_SETTINGS, ROLL_CALL_SECONDS, Node, keep_workers
from cutset.workers.cluster.security import throwaway_security
from cutset.workers.cluster.spans import exempt_from_spans
from cutset.workers.cluster.task_runner import VERSION, exchange, execute_aside, introduce, seal, unseal
from cutset.workers.scheduling.failures import Crashed, Interrupted
from cutset.workers.scheduling.pool import Capacity, Lane, Pool, Together, Worker

logger = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

PATIENCE_SECONDS = 30
START_SECONDS = 120
"""How long the service waits for its first workers before it opens without them."""


@dataclass(frozen=True)
class Embedded:
    """Worker processes of one thread each, on loopback, with keys that are never stored."""

    workers: int
    memory_bytes: int
    scratch: Path


@dataclass(frozen=True)
class External:
    address: str
    security: Security


class Cluster:
    """Every public method may be called from any thread."""

    def __init__(self, plan: Embedded | External, *, stop_seconds: float) -> None:
        self.plan = plan
        self.problem: str | None = "connecting to the scheduler"
        """Why there is no connection, if there is none."""
        self.refused: dict[str, str] = {}
        """The workers that are not used, and why."""
        self.largest_bytes: float | None = None
        """The most memory that any worker has offered, so that one restarting does not refuse a job."""
        self._pool = Pool(stop_seconds)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._settled = Event()
        self._spare_threads = asyncio.Semaphore(4)
        self._thread = Thread(target=self._live, name="cutset-cluster", daemon=True)

    @property
    def capacity(self) -> Capacity:
        return self._pool.capacity

    def start(self) -> None:
        """Return once the first try to connect has ended. Later tries go on in the background."""
        dask.config.set(DASK_SETTINGS)
        self._thread.start()
        self._settled.wait()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def submit(self, lane: Lane, call: Callable[[], Answer]) -> Future[Answer]:
        """Run `call` as a Dask task when a worker has room. Every error is a `CutsetError`."""
        future: Future[Answer] = Future()
        self._loop.call_soon_threadsafe(self._pool.submit, lane, call, future)
        return future

    def submit_together(
        self, lane: Lane, work: Callable[[Client, list[str]], Awaitable[Answer]], *, most: int
    ) -> Future[Answer]:
        """Give `work` a thread on each of up to `most` workers, for Dask tasks that it submits itself.

        It starts as soon as one worker has room, with all that have room then. Losing one ends it.
        """
        future: Future[Answer] = Future()
        self._loop.call_soon_threadsafe(self._pool.submit, lane, Together(work, most), future)
        return future

    def stop(self, lane: Lane, attempt: str) -> None:
        self._loop.call_soon_threadsafe(self._pool.stop, lane, attempt)

    def stop_strays(self, attempts: Collection[str]) -> None:
        """Stop attempts that a dispatcher left running when it died."""
        self.broadcast(partial(exchange, set(attempts)))

    def broadcast(self, call: Callable[[], object]) -> None:
        """Make a short call on every worker, without waiting or minding if it fails."""
        for worker in list(self._pool.workers.values()):
            asyncio.run_coroutine_threadsafe(_call_aside(worker, seal(call)), self._loop)

    async def call(
        self, function: Callable[Arguments, Answer], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        """Run a module-level function on a worker, beside its jobs and not behind them. Await it anywhere."""
        sealed = seal(partial(function, *args, **kwargs))
        answer: Answer = unseal(
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(sealed), self._loop))
        )
        return answer

    def require_worker(self) -> None:
        """Refuse a request that would otherwise wait for a worker to join."""
        if not self._pool.workers:
            raise Interrupted("no worker is connected")

    async def _call(self, sealed: bytes) -> bytes:
        async with self._spare_threads:
            self.require_worker()
            workers = self._pool.workers.values()
            try:
                return await _call_aside(min(workers, key=lambda worker: worker.used_bytes), sealed)
            except Exception as error:
                raise Crashed(f"the worker was lost: {error}") from error

    def _live(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stay_connected())

    async def _stay_connected(self) -> None:
        while not self._closing.is_set():
            with suppress(Exception):
                async with AsyncExitStack() as stack:
                    try:
                        await self._follow(await self._connect(stack))
                    except Exception as error:
                        self._note_problem(error)
                    for address in list(self._pool.workers):
                        self._pool.remove(address, Interrupted("the scheduler was lost"))
                    self.refused = {}
                    self._settled.set()
            await self._pause(1)

    def _note_problem(self, error: Exception) -> None:
        where = self.plan.address if isinstance(self.plan, External) else "the embedded scheduler"
        problem = f"no connection to {where}: {str(error) or type(error).__name__}"
        if problem != self.problem:
            logger.warning("%s", problem)
        self.problem = problem

    async def _connect(self, stack: AsyncExitStack) -> Client:
        plan = self.plan
        if isinstance(plan, External):
            address, security = plan.address, plan.security
        else:
            security = throwaway_security()
            address = await stack.enter_async_context(_embedded(plan, security))
        timeout = 3 if isinstance(plan, External) else PATIENCE_SECONDS
        client = Client(address, security=security, asynchronous=True, set_as_default=False, timeout=timeout)
        stack.push_async_callback(lambda: asyncio.wait_for(client.close(), 5))
        await client
        await asyncio.wait_for(client.run_on_scheduler(exempt_from_spans), PATIENCE_SECONDS)
        return client

    async def _follow(self, client: Client) -> None:
        """Keep the pool in step with the scheduler's workers, until either side goes."""
        scheduler, start_by = None, monotonic() + START_SECONDS
        greetings: dict[str, asyncio.Task[None]] = {}
        try:
            while not self._closing.is_set():
                if client.status != "running" or client.scheduler is None:
                    raise ConnectionError("the connection was closed")
                roll = await asyncio.wait_for(client.scheduler.identity(n_workers=-1), PATIENCE_SECONDS)
                if roll["id"] != (scheduler := scheduler or roll["id"]):
                    raise ConnectionError("it has restarted")
                self.problem = None
                present = roll["workers"]
                for address in greetings.keys() - present.keys():
                    greetings.pop(address).cancel()
                    self.refused = {other: why for other, why in self.refused.items() if other != address}
                    if worker := self._pool.workers.get(address):
                        died = Crashed("its worker died, perhaps for lack of memory")
                        self._pool.remove(
                            address, died if worker.accepting else Interrupted("its worker left")
                        )
                for address, facts in present.items():
                    if address not in greetings:
                        greetings[address] = asyncio.create_task(self._greet(client, address, facts))
                    elif address in self._pool.workers:
                        self._pool.workers[address].accepting = facts["status"] == "running"
                self._pool.review()
                expected = self.plan.workers if isinstance(self.plan, Embedded) else len(present)
                if len(self._pool.workers) + len(self.refused) >= expected or monotonic() > start_by:
                    self._settled.set()
                await self._pause(ROLL_CALL_SECONDS if self._settled.is_set() else 0.05)
        finally:
            for greeting in greetings.values():
                greeting.cancel()

    async def _greet(self, client: Client, address: str, facts: dict[str, Any]) -> None:
        """Add a new worker to the pool, if it would give the same labels as any other."""
        while True:
            try:
                about = (await client.run(introduce, workers=[address]))[address]
                break
            except Exception as error:
                self._refuse(address, f"cannot load Cutset {VERSION}: {type(error).__name__}: {error}")
                await asyncio.sleep(5)
        if about["version"] != VERSION:
            self._refuse(address, f"has Cutset {about['version']}, and the service has {VERSION}")
            return
        self.refused = {other: why for other, why in self.refused.items() if other != address}
        memory = min(facts["memory_limit"] or about["host_memory"], about["host_memory"])
        self.largest_bytes = max(self.largest_bytes or 0, memory)
        self._pool.add(
            Worker(client, address, facts["nthreads"], memory, about["host"], about["host_memory"])
        )

    def _refuse(self, address: str, why: str) -> None:
        if address not in self.refused:
            logger.warning("worker %s is not used: it %s", address, why)
        self.refused = {**self.refused, address: why}

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)


async def _call_aside(worker: Worker, sealed: bytes) -> bytes:
    replies = await worker.client.run(execute_aside, sealed, workers=[worker.address])
    return bytes(replies[worker.address])


@asynccontextmanager
async def _embedded(plan: Embedded, security: Security) -> AsyncIterator[str]:
    """Run a scheduler and its workers. `LocalCluster` would drop for good a worker that restarts slowly."""
    async with Scheduler(
        host="127.0.0.1",
        port=0,
        protocol="tls",
        security=security,
        dashboard=False,
        dashboard_address="127.0.0.1:0",
        local_directory=str(plan.scratch),
    ) as scheduler:
        node = Node(
            scheduler.address, security, plan.workers, plan.memory_bytes, plan.scratch, "127.0.0.1", 0
        )
        grace: asyncio.Future[float] = asyncio.Future()
        workers = asyncio.create_task(keep_workers(node, grace))
        try:
            yield scheduler.address
        finally:
            grace.set_result(0)
            await workers
