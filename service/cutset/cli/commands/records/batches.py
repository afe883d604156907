"""`cutset batches`: the batches of a running service."""

from cutset.cli.commands.records.common import Ids, ListOptions, Method, Name, Resource, Search, State
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups

BATCHES = Resource(
    "batches",
    "batches.Batch",
    ["id", "name", "state", "jobs", "counts.succeeded", "counts.failed", "created_at"],
)

batches = BATCHES.commands("List, show, cancel, retry and delete a service's batches.")
BATCHES.add_action(batches, "cancel", "Cancel the jobs that have not ended.")
BATCHES.add_action(batches, "retry", "Queue the failed and cancelled jobs again.")
BATCHES.add_action(batches, "accept", "Let all the groups of a run go ahead although they have shrunk.")


@batches.command("list")
@with_option_groups
def list_batches(
    state: State = None,
    name: Name = None,
    method: Method = None,
    search: Search = None,
    *,
    options: ListOptions,
    service: ServiceOptions,
) -> None:
    """List batches."""
    BATCHES.print_list(service, options, state=state, name=name, method=method, q=search)


@batches.command("delete")
@with_option_groups
def delete_batches(ids: Ids, *, service: ServiceOptions) -> None:
    """Delete batches that have ended, with their jobs and results. Their graphs stay."""
    BATCHES.delete(service, ids)
