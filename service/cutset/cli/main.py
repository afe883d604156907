"""The entry point. Commands import what they need when they run, so that help stays quick."""

import sys

import typer

from cutset.cli.commands.compare import compare
from cutset.cli.commands.dendrogram import dendrogram
from cutset.cli.commands.evaluate import evaluate
from cutset.cli.commands.export import export
from cutset.cli.commands.generate import generate
from cutset.cli.commands.inspect import inspect
from cutset.cli.commands.methods import methods
from cutset.cli.commands.operations.backup import backup, restore
from cutset.cli.commands.operations.cluster import keys, scheduler
from cutset.cli.commands.operations.compile import compile_kernels
from cutset.cli.commands.operations.serve import serve, worker
from cutset.cli.commands.operations.tokens import token
from cutset.cli.commands.plot import plot
from cutset.cli.commands.records.batches import batches
from cutset.cli.commands.records.graphs import graphs
from cutset.cli.commands.records.jobs import jobs
from cutset.cli.commands.records.schedules import schedules
from cutset.cli.commands.run import run
from cutset.cli.commands.score import score
from cutset.cli.commands.submit import submit
from cutset.cli.output.console import report_error
from cutset.workers.cluster.process import collect_rarely, prepare_process

_LONG_RUNNING = {"serve", "worker", "scheduler"}

app = typer.Typer(
    help="Find communities in graphs and cut graphs into parts.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command()(submit)
app.command()(worker)
app.command()(run)
app.command()(methods)
app.command()(plot)
app.command()(dendrogram)
app.command()(score)
app.command()(compare)
app.command()(generate)
app.command()(evaluate)
app.command()(inspect)
app.command()(export)
app.command()(scheduler)
app.command()(keys)
app.command()(backup)
app.command()(restore)
app.command("compile")(compile_kernels)
app.add_typer(graphs, name="graphs")
app.add_typer(jobs, name="jobs")
app.add_typer(batches, name="batches")
app.add_typer(schedules, name="schedules")
app.add_typer(token, name="token")


def main() -> None:
    prepare_process()
    if _LONG_RUNNING.isdisjoint(sys.argv[1:2]):
        collect_rarely()
    run_command()


def run_command() -> None:
    """Run the command line, and report a failure that is not a bug in one line."""
    try:
        app()
    except Exception as error:
        from cutset.core.errors import CutsetError

        if not isinstance(error, CutsetError | OSError | MemoryError):
            raise
        report_error(error)
        sys.exit(1)
