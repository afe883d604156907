"""Whatever a program holds as a graph: the one conversion that the library and the client share."""

import os
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.foreign import is_from, type_name
from cutset.core.graph.foreign.edge_lists import list_edges
from cutset.core.graph.foreign.libraries import (
    edge_attributes,
    is_igraph,
    is_networkx,
    list_igraph,
    list_networkx,
)
from cutset.core.graph.foreign.listed import ListedGraph
from cutset.core.graph.foreign.matrices import (
    is_anndata,
    is_labelled_matrix,
    is_sparse,
    list_anndata,
    list_labelled_matrix,
    list_matrix,
)
from cutset.core.graph.foreign.tables import as_table, computed, is_table
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.io.read.options import ReadOptions
from cutset.io.read.tables.names import find_ends, find_numbered_ends

_OF_OBJECTS = ("ids", "attributes", "obsp", "neighbors_key")
INPUT_OPTIONS = frozenset((*ReadOptions.model_fields, *_OF_OBJECTS, "vertices", "limits", "weight"))
"""The keywords of `as_graph`. No method has a parameter with one of these names."""
Lister = Callable[..., ListedGraph]
_signature = cache(signature)


def as_graph(given: Any, **options: Any) -> Graph:
    """Return a path, a table, a matrix, a list of edges or another library's graph as a `Graph`.

    `options` are reading options, and the keywords of the `Graph.from_…` constructor for the object.
    `weight` names the column or the attribute that holds the weights, and `weight=None` ignores them.

    >>> as_graph({"From": ["a", "b"], "To": ["b", "c"], "Weight": [2, 0.5]}, where="Weight > 1")
    Graph(2 vertices, 1 edges, undirected)
    """
    source, rest = as_source(given, options)
    if isinstance(source, Graph):
        return source
    from cutset.io.read.importing.graphs import read_graph

    return read_graph(source, **rest)


