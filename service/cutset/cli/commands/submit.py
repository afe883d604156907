"""`cutset submit`: upload files, run them as a batch, wait, and fetch the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.groups import with_option_groups
from cutset.cli.options.input_files import find_graphs
from cutset.cli.options.job import Choice, JobOptions
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import ResultOptions
from cutset.cli.output.batch_progress import ended_jobs
from cutset.cli.output.console import report_error, say
from cutset.cli.output.destinations import check_inputs_survive
from cutset.cli.output.display import progress_bar
from cutset.cli.output.scoreboard import Scoreboard

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.api.jobs import Job
    from cutset.client import Client
    from cutset.core.executor import Progress

FILES_PER_REQUEST = 250
BYTES_PER_REQUEST = 2**28
"""Workers import one request's files while the next is sent."""


@dataclass(frozen=True)
class _Place:
    """What a job of the batch runs, and where its result goes."""

    path: Path
    choice: Choice
    subject: str
    destination: Path | None


@with_option_groups
def submit(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    extras: ResultOptions,
    reading: ReadingOptions,
    service: ServiceOptions,
    name: Annotated[str | None, Option(metavar="TEXT", help="A name for the batch.")] = None,
    priority: Annotated[int, Option(min=-1000, max=1000, help="Higher starts first.")] = 0,
    timeout: Annotated[float | None, Option(min=0.001, help="The seconds that each job may run.")] = None,
) -> None:
    """Partition graph files on a running service, as one batch.

    A file that fails does not stop the others, and makes the exit status 1. After Ctrl-C the batch goes on.
    """
    from cutset.client.transport import ServiceError

    choices = job.resolve(remote=True)
    reading.resolve()
    if job.threads is not None:
        say("note: --threads has no effect here, since the service shares out its own workers")
    listed, labels = find_graphs(files)
    destinations = output.destinations(listed, choices)
    read = [reading.vertices, *labels.values(), *(choice.pins_file for choice in choices)]
    check_inputs_survive([*destinations, extras.changes], read)
    earlier = extras.resolve(listed, destinations, remote=True)
    spec: dict[str, Any] = {"seed": job.seed, "force": job.force, "priority": priority, "timeout": timeout}
    methods = [
        {
            "method": choice.method,
            "params": choice.params | ({} if choice.initial is None else {"initial": choice.initial}),
        }
        for choice in choices
    ]
    board, succeeded = Scoreboard(labels, results=len(destinations), as_json=output.as_json), 0
    with service.connect() as client, TemporaryDirectory() as scratch, board:
        uploads = [_as_file(path, Path(scratch, str(number))) for number, path in enumerate(listed)]
        paths = list(compress(listed, uploads))
        if not paths:
            raise Exit(1)
        readable = set(paths)
        places = (
            _Place(path, choice, choice.subject(path, choices), destination)
            for (path, choice), destination in zip(product(listed, choices), destinations, strict=True)
            if path in readable
        )
        subject = paths[0].name if len(paths) == 1 else f"{len(paths):,} files"
        with progress_bar(subject) as progress:
            graphs = _upload(client, list(filter(None, uploads)), reading, progress)
        batch = client.submit_batch(graphs, name=name, methods=methods, align_to=earlier, **spec)
        if batch.jobs > 1:
            say(f"{batch.jobs:,} jobs are queued: {service.url.rstrip('/')}/#/batches/{batch.id}")
        try:
            for jobs in ended_jobs(client, batch, subject):
                succeeded += _deliver(client, jobs, list(islice(places, len(jobs))), output, extras, board)
        except (KeyboardInterrupt, ServiceError):
            say(f"The batch {batch.id} goes on without this command.")
            raise
    raise Exit(succeeded < len(destinations))


def _as_file(path: Path, scratch: Path) -> Path | None:
    """Return the file to upload, or say why there is none. Parquet parts are joined in `scratch`."""
    from cutset.core.errors import CutsetError
    from cutset.io.read.sources.partitioned import join_parts

    try:
        if path.is_dir():
            scratch.mkdir()
            return join_parts(path, scratch / f"{path.resolve().stem}.parquet")
        if path.exists() and not path.is_file():
            raise OSError("only a regular file can be uploaded")
        path.open("rb").close()
    except (CutsetError, OSError) as error:
        report_error(error, path.name)
        return None
    return path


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
    places: Sequence[_Place],
    output: OutputOptions,
    extras: ResultOptions,
    board: Scoreboard,
) -> int:
    """Write and print the result or error of each job. Count the successes."""
    from cutset.core.errors import CutsetError, ParameterError

    tables = client.batch_assignments(str(jobs[0].batch), jobs=[job.id for job in jobs], columns="all")

    def fetch(job_id: str) -> "pa.Table":
        if (table := next((table for name, table in tables if name == job_id), None)) is None:
            raise CutsetError(f"{job_id} was deleted before its result was fetched")
        return table

    succeeded, graph = 0, None
    for job, place in zip(jobs, places, strict=True):
        # What is wrong with a file is said once, however many methods it has.
        is_first, graph = job.graph != graph, job.graph
        for warning in job.warnings if is_first else ():
            say(f"warning: {place.path.name}: {warning}")
        if job.summary is None:
            if job.error_code != "import_failed":
                report_error(job.error or f"{job.id} was cancelled", place.subject)
            elif is_first:
                report_error(str(client.graph(job.graph).error), place.path.name)
            continue
        assignments = cache(partial(fetch, job.id))
        try:
            extras.write_changes(job.summary, partial(client.table, job.id))
            if place.destination is not None:
                extras.write(assignments(), partial(output.write, destination=place.destination))
        except (OSError, ParameterError) as error:
            report_error(error, place.subject)
            continue
        more: dict[str, Any] = {"written": place.destination, "job": job.id, "workers": job.workers}
        board.add(place.path, place.choice.name, job.summary, assignments, **more)
        succeeded += 1
    return succeeded
