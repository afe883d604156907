"""Sending tasks to the workers that are reserved for them, and carrying stop requests and progress.

A task is pinned to its worker, and is not sent before it has a reservation. So nothing waits in a queue
inside Dask, where it could be neither ordered nor recovered.
"""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from time import monotonic
from typing import Any, TypeVar, cast
from uuid import uuid4

import distributed

from cutset.core.errors import CutsetError, Stopped
from cutset.workers.errors import Collateral, Crashed, Interrupted, NeedsFreshWorker
from cutset.workers.memory import BASE_BYTES
from cutset.workers.scheduling.reservations import (
    SPARE_THREADS,
    Demand,
    Reservation,
    Reservations,
    Worker,
    short_call_bytes,
)
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import QUERY, ProgressReport, poll_attempts
from cutset.workers.tasks.calls import execute, execute_on_spare_thread, pack_call, unpack_reply

Answer = TypeVar("Answer")

POLL_SECONDS = 0.2
RENEWAL_SECONDS = 60.0
"""How long work waits for a worker that is started again to free its memory."""
_TASK_GROUP = "cutset"


@dataclass(eq=False)
class _Connection:
    """A worker, and the tasks that it has been sent."""

    worker: Worker
    client: distributed.Client
    renewable: bool
    """Whether it can be started again without harm: it has a nanny, and runs one task at a time."""
    tasks: dict[asyncio.Task[None], TaskSet] = field(default_factory=dict)
    others: frozenset[str] = frozenset()
    """What else it was running when last asked: queries, and attempts that were not sent from here."""
    strays: frozenset[str] = frozenset()
    """Those of `others` that are to be stopped."""
    stuck: bool = False
    """Whether a task has ignored a request to stop for too long."""
    checked_for: tuple[Demand, float] | None = None
    """The last work for which the worker made sure that it had room."""
    worn: bool = False
    """Whether it had no room for a task, for the memory that earlier work left it with."""
    lost: CutsetError | None = None
    poller: asyncio.Task[None] = field(init=False)


