"""Getting a plan's results from a service: upload the files, queue one batch, and fetch jobs as they end."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from cutset.api.errors import ImportFailed, NotFound
from cutset.api.jobs import Job
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import report_error, say
from cutset.cli.output.progress import progress_bar
from cutset.cli.partitioning.batch_progress import ended_jobs
from cutset.cli.partitioning.delivery import Delivery, FinishedJob, reporting_failure
from cutset.cli.partitioning.planning import CommandPlan, PlannedJob
from cutset.client import Client, ServiceError
from cutset.client.inputs import UploadFiles, file_to_upload
from cutset.core.executor import Progress
from cutset.io.read.sources.origins import named_by_user

FILES_PER_REQUEST = 250
BYTES_PER_REQUEST = 2**28
"""Files are sent in several requests, so that workers import one request's files while the next is sent."""


def run_remotely(
    plan: CommandPlan, delivery: Delivery, *, service: ServiceOptions, batch_fields: Mapping[str, Any]
) -> None:
    """`batch_fields` are those of the batch that only a service has, such as its priority."""
    with service.connect() as client, TemporaryDirectory() as scratch:
        uploads: list[UploadFiles] = []
        planned: list[PlannedJob] = []
        for number, file in enumerate(plan.files):
            with reporting_failure(file.path.name):
                uploads.append(upload_file_of(file.path, plan.reading, Path(scratch, str(number))))
                planned += file.jobs
        if not uploads:
            return
        subject = planned[0].path.name if len(uploads) == 1 else f"{len(uploads):,} files"
        with progress_bar(subject) as progress:
            graphs = upload(client, uploads, plan.reading, progress)
        batch = client.submit_batch(graphs, **method_fields(plan), **batch_fields)
        if batch.jobs > 1:
            say(f"{batch.jobs:,} jobs are queued: {service.url.rstrip('/')}/#/batches/{batch.id}")
        remaining = iter(planned)
        try:
            for jobs in ended_jobs(client, batch, subject):
                _fetch_results(plan, client, jobs, list(islice(remaining, len(jobs))), delivery)
        except (KeyboardInterrupt, ServiceError):
            say(f"The batch {batch.id} goes on without this command.")
            raise


def upload_file_of(path: Path, reading: ReadingOptions, scratch: Path) -> UploadFiles:
    """Return the file itself if it can be read. A table in parts is joined into one file in `scratch`."""
    origin = named_by_user(path)
    if path.is_file() or not origin.path.exists():
        path.open("rb", buffering=0).close()
    elif not origin.path.is_dir():
        raise OSError("only a regular file can be uploaded")
    return file_to_upload(origin, reading.resolve(), scratch)


def upload(
    client: Client, files: Sequence[UploadFiles], reading: ReadingOptions, progress: Progress
) -> list[str]:
    """Upload the files, and return the ids of their graphs."""
    paths = [file.edges for file in files]
    sizes = [path.stat().st_size for path in paths]
    graphs: list[str] = []

    def on_sent(sent: int) -> None:
        progress("uploading", (sum(sizes[: len(graphs)]) + sent) / max(sum(sizes), 1))

    while (start := len(graphs)) < len(paths):
        # A request has one set of options, and the parts of a table may have settled its header.
        options, most = files[start].options, min(start + FILES_PER_REQUEST, len(paths))
        end = next((end for end in range(start, most) if files[end].options != options), most)
        while end > start + 1 and sum(sizes[start:end]) > BYTES_PER_REQUEST:
            end -= 1
        on_sent(0)
        uploaded = client.upload(paths[start:end], options, vertices=reading.vertices, on_sent=on_sent)
        graphs += [graph.id for graph in uploaded]
    return graphs


def method_fields(plan: CommandPlan) -> dict[str, Any]:
    """Return the fields of the batch that decide its labels."""
    each = [
        choice.params | ({} if choice.initial is None else {"initial": choice.initial})
        for choice in plan.choices
    ]
    # What all choices share is sent once, since an initial partition may be large.
    shared = {
        name: value for name, value in each[0].items() if all(own.get(name, ...) is value for own in each)
    }
    methods = [
        {
            "method": choice.method,
            "params": {name: value for name, value in own.items() if name not in shared},
            "grid": {"seed": [choice.seed]},
        }
        for choice, own in zip(plan.choices, each, strict=True)
    ]
    return {"methods": methods, "params": shared, "align_to": plan.align_to, "force": plan.job_options.force}


def _fetch_results(
    plan: CommandPlan, client: Client, jobs: Sequence[Job], planned: Sequence[PlannedJob], delivery: Delivery
) -> None:
    """Deliver jobs that have ended. Their assignments come in one request, made when first needed."""
    tables = client.batch_assignments(str(jobs[0].batch), jobs=[job.id for job in jobs], columns="all")

    @lru_cache(1)
    def fetch(job_id: str) -> pa.Table:
        if (table := next((table for name, table in tables if name == job_id), None)) is None:
            raise NotFound(f"{job_id} was deleted before its result was fetched")
        return table

    def with_columns(job_id: str, columns: Sequence[str]) -> pa.Table:
        return client.with_columns(job_id, fetch(job_id), columns)

    graph = None
    for job, planned_job in zip(jobs, planned, strict=True):
        # A file's warnings and its import error are printed once, however many methods it has.
        is_first, graph, filename = job.graph != graph, job.graph, planned_job.path.name
        if is_first and job.column_choice:
            say(f"note: {filename}: {job.column_choice}")
        for warning in job.warnings if is_first else ():
            say(f"warning: {filename}: {warning}")
        if job.summary is not None:
            assignments, fields = partial(with_columns, job.id), {"job": job.id, "workers": job.workers}
            finished = FinishedJob(
                planned_job, job.summary, assignments, partial(client.table, job.id), fields
            )
            with reporting_failure(planned_job.subject, ServiceError, NotFound):
                finished.write(plan)
                delivery.print(finished)
        elif job.error_code != ImportFailed.code:
            report_error(job.error or f"{job.id} was cancelled", planned_job.subject)
        elif is_first:
            report_error(str(client.graph(job.graph).error), filename)
