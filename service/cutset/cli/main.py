"""The entry point. Commands import what they need when they run, so that help stays quick."""

import sys
from collections.abc import Iterable
from importlib import import_module

from typer import Typer

from cutset.cli.output.console import report_error
from cutset.workers.cluster.process import collect_rarely, prepare_process

COMMANDS = {
    "serve": "operations.serve:serve",
    "submit": "submit:submit",
    "worker": "operations.serve:worker",
    "run": "run:run",
    "methods": "methods:methods",
    "communities": "queries.commands:communities",
    "members": "queries.commands:members",
    "links": "queries.commands:links",
    "lookup": "queries.commands:lookup",
    "search": "queries.commands:search",
    "neighbours": "queries.commands:neighbours",
    "plot": "plot:plot",
    "dendrogram": "dendrogram:dendrogram",
    "score": "score:score",
    "compare": "compare:compare",
    "generate": "generate:generate",
    "evaluate": "evaluate:evaluate",
    "inspect": "inspect:inspect",
    "export": "export:export",
    "scheduler": "operations.cluster:scheduler",
    "keys": "operations.cluster:keys",
    "backup": "operations.backup:backup",
    "restore": "operations.backup:restore",
    "compile": "operations.compile:compile_kernels",
    "graphs": "records.graphs:graphs",
    "jobs": "records.jobs:jobs",
    "batches": "records.batches:batches",
    "schedules": "records.schedules:schedules",
    "webhooks": "records.webhooks:webhooks",
    "token": "operations.tokens:token",
}
"""Each command's function, or its group of subcommands, as `module:name` under `cutset.cli.commands`."""
_LONG_RUNNING = {"serve", "worker", "scheduler"}


def build_app(commands: Iterable[str] = COMMANDS) -> Typer:
    """Return the command line with these commands, and import no others."""
    app = Typer(
        help="Find communities in graphs and cut graphs into parts.",
        # Without a callback, Typer would make a lone command the whole program.
        callback=lambda: None,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in commands:
        module, _, attribute = COMMANDS[name].partition(":")
        command = getattr(import_module(f"cutset.cli.commands.{module}"), attribute)
        if isinstance(command, Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    prepare_process()
    if _LONG_RUNNING.isdisjoint(sys.argv[1:2]):
        collect_rarely()
    run_command()


def run_command() -> None:
    """Run the command line, and report a failure that is not a bug in one line."""
    try:
        build_app(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)()
    except Exception as error:
        from cutset.core.errors import CutsetError

        if not isinstance(error, CutsetError | OSError | MemoryError):
            raise
        report_error(error)
        sys.exit(1)
