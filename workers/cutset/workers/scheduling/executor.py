"""The executor that runs a job's tasks on a cluster while its driver runs in the dispatcher."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from math import inf
from queue import SimpleQueue
from typing import Any

from cutset.core.executor import Stop
from cutset.core.methods.method import Job
from cutset.core.methods.registry import find_method
from cutset.core.run import drive
from cutset.workers.cluster.connection import Cluster
from cutset.workers.cluster.task_runner import Report
from cutset.workers.scheduling.failures import Retries
from cutset.workers.scheduling.orders import Finished, JobOrder
from cutset.workers.scheduling.pool import Lane
from cutset.workers.tasks.jobs import conclude_job, load_initial, run_part

CHECKPOINT_BYTES = 2**31
"""A job stores no more answers after this much: an ensemble makes new ones for as long as it is let."""


class ClusterExecutor:
    """Sends tasks to the workers, and sends again those that are lost with one."""

    def __init__(self, cluster: Cluster, lane: Lane, attempt: str, retries: int) -> None:
        self.tasks = 0
        self.report = Report()
        self.stop = Stop()
        self._cluster = cluster
        self._lane = lane
        self._attempt = attempt
        self._retries = Retries(retries)
        self._pending: dict[Future[Any], tuple[str, Callable[[], Any]]] = {}
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()

    def progress(self, phase: str, done: float | None) -> None:
        self.stop.check()
        self.report = Report(phase, done)

    def _end_tasks(self) -> None:
        """The job must not count as ended while its tasks still hold workers."""
        if self._pending:
            self._cluster.stop(self._lane, self._attempt)
            wait(self._pending)

    def _send(self, key: str, call: Callable[[], Any]) -> None:
        self.stop.check()
        future = self._cluster.submit(self._lane, call)
        self._pending[future] = key, call
        future.add_done_callback(self._finished.put)

    def _answers(self) -> Iterator[tuple[str, Any]]:
        while self._pending:
            future = self._finished.get()
            key, call = self._pending.pop(future)
            self.stop.check()
            if self._retries.allow(key, future.exception()):
                self._send(key, call)
            else:
                yield key, future.result()


class DaskExecutor(ClusterExecutor):
    def __init__(self, cluster: Cluster, lane: Lane, order: JobOrder) -> None:
        super().__init__(cluster, lane, order.attempt, order.retries)
        self.reused_tasks = 0
        self._stored_bytes = 0
        self._order = order

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.tasks += 1
        order = self._order.without_partitions()
        if self._stored_bytes > CHECKPOINT_BYTES:
            order = replace(order, checkpoint_seconds=inf)
        self._send(key, partial(run_part, order, key, task, args, kwargs))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        for key, (answer, reused, stored) in self._answers():
            self.reused_tasks += reused
            self._stored_bytes += stored
            yield key, answer

    def run_job(self) -> Finished:
        """Drive the method from this thread, then have a worker score and store the result."""
        order = self._order
        method = find_method(order.method)
        try:
            job = Job(order.graph.size, method.resolve(order.params), order.seed, self, load_initial(order))
            outcome = drive(method, job)
            self.progress("storing", None)
            self._send("conclusion", partial(conclude_job, order.without_initial(), outcome, self.tasks))
            return Finished(dict(self._answers())["conclusion"], self.reused_tasks)
        finally:
            self._end_tasks()
