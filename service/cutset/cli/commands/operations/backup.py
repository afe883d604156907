"""`cutset backup` and `cutset restore`. They open the service's database and storage themselves."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cutset.cli.commands.operations.system import refuse_windows
from cutset.cli.commands.operations.tokens import DataFolder
from cutset.cli.output.console import report_error, say

if TYPE_CHECKING:
    from cutset.service.operations.backup import Copied


def backup(folder: Annotated[Path, Argument(help="A new folder.")], data: DataFolder = None) -> None:
    """Copy a service's records and files, as of one moment. The service may be running."""
    refuse_windows("backup")
    from cutset.service.operations.backup import back_up
    from cutset.service.settings import Settings

    # SIGTERM then acts as Ctrl-C does, so that the unfinished folder is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _report(back_up(Settings.load(data=data), folder), f"Backed up to {folder}")


def restore(
    folder: Annotated[Path, Argument(help="What `cutset backup` wrote.")],
    data: DataFolder = None,
    keep_tokens: Annotated[
        bool, Option("--keep-tokens", help="Let its tokens work, even those revoked since.")
    ] = False,
) -> None:
    """Copy a backup into an empty database and storage, of any kind, before the service starts."""
    refuse_windows("restore")
    from cutset.service.operations import backup
    from cutset.service.settings import Settings

    copied = backup.restore(Settings.load(data=data), folder, keep_tokens=keep_tokens)
    if copied.counts["tokens"] and not keep_tokens:
        say("The backup's tokens come back revoked: make new ones with `cutset token create`.")
    _report(copied, f"Restored from {folder}")


def _report(copied: "Copied", what: str) -> None:
    kinds = ("graphs", "jobs", "batches", "schedules", "tokens")
    say(f"{what}: {', '.join(f'{kind} {copied.counts[kind]:,}' for kind in kinds)}.")
    for name in copied.missing:
        report_error(f"{name} is missing from the storage, so only its record was copied")
    if copied.missing:
        raise Exit(1)
