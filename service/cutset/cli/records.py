"""`cutset graphs`, `cutset jobs` and `cutset batches`: looking after a service's records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from cutset.cli.connecting import ServiceOptions
from cutset.cli.console import report_error, say
from cutset.cli.display import print_summary
from cutset.cli.figures import AsJson
from cutset.cli.job_options import OutputOptions
from cutset.cli.listing import print_record, print_rows
from cutset.cli.option_groups import with_option_groups

if TYPE_CHECKING:
    from cutset.client import Client

Ids = Annotated[list[str], Argument(metavar="ID...", show_default=False)]
State = Annotated[str | None, Option(help="Only those in this state.")]
Name = Annotated[str | None, Option(help="Only those of this name.")]


@dataclass(frozen=True)
class ListOptions:
    label: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Only those with this label; repeatable.")
    ] = None
    limit: Annotated[int, Option(min=0, help="The most to list, newest first. 0 lists all.")] = 50
    as_json: AsJson = False


@dataclass(frozen=True)
class Resource:
    path: str
    model: str
    """`module.Class` under `cutset.service`, imported late so that help stays quick."""
    columns: Sequence[str]

    def commands(self, purpose: str) -> Typer:
        """Return a group of commands that has `show`."""
        group = Typer(help=purpose, no_args_is_help=True)

        @group.command()
        @with_option_groups
        def show(
            record: Annotated[str, Argument(metavar="ID")],
            *,
            as_json: AsJson = False,
            service: ServiceOptions,
        ) -> None:
            """Show all that is recorded of one."""
            with service.connect() as client:
                print_record(self.call(client, "GET", record), as_json=as_json)

        return group

    def add_action(self, group: Typer, action: str, purpose: str) -> None:
        @group.command(action, help=purpose)
        @with_option_groups
        def act(ids: Ids, *, as_json: AsJson = False, service: ServiceOptions) -> None:
            rows: list[dict[str, Any]] = []
            try:
                for_each(
                    service, ids, lambda client, one: rows.append(self.call(client, "POST", one, action))
                )
            finally:
                if rows:
                    print_rows(rows, self.columns, as_json=as_json)

    def call(self, client: "Client", method: str, *path: str, **options: Any) -> dict[str, Any]:
        return dict(client.call(self._model(), method, self.path, *path, **options).model_dump())

    def print_list(self, service: ServiceOptions, options: ListOptions, *path: str, **filters: Any) -> None:
        size = min(options.limit + 1, 1000) if options.limit else 1000
        with service.connect() as client:
            items = client.each(
                self._model(), self.path, *path, page_size=size, label=options.label, **filters
            )
            rows = (item.model_dump() for item in islice(items, options.limit or None))
            print_rows(rows, self.columns, as_json=options.as_json)
            if next(items, None) is not None:
                say(f"These are the newest {options.limit:,}; --limit 0 lists all.")

    def delete(self, service: ServiceOptions, ids: Sequence[str], **params: Any) -> None:
        def delete_one(client: "Client", record: str) -> None:
            # A name means the newest graph, so a request that is repeated must carry the id.
            found = self.call(client, "GET", record)["id"]
            client.delete(self.path, found, **params)
            say(f"Deleted {found}.")

        for_each(service, ids, delete_one)

    def _model(self) -> Any:
        module, _, name = self.model.partition(".")
        return getattr(import_module(f"cutset.service.{module}"), name)


def for_each(service: ServiceOptions, ids: Sequence[str], act: Callable[["Client", str], None]) -> None:
    """Act on each record. One that is refused is reported, and does not hold up the rest."""
    from cutset.client import ServiceError

    refused = False
    with service.connect() as client:
        for record in ids:
            try:
                act(client, record)
            except ServiceError as error:
                if error.status not in (404, 409, 422):
                    raise
                report_error(error, record)
                refused = True
    if refused:
        raise Exit(1)


GRAPHS = Resource(
    "graphs", "models.Graph", ["id", "name", "state", "vertices", "edges", "kind", "created_at"]
)
JOBS = Resource(
    "jobs",
    "models.Job",
    ["id", "state", "graph_name", "method", "summary.communities", "summary.modularity", "created_at"],
)
BATCHES = Resource(
    "batches",
    "models.Batch",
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
