"""`cutset run`: partition files on this machine, with no server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.job import JobOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import ResultOptions
from cutset.cli.partitioning.planning import plan_command


@with_option_groups
def run(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    result_options: ResultOptions,
    reading: ReadingOptions,
    keep: Annotated[
        Path | None, Option(metavar="FILE.zip", help="Keep the whole result, for `cutset dendrogram`.")
    ] = None,
) -> None:
    """Partition graph files on this machine.

    A file that fails does not stop the others, and makes the exit status 1.
    """
    from cutset.cli.partitioning.local import run_locally

    run_locally(plan_command(files, job, output, result_options, reading, keep=keep))
