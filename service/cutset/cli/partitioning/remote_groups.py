"""`submit` under --group-by: upload the table, let the service split it, and fetch each group's result."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from cutset.api.jobs import Job
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.output.console import say
from cutset.cli.output.progress import progress_bar
from cutset.cli.partitioning.groups import delivering
from cutset.cli.partitioning.planning import CommandPlan
from cutset.cli.partitioning.remote import method_fields, upload, upload_file_of
from cutset.client import Client, ServiceError
from cutset.core.errors import CutsetError
from cutset.io.earlier_runs import with_summary
from cutset.io.group_keys import described


def run_groups_remotely(plan: CommandPlan, service: ServiceOptions, batch_fields: Mapping[str, Any]) -> None:
    ((path, planned),) = plan.files
    with service.connect() as client:
        with TemporaryDirectory() as scratch, progress_bar(path.name) as progress:
            graphs = upload(
                client, [upload_file_of(path, plan.reading, Path(scratch))], plan.reading, progress
            )
        batch = client.submit_batch(graphs, **method_fields(plan), **batch_fields)
        say(f"The groups are queued as {batch.id}: {service.url.rstrip('/')}/#/batches/{batch.id}")
        try:
            with progress_bar(path.name) as progress:
                client.wait_for_batch(batch.id, progress=progress)
        except (KeyboardInterrupt, ServiceError):
            say(f"The batch {batch.id} goes on without this command.")
            raise
        jobs = list(client.jobs(batch=batch.id, order="oldest"))
        if unsplit := [job for job in jobs if job.group is None or job.state == "cancelled"]:
            raise CutsetError(
                client.graph(graphs[0]).error or unsplit[0].error or f"{batch.id} was cancelled"
            )
        for choice in {job.column_choice for job in jobs} - {None}:
            say(f"note: {path.name}: {choice}")
        # Each method's jobs are in the order of the groups, and the methods are in the order given.
        earlier_jobs = dict.fromkeys((job.graph for job in jobs), 0)
        with delivering(plan, list(jobs[0].group or ())) as delivery, progress_bar(path.name) as progress:
            for number, job in enumerate(jobs):
                own, key = planned[earlier_jobs[job.graph]], job.group or {}
                earlier_jobs[job.graph] += 1
                progress("fetching", number / len(jobs))
                delivery.printer.warn(described(key), job.warnings if own is planned[0] else ())
                if job.summary is None:
                    delivery.fail(own, key, client.graph(job.graph).error or str(job.error), job.id)
                else:
                    rows, tables = partial(_assignments, client, job), partial(_dataset_tables, client, job)
                    delivery.write(key, job.summary, rows, tables, job.id)
                    delivery.print(own, key, job.summary, job=job.id)


def _assignments(client: Client, job: Job, columns: Sequence[str]) -> pa.Table:
    ((_, rows),) = client.batch_assignments(str(job.batch), jobs=[job.id], columns=columns)
    return rows


def _dataset_tables(client: Client, job: Job, columns: Sequence[str]) -> dict[str, pa.Table]:
    assert job.summary is not None
    further = ["communities", *["changes"] * (job.summary.alignment is not None)]
    assignments = with_summary(_assignments(client, job, columns), job.summary)
    return {"assignments": assignments, **{name: client.table(job.id, name) for name in further}}
