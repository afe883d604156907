"""Reading every format through the library, the command, HTTP and the client, beside another reader."""

from collections.abc import Iterator
from functools import partial

from benchmarks.formats import FORMATS
from benchmarks.harness import Bench, table
from benchmarks.suites.interfaces import INTERFACES, SMALL, Survey, command, small_world, surveying
from cutset.io import read_graph
from cutset.io.read import registry


def run(bench: Bench) -> str:
    with surveying(bench) as survey:
        rows = list(_rows(survey))
    return f"""## Formats

From a file to a graph, with the graphs and the rules of [Interfaces](#interfaces). The command is
`cutset inspect`. The service also flushes the graph to disk.

{table(["Format", "Edges", *INTERFACES, "Peer", "Peer's time"], rows)}"""


def _rows(survey: Survey) -> Iterator[list[str]]:
    for name in registry.FORMATS:
        kind = FORMATS[name]
        for edges in (SMALL, min(kind.most_edges, survey.sizes[0])):
            kind.write(small_world(edges), file := survey.folder / f"{name}-{edges}.{kind.suffix}")
            assert read_graph(file).size.edges == len(small_world(edges)), name
            *row, peer = survey.row(
                f"`{name}`",
                edges,
                partial(read_graph, file),
                command("inspect", file),
                partial(survey.http.upload, file),
                partial(survey.client.add_graph, file),
                partial(kind.read, file),
            )
            yield [*row, kind.peer, peer]
