"""The client: every resource's methods, and `partition`, which goes from a graph to its result."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from cutset.api.access import Rights
from cutset.api.graphs import Graph
from cutset.api.health import Readiness
from cutset.api.jobs import Job
from cutset.api.methods import MethodInfo
from cutset.client.batches import Batches
from cutset.client.connection import group_values
from cutset.client.inputs import RemoteResult, for_job, for_upload, job_json
from cutset.client.jobs import Jobs
from cutset.client.queries import Queries
from cutset.client.results import Results
from cutset.client.schedules import Schedules
from cutset.client.transport import JobFailed, ServiceError
from cutset.client.webhooks import Webhooks
from cutset.core.errors import ParameterError
from cutset.core.executor import Progress, no_progress
from cutset.core.graph.graph import Graph as LocalGraph
from cutset.core.methods.registry import DEFAULT_METHOD
from cutset.core.results.summary import Summary
from cutset.core.terminal import progress_bar
from cutset.io.inputs import split_options
from cutset.library.arguments import partition_of


class Client(Jobs, Results, Queries, Batches, Schedules, Webhooks):
    """A connection to a service. `url` and `token` default to `CUTSET_URL` and `CUTSET_TOKEN`.

    A request that fails for a temporary reason (a restart, a full queue) is repeated for `patience` seconds.
    Every other failure is a `ServiceError` with the service's own message and code.
    """

    def partition(
        self,
        graph: Any,
        method: str = DEFAULT_METHOD,
        *,
        seed: int | None = 0,
        initial: Any = None,
        align_to: Any = None,
        force: bool = False,
        priority: int = 0,
        timeout: float | None = None,
        labels: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
        progress: bool | Progress = True,
        **params: Any,
    ) -> RemoteResult:
        """Do on the service what `cutset.partition` does: upload, run, wait, and fetch the result.

        `graph` is anything that `add_graph` takes, read with `options`, or the record of a graph that the
        service has. `progress` shows a bar in a terminal or a notebook, or is a function to report to.
        Ctrl-C cancels the job. The graph and the job stay on the service, for queries.
        """
        options, params = split_options(params, options)
        if isinstance(graph, Graph) and options:
            raise ParameterError("reading options do not apply to a graph that the service already has")
        if options.get("group_by"):
            raise ParameterError(
                "group_by gives a job for each group: use submit_batch([add_graph(table, group_by=...)])"
            )
        source, rest = (graph, options) if isinstance(graph, Graph) else for_upload(graph, options)
        local = source if isinstance(source, LocalGraph) else None
        source = source if local is None else for_job(local, method, params)
        attributes = [] if local is None else local.vertices.column_names
        # Text that names no attribute is a job's id here.
        initial, align_to = (
            given
            if isinstance(given, Job) or (isinstance(given, str) and given not in attributes)
            else partition_of(given, local, graph, options)
            for given in (initial, align_to)
        )
        settings = {"method": method, "seed": seed, "force": force, "priority": priority, "timeout": timeout}
        starting = {} if initial is None else {"initial": initial}
        fields = {**settings, "labels": labels or {}, "params": params | starting, "align_to": align_to}
        fields = job_json(fields, local)
        with ExitStack() as stack:
            if progress is True:
                is_path = isinstance(graph, str | os.PathLike)
                progress = stack.enter_context(progress_bar(os.fspath(graph) if is_path else method))
            show = progress or no_progress
            if not isinstance(graph, Graph):
                graph = self.add_graph(source, labels=labels, progress=show, **rest)
            job = self.submit(graph, **fields)
            try:
                job = self.wait(job.id, progress=progress or None)
            except KeyboardInterrupt:
                with suppress(ServiceError):
                    self.cancel(job.id)
                raise
            if job.state != "succeeded":
                raise JobFailed(job)
            show("fetching", None)
            result = self.result(job.id)
        if local is not None and local.objects is not None and result.vertices.equals(local.keys):
            return replace(result, objects=local.objects).with_job_id(job.id)
        return result

    def latest_result(self, schedule: str, *, group: Any = None) -> RemoteResult:
        """Return the result of the newest of a schedule's runs that has succeeded, or that of one group."""
        if (job := self.schedule(schedule, group=group).latest_job) is None:
            # This raises the service's own reason, unless a run has only just ended.
            self.call(Summary, "GET", "schedules", schedule, "result", params={"group": group_values(group)})
            return self.latest_result(schedule, group=group)
        return self.result(job)

    def methods(self) -> list[MethodInfo]:
        return list(self.each(MethodInfo, "methods", page_size=None))

    def method(self, name: str) -> MethodInfo:
        return self.call(MethodInfo, "GET", "methods", name)

    def access(self) -> str:
        """Return what the token allows: `read-only` or `read-write`."""
        return self.call(Rights, "GET", "access").access

    def is_alive(self) -> bool:
        """Say whether the service answers now."""
        try:
            return self.transport.request("GET", "/healthz", retry=False).is_success
        except ServiceError:
            return False

    def readiness(self) -> Readiness:
        """Say whether the database, the storage and a worker can be used, and if not, why."""
        return Readiness.model_validate_json(self.transport.request("GET", "/readyz", accept=[503]).content)

    def metrics(self) -> str:
        """Return the service's metrics, in Prometheus's text format."""
        return self.transport.request("GET", "/metrics").text
