"""`cutset submit`: upload files, run them as a batch, wait, and fetch the results."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from cutset.cli.connecting import ServiceOptions
from cutset.cli.console import report_error, say
from cutset.cli.display import COMPILING, print_summary, progress_bar
from cutset.cli.job_options import JobOptions, OutputOptions
from cutset.cli.option_groups import with_option_groups
from cutset.cli.reading import ReadingOptions

if TYPE_CHECKING:
    from cutset.client import Client
    from cutset.core.executor import Progress
    from cutset.service.models import Batch

FILES_PER_REQUEST = 250
BYTES_PER_REQUEST = 2**28
"""Workers import one request's files while the next is sent."""


@with_option_groups
def submit(
    files: Annotated[list[Path], Argument(help="Graph files, or folders of them.")],
    job: JobOptions,
    output: OutputOptions,
    reading: ReadingOptions,
    service: ServiceOptions,
    priority: Annotated[int, Option(min=-1000, max=1000, help="Higher starts first.")] = 0,
    timeout: Annotated[float | None, Option(min=0.001, help="The seconds that each job may run.")] = None,
) -> None:
    """Partition graph files on a running service, as one batch.

    A file that fails does not stop the others, and makes the exit status 1. After Ctrl-C the batch goes on.
    """
    params, initial = job.resolve()
    reading.resolve()
    if initial is not None:
        kept = [name for name in ("vertex", "community", "side") if name in initial.column_names]
        params["initial"] = {name: initial[name].cast("string").to_pylist() for name in kept}
    if job.threads is not None:
        say("note: --threads has no effect here, since the service shares out its own workers")
    listed = list(_expand(files))
    destinations = output.destinations(listed)
    readable = [number for number, path in enumerate(listed) if _is_readable(path)]
    if not readable:
        raise Exit(1)
    paths = [listed[number] for number in readable]
    spec = {"method": job.method, "params": params, "seed": job.seed, "force": job.force}
    with service.connect() as client:
        with progress_bar(paths[0].name if len(paths) == 1 else f"{len(paths):,} files") as progress:
            graphs = _upload(client, paths, reading, progress)
            batch = client.submit_batch(graphs, **spec, priority=priority, timeout=timeout)
            try:
                _wait(client, batch, progress)
            except KeyboardInterrupt:
                say(f"The batch {batch.id} goes on without this command.")
                raise
        succeeded = _deliver(client, batch.id, paths, [destinations[number] for number in readable], output)
    raise Exit(succeeded < len(listed))


def _expand(given: Sequence[Path]) -> Iterator[Path]:
    from cutset.core.errors import InputError

    for path in given:
        if not path.is_dir():
            yield path
        elif inside := [file for file in sorted(path.iterdir()) if file.name[0] != "." and not file.is_dir()]:
            yield from inside
        else:
            raise InputError(f"{path}: the folder has no files")


def _is_readable(path: Path) -> bool:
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


def _wait(client: "Client", batch: "Batch", progress: "Progress") -> None:
    from cutset.service.models import ACTIVE, Job, Page

    told = False
    while (batch := client.batch(batch.id, wait=0.4)).state in ACTIVE:
        wanted = {
            "batch": batch.id,
            "page_size": 1,
            "state": "running" if batch.counts["running"] else "queued",
        }
        for job in client.call(Page[Job], "GET", "jobs", params=wanted).items:
            if job.progress is not None and job.progress.compiling and not told:
                say(COMPILING)
                told = True
            if job.progress is not None and batch.jobs == 1:
                progress(job.progress.phase, job.progress.done)
        if batch.jobs > 1:
            progress(
                ", ".join(f"{count:,} {state}" for state, count in batch.counts.items() if count), batch.done
            )


def _deliver(
    client: "Client",
    batch: str,
    paths: Sequence[Path],
    destinations: Sequence[Path | None],
    output: OutputOptions,
) -> int:
    """Write and print each file's result, or its error. Return how many succeeded."""
    from cutset.service.models import Graph, Job

    graphs = {graph.id: graph for graph in client.each(Graph, "graphs", batch=batch)}
    jobs = list(client.each(Job, "jobs", batch=batch, order="oldest"))
    # The archive has the same order as the list.
    tables = client.batch_assignments(batch)
    succeeded = 0
    for path, destination, job in zip(paths, destinations, jobs, strict=True):
        graph = graphs[job.graph]
        for warning in graph.report.warnings if graph.report else ():
            say(f"warning: {path.name}: {warning}")
        if job.summary is None:
            report_error(graph.error or job.error or f"{job.id} was cancelled", path.name)
            continue
        try:
            if destination is not None:
                output.write(next(table for name, table in tables if name == job.id), destination)
        except OSError as error:
            report_error(error, path.name)
            continue
        more: dict[str, Any] = {"job": job.id, "workers": job.workers}
        print_summary(str(path), job.summary, as_json=output.as_json, written=destination, **more)
        succeeded += 1
    return succeeded
