"""The client's methods for jobs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from cutset.api.estimates import Estimate
from cutset.api.graphs import Graph
from cutset.api.jobs import ACTIVE, Job, JobState
from cutset.client.connection import LONG_POLL_SECONDS, Connection, SearchFilters, group_values, url_path
from cutset.client.inputs import job_json
from cutset.client.transport import ServiceError
from cutset.core.executor import Progress

PROGRESS_POLL_SECONDS = 0.3


class JobFields(TypedDict, total=False):
    """The fields of `JobSettings`. `align_to` and the parameter `initial` take any partition, or a job."""

    method: str
    params: Mapping[str, Any]
    align_to: Any
    seed: int | None
    priority: int
    timeout: float | None
    retries: int | None
    force: bool
    labels: Mapping[str, str]
    notify: str | None


class Jobs(Connection):
    def submit(
        self,
        graph: str | Graph,
        *,
        output: str | None = None,
        output_columns: str | Sequence[str] = (),
        idempotency_key: str | None = None,
        **fields: Unpack[JobFields],
    ) -> Job:
        """Queue a job. With a key of your own, submitting it again returns the same job."""
        columns = [output_columns] if isinstance(output_columns, str) else list(output_columns)
        body = {"graph": graph_id(graph), "output": output, "output_columns": columns, **job_json(fields)}
        return self.call(Job, "POST", "jobs", json=body, key=idempotency_key)

    def estimate(self, graph: str | Graph | Mapping[str, Any], **fields: Unpack[JobFields]) -> Estimate:
        """Predict a job's memory and time, on a ready graph or on a mapping of `vertices` and `edges`."""
        size = graph if isinstance(graph, Mapping) else graph_id(graph)
        return self.call(Estimate, "POST", "estimates", json={"graph": size, **job_json(fields)})

    def job(self, job_id: str, *, wait: float = 0) -> Job:
        return self.call(Job, "GET", "jobs", job_id, params={"wait": wait})

    def jobs(
        self,
        *,
        state: JobState | None = None,
        graph: str | None = None,
        batch: str | None = None,
        schedule: str | None = None,
        group: Any = None,
        **listing: Unpack[SearchFilters],
    ) -> Iterator[Job]:
        filters = {"state": state, "graph": graph, "batch": batch, "schedule": schedule}
        return self.each(Job, "jobs", **filters, group=group_values(group), **listing)

    def wait(self, job_id: str, *, progress: Progress | None = None) -> Job:
        """Return a job once it has ended, however it did."""
        while (
            job := self.job(job_id, wait=PROGRESS_POLL_SECONDS if progress else LONG_POLL_SECONDS)
        ).state in ACTIVE:
            if progress is not None and job.progress is not None:
                phase = "compiling kernels, once only" if job.progress.compiling else job.progress.phase
                progress(phase, job.progress.done)
        return job

    def events(self, job_id: str) -> Iterator[Job]:
        """Yield a job each time it changes, until it ends."""
        with self.transport.stream("GET", url_path("jobs", job_id, "events")) as response:
            pending = b""
            # `iter_lines` would also split at the Unicode line breaks that a label may hold.
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:"):
                        yield (job := Job.model_validate_json(line.removeprefix(b"data:")))
                        if job.state not in ACTIVE:
                            return
        raise ServiceError(f"the events of {job_id} stopped before it ended")

    def cancel(self, job_id: str) -> Job:
        return self.call(Job, "POST", "jobs", job_id, "cancel")

    def retry(self, job_id: str) -> Job:
        """Queue a failed or cancelled job again."""
        return self.call(Job, "POST", "jobs", job_id, "retry")

    def accept(self, job_id: str) -> Job:
        """Let a schedule's job that failed with `graph_shrank` run on that graph after all."""
        return self.call(Job, "POST", "jobs", job_id, "accept")

    def delete_job(self, job_id: str) -> None:
        self.delete("jobs", job_id)


def graph_id(graph: str | Graph) -> str:
    return graph.id if isinstance(graph, Graph) else graph
