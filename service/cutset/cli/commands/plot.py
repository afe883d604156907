"""`cutset plot`: pictures of a graph file on this machine, or of a job or a batch on a service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.job import JobOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import Level
from cutset.cli.output.console import say
from cutset.cli.output.destinations import check_destination, check_inputs_survive
from cutset.cli.output.progress import compilation_notice, progress_bar

if TYPE_CHECKING:
    from cutset.core import Graph, Result
    from cutset.core.executor import Progress
    from cutset.plots import Picture

_KINDS = (
    "graph, map, sizes, scales, adjacency, laplacian, transition, eigenvector, dendrogram, annealing, "
    "ensemble or sweep."
)


@with_option_groups
def plot(
    kind: Annotated[str, Argument(help=_KINDS)],
    file: Annotated[Path | None, Argument(help="A graph file.")] = None,
    *,
    out: Annotated[Path, Option("--out", "-o", help="A .svg or .png file; without a service, also .pdf.")],
    result: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of vertex and community, or a file from `cutset run --keep`."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="NAME", help="For sweep: what the horizontal axis shows.")
    ] = None,
    job_id: Annotated[str | None, Option("--job", metavar="ID", help="A job on the service.")] = None,
    batch_id: Annotated[
        str | None, Option("--batch", metavar="ID", help="For sweep: a batch on the service.")
    ] = None,
    level: Level = 1,
    names: Annotated[
        str | None, Option(metavar="ATTRIBUTE", help="The vertex attribute to show in place of ids.")
    ] = None,
    positions: Annotated[
        str | None, Option(metavar="X,Y", help="For graph: the attributes that place the vertices.")
    ] = None,
    colours: Annotated[
        str | None, Option(metavar="ATTRIBUTE", help="For graph: what to colour by, such as confidence.")
    ] = None,
    job: JobOptions,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """Draw a picture of a partition.

    Given only a graph file, it runs the method first, as `cutset run` would.
    """
    from cutset.core.errors import ParameterError, unknown_name
    from cutset.io.write.destination import whole_or_nothing
    from cutset.plots import KINDS, picture_format

    if kind not in (known := [*KINDS, "sweep"]):
        raise unknown_name("picture", kind, known)
    format, sweep, remote = picture_format(out), kind == "sweep", job_id or batch_id
    check_destination(out)
    check_inputs_survive([out], [file, result, reading.vertices])
    runs_method = job != JobOptions(threads=job.threads, force=job.force)
    marks: dict[str, Any] = {"names": names, "positions": positions, "colours": colours}
    for wrong, message in (
        (sweep and any(marks.values()), "a sweep has no vertices to name, place or colour"),
        (sweep and (job_id or result), "a sweep takes --batch, or a graph file and --grid"),
        (not sweep and (batch_id or job.grid or by), "--batch, --grid and --by are for a sweep"),
        (sweep and level > 1, "a sweep shows only the top level"),
        (level > 1 and not (remote or file), "--level needs the graph file too"),
        (not sweep and len(job.method or ()) > 1, "only a sweep can show several methods"),
        (remote and (file or result or job.grid), "give either files, or --job or --batch"),
        (remote and reading != ReadingOptions(), "reading options are for a graph file"),
        ((remote or result) and runs_method, "--method, --param and --seed cannot change a finished result"),
        (not (remote or file or result), "give a graph file, --result, --job or --batch"),
        (
            sweep and not (remote or job.grid or len(job.method or ()) > 1),
            "a sweep needs values to try, such as --grid resolution=0.5,1,2",
        ),
    ):
        if wrong:
            raise ParameterError(message)
    if remote:
        with service.connect() as client:
            content = (
                client.plot_sweep(remote, by=by, format=format)
                if sweep
                else client.plot(remote, kind, format=format, level=level, **marks)
            )
    else:
        with compilation_notice(), progress_bar(kind) as progress:
            progress("reading", None)
            graph = None if file is None else reading.load(file)
            picture = _picture(kind, graph, result, by, level, marks, job, progress)
            progress("drawing", None)
            content = picture.render(format)
    with whole_or_nothing(out) as written:
        written.write(content)
    say(f"wrote {out}")


def _picture(
    kind: str,
    graph: "Graph | None",
    result: Path | None,
    by: str | None,
    level: int,
    marks: dict[str, Any],
    job: JobOptions,
    progress: "Progress",
) -> "Picture":
    from cutset import plots
    from cutset.core.communities import at_level

    if result is not None:
        return plots.plot(kind, _read_result(result, graph, level), graph, **marks)
    assert graph is not None
    results = (job.run(graph, choice, progress=progress) for choice in job.resolve())
    if kind == "sweep":
        return plots.plot_sweep(results, by=by)
    return plots.plot(kind, at_level(graph, next(results), level), graph, **marks)


def _read_result(path: Path, graph: "Graph | None", level: int) -> "Result":
    from cutset.core.communities import at_level
    from cutset.core.errors import InputError, ParameterError
    from cutset.core.methods.method import Outcome, Params
    from cutset.core.results.assignment import as_assignment, match_labels
    from cutset.core.results.levels import check_level, count_levels, rows_at
    from cutset.core.run import conclude
    from cutset.io import read_assignment
    from cutset.io.write.result_archive import load_archive

    if path.suffix == ".zip":
        kept = load_archive(path)
        return kept if graph is None or level == 1 else at_level(graph, kept, level)
    if graph is None:
        raise ParameterError(f"{path} has only labels: give its graph file too")
    rows = as_assignment(read_assignment(path), graph)
    check_level(level, count_levels(rows.column_names))
    matched = match_labels(graph.keys, rows_at(rows, level))
    if not matched.listed.any():
        raise InputError(f"{path} names no vertex of the graph")
    if matched.missing:
        say(f"{path} omits {matched.missing:,} of the graph's vertices; each is drawn as alone")
    return conclude(graph, Outcome(matched.labels), method="supplied", params=Params(), seed=0, tasks=0)
