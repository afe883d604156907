"""`cutset export`: a graph and its communities, for Gephi or Cytoscape."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import printable
from cutset.cli.output.destinations import check_inputs_survive
from cutset.cli.output.progress import compilation_notice


@with_option_groups
def export(
    file: Annotated[Path, Argument(help="A graph file.")],
    out: Annotated[Path, Option("--out", "-o", help="A .graphml or .gexf file.")],
    reading: ReadingOptions,
    partition: Annotated[
        Path | None, Argument(help="A result file, or another table of vertices and their communities.")
    ] = None,
) -> None:
    """Write a graph with its communities as GraphML or GEXF, for Gephi and Cytoscape."""
    from cutset.io import export_format, export_graph, read_assignment

    kind = export_format(out)
    check_inputs_survive([out], [file, partition, reading.vertices])
    assignment = None if partition is None else read_assignment(partition)
    with compilation_notice():
        graph = reading.load(file)
    out.parent.mkdir(parents=True, exist_ok=True)
    without = export_graph(graph, assignment, out, format=kind)
    remark = f"; the partition leaves out {without:,} of the vertices" if partition and without else ""
    print(printable(f"{out}: {graph.order:,} vertices, {graph.size.edges:,} edges{remark}"))
