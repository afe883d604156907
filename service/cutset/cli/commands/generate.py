"""`cutset generate`: a random graph with planted groups, and its true labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.planted import PlantedOptions
from cutset.cli.output.destinations import check_destination
from cutset.cli.output.named_values import AsJson, print_figures
from cutset.cli.output.progress import compilation_notice

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core import Graph


@with_option_groups
def generate(
    out: Annotated[Path, Argument(help="The edge table to write: a .csv or .parquet file.")],
    planted: PlantedOptions,
    z_out: Annotated[
        float | None, Option(help="How many of a vertex's edges leave its group.  [default: degree / 4]")
    ] = None,
    mixing: Annotated[
        float | None, Option(help="The same as a share of the degree, from 0 to 1.  [default: 0.25]")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(help="Where to write the true labels.  [default: NAME.labels.csv beside NAME.csv]"),
    ] = None,
    memberships: Annotated[
        Path | None, Option(help="Also write every group of each vertex. Its label is only the first.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a random graph with planted groups, and its true labels.

    The defaults give the benchmark of 128 vertices in four groups, with mean degree 16.
    With --model lfr, the degrees and the sizes of the groups follow power laws.
    """
    import pyarrow as pa

    from cutset.core import ParameterError
    from cutset.io import assignment_format, write_assignments

    if z_out is not None and mixing is not None:
        raise ParameterError("give --z-out or --mixing, not both")
    if z_out is None:
        model = planted.with_mixing(0.25 if mixing is None else mixing)
    else:
        model = planted.with_z_out(z_out)
    assignment_format(out)
    labels = labels or out.with_suffix(f".labels{out.suffix}")
    if labels.resolve() == out.resolve():
        raise ParameterError(f"the graph and its labels cannot both go to {out}")
    if memberships is not None and memberships.resolve() in (out.resolve(), labels.resolve()):
        raise ParameterError(f"the memberships need a file of their own, not {memberships}")
    for path in filter(None, (labels, memberships, out)):
        assignment_format(path)
        check_destination(path)
    with compilation_notice():
        (graph, truth), members = model.sample_with_memberships(planted.seed)
    write_assignments(graph.keys.append_column("community", pa.array(truth)), labels)
    if memberships is not None:
        write_assignments(members, memberships)
    write_assignments(_edge_table(graph), out)
    figures = {"graph": str(out), "labels": str(labels), "vertices": graph.order, "edges": graph.size.edges}
    groups = len(members["community"].unique())
    print_figures(figures | {"groups": groups, "z_out": model.z_out, "mixing": model.mixing}, as_json=as_json)


def _edge_table(graph: "Graph") -> "pa.Table":
    """Return a table that reads back as the same graph, with its direction and its isolated vertices."""
    import numpy as np
    import pyarrow as pa

    from cutset.core.graph.edges import edge_blocks

    blocks = edge_blocks(graph.adjacency, graph.loops, 2**20, directed=graph.directed)
    ends = np.hstack([np.empty((2, 0), np.uint32), *(block[:2] for block in blocks)])
    isolated = np.flatnonzero(np.bincount(ends.ravel(), minlength=graph.order) == 0)
    table = pa.table({"source": np.append(ends[0], isolated), "target": np.append(ends[1], isolated)})
    if len(isolated):
        # A weight of 0 lists a vertex without giving it an edge.
        table = table.append_column("weight", pa.array(np.repeat([1, 0], [ends.shape[1], len(isolated)])))
    return table.append_column("type", pa.repeat("Directed", len(table))) if graph.directed else table
