"""`cutset compare`: how far two partitions agree."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from cutset.cli.output.named_values import AsJson, print_figures


def compare(
    first: Annotated[Path, Argument(help="A table of vertex and community, such as a result.")],
    second: Annotated[Path, Argument(help="Another, such as the true labels.")],
    side: Annotated[
        Literal["row", "column"] | None, Option(help="Compare only this side of a bipartite graph.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare two partitions: NMI, AMI, adjusted Rand and the fraction correctly classified.

    Vertices are matched by id. Those that only one file has are counted and left out.
    """
    from cutset.core import comparison
    from cutset.io import read_assignment

    found = comparison.compare(read_assignment(first), read_assignment(second), side=side)
    print_figures(found.model_dump(), as_json=as_json)