def as_source(given: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return a path or an Arrow table with the options to read it by, and anything else as a `Graph`."""
    given, options = computed(given), _without_weight(options)
    if isinstance(given, Graph):
        _refuse(options, given)
        return given, {}
    if isinstance(given, str | os.PathLike):
        return given, options
    if isinstance(given, dict) and _lists_neighbours(given):
        raise InputError("this dict lists each key's neighbours, and not columns: give networkx.Graph(it)")
    if is_table(given) and not is_labelled_matrix(given) and not isinstance(given, Result):
        if options.get("source_column") is None and _could_be_matrix(given):
            raise InputError(
                "this frame could be a matrix with named rows, or a table of edges: name both axes of a "
                'matrix, as in frame.rename_axis(index="row", columns="column"), or set source_column and '
                "target_column"
            )
        return as_table(given), options
    return _convert(given, _lister_of(given, options), options), {}


def split_options(
    keywords: Mapping[str, Any], options: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keywords that say how to read a graph, added to `options`, and then the other keywords."""
    reading = {name: value for name, value in keywords.items() if name in INPUT_OPTIONS}
    return {**(options or {}), **reading}, {name: keywords[name] for name in keywords if name not in reading}


def _without_weight(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn networkx's keyword `weight` into the reading option that means the same."""
    rest = dict(options)
    if "weight" in rest:
        if rest.get("weight_column") is not None or rest.get("weighted") is not None:
            raise ParameterError("weight says what weight_column and weighted do: set only one")
        weight = rest.pop("weight")
        if not isinstance(weight, str | int | None) or isinstance(weight, bool):
            raise ParameterError(
                f"weight must be the name of a column or an attribute, not a {type_name(weight)}"
            )
        rest |= {"weighted": False} if weight is None else {"weight_column": weight}
    return rest


def _lists_neighbours(given: dict[Any, Any]) -> bool:
    """Tell an adjacency from a dict of columns: all that its values hold are its own keys."""
    rows = given.values()
    if not all(isinstance(row, list | tuple | Set | dict) for row in rows) or not any(rows):
        return False
    return all(isinstance(item, str | int) and item in given for row in rows for item in row)


def _could_be_matrix(given: Any) -> bool:
    """Tell whether a pandas frame has only numbers, no columns named like ends, and text as its index."""
    if not is_from(given, "pandas", "DataFrame") or given.index.name is not None or given.shape[1] < 3:
        return False
    if given.index.inferred_type != "string" or any(kind.kind not in "biuf" for kind in given.dtypes):
        return False
    names = list(map(str, given.columns))
    return not (find_ends(names) or find_numbered_ends(names))


def _lister_of(given: Any, options: Mapping[str, Any]) -> Lister:
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return list_matrix if "ids" in options or _is_matrix(given, options) else list_edges
    kinds: list[tuple[Callable[[Any], bool], Lister]] = [
        (is_networkx, list_networkx),
        (is_igraph, list_igraph),
        (is_anndata, list_anndata),
        (is_sparse, list_matrix),
        (is_labelled_matrix, list_labelled_matrix),
    ]
    for is_kind, lister in kinds:
        if is_kind(given):
            return lister
    if (
        isinstance(given, Iterable)
        and not isinstance(given, bytes | dict)
        and not is_from(given, "io", "IOBase")
    ):
        return list_edges
    raise InputError(
        "expected a path, a networkx or igraph graph, an AnnData, a matrix, a list of edges or a table, "
        f"not a {type_name(given)}"
    )


def _is_matrix(array: NDArray[Any], options: Mapping[str, Any]) -> bool:
    """Tell a matrix from rows of edges, and refuse an array that could well be either."""
    height, width = array.shape
    if array.dtype.kind not in "biuf" or (width in (2, 3) and height != width):
        return False
    if width in (2, 3) and array.diagonal().any() and not np.array_equal(array, array.T):
        raise InputError(
            f"an array of {height} by {width} could be a matrix or {height} edges: "
            "give it to Graph.from_scipy or to Graph.from_edges"
        )
    if height in (2, 3) and height < width and not options.get("bipartite"):
        raise InputError(
            f"an array of {height} by {width:,} could have an edge in each column: "
            "transpose it if so, and set bipartite if it is a matrix"
        )
    return True


def _convert(given: Any, lister: Lister, options: dict[str, Any]) -> Graph:
    """Give an object's lister the options that it has keywords for, and apply those that suit any graph."""
    keywords = _signature(lister).parameters
    checked = ReadOptions.checked(
        **{name: options[name] for name in options if name in ReadOptions.model_fields}
    )
    own = {name: getattr(checked, name, options[name]) for name in options if name in keywords}
    used = {*own, "weighted", "signed", "duplicates"}
    if "weight" in keywords:
        own["weight"] = _weight_attribute(given, options.get("weight_column"), checked.weighted)
        used.add("weight_column")
    _refuse([name for name in options if name not in used], given)
    listed = lister(given, **own)
    if checked.weighted and listed.weights is None and "weight" not in keywords:
        raise InputError("weights are required, but the edges have none")
    if checked.weighted is False and listed.weights is not None:
        listed = replace(listed, weights=(listed.weights != 0).astype(np.float64))
    return Graph.from_listed(listed, duplicates=checked.duplicates, signed=checked.signed)


def _weight_attribute(graph: Any, name: Any, weighted: bool | None) -> Any:
    """Return the attribute that holds a graph's weights. One that is asked for must be on some edge."""
    if weighted is False:
        return None
    name = "weight" if name is None else name
    if (weighted or name != "weight") and name not in edge_attributes(graph):
        raise unknown_name("edge attribute", str(name), map(str, set(edge_attributes(graph))))
    return name


def _refuse(names: Iterable[str], given: object) -> None:
    for name in names:
        if name not in INPUT_OPTIONS:
            raise unknown_name("reading option", name, INPUT_OPTIONS)
        raise ParameterError(f"the reading option {name!r} does not apply to a {type_name(given)}")
