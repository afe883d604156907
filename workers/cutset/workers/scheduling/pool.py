"""Which task runs on which worker: by free threads, free memory, priority and equal shares.

Tasks are pinned to workers, and none is sent before a thread is free. So the order of work, and the
memory in use, are decided here and never by a queue inside Dask. All but `Lane` lives on one event loop.
"""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any
from uuid import uuid4

from distributed import Client

from cutset.core.errors import CutsetError, Stopped
from cutset.workers.cluster.spans import KEY_PREFIX
from cutset.workers.cluster.task_runner import Report, exchange, execute, seal, unseal
from cutset.workers.scheduling.failures import Crashed, Interrupted
from cutset.workers.scheduling.memory import usable_bytes

logger = logging.getLogger(__name__)

EXCHANGE_SECONDS = 0.2


@dataclass(frozen=True)
class Together:
    """Work that holds several workers, and is given their addresses to run tasks of its own on."""

    work: Callable[[Client, list[str]], Awaitable[Any]]
    most: int


Call = Callable[[], Any] | Together


@dataclass(eq=False)
class Lane:
    """The tasks of one job, or the one task of a group. Other threads may read it."""

    attempts: Collection[str]
    priority: int = 0
    memory_bytes: float = 0
    """What each task needs."""
    started: float | None = None
    workers: set[str] = field(default_factory=set)
    reports: dict[str, Report] = field(default_factory=dict)
    stopping: dict[str, float] = field(default_factory=dict)
    """When each attempt was asked to stop."""
    waiting: deque[tuple[Call, Future[Any]]] = field(default_factory=deque)
    """Not pickled until they are sent, since many may share one large argument."""
    running: int = 0

    @property
    def stopped(self) -> bool:
        return len(self.stopping) == len(self.attempts)


@dataclass(eq=False)
class Worker:
    client: Client
    address: str
    threads: int
    memory_bytes: float
    host: str
    host_memory_bytes: float
    """Workers on one host may each be allowed all of its memory, but not all at once."""
    accepting: bool = True
    last_used: float = 0.0
    tasks: dict[asyncio.Task[None], Lane] = field(default_factory=dict)
    lost: CutsetError | None = None

    @property
    def used_bytes(self) -> float:
        return sum(min(lane.memory_bytes, self.memory_bytes) for lane in self.tasks.values())


@dataclass(frozen=True)
class Capacity:
    workers: int = 0
    threads: int = 0
    memory_bytes: float = 0
    largest_bytes: float = 0
    """The most memory that one task can have."""


