"""The commands that every kind of record on a service has: show, list, act on and delete."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.output.console import report_error, say
from cutset.cli.output.named_values import AsJson
from cutset.cli.output.tables import print_record, print_rows

if TYPE_CHECKING:
    from cutset.client import Client

Group = Annotated[
    list[str] | None, Option(metavar="VALUE", help="With group_by, one group: its value in each column.")
]
Ids = Annotated[list[str], Argument(metavar="ID...", show_default=False)]
Name = Annotated[str | None, Option(help="Only those of this name.")]
Method = Annotated[str | None, Option(help="Only those that use this method.")]
Search = Annotated[
    str | None, Option(metavar="TEXT", help="Only those with this in their name, id or labels, in any case.")
]
State = Annotated[str | None, Option(help="Only those in this state.")]


@dataclass(frozen=True)
class ListOptions:
    label: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Only those with this label; repeatable.")
    ] = None
    created_after: Annotated[
        str | None, Option(metavar="TIME", help="Only those from this date or time on, in UTC by default.")
    ] = None
    created_before: Annotated[str | None, Option(metavar="TIME", help="Only those from before it.")] = None
    limit: Annotated[int, Option(min=0, help="The most to list, newest first. 0 lists all.")] = 50
    as_json: AsJson = False


@dataclass(frozen=True)
class Resource:
    """A kind of record: its path under /v1, its model, and the columns that a list of them shows."""

    path: str
    model: str
    """`module.Class` under `cutset.api`, imported late so that help stays quick."""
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
        filters |= {"created_after": options.created_after, "created_before": options.created_before}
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
            # A name means the newest graph, so retrying under a name could delete a second one.
            found = self.call(client, "GET", record)["id"]
            client.delete(self.path, found, **params)
            say(f"Deleted {found}.")

        for_each(service, ids, delete_one)

    def _model(self) -> Any:
        module, _, name = self.model.partition(".")
        return getattr(import_module(f"cutset.api.{module}"), name)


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
