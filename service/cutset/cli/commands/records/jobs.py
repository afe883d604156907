"""`cutset jobs`: the jobs of a running service."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutset.cli.commands.records.common import Ids, ListOptions, Method, Resource, Search, State, for_each
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.result import Columns, check_columns
from cutset.cli.output.result_warnings import print_warnings
from cutset.cli.output.summaries import print_summary

if TYPE_CHECKING:
    from cutset.client import Client

JOBS = Resource(
    "jobs",
    "jobs.Job",
    ["id", "state", "graph_name", "method", "summary.communities", "summary.modularity", "created_at"],
)

jobs = JOBS.commands("List, show, fetch, cancel, retry and delete a service's jobs.")
JOBS.add_action(jobs, "cancel", "Cancel jobs. One that has ended stays as it is.")
JOBS.add_action(jobs, "retry", "Queue failed or cancelled jobs again.")
JOBS.add_action(jobs, "accept", "Let a schedule's job run although its graph has lost most of its vertices.")


@jobs.command("list")
@with_option_groups
def list_jobs(
    state: State = None,
    graph: Annotated[str | None, Option(help="Only those on this graph.")] = None,
    batch: Annotated[str | None, Option(help="Only those of this batch.")] = None,
    schedule: Annotated[str | None, Option(help="Only those of this schedule.")] = None,
    method: Method = None,
    search: Search = None,
    *,
    options: ListOptions,
    service: ServiceOptions,
) -> None:
    """List jobs."""
    JOBS.print_list(
        service, options, state=state, graph=graph, batch=batch, schedule=schedule, method=method, q=search
    )


@jobs.command("fetch")
@with_option_groups
def fetch_jobs(ids: Ids, column: Columns = None, *, output: OutputOptions, service: ServiceOptions) -> None:
    """Print the summaries of jobs that have succeeded, and write their results to --out."""
    # An id becomes a file's name only once the service has recognised it.
    destinations = dict(zip(ids, output.destinations(list(map(Path, ids))), strict=True))
    check_columns(column, destinations.values())

    def fetch(client: "Client", job_id: str) -> None:
        summary, destination = client.summary(job_id), destinations[job_id]
        if destination is not None:
            output.write(client.assignments(job_id, columns=column or ()), summary, destination)
            output.write_tables(partial(client.table, job_id), destination)
        name = client.job(job_id).graph_name
        print_summary(name, summary, as_json=output.as_json, written=destination, job=job_id)
        print_warnings(name if len(ids) == 1 else f"{name} in {job_id}", summary.warnings)

    for_each(service, ids, fetch)


@jobs.command("delete")
@with_option_groups
def delete_jobs(ids: Ids, *, service: ServiceOptions) -> None:
    """Delete jobs that have ended, with their results."""
    JOBS.delete(service, ids)