class Pool:
    def __init__(self, stop_seconds: float) -> None:
        self.workers: dict[str, Worker] = {}
        self.capacity = Capacity()
        self._stop_seconds = stop_seconds
        self._lanes: dict[Lane, None] = {}
        self._watchers: dict[str, asyncio.Task[None]] = {}

    def add(self, worker: Worker) -> None:
        self.workers[worker.address] = worker
        self._watchers[worker.address] = asyncio.create_task(self._watch(worker))
        self.review()

    def remove(self, address: str, reason: CutsetError) -> None:
        """Forget a worker, and end its tasks with `reason`."""
        worker = self.workers.pop(address)
        worker.lost = reason
        self._watchers.pop(address).cancel()
        self.review()
        for task in worker.tasks:
            # A task that is cancelled before its first step would not run its clean-up.
            task.get_loop().call_soon(task.cancel)

    def review(self) -> None:
        """Take note of a change among the workers."""
        usable = [worker for worker in self.workers.values() if worker.accepting]
        hosts: dict[str, float] = {}
        for worker in usable:
            hosts[worker.host] = min(
                hosts.get(worker.host, 0) + worker.memory_bytes, worker.host_memory_bytes
            )
        self.capacity = Capacity(
            len(usable),
            sum(worker.threads for worker in usable),
            sum(hosts.values()),
            max((worker.memory_bytes for worker in usable), default=0),
        )
        self._assign()

    def submit(self, lane: Lane, call: Call, future: Future[Any]) -> None:
        if lane.stopped:
            future.set_exception(Stopped("the job was stopped"))
            return
        lane.waiting.append((call, future))
        self._lanes[lane] = None
        self._assign()

    def stop(self, lane: Lane, attempt: str) -> None:
        lane.stopping.setdefault(attempt, monotonic())
        if lane.stopped:
            self._lanes.pop(lane, None)
            while lane.waiting:
                lane.waiting.popleft()[1].set_exception(Stopped("the job was stopped"))

    def _assign(self) -> None:
        for _ in range(self.capacity.threads):
            lanes = sorted(self._lanes, key=lambda lane: (-lane.priority, lane.running))
            placed = ((lane, worker) for lane in lanes if (worker := self._place(lane)))
            if (found := next(placed, None)) is None:
                return
            lane, worker = found
            call, future = lane.waiting.popleft()
            # Going to the back makes lanes of equal standing take turns.
            del self._lanes[lane]
            if lane.waiting:
                self._lanes[lane] = None
            lane.running += 1
            lane.started = lane.started or monotonic()
            crew = [worker]
            task = asyncio.create_task(self._run(crew, lane, call, future))
            for member in crew:
                lane.workers.add(member.address)
                member.last_used = monotonic()
                member.tasks[task] = lane
                if (
                    isinstance(call, Together)
                    and len(crew) < call.most
                    and (other := self._place(lane, crew))
                ):
                    crew.append(other)

    def _place(self, lane: Lane, taken: Collection[Worker] = ()) -> Worker | None:
        """Return the idlest worker with room. A forced job that fits nowhere gets the largest to itself."""
        need = min(lane.memory_bytes, self.capacity.largest_bytes)
        used: dict[str, float] = {}
        for worker in self.workers.values():
            used[worker.host] = used.get(worker.host, 0) + worker.used_bytes
        fitting = [
            worker
            for worker in self.workers.values()
            if worker.accepting
            and worker not in taken
            and len(worker.tasks) < worker.threads
            and worker.used_bytes + need <= worker.memory_bytes
            # Admission has set aside what the largest worker needs for itself, but not the others.
            and (
                worker.memory_bytes == self.capacity.largest_bytes
                or need <= usable_bytes(worker.memory_bytes)
            )
            and used[worker.host] + need <= worker.host_memory_bytes
        ]
        # Of those, the one that ran last has its kernels loaded, and perhaps the graph.
        return min(fitting, key=lambda worker: (len(worker.tasks), -worker.last_used), default=None)

    async def _run(self, crew: list[Worker], lane: Lane, call: Call, future: Future[Any]) -> None:
        try:
            if isinstance(call, Together):
                async with _minding_losses(crew):
                    answer = await call.work(crew[0].client, [worker.address for worker in crew])
            else:
                answer = unseal(await _send(crew[0], seal(call)))
            future.set_result(answer)
        except Exception as error:
            future.set_exception(error)
        finally:
            lane.running -= 1
            if not lane.running:
                lane.reports = {}
            for worker in crew:
                del worker.tasks[asyncio.current_task()]  # type: ignore[arg-type]
            self._assign()

    async def _watch(self, worker: Worker) -> None:
        """Carry stop requests to a busy worker and progress back. Restart it if a task will not stop."""
        overdue_since: float | None = None
        while True:
            await asyncio.sleep(EXCHANGE_SECONDS)
            lanes = set(worker.tasks.values())
            if not lanes:
                overdue_since = None
                continue
            stopping = [attempt for lane in lanes for attempt in lane.stopping]
            reports = None
            with suppress(Exception):
                replies = worker.client.run(exchange, stopping, workers=[worker.address])
                reports = (await asyncio.wait_for(replies, self._stop_seconds))[worker.address]
                for lane in lanes & set(worker.tasks.values()):
                    found = {name: Report(*reports[name]) for name in lane.attempts if name in reports}
                    lane.reports = {**lane.reports, **found}
            if not any(reports is None or attempt in reports for attempt in stopping):
                overdue_since = None
            elif monotonic() - (overdue_since := overdue_since or monotonic()) > self._stop_seconds:
                logger.warning("restarting worker %s: a task did not stop when asked", worker.address)
                overdue_since = None
                with suppress(Exception):
                    await worker.client.restart_workers([worker.address], raise_for_error=False)


async def _send(worker: Worker, call: bytes) -> bytes:
    async with _minding_losses([worker]):
        remote = worker.client.submit(execute, call, key=KEY_PREFIX + uuid4().hex, workers=[worker.address])
        try:
            reply: bytes = await remote
        finally:
            remote.release()
    return reply


@asynccontextmanager
async def _minding_losses(crew: list[Worker]) -> AsyncIterator[None]:
    """Turn Dask's errors into the reason that a task was lost."""
    try:
        yield
    except CutsetError:
        raise
    except (Exception, asyncio.CancelledError) as error:
        if not any(worker.lost for worker in crew):
            # Dask often reports a loss just before it is known whether the worker or the scheduler went.
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(2)
        if crew[0].client.status != "running":
            raise Interrupted("the scheduler was lost") from None
        unknown = Crashed(f"the task was lost: {type(error).__name__}: {error}")
        raise next((worker.lost for worker in crew if worker.lost), unknown) from None
