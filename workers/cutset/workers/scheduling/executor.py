"""The executors that run tasks on the cluster while their driver runs in a thread of the service."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from math import inf
from queue import SimpleQueue
from typing import Any, Self

from cutset.core.executor import Stop
from cutset.core.runtime.compile_hooks import discount_compilation, job_clock
from cutset.workers.attempts import JobAttempt
from cutset.workers.errors import (
    MAX_EXCUSED_CRASHES,
    Abandoned,
    Collateral,
    Crashed,
    Interrupted,
    StorageFailed,
    gave_up,
)
from cutset.workers.scheduling.pool import Pool
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.tasks.attempt_monitors import ProgressReport
from cutset.workers.tasks.calls import run_without_graph, with_compile_seconds
from cutset.workers.tasks.jobs import run_job_task

CHECKPOINT_BYTES = 2**31
"""A job stores no more answers after this much, since an ensemble can go on making new ones."""


class ClusterExecutor:
    """Sends tasks to the workers, and sends again those that are lost with one. They are given no graph.

    Leaving the `with` block stops the tasks that are left and waits for them, so that no attempt counts as
    ended while it still holds a worker or writes a file.
    """

    def __init__(self, pool: Pool, task_set: TaskSet, attempt: str, retries: int) -> None:
        self.tasks = 0
        self.task_set = task_set
        self.report = ProgressReport()
        self.stop = Stop()
        self._pool = pool
        self._attempt = attempt
        self._retries = retries
        self._storing = False
        self._crashes: Counter[str] = Counter()
        self._excused_crashes: Counter[str] = Counter()
        self._pending: dict[Future[Any], tuple[str, Callable[[], Any], float]] = {}
        """Each task's key, its call, and when it was sent."""
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pending:
            self._pool.stop(self.task_set, self._attempt)
            wait(self._pending)

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.tasks += 1
        self._send(key, partial(run_without_graph, self._attempt, task, args, kwargs))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        return self._answers()

    def progress(self, phase: str, done: float | None) -> None:
        self.stop.check()
        self.report = ProgressReport(phase, done)

    def begin_storing(self) -> None:
        """Say that the next task writes the result.

        If the scheduler is lost, that task may still be running. It is then not sent again, since the two
        would write over each other: the job is left to a new attempt, which has files of its own.
        """
        self.progress("storing", None)
        self._storing = True

    def call(self, call: Callable[[], Any]) -> Any:
        """Run a call that is none of the driver's tasks, while no task is pending, and return its answer."""
        self._send("call", call)
        return dict(self._answers())["call"]

    def call_once(self, call: Callable[[], Any]) -> Any:
        """Like `call`, but raise if its worker is lost, so that the whole attempt is made again."""
        return self._pool.submit(self.task_set, call).result()

    def _send(self, key: str, call: Callable[[], Any]) -> None:
        self.stop.check()
        future = self._pool.submit(self.task_set, partial(with_compile_seconds, call))
        self._pending[future] = key, call, job_clock()
        future.add_done_callback(self._finished.put)

    def _answers(self) -> Iterator[tuple[str, Any]]:
        while self._pending:
            future = self._finished.get()
            key, call, sent = self._pending.pop(future)
            self.stop.check()
            if self._may_retry(key, future.exception()):
                self._send(key, call)
            else:
                answer, compile_seconds = future.result()
                discount_compilation(compile_seconds, sent)
                yield key, answer

    def _may_retry(self, key: str, error: BaseException | None) -> bool:
        """Say whether a task was lost and is to run again. Raise once it has crashed too often."""
        if isinstance(error, StorageFailed | Abandoned):
            # The dispatcher queues the whole attempt again, and holds it for as long as the storage is down.
            return False
        if isinstance(error, Collateral) and self._excused_crashes[key] < MAX_EXCUSED_CRASHES:
            self._excused_crashes[key] += 1
        elif isinstance(error, Crashed):
            self._crashes[key] += 1
            if self._crashes[key] > self._retries:
                raise gave_up(error, self._crashes[key]) from None
        return isinstance(error, Crashed) or (isinstance(error, Interrupted) and not self._storing)


class CheckpointingExecutor(ClusterExecutor):
    """Its tasks are given the job's graph, and their answers are stored for a later attempt."""

    def __init__(self, pool: Pool, task_set: TaskSet, job: JobAttempt) -> None:
        super().__init__(pool, task_set, job.name, job.retries)
        self.reused_tasks = 0
        self._stored_bytes = 0
        self._job = job.without_partitions()

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.tasks += 1
        if self._stored_bytes > CHECKPOINT_BYTES:
            self._job = replace(self._job, checkpoint_seconds=inf)
        self._send(key, partial(run_job_task, self._job, key, task, args, kwargs))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        for key, (answer, reused, stored) in self._answers():
            self.reused_tasks += reused
            self._stored_bytes += stored
            yield key, answer
