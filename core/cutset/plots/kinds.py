"""The pictures that a result can have. This list drives the API, the command and the pages."""

from collections.abc import Collection
from dataclasses import dataclass
from pkgutil import resolve_name

from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.plots.picture import Picture


@dataclass(frozen=True)
class Kind:
    name: str
    description: str
    painter: str
    """`module:function` in this package. It takes the result, and the graph if it needs one."""
    needs_graph: bool = False
    needs: str | None = None
    """A column or table that only some methods keep."""
    kept_by: str = ""
    method: str | None = None
    """Set where several methods keep a table of that name, each with its own columns."""

    def suits(self, method: str | None, kept: Collection[str]) -> bool:
        return (self.needs is None or self.needs in kept) and self.method in (None, method)

    def check(self, method: str, kept: Collection[str]) -> None:
        """Refuse a result whose columns and tables, named in `kept`, lack what the picture shows."""
        if not self.suits(method, kept):
            raise InputError(f"this {method} result has no {self.name} picture: that takes {self.kept_by}")


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            "graph",
            "The graph coloured by community; for a large graph, the map of communities.",
            "network:graph_or_map",
            needs_graph=True,
        ),
        Kind(
            "map",
            "The largest communities and the strongest links between them.",
            "network:community_map",
            needs_graph=True,
        ),
        Kind("sizes", "The number of vertices in each community.", "curves:sizes"),
        Kind(
            "adjacency",
            "The adjacency matrix, before and after reordering.",
            "matrices:adjacency",
            needs_graph=True,
        ),
        Kind(
            "laplacian",
            "The Laplacian, before and after reordering.",
            "matrices:laplacian",
            needs_graph=True,
        ),
        Kind(
            "transition",
            "The random walk's transition matrix, before and after reordering.",
            "matrices:transition",
            needs_graph=True,
        ),
        Kind(
            "eigenvector",
            "The sorted eigenvector with its cuts.",
            "eigenvector:eigenvector",
            needs="vector",
            kept_by="an eigenvector method, such as fiedler or spectral-modularity",
        ),
        Kind(
            "dendrogram",
            "The dendrogram with its cut, and modularity at every level.",
            "dendrogram:dendrogram",
            needs="merges",
            kept_by="girvan-newman or hierarchical",
        ),
        Kind(
            "annealing",
            "Modularity and temperature during each restart.",
            "curves:annealing",
            needs="trace",
            kept_by="annealing",
            method="annealing",
        ),
        Kind(
            "ensemble",
            "Modularity in each round, and the vertices' confidence.",
            "curves:ensemble",
            needs="trace",
            kept_by="ensemble",
            method="ensemble",
        ),
    )
}


def find_kind(name: str) -> Kind:
    if name not in KINDS:
        raise unknown_name("picture", name, KINDS)
    return KINDS[name]


def available_kinds(kept: Collection[str], method: str | None = None) -> list[Kind]:
    """Return the pictures of a result, given the names of its further columns and tables, and its method."""
    return [kind for kind in KINDS.values() if kind.suits(method, kept)]


def plot(kind: str, result: Result, graph: Graph | None = None) -> Picture:
    """Return one of `KINDS` for a result. The matrices, `graph` and `map` need its graph too."""
    chosen = find_kind(kind)
    if not isinstance(result, Result):
        raise ParameterError(f"expected a Result, not a {type(result).__name__}")
    chosen.check(result.summary.method, [*result.columns, *result.tables])
    if chosen.needs_graph:
        if graph is None:
            raise ParameterError(f"the {kind} picture needs the graph as well as the result")
        if not graph.keys.equals(result.vertices):
            raise InputError("the result is not of this graph: their vertices differ")
    painter = resolve_name(f"cutset.plots.{chosen.painter}")
    picture: Picture = painter(result, graph) if chosen.needs_graph else painter(result)
    return picture