class Pool:
    """`add`, `remove`, `review` and the `is_` methods are for `loop` only, and the rest for any thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop, store: Store, stop_seconds: float) -> None:
        self.store = store
        self.reservations = Reservations()
        self.workers: dict[str, Worker] = {}
        self.largest_bytes: float | None = None
        """The highest memory limit that any worker has had, so that one restarting does not refuse a job."""
        self._loop = loop
        self._stop_seconds = stop_seconds
        self._connections: dict[str, _Connection] = {}
        self._renewals: dict[str, float] = {}
        """The memory of each worn worker that is not yet back, by its former address."""

    @property
    def has_workers(self) -> bool:
        return bool(self._renewals) or any(worker.responsive for worker in list(self.workers.values()))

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

    def is_worn(self, address: str) -> bool:
        return address in self._connections and self._connections[address].worn

    def is_idle(self, address: str) -> bool:
        return address in self._connections and not self._connections[address].tasks

    def add(self, worker: Worker, client: distributed.Client, *, renewable: bool = False) -> None:
        if former := [address for address, size in self._renewals.items() if size == worker.memory_bytes]:
            del self._renewals[former[0]]
        self.workers[worker.address] = worker
        self._connections[worker.address] = connection = _Connection(worker, client, renewable)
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
        self.reservations.set_workers(self.workers.values(), max(self._renewals.values(), default=0))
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
        for tasks in () if self.has_workers else cast(list[TaskSet], self.reservations.waiting):
            if not tasks.attempts:
                self._fail_waiting(tasks, Interrupted("no worker is connected"))
        while reservation := self.reservations.grant():
            tasks = cast(TaskSet, reservation.demand)
            connection = self._connections[reservation.worker.address]
            call, future = tasks.waiting.popleft()
            if not tasks.waiting:
                self.reservations.withdraw(tasks)
            tasks.started = tasks.started or monotonic()
            tasks.sent += 1
            tasks.workers.add(reservation.worker.address)
            connection.tasks[asyncio.create_task(self._run(connection, reservation, call, future))] = tasks

    async def _run(
        self, connection: _Connection, reservation: Reservation, call: Callable[[], Any], future: Future[Any]
    ) -> None:
        try:
            packed = pack_call(call, self.store)
            try:
                if reservation.demand.spare_thread:
                    reply = await _send_to_spare_thread(connection, packed)
                else:
                    reply = await _send_as_task(connection, packed, self._may_hold(connection, reservation))
            except (Exception, asyncio.CancelledError) as error:
                raise await _why_lost(connection, error) from None
            future.set_result(unpack_reply(reply))
        except NeedsFreshWorker:
            self._renew(connection)
            self._take_back(cast(TaskSet, reservation.demand), call, future)
        except Exception as error:
            future.set_exception(error)
        finally:
            tasks = connection.tasks.pop(asyncio.current_task())  # type: ignore[arg-type]
            self.reservations.release(reservation)
            if not tasks.running:
                tasks.reports, tasks.blocked = {}, {}
            self._start_tasks()

    def _may_hold(self, connection: _Connection, reservation: Reservation) -> float:
        """Return the most that a worker may hold as it begins a task: all that no task or query may need.

        Only the first of a run of like tasks is checked, so the others keep their graph and their kernels.
        """
        earlier, connection.checked_for = (
            connection.checked_for,
            (reservation.demand, reservation.memory_bytes),
        )
        if not connection.renewable or earlier == connection.checked_for:
            return inf
        for_queries = SPARE_THREADS * short_call_bytes(self.largest_bytes)
        return BASE_BYTES + max(connection.worker.memory_bytes - reservation.memory_bytes - for_queries, 0)

    def _renew(self, connection: _Connection) -> None:
        """Give a worn worker no more work, so that it is replaced once it is idle."""
        connection.worn, connection.worker.responsive = True, False
        self._renewals[connection.worker.address] = connection.worker.memory_bytes
        self._loop.call_later(RENEWAL_SECONDS, self._stop_awaiting, connection.worker.address)
        self.review()

    def _stop_awaiting(self, address: str) -> None:
        self._renewals.pop(address, None)
        self.review()

    def _take_back(self, tasks: TaskSet, call: Callable[[], Any], future: Future[Any]) -> None:
        """Queue again a call that was never begun. If it was the first, the clock of its timeout is reset."""
        tasks.sent -= 1
        if not tasks.sent:
            tasks.started, tasks.workers = None, set()
        self._enqueue(tasks, call, future)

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
        asked = monotonic()
        stopping = connection.strays.union(
            *(tasks.stopping.intersection(tasks.attempts) for tasks in sent.values())
        )
        own = {name for tasks in sent.values() for name in tasks.attempts}
        try:
            replies = connection.client.run(poll_attempts, list(stopping), workers=[address])
            reports, external = (await asyncio.wait_for(replies, self._stop_seconds))[address]
        except Exception:
            # A read that is blocked may hold the GIL.
            for tasks in sent.values():
                tasks.note_external_io(None, POLL_SECONDS + min(monotonic() - asked, self._stop_seconds))
            return not stopping
        own.update(name for tasks in connection.tasks.values() for name in tasks.attempts)
        connection.others = frozenset(reports.keys() - own)
        connection.strays &= connection.others
        running = [tasks for task, tasks in sent.items() if task in connection.tasks]
        for tasks in running:
            found = {name: ProgressReport(*reports[name]) for name in tasks.attempts if name in reports}
            tasks.reports = {**tasks.reports, **found}
            tasks.note_external_io(external, POLL_SECONDS)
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


async def _send_as_task(connection: _Connection, packed: bytes, may_hold_bytes: float) -> bytes:
    workers = [connection.worker.address]
    remote = connection.client.submit(execute, packed, may_hold_bytes, key=_new_key(), workers=workers)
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
