"""Sending tasks to the workers that are reserved for them, and carrying stop requests and progress.

A task is pinned to its worker, and is not sent before it has a reservation. So nothing waits in a queue
inside Dask, where it could be neither ordered nor recovered.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, TypeVar, cast
from uuid import uuid4

import distributed

from cutset.core.errors import CutsetError, Stopped
from cutset.workers.errors import Collateral, Crashed, Interrupted
from cutset.workers.scheduling.reservations import Demand, Reservation, Reservations, Worker
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import QUERY, ProgressReport, poll_attempts
from cutset.workers.tasks.calls import execute, execute_on_spare_thread, pack_call, unpack_reply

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
        return bool(self.stopping) and self.stopping.issuperset(self.attempts)


@dataclass(eq=False)
class _Connection:
    """A worker, and the tasks that it has been sent."""

    worker: Worker
    client: distributed.Client
    tasks: dict[asyncio.Task[None], TaskSet] = field(default_factory=dict)
    others: frozenset[str] = frozenset()
    """What else it was running when last asked: queries, and attempts that were not sent from here."""
    strays: frozenset[str] = frozenset()
    """Those of `others` that are to be stopped."""
    stuck: bool = False
    """Whether a task has ignored a request to stop for too long."""
    lost: CutsetError | None = None
    poller: asyncio.Task[None] = field(init=False)


class Pool:
    """`add`, `remove`, `review` and `is_stuck` may be called only on `loop`, and the rest from any thread."""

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

    def call_beside(self, tasks: TaskSet, call: Callable[[], Answer]) -> Future[Answer] | None:
        """Make a short call on the worker that runs the one task of `tasks`, if any does."""

        async def send(connection: _Connection) -> Answer:
            return cast(Answer, unpack_reply(await _send_to_spare_thread(connection, packed)))

        packed = pack_call(call, self.store)
        for connection in filter(None, map(self._connections.get, tuple(tasks.workers))):
            return asyncio.run_coroutine_threadsafe(send(connection), self._loop)
        return None

    def unknown_attempts(self) -> set[str]:
        """Return the attempts that busy workers are running, which were not sent from here."""
        connections = list(self._connections.values())
        return {name for connection in connections for name in connection.others - connection.strays} - {
            QUERY
        }

    def stop_strays(self, attempts: Collection[str]) -> None:
        """Stop attempts that nobody waits for. One that will not stop is treated as any other task is."""
        self.broadcast(partial(poll_attempts, set(attempts)))
        for connection in list(self._connections.values()):
            connection.strays |= connection.others.intersection(attempts)

    def is_stuck(self, address: str) -> bool:
        return address in self._connections and self._connections[address].stuck

    def add(self, worker: Worker, client: distributed.Client) -> None:
        self.workers[worker.address] = worker
        self._connections[worker.address] = connection = _Connection(worker, client)
        connection.poller = asyncio.create_task(self._poll(connection))
        self.review()

    def remove(self, address: str, reason: CutsetError) -> None:
        """Forget a worker, and end its tasks with `reason`."""
        del self.workers[address]
        connection = self._connections.pop(address)
        if type(reason) is Crashed and (len(connection.tasks) > 1 or connection.others):
            reason = Collateral(str(reason))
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
        usable = any(worker.responsive for worker in self.workers.values())
        for tasks in () if usable else cast(list[TaskSet], self.reservations.waiting):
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
        """Carry stop requests to a busy worker and progress back, until a task will not stop."""
        overdue_since: float | None = None
        while not connection.stuck:
            await asyncio.sleep(POLL_SECONDS)
            if all(tasks.spare_thread for tasks in connection.tasks.values()):
                overdue_since, connection.others = None, frozenset()
                continue
            asked = monotonic()
            if await self._exchange_reports(connection):
                overdue_since = None
            else:
                overdue_since = overdue_since or asked
                connection.stuck = monotonic() - overdue_since > self._stop_seconds

    async def _exchange_reports(self, connection: _Connection) -> bool:
        """Poll a worker once, and tell whether all that was asked to stop has done so."""
        address, sent = connection.worker.address, dict(connection.tasks)
        stopping = connection.strays.union(
            *(tasks.stopping.intersection(tasks.attempts) for tasks in sent.values())
        )
        own = {name for tasks in sent.values() for name in tasks.attempts}
        try:
            replies = connection.client.run(poll_attempts, list(stopping), workers=[address])
            reports = (await asyncio.wait_for(replies, self._stop_seconds))[address]
        except Exception:
            return not stopping
        own.update(name for tasks in connection.tasks.values() for name in tasks.attempts)
        connection.others = frozenset(reports.keys() - own)
        connection.strays &= connection.others
        running = [tasks for task, tasks in sent.items() if task in connection.tasks]
        for tasks in running:
            found = {name: ProgressReport(*reports[name]) for name in tasks.attempts if name in reports}
            tasks.reports = {**tasks.reports, **found}
        # A task can also block before its attempts are monitored, or afterwards.
        return stopping.isdisjoint(reports) and not any(tasks.stopped for tasks in running)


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
