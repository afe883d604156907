"""The graphs of networkx and igraph.

Python's own loops would take longer than partitioning does, so the edges pass through `itertools` and `map`.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError
from cutset.core.graph.foreign import is_from, type_name
from cutset.core.graph.foreign.igraph_edges import edge_ends
from cutset.core.graph.foreign.listed import ListedGraph, as_weights
from cutset.core.graph.foreign.values import Wanted, is_missing, vertex_attributes
from cutset.core.graph.ids import are_integers


def is_networkx(given: object) -> bool:
    return hasattr(type(given), "is_multigraph")


def is_igraph(given: object) -> bool:
    return is_from(given, "igraph", "Graph")


def list_networkx(
    graph: Any,
    *,
    weight: Hashable | None = "weight",
    directed: bool | None = None,
    bipartite: bool = False,
    attributes: Wanted = True,
) -> ListedGraph:
    if not is_networkx(graph):
        raise InputError(f"expected a networkx graph, not a {type_name(graph)}")
    nodes = list(graph)
    rows = list(map(dict(graph.adjacency()).__getitem__, nodes))
    degrees = np.fromiter(map(len, rows), np.int64, len(rows))
    source = np.repeat(np.arange(len(nodes), dtype=np.uint32), degrees)
    target = _positions(chain.from_iterable(rows), len(source), nodes)
    edges = _values_of(rows)
    if not graph.is_directed():
        # An undirected edge is in the rows of both its ends.
        once = source <= target
        source, target, edges = source.compress(once), target.compress(once), compress(edges, once.tobytes())
    if graph.is_multigraph():
        bundles = list(edges)
        counts = np.fromiter(map(len, bundles), np.int64, len(bundles))
        source, target, edges = source.repeat(counts), target.repeat(counts), _values_of(bundles)
    weights = None
    # Seeing that no edge has any attribute is quicker than looking one up in each.
    if weight is not None and any(_values_of(rows)):
        weights = _unless_ones([edge.get(weight, 1) for edge in edges])
    data = [values for _, values in graph.nodes(data=True)]

    def read(name: Hashable) -> list[Any]:
        return [values.get(name) for values in data]

    columns = vertex_attributes(dict.fromkeys(chain.from_iterable(data)), read, attributes, weight)
    listed = ListedGraph([nodes], source, target, weights, graph.is_directed(), columns, "sum")
    return (listed.with_sides(read("bipartite"), "bipartite") if bipartite else listed).with_direction(
        directed
    )


def list_igraph(
    graph: Any,
    *,
    weight: Hashable | None = "weight",
    directed: bool | None = None,
    bipartite: bool = False,
    attributes: Wanted = True,
) -> ListedGraph:
    if not is_igraph(graph):
        raise InputError(f"expected an igraph graph, not a {type_name(graph)}")
    source, target = edge_ends(graph)
    weights = None
    if weight in graph.edge_attributes():
        # igraph gives None to an edge that was added without the attribute.
        weights = _unless_ones([1 if value is None else value for value in graph.es[weight]])
    ids, names = igraph_ids(graph), graph.vertex_attributes()
    columns = vertex_attributes(names, graph.vs.__getitem__, attributes, weight)
    if not isinstance(ids, range):
        columns.pop("name", None)
    listed = ListedGraph([ids], source, target, weights, graph.is_directed(), columns, "sum")
    if bipartite:
        listed = listed.with_sides(graph.vs["type"] if "type" in names else [None] * len(ids), "type")
    return listed.with_direction(directed)


def igraph_ids(graph: Any) -> Sequence[Hashable]:
    return names_or_numbers(graph.vs["name"]) if graph.is_named() else range(graph.vcount())


def names_or_numbers(names: list[Any]) -> Sequence[Hashable]:
    """Return the names if each vertex has one of its own, and otherwise the vertices' numbers."""
    try:
        are_ids = len(set(names)) == len(names) and not any(map(is_missing, names))
    except TypeError:
        are_ids = False
    return names if are_ids else range(len(names))


def edge_attributes(graph: Any) -> Iterator[Hashable]:
    """Yield the names of a networkx or igraph graph's edge attributes, as the edges are gone through."""
    if is_igraph(graph):
        return iter(list(graph.edge_attributes()))
    return chain.from_iterable(values for *_, values in graph.edges(data=True))


def _values_of(mappings: list[Any]) -> Iterator[Any]:
    """Yield the values of each mapping. Those of a graph's view are not dicts."""
    values: Any = dict.values if set(map(type, mappings)) == {dict} else methodcaller("values")
    return chain.from_iterable(map(values, mappings))


def _positions(ends: Iterable[Any], count: int, nodes: list[Any]) -> Indices:
    """Return the position of each of `count` ends among the nodes."""
    if not are_integers(nodes):
        places = dict(zip(nodes, range(len(nodes)), strict=True))
        return np.fromiter(map(places.__getitem__, ends), np.uint32, count)
    ids, values = np.array(nodes, np.int64), np.fromiter(ends, np.int64, count)
    if not (len(ids) and 0 <= ids.min() <= ids.max() < 8 * len(ids)):
        return np.asarray(pc.index_in(pa.array(values), pa.array(ids)).to_numpy(), np.uint32)
    table = np.empty(ids.max() + 1, np.uint32)
    table[ids] = np.arange(len(ids))
    return table.take(values)


def _unless_ones(values: list[Any]) -> Floats | None:
    """Return weights, or None if all are 1, since edges without weights are sorted more quickly."""
    weights = as_weights(values)
    return None if (weights == 1).all() else weights
