"""`cutset graphs`, `cutset jobs` and `cutset batches`: looking after a service's records."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.groups import with_option_groups
from cutset.cli.options.output import OutputOptions
from cutset.cli.output.display import print_summary
from cutset.cli.resources import Ids, ListOptions, Resource, State, for_each

if TYPE_CHECKING:
    from cutset.client import Client

Name = Annotated[str | None, Option(help="Only those of this name.")]

GRAPHS = Resource(
    "graphs", "graphs.Graph", ["id", "name", "state", "vertices", "edges", "kind", "created_at"]
)
JOBS = Resource(
    "jobs",
    "jobs.Job",
    ["id", "state", "graph_name", "method", "summary.communities", "summary.modularity", "created_at"],
)
BATCHES = Resource(
    "batches",
    "batches.Batch",
    ["id", "name", "state", "jobs", "counts.succeeded", "counts.failed", "created_at"],
)

graphs = GRAPHS.commands("List, show and delete a service's graphs. A name stands for its newest graph.")
jobs = JOBS.commands("List, show, fetch, cancel, retry and delete a service's jobs.")
batches = BATCHES.commands("List, show, cancel, retry and delete a service's batches.")

JOBS.add_action(jobs, "cancel", "Cancel jobs. One that has ended stays as it is.")
JOBS.add_action(jobs, "retry", "Queue failed or cancelled jobs again.")
BATCHES.add_action(batches, "cancel", "Cancel the jobs that have not ended.")
BATCHES.add_action(batches, "retry", "Queue the failed and cancelled jobs again.")


@graphs.command("list")
@with_option_groups
def list_graphs(
    state: State = None, name: Name = None, *, options: ListOptions, service: ServiceOptions
) -> None:
    """List graphs."""
    GRAPHS.print_list(service, options, state=state, name=name)


@jobs.command("list")
@with_option_groups
def list_jobs(
    state: State = None,
    graph: Annotated[str | None, Option(help="Only those on this graph.")] = None,
    batch: Annotated[str | None, Option(help="Only those of this batch.")] = None,
    schedule: Annotated[str | None, Option(help="Only those of this schedule.")] = None,
    method: Annotated[str | None, Option(help="Only those of this method.")] = None,
    *,
    options: ListOptions,
    service: ServiceOptions,
) -> None:
    """List jobs."""
    JOBS.print_list(service, options, state=state, graph=graph, batch=batch, schedule=schedule, method=method)


@jobs.command("fetch")
@with_option_groups
def fetch_jobs(ids: Ids, *, output: OutputOptions, service: ServiceOptions) -> None:
    """Print the summaries of jobs that have succeeded, and write their results to --out."""
    # An id becomes a file's name only once the service has recognised it.
    destinations = dict(zip(ids, output.destinations(list(map(Path, ids))), strict=True))

    def fetch(client: "Client", job_id: str) -> None:
        summary, destination = client.summary(job_id), destinations[job_id]
        if destination is not None:
            output.write(client.assignments(job_id), destination)
        name = client.job(job_id).graph_name
        print_summary(name, summary, as_json=output.as_json, written=destination, job=job_id)

    for_each(service, ids, fetch)


@batches.command("list")
@with_option_groups
def list_batches(
    state: State = None, name: Name = None, *, options: ListOptions, service: ServiceOptions
) -> None:
    """List batches."""
    BATCHES.print_list(service, options, state=state, name=name)


@graphs.command("delete")
@with_option_groups
def delete_graphs(
    ids: Ids,
    cascade: Annotated[bool, Option("--cascade", help="Delete their jobs and results too.")] = False,
    *,
    service: ServiceOptions,
) -> None:
    """Delete graphs that have no jobs. An import that is running goes on, and is then discarded."""
    GRAPHS.delete(service, ids, cascade=cascade)


@jobs.command("delete")
@with_option_groups
def delete_jobs(ids: Ids, *, service: ServiceOptions) -> None:
    """Delete jobs that have ended, with their results."""
    JOBS.delete(service, ids)


@batches.command("delete")
@with_option_groups
def delete_batches(ids: Ids, *, service: ServiceOptions) -> None:
    """Delete batches that have ended, with their jobs and results. Their graphs stay."""
    BATCHES.delete(service, ids)
