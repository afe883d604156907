"""`cutset submit`: upload files, run them as a batch, wait, and fetch the results."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from cutset.cli.connecting import ServiceOptions
from cutset.cli.console import report_error, say
from cutset.cli.destinations import check_inputs_survive
from cutset.cli.display import print_summary, progress_bar
from cutset.cli.following import ended_jobs
from cutset.cli.job_options import JobOptions, OutputOptions
from cutset.cli.option_groups import with_option_groups
from cutset.cli.reading import ReadingOptions
from cutset.cli.result_options import ResultOptions

if TYPE_CHECKING:
    from cutset.client import Client
    from cutset.core.executor import Progress
    from cutset.service.models import Job

FILES_PER_REQUEST = 250
BYTES_PER_REQUEST = 2**28
"""Workers import one request's files while the next is sent."""


@with_option_groups
def submit(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    extras: ResultOptions,
    reading: ReadingOptions,
    service: ServiceOptions,
    priority: Annotated[int, Option(min=-1000, max=1000, help="Higher starts first.")] = 0,
    timeout: Annotated[float | None, Option(min=0.001, help="The seconds that each job may run.")] = None,
) -> None:
    """Partition graph files on a running service, as one batch.

    A file that fails does not stop the others, and makes the exit status 1. After Ctrl-C the batch goes on.
    """
    from cutset.client.transport import ServiceError

    params, initial = job.resolve(remote=True)
    reading.resolve()
    if initial is not None:
        params["initial"] = initial
    if job.threads is not None:
        say("note: --threads has no effect here, since the service shares out its own workers")
    listed = list(_expand(files))
    destinations = output.destinations(listed)
    check_inputs_survive([*destinations, extras.changes], [reading.vertices, job.pins_file])
    earlier = extras.resolve(listed, destinations, remote=True)
    readable = [number for number, path in enumerate(listed) if _is_readable(path)]
    if not readable:
        raise Exit(1)
    paths = [listed[number] for number in readable]
    subject = paths[0].name if len(paths) == 1 else f"{len(paths):,} files"
    spec: dict[str, Any] = {"method": job.method, "params": params, "seed": job.seed, "force": job.force}
    with service.connect() as client, TemporaryDirectory() as scratch:
        with progress_bar(subject) as progress:
            graphs = _upload(client, list(_as_files(paths, Path(scratch))), reading, progress)
        batch = client.submit_batch(graphs, **spec, align_to=earlier, priority=priority, timeout=timeout)
        places, succeeded = ((listed[number], destinations[number]) for number in readable), 0
        try:
            for jobs in ended_jobs(client, batch, subject):
                succeeded += _deliver(client, jobs, list(islice(places, len(jobs))), output, extras)
        except (KeyboardInterrupt, ServiceError):
            say(f"The batch {batch.id} goes on without this command.")
            raise
    raise Exit(succeeded < len(listed))


def _expand(given: Sequence[Path]) -> Iterator[Path]:
    from cutset.core.errors import InputError
    from cutset.io.partitioned import is_partitioned

    for path in given:
        if not path.is_dir() or is_partitioned(path):
            yield path
        elif inside := [file for file in sorted(path.iterdir()) if file.name[0] != "." and not file.is_dir()]:
            yield from inside
        else:
            raise InputError(f"{path}: the folder has no files")


def _as_files(paths: Sequence[Path], scratch: Path) -> Iterator[Path]:
    """Yield the paths, with each folder of Parquet parts joined into one file."""
    from cutset.io.partitioned import join_parts

    for number, path in enumerate(paths):
        if path.is_dir():
            (folder := scratch / str(number)).mkdir()
            path = join_parts(path, folder / f"{path.resolve().stem}.parquet")
        yield path


def _is_readable(path: Path) -> bool:
    if path.is_dir():
        return True
    try:
        if path.exists() and not path.is_file():
            raise OSError("only a regular file can be uploaded")
        path.open("rb").close()
    except OSError as error:
        report_error(error, path.name)
        return False
    return True


def _upload(
    client: "Client", paths: Sequence[Path], reading: ReadingOptions, progress: "Progress"
) -> list[str]:
    sizes = [path.stat().st_size for path in paths]
    graphs: list[str] = []

    def on_sent(sent: int) -> None:
        progress("uploading", (sum(sizes[: len(graphs)]) + sent) / max(sum(sizes), 1))

    while (start := len(graphs)) < len(paths):
        end = min(start + FILES_PER_REQUEST, len(paths))
        while end > start + 1 and sum(sizes[start:end]) > BYTES_PER_REQUEST:
            end -= 1
        on_sent(0)
        uploaded = client.upload(
            paths[start:end], reading.resolve(), vertices=reading.vertices, on_sent=on_sent
        )
        graphs += [graph.id for graph in uploaded]
    return graphs


def _deliver(
    client: "Client",
    jobs: Sequence["Job"],
    places: Sequence[tuple[Path, Path | None]],
    output: OutputOptions,
    extras: ResultOptions,
) -> int:
    """Write and print the result or error of each job, given its input and output. Count the successes."""
    from cutset.core.errors import CutsetError, ParameterError

    tables = client.batch_assignments(str(jobs[0].batch), jobs=[job.id for job in jobs], columns="all")
    succeeded = 0
    for job, (path, destination) in zip(jobs, places, strict=True):
        for warning in job.warnings:
            say(f"warning: {path.name}: {warning}")
        if job.summary is None:
            cause = job.error or f"{job.id} was cancelled"
            report_error(cause.removeprefix(f"the graph {job.graph_name!r} failed to import: "), path.name)
            continue
        try:
            extras.write_changes(job.summary, partial(client.table, job.id))
            if destination is not None:
                if (table := next((table for name, table in tables if name == job.id), None)) is None:
                    raise CutsetError(f"{job.id} was deleted before its result was fetched")
                extras.write(table, partial(output.write, destination=destination))
        except (OSError, ParameterError) as error:
            report_error(error, path.name)
            continue
        more: dict[str, Any] = {"job": job.id, "workers": job.workers}
        print_summary(str(path), job.summary, as_json=output.as_json, written=destination, **more)
        succeeded += 1
    return succeeded
