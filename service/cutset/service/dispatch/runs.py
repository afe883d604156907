"""Claimed work on its way through the cluster: a group of imports or jobs, or a job that fans out."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from threading import Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.errors import CutsetError, Stopped
from cutset.io import ReadOptions
from cutset.service.backend import Backend
from cutset.service.dispatch.selection import Choice
from cutset.service.errors import NotFound
from cutset.service.records import queue
from cutset.service.records.common import AnyRow
from cutset.service.records.graphs import graph_size
from cutset.service.records.jobs import find_job
from cutset.workers.cluster.connection import Cluster
from cutset.workers.cluster.task_runner import Report
from cutset.workers.scheduling.executor import DaskExecutor
from cutset.workers.scheduling.failures import Interrupted, explain
from cutset.workers.scheduling.imports import start_imports
from cutset.workers.scheduling.orders import ImportOrder, JobOrder, Outside, Part, Piece, StoredGraph, Upload
from cutset.workers.scheduling.pool import Lane
from cutset.workers.tasks.groups import run_group
from cutset.workers.tasks.jobs import run_whole

if TYPE_CHECKING:
    from cutset.workers.tasks.sharded_jobs import ShardedJob


@dataclass(eq=False)
class Run:
    lane: Lane
    future: Future[list[Any]]
    """An answer or an error for each order."""
    jobs: Sequence[JobOrder] = ()
    imports: Sequence[ImportOrder] = ()
    executor: "DaskExecutor | ShardedJob | None" = None
    timeouts: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, CutsetError] = field(default_factory=dict)
    """Why each attempt that was stopped was stopped."""
    recorded: dict[str, dict[str, Any]] = field(default_factory=dict)

    def stop(self, cluster: Cluster, attempt: str, reason: CutsetError) -> None:
        if attempt not in self.reasons:
            self.reasons[attempt] = reason
            cluster.stop(self.lane, attempt)
            if self.executor is not None:
                self.executor.stop.set()

    def stop_overdue(self, cluster: Cluster) -> None:
        elapsed = 0 if self.lane.started is None else monotonic() - self.lane.started
        for attempt, seconds in self.timeouts.items():
            if elapsed > seconds:
                self.stop(cluster, attempt, CutsetError(f"it ran past its timeout of {seconds:g} s"))

    def news(self) -> list[tuple[JobOrder, dict[str, Any]]]:
        """Return the progress that has changed since the last call."""
        news = []
        for order in self.jobs:
            report = self.lane.reports.get(order.attempt, Report())
            if self.executor is not None:
                # The driver sees the whole job, unless all of it is in one task just now.
                driver = self.executor.report
                if driver.phase is not None and (driver.done is not None or report.phase is None):
                    report = driver._replace(compiling=report.compiling)
            if report.phase is None and (self.executor is not None or report.compiling):
                report = report._replace(phase="starting")
            values = {"progress": report._asdict(), "workers": len(self.lane.workers)}
            if report.phase is not None and self.recorded.get(order.attempt) != values:
                self.recorded[order.attempt] = values
                news.append((order, values))
        return news

    def job_endings(self) -> list[queue.JobEnding]:
        workers, alone = len(self.lane.workers), len(self.jobs) == 1
        return [queue.JobEnding(order, answer, workers, alone) for order, answer in self._answers(self.jobs)]

    def import_endings(self) -> list[queue.ImportEnding]:
        alone = len(self.imports) == 1
        return [queue.ImportEnding(order, answer, alone) for order, answer in self._answers(self.imports)]

    def _answers(self, orders: Sequence[Any]) -> list[tuple[Any, Any]]:
        error = self.future.exception()
        answers = self.future.result() if error is None else [explain(error)] * len(orders)
        return [
            (order, self._explained(order, answer)) for order, answer in zip(orders, answers, strict=False)
        ]

    def _explained(self, order: JobOrder | ImportOrder, answer: Any) -> Any:
        if isinstance(answer, CutsetError) and order.attempt in self.reasons:
            return self.reasons[order.attempt]
        return Interrupted("another dispatcher stopped it") if isinstance(answer, Stopped) else answer


def claim(connection: Connection, backend: Backend, choice: Choice) -> list[Any]:
    """Claim what was chosen, and return an order for each record that was still there to claim."""
    ids = [row.id for row in choice.rows]
    if choice.imports:
        numbers = queue.claim_imports(connection, ids)
        return [
            _import_order(connection, backend, row, numbers[row.id])
            for row in choice.rows
            if row.id in numbers
        ]
    claims = queue.claim_jobs(connection, ids)
    return [_job_order(connection, backend, row, claims[row.id]) for row in choice.rows if row.id in claims]


def launch(backend: Backend, choice: Choice, orders: list[Any], *, idle: bool) -> Run:
    """Hand claimed orders to the cluster, which is `idle` if it has no other work."""
    cluster, attempts = backend.cluster, {order.attempt for order in orders}
    future: Future[list[Any]]
    if choice.imports:
        lane = Lane(attempts, 0, choice.memory_bytes)
        orders = [replace(order, reserved_bytes=choice.memory_bytes) for order in orders]
        return Run(lane, start_imports(cluster, lane, orders), imports=orders)
    lane = Lane(attempts, choice.rows[0].priority, choice.memory_bytes)
    limits = {row.id: row.timeout for row in choice.rows}
    timeouts = {order.attempt: limits[order.job_id] for order in orders if limits[order.job_id] is not None}
    if not choice.fans_out:
        if idle and len(orders) == 1:
            orders = [replace(orders[0], all_cores=True)]
        future = cluster.submit(lane, partial(run_group, run_whole, orders, backend.store))
        return Run(lane, future, orders, timeouts=timeouts)
    run = Run(lane, Future(), orders, executor=_executor(cluster, lane, orders[0]), timeouts=timeouts)
    Thread(target=_drive, args=[run.executor, run.future], name=orders[0].attempt, daemon=True).start()
    return run


def _executor(cluster: Cluster, lane: Lane, order: JobOrder) -> "DaskExecutor | ShardedJob":
    if not is_sharded(order.params):
        return DaskExecutor(cluster, lane, order)
    from cutset.workers.tasks.sharded_jobs import ShardedJob

    return ShardedJob(cluster, lane, order)


def _drive(executor: "DaskExecutor | ShardedJob", future: Future[list[Any]]) -> None:
    try:
        future.set_result([executor.run_job()])
    except Exception as error:
        future.set_result([explain(error)])


def _job_order(connection: Connection, backend: Backend, row: AnyRow, claimed: AnyRow) -> JobOrder:
    settings = backend.settings
    return JobOrder(
        row.id,
        claimed.attempt,
        StoredGraph(backend.store, row.graph_location, graph_size(row)),
        row.method,
        row.params,
        row.seed,
        claimed.initial if row.initial_job is None else queue.result_location(connection, row.initial_job),
        row.output and Outside(row.output, settings.output_roots),
        row.retries,
        settings.checkpoint_seconds,
        claimed.align_to if row.align_to_job is None else queue.result_location(connection, row.align_to_job),
    )


def _part(connection: Connection, backend: Backend, job_id: str, community: int) -> Part:
    try:
        job = find_job(connection, job_id)
    except NotFound:
        return Part(job_id, community)
    return Part(
        job_id, community, (StoredGraph(backend.store, job.graph_location, graph_size(job)), job.location)
    )


def _import_order(connection: Connection, backend: Backend, row: AnyRow, number: int) -> ImportOrder:
    settings = backend.settings
    origin: Upload | Outside | Part
    if row.parent is not None:
        origin = _part(connection, backend, row.parent["job"], row.parent["community"])
    elif row.source is None:
        vertices = row.vertex_table and Piece(**row.vertex_table)
        origin = Upload(row.upload, Piece(row.filename, row.upload_offset, row.bytes), vertices)
    else:
        origin = Outside(row.source, settings.source_roots)
    limits = settings.read_limits
    options = ReadOptions.model_construct(**row.options)
    worker_bytes = backend.cluster.largest_bytes or inf
    return ImportOrder(
        row.id,
        number,
        backend.store,
        origin,
        options,
        limits,
        int(settings.max_upload_bytes),
        worker_bytes,
        # If the estimate was too low and the import killed its worker, the next try is sharded.
        shard_from_bytes=min(settings.shard_imports_from or inf, worker_bytes / 8 if row.crashes else inf),
        retries=settings.retries,
    )
