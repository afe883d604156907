"""Sending tasks to the workers that are reserved for them, and carrying stop requests and progress.

A task is pinned to its worker, and is not sent before it has a reservation. So nothing waits in a queue
inside Dask, where it could be neither ordered nor recovered.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar, cast
from uuid import uuid4

import distributed

from cutset.core.errors import CutsetError, Stopped
from cutset.workers.errors import Crashed, Interrupted
from cutset.workers.scheduling.reservations import Demand, Reservation, Reservations, Worker
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import ProgressReport, poll_attempts
from cutset.workers.tasks.calls import execute, execute_on_spare_thread, pack_call, unpack_reply

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")

POLL_SECONDS = 0.2
_TASK_GROUP = "cutset"


@dataclass(eq=False)
class TaskSet(Demand):
    """The tasks of one job, import or query, or the one task of a group.

    Its owner sets `attempts` and the memory for tasks to come. Only the pool's loop changes the rest.
    """

    attempts: Collection[str] = ()
    started: float | None = None
    workers: set[str] = field(default_factory=set)
    reports: dict[str, ProgressReport] = field(default_factory=dict)
    stopping: set[str] = field(default_factory=set)
    """The attempts that were asked to stop."""
    waiting: deque[tuple[Callable[[], Any], Future[Any]]] = field(default_factory=deque)
    """The calls are not pickled until they are sent, since many may share one large argument."""

    @property
    def stopped(self) -> bool:
        return bool(self.stopping) and len(self.stopping) == len(self.attempts)


@dataclass(eq=False)
class _Connection:
    """A worker, and the tasks that it has been sent."""

    worker: Worker
    client: distributed.Client
    tasks: dict[asyncio.Task[None], TaskSet] = field(default_factory=dict)
    lost: CutsetError | None = None
    poller: asyncio.Task[None] = field(init=False)


class Pool:
    """`submit`, `stop` and `broadcast` may be called from any thread, and the rest only on `loop`."""

    def __init__(self, loop: asyncio.AbstractEventLoop, store: Store, stop_seconds: float) -> None:
        self.store = store
        self.reservations = Reservations()
        self.workers: dict[str, Worker] = {}
        self.largest_bytes: float | None = None
        """The highest memory limit that any worker has had, so that one restarting does not refuse a job."""
        self._loop = loop
        self._stop_seconds = stop_seconds
        self._connections: dict[str, _Connection] = {}

    def submit(self, tasks: TaskSet, call: Callable[[], Answer]) -> Future[Answer]:
        """Run `call` on a worker, once one has room for it. Every error is a `CutsetError`."""
        future: Future[Answer] = Future()
        # A request that is dropped must not cancel the future, whose task goes on.
        future.set_running_or_notify_cancel()
        self._loop.call_soon_threadsafe(self._enqueue, tasks, call, future)
        return future

    def stop(self, tasks: TaskSet, attempt: str) -> None:
        self._loop.call_soon_threadsafe(self._stop, tasks, attempt)

    def broadcast(self, call: Callable[[], object]) -> None:
        """Make a short call on every worker, without waiting or minding if it fails."""
        for connection in list(self._connections.values()):
            packed = pack_call(call, self.store)
            asyncio.run_coroutine_threadsafe(_send_to_spare_thread(connection, packed), self._loop)

    def add(self, worker: Worker, client: distributed.Client) -> None:
        self.workers[worker.address] = worker
        self._connections[worker.address] = connection = _Connection(worker, client)
        connection.poller = asyncio.create_task(self._poll(connection))
        self.review()

    def remove(self, address: str, reason: CutsetError) -> None:
        """Forget a worker, and end its tasks with `reason`."""
        del self.workers[address]
        connection = self._connections.pop(address)
        connection.lost = reason
        connection.poller.cancel()
        self.review()
        for task in connection.tasks:
            # A task that is cancelled before its first step would not run its clean-up.
            self._loop.call_soon(task.cancel)

    def review(self) -> None:
        """Take note of a change among the workers."""
        self.reservations.set_workers(self.workers.values())
        self._start_tasks()

    def _enqueue(self, tasks: TaskSet, call: Callable[[], Any], future: Future[Any]) -> None:
        if tasks.stopped:
            future.set_exception(Stopped("the job was stopped"))
            return
        tasks.waiting.append((call, future))
        self.reservations.request(tasks)
        self._start_tasks()

    def _stop(self, tasks: TaskSet, attempt: str) -> None:
        tasks.stopping.add(attempt)
        if tasks.stopped:
            self._fail_waiting(tasks, Stopped("the job was stopped"))
            self._start_tasks()

    def _fail_waiting(self, tasks: TaskSet, error: CutsetError) -> None:
        self.reservations.withdraw(tasks)
        while tasks.waiting:
            tasks.waiting.popleft()[1].set_exception(error)

    def _start_tasks(self) -> None:
        # A job waits for a worker to join, but a query, which has no attempts, must be answered.
        for tasks in () if self.workers else cast(list[TaskSet], self.reservations.waiting):
            if not tasks.attempts:
                self._fail_waiting(tasks, Interrupted("no worker is connected"))
        while reservation := self.reservations.grant():
            tasks = cast(TaskSet, reservation.demand)
            connection = self._connections[reservation.worker.address]
            call, future = tasks.waiting.popleft()
            if not tasks.waiting:
                self.reservations.withdraw(tasks)
            tasks.started = tasks.started or monotonic()
            tasks.workers.add(reservation.worker.address)
            connection.tasks[asyncio.create_task(self._run(connection, reservation, call, future))] = tasks

    async def _run(
        self, connection: _Connection, reservation: Reservation, call: Callable[[], Any], future: Future[Any]
    ) -> None:
        send = _send_to_spare_thread if reservation.demand.spare_thread else _send_as_task
        try:
            packed = pack_call(call, self.store)
            try:
                reply = await send(connection, packed)
            except (Exception, asyncio.CancelledError) as error:
                raise await _why_lost(connection, error) from None
            future.set_result(unpack_reply(reply))
        except Exception as error:
            future.set_exception(error)
        finally:
            tasks = connection.tasks.pop(asyncio.current_task())  # type: ignore[arg-type]
            self.reservations.release(reservation)
            if not tasks.running:
                tasks.reports = {}
            self._start_tasks()

    async def _poll(self, connection: _Connection) -> None:
        """Carry stop requests to a busy worker and progress back. Restart it if a task will not stop."""
        client, address = connection.client, connection.worker.address
        overdue_since: float | None = None
        while True:
            await asyncio.sleep(POLL_SECONDS)
            running = {tasks for tasks in connection.tasks.values() if tasks.attempts}
            if not running:
                overdue_since = None
                continue
            stopping = [attempt for tasks in running for attempt in tasks.stopping]
            reports = None
            with suppress(Exception):
                replies = client.run(poll_attempts, stopping, workers=[address])
                reports = (await asyncio.wait_for(replies, self._stop_seconds))[address]
                for tasks in running & set(connection.tasks.values()):
                    found = {
                        name: ProgressReport(*reports[name]) for name in tasks.attempts if name in reports
                    }
                    tasks.reports = {**tasks.reports, **found}
            if not any(reports is None or attempt in reports for attempt in stopping):
                overdue_since = None
            elif monotonic() - (overdue_since := overdue_since or monotonic()) > self._stop_seconds:
                logger.warning("restarting worker %s: a task did not stop when asked", address)
                overdue_since = None
                with suppress(Exception):
                    await client.restart_workers([address], raise_for_error=False)


def keep_task_group(client: distributed.Client) -> distributed.Future[int]:
    """Submit a task that no worker can run. While its future is held, the scheduler's memory stays flat.

    Dask makes a new task group whenever a task finds the last one empty, and its spans keep every group for
    good. This task keeps the one group of all of Cutset's tasks from ever being empty.
    """
    future: distributed.Future[int] = client.submit(int, key=_new_key(), resources={"cutset-never-runs": 1})
    return future


def _new_key() -> Any:
    return _TASK_GROUP, uuid4().hex


async def _send_as_task(connection: _Connection, packed: bytes) -> bytes:
    remote = connection.client.submit(execute, packed, key=_new_key(), workers=[connection.worker.address])
    try:
        reply: bytes = await remote
    finally:
        remote.release()
    return reply


async def _send_to_spare_thread(connection: _Connection, packed: bytes) -> bytes:
    address = connection.worker.address
    return bytes((await connection.client.run(execute_on_spare_thread, packed, workers=[address]))[address])


async def _why_lost(connection: _Connection, error: BaseException) -> CutsetError:
    """Turn one of Dask's errors into the reason that a task was lost."""
    if not connection.lost:
        # Dask often reports a loss just before it is known whether the worker or the scheduler went.
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(2)
    if connection.client.status != "running":
        return Interrupted("the scheduler was lost")
    return connection.lost or Crashed(f"the task was lost: {type(error).__name__}: {error}")
