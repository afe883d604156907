"""The registry of pictures, which drives the API, the command and the web pages."""

from collections.abc import Collection
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.graph import Graph, check_is_graph
from cutset.core.results.result import Result
from cutset.plots.marks import colouring_of, points_of, with_names
from cutset.plots.picture import Picture


@dataclass(frozen=True)
class PictureKind:
    """One kind of picture, and what a result must have for it to be drawn."""

    name: str
    description: str
    function: str
    """The `module:function` in this package that makes the picture. It is imported on first use.

    It takes the result, and also the graph if `needs_graph` is set.
    """
    needs_graph: bool = False
    needs: str | None = None
    """The column or table that the picture shows, if only some methods produce it."""
    available_from: str = ""
    """The methods that produce it, in words, for the error message."""
    method: str | None = None
    """The one method that has this picture. It is needed where two methods give a table the same name."""

    def applies_to(self, method: str | None, extras: Collection[str]) -> bool:
        return (self.needs is None or self.needs in extras) and self.method in (None, method)

    def check(self, method: str, extras: Collection[str]) -> None:
        """Refuse a result whose columns and tables, named in `extras`, lack what the picture shows."""
        if not self.applies_to(method, extras):
            raise InputError(
                f"this {method} result has no {self.name} picture: that takes {self.available_from}"
            )


KINDS = {
    kind.name: kind
    for kind in (
        PictureKind(
            "graph",
            "The graph coloured by community; for a large graph, the map of communities.",
            "node_link:graph_or_map",
            needs_graph=True,
        ),
        PictureKind(
            "map",
            "The largest communities and the strongest links between them.",
            "node_link:community_map",
            needs_graph=True,
        ),
        PictureKind("sizes", "The number of vertices in each community.", "sizes:sizes"),
        PictureKind(
            "scales",
            "Evidence, stability and the number of communities at each resolution that was tried.",
            "scales:scales",
            needs="scales",
            available_from="auto",
        ),
        PictureKind(
            "adjacency",
            "The adjacency matrix, before and after reordering.",
            "matrices:adjacency",
            needs_graph=True,
        ),
        PictureKind(
            "laplacian",
            "The Laplacian, before and after reordering.",
            "matrices:laplacian",
            needs_graph=True,
        ),
        PictureKind(
            "transition",
            "The random walk's transition matrix, before and after reordering.",
            "matrices:transition",
            needs_graph=True,
        ),
        PictureKind(
            "eigenvector",
            "The sorted eigenvector with its cuts.",
            "eigenvector:eigenvector",
            needs="vector",
            available_from="an eigenvector method, such as fiedler or spectral-modularity",
        ),
        PictureKind(
            "dendrogram",
            "The dendrogram with its cut, and modularity at every level.",
            "dendrogram:dendrogram",
            needs="merges",
            available_from="girvan-newman or hierarchical",
        ),
        PictureKind(
            "annealing",
            "Modularity and temperature during each restart.",
            "traces:annealing",
            needs="trace",
            available_from="annealing",
            method="annealing",
        ),
        PictureKind(
            "ensemble",
            "Modularity in each round, and the vertices' confidence.",
            "traces:ensemble",
            needs="trace",
            available_from="ensemble",
            method="ensemble",
        ),
    )
}


def find_kind(name: str) -> PictureKind:
    if not isinstance(name, str):
        raise ParameterError('the kind of picture comes first, as in plot("graph", result, graph)')
    if name not in KINDS:
        raise unknown_name("picture", name, KINDS)
    return KINDS[name]


def available_kinds(extras: Collection[str], method: str | None = None) -> list[PictureKind]:
    """Return the pictures of a result, given the names of its further columns and tables, and its method."""
    return [kind for kind in KINDS.values() if kind.applies_to(method, extras)]


def plot(
    kind: str,
    result: Result,
    graph: Graph | None = None,
    *,
    names: Any = None,
    positions: Any = None,
    colours: Any = None,
) -> Picture:
    """Return one of `KINDS` for a result. The matrices, `graph` and `map` need its graph too.

    `names` are shown in place of ids, or nothing is if it is False. `positions` and `colours` are for the
    picture `graph`. Each is the name of a vertex attribute or of a column of the result, a mapping or a
    Series by id, or values aligned with `result.ids`.
    """
    chosen = find_kind(kind)
    if not isinstance(result, Result):
        raise ParameterError(f"expected a Result, not a {type(result).__name__}")
    chosen.check(result.summary.method, [*result.columns, *result.tables])
    if kind != "graph" and not (positions is None and colours is None):
        raise ParameterError(f"positions and colours are for the picture graph, and not for {kind}")
    if chosen.needs_graph and graph is None:
        raise ParameterError(f"the {kind} picture needs the graph as well as the result")
    if graph is not None and (chosen.needs_graph or names is not None):
        check_is_graph(graph, "plot")
        if not graph.keys.equals(result.vertices):
            raise InputError("the result is not of this graph: their vertices differ")
    marks: dict[str, Any] = {}
    if graph is not None and positions is not None:
        marks["positions"] = points_of(positions, result, graph)
    if graph is not None and colours is not None:
        marks["colouring"] = colouring_of(colours, result, graph)
    if names is not None:
        result = with_names(names, result, graph)
    function = resolve_name(f"cutset.plots.{chosen.function}")
    picture: Picture = function(result, graph, **marks) if chosen.needs_graph else function(result)
    return picture
