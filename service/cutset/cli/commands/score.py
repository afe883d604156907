"""`cutset score`: how good a partition is, whoever made it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import say
from cutset.cli.output.destinations import check_destination, check_inputs_survive
from cutset.cli.output.named_values import AsJson, print_figures
from cutset.cli.output.progress import compilation_notice


@with_option_groups
def score(
    graph: Annotated[Path, Argument(help="A graph file.")],
    partition: Annotated[Path, Argument(help="A table of vertex and community.")],
    reading: ReadingOptions,
    resolution: Annotated[
        float, Option(help="The resolution at which to measure modularity and quality.")
    ] = 1.0,
    objective: Annotated[str, Option(help="What `quality` measures, such as cpm.")] = "modularity",
    memberships: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write every community that each vertex belongs to, as .csv or .parquet."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a partition: modularity, cut, coverage, conductance and balance."""
    from cutset.core import metrics
    from cutset.core.memberships import memberships as find_memberships
    from cutset.io import assignment_format, read_assignment, write_assignments

    if memberships is not None:
        assignment_format(memberships)
        check_destination(memberships)
        check_inputs_survive([memberships], [graph, partition, reading.vertices])
    assignment = read_assignment(partition)
    with compilation_notice():
        loaded = reading.load(graph)
        scores = metrics.score(loaded, assignment, resolution=resolution, objective=objective)
    if memberships is not None:
        write_assignments(find_memberships(loaded, assignment), memberships)
    if scores.missing:
        say(f"{partition} omits {scores.missing:,} of the graph's vertices; each is scored as alone")
    if scores.unknown:
        say(f"{partition} has {scores.unknown:,} ids that are not in the graph; they are ignored")
    print_figures(scores.model_dump(), as_json=as_json)
