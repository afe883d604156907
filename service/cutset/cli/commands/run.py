"""`cutset run`: partition files on this machine, with no server."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Exit, Option

from cutset.cli.options.groups import with_option_groups
from cutset.cli.options.input_files import find_graphs
from cutset.cli.options.job import Choice, JobOptions
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import ResultOptions
from cutset.cli.output.console import report_error
from cutset.cli.output.destinations import check_inputs_survive
from cutset.cli.output.display import compilation_notice, progress_bar
from cutset.cli.output.scoreboard import Scoreboard


@with_option_groups
def run(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    extras: ResultOptions,
    reading: ReadingOptions,
    keep: Annotated[
        Path | None, Option(metavar="FILE.zip", help="Keep the whole result, for `cutset dendrogram`.")
    ] = None,
) -> None:
    """Partition graph files on this machine.

    A file that fails does not stop the others, and makes the exit status 1.
    """
    from cutset.cli.background_compilation import compiling_ahead
    from cutset.core import CutsetError, Graph, ParameterError, partition
    from cutset.core.runtime.machine import usable_cores

    choices = job.resolve()
    reading.resolve()
    files, labels = find_graphs(files)
    destinations = output.destinations(files, choices)
    read = [reading.vertices, *labels.values(), *(choice.pins_file for choice in choices)]
    check_inputs_survive([*destinations, extras.changes, keep], read)
    earlier = extras.resolve(files, destinations)
    if keep and (len(destinations) > 1 or keep.suffix != ".zip"):
        raise ParameterError("--keep takes one input, one method, and a .zip file")
    check_inputs_survive([keep], files)
    board = Scoreboard(labels, results=len(destinations), as_json=output.as_json)
    failures: list[str] = []

    @contextmanager
    def going_on(subject: str) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (CutsetError, OSError) as error:
            report_error(error, subject)
            failures.append(subject)

    def run_file(path: Path, places: list[Path | None]) -> None:
        with progress_bar(path.name) as progress:
            progress("reading", None)
            started = perf_counter()
            graph = reading.load(path)
            seconds = perf_counter() - started
        # Methods are compared by their own times.
        timings = {"read": seconds} if len(choices) == 1 else {}
        for choice, destination in zip(choices, places, strict=True):
            with going_on(choice.subject(path, choices)):
                run_method(path, graph, choice, destination, timings)

    def run_method(
        path: Path, graph: Graph, choice: Choice, destination: Path | None, timings: dict[str, float]
    ) -> None:
        with progress_bar(choice.subject(path, choices)) as progress:
            result = partition(
                graph,
                choice.method,
                seed=job.seed,
                threads=job.threads,
                initial=choice.initial,
                align_to=earlier,
                force=job.force,
                progress=progress,
                **choice.params,
            )
            extras.write_changes(result.summary, result.tables.__getitem__)
            if destination is not None:
                progress("writing", None)
                extras.write(result.to_arrow("all"), partial(output.write, destination=destination))
            if keep is not None:
                from cutset.io.write.dendrograms import save_archive

                keep.parent.mkdir(parents=True, exist_ok=True)
                save_archive(result, keep)
        summary = result.summary.model_copy(update={"timings": timings | result.summary.timings})
        board.add(path, choice.name, summary, result.to_arrow, written=destination)

    spare_core = (job.threads or usable_cores()) > 1 and choices[0].method == "leiden"
    with compilation_notice(), compiling_ahead() if spare_core else nullcontext(), board:
        for number, path in enumerate(files):
            with going_on(path.name):
                run_file(path, destinations[number * len(choices) : (number + 1) * len(choices)])
    raise Exit(bool(failures))
