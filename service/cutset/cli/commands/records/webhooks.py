"""`cutset webhooks`: the messages that a running service sends, and the secrets that sign them."""

from typing import Annotated

from typer import Argument, Option

from cutset.cli.commands.records.common import ListOptions, Resource, State
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups

WEBHOOKS = Resource(
    "webhooks",
    "webhooks.Webhook",
    ["id", "message.type", "message.data.name", "url", "state", "attempts", "created_at", "error"],
)

webhooks = WEBHOOKS.commands("See whether the messages of --notify were delivered, and get their secret.")
WEBHOOKS.add_action(webhooks, "retry", "Send messages now, even if they were delivered or given up.")


@webhooks.command("list")
@with_option_groups
def list_webhooks(
    state: State = None,
    job: Annotated[str | None, Option(help="Only those about this job.")] = None,
    batch: Annotated[str | None, Option(help="Only those about this batch.")] = None,
    schedule: Annotated[str | None, Option(help="Only those about this schedule's runs.")] = None,
    *,
    options: ListOptions,
    service: ServiceOptions,
) -> None:
    """List messages, and why any was not delivered."""
    WEBHOOKS.print_list(service, options, state=state, job=job, batch=batch, schedule=schedule)


@webhooks.command()
@with_option_groups
def secret(
    receiver: Annotated[str, Argument(metavar="URL", help="As given to --notify.")],
    rotate: Annotated[
        bool, Option("--rotate", help="Make a new one. The old one also signs for another day.")
    ] = False,
    *,
    service: ServiceOptions,
) -> None:
    """Print the secret with which a receiver can check the signatures of its messages."""
    with service.connect() as client:
        print(client.webhook_secret(receiver, rotate=rotate))
