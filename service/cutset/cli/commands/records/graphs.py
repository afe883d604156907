"""`cutset graphs`: the graphs of a running service."""

from typing import Annotated

from typer import Option

from cutset.cli.commands.records.common import Ids, ListOptions, Method, Name, Resource, Search, State
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups

GRAPHS = Resource(
    "graphs", "graphs.Graph", ["id", "name", "state", "vertices", "edges", "kind", "created_at"]
)

graphs = GRAPHS.commands("List, show and delete a service's graphs. A name stands for its newest graph.")


@graphs.command("list")
@with_option_groups
def list_graphs(
    state: State = None,
    name: Name = None,
    method: Method = None,
    search: Search = None,
    *,
    options: ListOptions,
    service: ServiceOptions,
) -> None:
    """List graphs."""
    GRAPHS.print_list(service, options, state=state, name=name, method=method, q=search)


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
