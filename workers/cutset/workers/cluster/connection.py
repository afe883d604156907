"""The connection to a Dask cluster, embedded or external, kept alive on a thread of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from time import monotonic
from typing import Any

import dask
from distributed import Client, Scheduler
from distributed.security import Security

from cutset.core.errors import CutsetError
from cutset.workers.cluster.liveness import Liveness
from cutset.workers.cluster.node import DASK_SETTINGS, WORKER_POLL_SECONDS, Node, keep_workers
from cutset.workers.cluster.security import throwaway_security
from cutset.workers.cluster.worker_setup import introduce
from cutset.workers.errors import Crashed, Interrupted
from cutset.workers.memory import usable_bytes
from cutset.workers.scheduling.pool import Pool, keep_task_group
from cutset.workers.scheduling.reservations import Worker
from cutset.workers.storage.store import Store
from cutset.workers.version import VERSION

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 30
"""How long the scheduler may take to answer."""
START_SECONDS = 120
"""How long the service waits for its first workers before it opens without them."""


@dataclass(frozen=True)
class EmbeddedCluster:
    """Worker processes of one thread each, on loopback, with keys that are never stored."""

    workers: int
    memory_bytes: int
    scratch: Path


@dataclass(frozen=True)
class ExternalCluster:
    address: str
    security: Security


class Cluster:
    """Keeps a pool in step with the scheduler's workers."""

    def __init__(
        self,
        target: EmbeddedCluster | ExternalCluster,
        store: Store,
        *,
        stop_seconds: float,
        frozen_seconds: float,
    ) -> None:
        self._target, self._frozen_seconds = target, frozen_seconds
        self.problem: str | None = "connecting to the scheduler"
        """Why there is no connection, if there is none."""
        self._unfit: dict[str, str] = {}
        self._unresponsive: dict[str, str] = {}
        self._loop = asyncio.new_event_loop()
        self._pool = Pool(self._loop, store, stop_seconds)
        self._closing = asyncio.Event()
        self._first_try_ended = Event()
        self._thread = Thread(target=self._run_loop, name="cutset-cluster", daemon=True)

    @property
    def refused(self) -> dict[str, str]:
        """The workers that are not used, and why."""
        return self._unfit | self._unresponsive

    def start(self) -> None:
        """Return once the first try to connect has ended. Later tries go on in the background."""
        dask.config.set(DASK_SETTINGS)
        self._thread.start()
        self._first_try_ended.wait()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def _run_loop(self) -> None:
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
                    self._unfit, self._unresponsive = {}, {}
                    self._first_try_ended.set()
            await self._pause(1)

    def _note_problem(self, error: Exception) -> None:
        where = (
            self._target.address if isinstance(self._target, ExternalCluster) else "the embedded scheduler"
        )
        problem = f"no connection to {where}: {str(error) or type(error).__name__}"
        if problem != self.problem:
            logger.warning("%s", problem)
        self.problem = problem

    async def _connect(self, stack: AsyncExitStack) -> Client:
        target = self._target
        if isinstance(target, ExternalCluster):
            address, security = target.address, target.security
        else:
            security = throwaway_security()
            address = await stack.enter_async_context(_embedded(target, security))
        timeout = 3 if isinstance(target, ExternalCluster) else TIMEOUT_SECONDS
        client = Client(address, security=security, asynchronous=True, set_as_default=False, timeout=timeout)
        stack.push_async_callback(lambda: asyncio.wait_for(client.close(), 5))
        await client
        return client

    async def _follow(self, client: Client) -> None:
        """Keep the pool in step with the scheduler's workers, until either side goes."""
        scheduler, start_by = None, monotonic() + START_SECONDS
        handshakes: dict[str, asyncio.Task[None]] = {}
        lives: dict[str, Liveness] = {}
        anchor = keep_task_group(client)
        try:
            while not self._closing.is_set():
                # Dask reconnects by itself, but has then cancelled every task, the anchor among them.
                if client.status != "running" or client.scheduler is None or anchor.done():
                    raise ConnectionError("the connection was closed")
                identity = await asyncio.wait_for(client.scheduler.identity(n_workers=-1), TIMEOUT_SECONDS)
                if identity["id"] != (scheduler := scheduler or identity["id"]):
                    raise ConnectionError("it has restarted")
                self.problem = None
                present = identity["workers"]
                for address in handshakes.keys() - present.keys():
                    handshakes.pop(address).cancel()
                    self._forget_refusal(address)
                    (life := lives.pop(address)).close()
                    if address in self._pool.workers:
                        self._pool.remove(address, self._why_gone(address, life))
                for address, facts in present.items():
                    if address not in handshakes:
                        handshakes[address] = asyncio.create_task(self._handshake(client, address, facts))
                        lives[address] = Liveness(client, address, self._frozen_seconds)
                    self._check_worker(address, facts, lives[address])
                silent = (address for address, life in lives.items() if not life.responsive)
                self._unresponsive = dict.fromkeys(silent, "shows no sign of life")
                self._pool.review()
                expected = self._target.workers if isinstance(self._target, EmbeddedCluster) else len(present)
                if len(self._pool.workers) + len(self.refused) >= expected or monotonic() > start_by:
                    self._first_try_ended.set()
                await self._pause(WORKER_POLL_SECONDS if self._first_try_ended.is_set() else 0.05)
        finally:
            for address, handshake in handshakes.items():
                handshake.cancel()
                lives[address].close()
            anchor.release()

    def _check_worker(self, address: str, facts: dict[str, Any], life: Liveness) -> None:
        """Give a worker no work while it seems frozen. Replace one that stays so, or is stuck or worn."""
        life.look(facts["last_seen"])
        if not life.being_replaced and (cause := self._reason_to_replace(address, life)):
            logger.warning("restarting worker %s: %s", address, cause)
            life.replace()
        elif life.being_replaced:
            life.replace()
        if worker := self._pool.workers.get(address):
            worker.accepting = facts["status"] == "running"
            worker.responsive = (
                life.responsive and not life.being_replaced and not self._pool.is_worn(address)
            )

    def _reason_to_replace(self, address: str, life: Liveness) -> str | None:
        if life.frozen:
            return "it is frozen"
        if self._pool.is_stuck(address):
            return "a task did not stop when asked"
        if self._pool.is_worn(address) and self._pool.is_idle(address):
            return "the next task needs memory that earlier work left it holding"
        return None

    def _why_gone(self, address: str, life: Liveness) -> CutsetError:
        if (loss := life.loss) is not None:
            return loss
        if self._pool.is_stuck(address):
            return Interrupted("its worker was restarted, to stop another task")
        if not self._pool.workers[address].accepting:
            return Interrupted("its worker left")
        return Crashed("its worker died, perhaps for lack of memory")

    async def _handshake(self, client: Client, address: str, facts: dict[str, Any]) -> None:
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
        self._forget_refusal(address)
        memory = min(filter(None, [facts["memory_limit"], *about["memory_limits"].values()]))
        self._pool.largest_bytes = max(self._pool.largest_bytes or 0, memory)
        shared = {name: usable_bytes(limit) for name, limit in about["memory_limits"].items()}
        worker = Worker(address, facts["nthreads"], usable_bytes(memory), shared, about["cores"])
        self._pool.add(worker, client, renewable=bool(facts["nanny"]) and worker.threads == 1)

    def _refuse(self, address: str, why: str) -> None:
        if address not in self._unfit:
            logger.warning("worker %s is not used: it %s", address, why)
        self._unfit = {**self._unfit, address: why}

    def _forget_refusal(self, address: str) -> None:
        # Other threads read the mapping, so it is replaced and never changed.
        self._unfit = {other: why for other, why in self._unfit.items() if other != address}

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)


@asynccontextmanager
async def _embedded(target: EmbeddedCluster, security: Security) -> AsyncIterator[str]:
    """Run a scheduler and its workers. `LocalCluster` would drop for good a worker that restarts slowly."""
    async with Scheduler(
        host="127.0.0.1",
        port=0,
        protocol="tls",
        security=security,
        dashboard=False,
        dashboard_address="127.0.0.1:0",
        local_directory=str(target.scratch),
    ) as scheduler:
        node = Node(
            scheduler.address, security, target.workers, target.memory_bytes, target.scratch, "127.0.0.1", 0
        )
        grace: asyncio.Future[float] = asyncio.Future()
        workers = asyncio.create_task(keep_workers(node, grace))
        try:
            yield scheduler.address
        finally:
            grace.set_result(0)
            await workers
