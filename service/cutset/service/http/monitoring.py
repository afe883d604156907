"""Prometheus metrics, and the log of requests.

Gauges and the totals of schedules are read when they are scraped, mostly from the database, so every replica
reports the same. Other counters and histograms are this process's own.
"""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from http import HTTPMethod
from time import perf_counter
from typing import get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import Connection, Table, func, select
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutset.api.graphs import GraphState
from cutset.api.jobs import JobState
from cutset.api.webhooks import WebhookState
from cutset.core.errors import CutsetError, Stopped
from cutset.service.backend import Backend
from cutset.service.dispatch.dispatcher import Dispatcher, Ending
from cutset.service.records.common import now
from cutset.service.records.queue import JobEnding
from cutset.service.records.tables import graphs, jobs, schedules, webhooks
from cutset.workers.facade import VERSION, Crashed, Interrupted

logger = logging.getLogger(__name__)
router = APIRouter(tags=["health"])

_RECORD_KINDS = ("graph", "job", "batch", "schedule")
_OUTCOMES = {Crashed: "crashed", Interrupted: "interrupted", Stopped: "cancelled", CutsetError: "failed"}


class Metrics:
    def __init__(self, backend: Backend, dispatcher: Dispatcher) -> None:
        self._backend, self._dispatcher = backend, dispatcher
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("cutset_build", "The version.", registry=registry).info({"version": VERSION})
        self.requests = Histogram(
            "cutset_http_request_duration_seconds",
            "Until the response begins. Long polls are included.",
            ["method", "route", "status"],
            buckets=(0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2, 10, 60),
            registry=registry,
        )
        self._attempts = Counter(
            "cutset_attempts",
            "Attempts that ended under this replica.",
            ["kind", "outcome"],
            registry=registry,
        )
        self._durations = Histogram(
            "cutset_job_duration_seconds",
            "The running time of jobs that succeeded under this replica.",
            ["method"],
            buckets=(0.01, 0.1, 0.5, 2, 10, 60, 300, 1800, 7200),
            registry=registry,
        )
        # A series that starts at 0 lets `increase` see its first event.
        for kind in ("job", "import"):
            for outcome in ("succeeded", *_OUTCOMES.values()):
                self._attempts.labels(kind, outcome)
        registry.register(self)
        dispatcher.observers.append(self._count)

    def collect(self) -> Iterator[Metric]:
        cluster = self._backend.workers
        yield _gauge("workers", "Workers that take work.", cluster.capacity.workers)
        yield _gauge("workers_refused", "Workers that get no work: see /readyz.", len(cluster.refused))
        yield _gauge("worker_memory_bytes", "What jobs may use at once.", cluster.capacity.memory_bytes)
        yield _gauge("dispatcher_leading", "Whether this replica dispatches.", self._dispatcher.leading)
        yield _gauge("disk_full", "Whether the storage's or SQLite's disk is full.", self._backend.is_full)
        try:
            with self._backend.database.read() as connection:
                recorded = [*_database_gauges(connection), *_schedule_totals(connection)]
        except SQLAlchemyError:
            recorded = []
        yield _gauge("database_up", "Whether the database answered this scrape.", bool(recorded))
        yield from recorded

    def _count(self, endings: Sequence[Ending]) -> None:
        for ending in endings:
            failures = (name for kind, name in _OUTCOMES.items() if isinstance(ending.answer, kind))
            kind = "job" if isinstance(ending, JobEnding) else "import"
            self._attempts.labels(kind, next(failures, "succeeded")).inc()
            if isinstance(ending, JobEnding) and not isinstance(ending.answer, CutsetError):
                seconds = sum(ending.answer.summary.timings.values())
                self._durations.labels(ending.attempt.method).observe(seconds)


class RequestObserver:
    """Times every request, and logs those that change something or fail."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, answered = perf_counter(), False

        async def send_observed(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                location = Headers(raw=message.get("headers", [])).get("location", "")
                self._observe(scope, message["status"], location, perf_counter() - started)
            await send(message)

        try:
            await self._app(scope, receive, send_observed)
        except Exception:
            if not answered:
                self._observe(scope, 500, "", perf_counter() - started)
            raise

    def _observe(self, scope: Scope, status: int, location: str, seconds: float) -> None:
        # Label values come from fixed sets, so that no request can add a series.
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route, path = getattr(scope.get("route"), "path", "other"), scope["path"]
        if route != "other" and path.startswith("/v1/"):
            route = f"/v1{route.removeprefix('/v1')}"
        self._metrics.requests.labels(method, route, status).observe(seconds)
        is_logged = method not in ("GET", "HEAD") or (status >= 500 and path != "/readyz")
        if logger.isEnabledFor(level := logging.INFO if is_logged else logging.DEBUG):
            parts = (part.partition("_") for part in f"{path}/{location}".split("/"))
            ids = {kind: f"{kind}_{rest}" for kind, _, rest in parts if rest and kind in _RECORD_KINDS}
            fields = {**ids, "status": status, "seconds": round(seconds, 4)}
            created = f" {location}" if status == 201 and location else ""
            logger.log(level, "%s %s %d%s", method, path, status, created, extra=fields)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Get metrics in Prometheus's text format. A read-only token will do."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _database_gauges(connection: Connection) -> Iterator[GaugeMetricFamily]:
    yield _by_state(connection, jobs, get_args(JobState))
    yield _by_state(connection, graphs, get_args(GraphState))
    yield _by_state(connection, webhooks, get_args(WebhookState))
    oldest = select(jobs.c.created_at).where(jobs.c.state == "queued").order_by(jobs.c.serial).limit(1)
    yield _gauge("oldest_queued_job_seconds", "Since it was created.", _age(connection.scalar(oldest)))
    upcoming = schedules.c.next_run_at
    total, active, first = connection.execute(
        select(func.count(), func.count(upcoming), func.min(upcoming))
    ).one()
    family = GaugeMetricFamily("cutset_schedules", "Schedules, by state.", labels=["state"])
    family.add_metric(["active"], active)
    family.add_metric(["suspended"], total - active)
    yield family
    yield _gauge("schedule_delay_seconds", "How long the most overdue fire time has waited.", _age(first))


def _schedule_totals(connection: Connection) -> Sequence[Metric]:
    labels = ["schedule", "name"]
    success = GaugeMetricFamily(
        "cutset_schedule_last_success_timestamp_seconds", "When a run last succeeded, or 0.", labels=labels
    )
    failures = CounterMetricFamily("cutset_schedule_failures", "Runs that have failed.", labels=labels)
    skips = CounterMetricFamily("cutset_schedule_skips", "Fire times that were skipped.", labels=labels)
    for row in connection.execute(select(*schedules.c["id", "name", "last_success_at", "failures", "skips"])):
        values = [row.id, row.name or ""]
        success.add_metric(values, row.last_success_at.timestamp() if row.last_success_at else 0)
        failures.add_metric(values, row.failures)
        skips.add_metric(values, row.skips)
    return success, failures, skips


def _by_state(connection: Connection, table: Table, states: Sequence[str]) -> GaugeMetricFamily:
    tally = connection.execute(select(table.c.state, func.count()).group_by(table.c.state))
    counts = {row[0]: row[1] for row in tally}
    family = GaugeMetricFamily(f"cutset_{table.name}", f"{table.name.title()}, by state.", labels=["state"])
    for state in states:
        family.add_metric([state], counts.get(state, 0))
    return family


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"cutset_{name}", meaning, value=value)


def _age(moment: datetime | None) -> float:
    return 0 if moment is None else max((now() - moment).total_seconds(), 0)
