"""`cutset score`: how good a partition is, whoever made it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import say
from cutset.cli.output.named_values import AsJson, print_figures
from cutset.cli.output.progress import compilation_notice


@with_option_groups
def score(
    graph: Annotated[Path, Argument(help="A graph file.")],
    partition: Annotated[Path, Argument(help="A table of vertex and community.")],
    reading: ReadingOptions,
    resolution: Annotated[float, Option(help="The resolution at which to measure modularity.")] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Score a partition: modularity, cut, coverage, conductance and balance."""
    from cutset.core import metrics
    from cutset.io import read_assignment

    assignment = read_assignment(partition)
    with compilation_notice():
        scores = metrics.score(reading.load(graph), assignment, resolution=resolution)
    if scores.missing:
        say(f"{partition} omits {scores.missing:,} of the graph's vertices; each is scored as alone")
    if scores.unknown:
        say(f"{partition} has {scores.unknown:,} ids that are not in the graph; they are ignored")
    print_figures(scores.model_dump(), as_json=as_json)
