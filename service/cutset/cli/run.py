"""`cutset run`: partition files on this machine, with no server."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Exit, Option

from cutset.cli.console import report_error
from cutset.cli.destinations import check_inputs_survive
from cutset.cli.display import compilation_notice, print_summary, progress_bar
from cutset.cli.job_options import JobOptions, OutputOptions
from cutset.cli.option_groups import with_option_groups
from cutset.cli.reading import ReadingOptions
from cutset.cli.result_options import ResultOptions


@with_option_groups
def run(
    files: Annotated[list[Path], Argument(help="Graph files.")],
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
    from cutset.core import CutsetError, ParameterError, partition

    params, initial = job.resolve()
    reading.resolve()
    destinations = output.destinations(files)
    check_inputs_survive([*destinations, extras.changes, keep], [reading.vertices, job.pins_file])
    earlier = extras.resolve(files, destinations)
    if keep is not None and (len(files) > 1 or keep.suffix != ".zip" or keep.resolve() == files[0].resolve()):
        raise ParameterError("--keep takes one input, and the name of a .zip file other than that input")

    def run_file(path: Path, destination: Path | None) -> None:
        with progress_bar(path.name) as progress:
            progress("reading", None)
            started = perf_counter()
            graph = reading.load(path)
            seconds = perf_counter() - started
            result = partition(
                graph,
                job.method,
                seed=job.seed,
                threads=job.threads,
                initial=initial,
                align_to=earlier,
                force=job.force,
                progress=progress,
                **params,
            )
            extras.write_changes(result.summary, result.tables.__getitem__)
            if destination is not None:
                progress("writing", None)
                extras.write(result.to_arrow("all"), partial(output.write, destination=destination))
            if keep is not None:
                from cutset.io.dendrograms import save_archive

                keep.parent.mkdir(parents=True, exist_ok=True)
                save_archive(result, keep)
        summary = result.summary.model_copy(update={"timings": {"read": seconds, **result.summary.timings}})
        print_summary(str(path), summary, as_json=output.as_json, written=destination)

    failed = False
    with compilation_notice():
        for path, destination in zip(files, destinations, strict=True):
            try:
                run_file(path, destination)
            except BrokenPipeError:
                raise
            except (CutsetError, OSError) as error:
                report_error(error, path.name)
                failed = True
    raise Exit(failed)
