"""`cutset submit`: upload files, run them as a batch, wait, and fetch the results."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.job import JobOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import ResultOptions
from cutset.cli.output.console import say
from cutset.cli.partitioning.delivery import deliver
from cutset.cli.partitioning.planning import plan_command


@with_option_groups
def submit(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    result_options: ResultOptions,
    reading: ReadingOptions,
    service: ServiceOptions,
    name: Annotated[str | None, Option(metavar="TEXT", help="A name for the batch.")] = None,
    priority: Annotated[int, Option(min=-1000, max=1000, help="Higher starts first.")] = 0,
    timeout: Annotated[float | None, Option(min=0.001, help="The seconds that each job may run.")] = None,
    notify: Annotated[
        str | None, Option(metavar="URL", help="A webhook that gets a message when the batch ends.")
    ] = None,
) -> None:
    """Partition graph files on a running service, as one batch.

    A file that fails does not stop the others, and makes the exit status 1. After Ctrl-C the batch goes on.
    """
    from cutset.cli.partitioning.remote import run_remotely

    plan = plan_command(files, job, output, result_options, reading, remote=True)
    if job.threads is not None:
        say("note: --threads has no effect here, since the service shares out its own workers")
    batch_fields = {"name": name, "priority": priority, "timeout": timeout, "notify": notify}
    if reading.group_by:
        from cutset.cli.partitioning.remote_groups import run_groups_remotely

        run_groups_remotely(plan, service, batch_fields)
    deliver(plan, partial(run_remotely, service=service, batch_fields=batch_fields))
