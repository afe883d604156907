"""Node-link JSON, as networkx, D3, graphology, Cytoscape.js, VOSviewer and the JSON Graph Format have it."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import (
    Items,
    NodeLinkGraph,
    as_flags,
    declared_direction,
    node_link_draft,
)
from cutset.io.read.draft import Draft
from cutset.io.read.formats.json_values import Row, as_text, rows_of_array
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.tables.names import find_column, find_ends

_EDGE_LISTS = ("edges", "links", "adjacency")
_WRAPPERS = ("elements", "graph", "network", "graphs")
"""The keys under which a document may keep its graph."""
_ATTRIBUTE_HOLDERS = ("data", "attributes", "metadata")
_ID_KEYS = ("id", "key", "name")


def is_document(value: Any) -> bool:
    """Whether a JSON value describes a whole graph, and is not an array of rows."""
    return isinstance(value, dict) or _are_elements(value)


def read_document(document: Any, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    content = _find_graph(document)
    settings = (document if isinstance(document, dict) else {}) | content
    directed = _default_direction(settings)
    nodes = _nodes(content)
    # An attribute named id does not outrank the key beside it.
    key = next(
        (key for node in nodes[:1] for at in (node, _flattened(node)) for key in _ID_KEYS if key in at), None
    )
    vertices = _items(nodes)
    numbers = pa.array(np.arange(len(nodes))).cast(pa.large_string())
    ids = vertices.pop(key) if key else numbers
    is_adjacency = "edges" not in content and "links" not in content
    if is_adjacency:
        rows = _adjacency_rows(content["adjacency"], ids.to_pylist(), once=directed is False)
    else:
        rows = [row for _, row in rows_of_array(content.get("edges", content.get("links")), '"edges"')]
    edges = _items(rows)
    ends = [edges.pop(name) for name in _end_names(edges.names, options)]
    if key not in ("id", None) and _are_indices(ends, ids, numbers):
        ends = [ids.take(end.cast(pa.int64())) for end in ends]
    graph = NodeLinkGraph(vertices, ids, edges, ends[0], ends[1], directed, unit="item")
    # To networkx, which alone writes "multigraph", these are attributes like any other.
    if "multigraph" not in settings:
        undirected = as_flags(edges.pop("undirected"))
        graph.edge_directed = pc.coalesce(as_flags(edges.pop("directed")), pc.invert(undirected))
        if directed is None and undirected.true_count:
            graph.directed = True
    draft = node_link_draft(graph, options, new_sink)
    if is_adjacency and directed is False:
        draft.two_way = np.ones(draft.rows, bool)
    return draft


def _are_elements(value: Any) -> bool:
    """Whether a value is Cytoscape.js's one array of nodes and edges."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and isinstance(item.get("data"), dict) for item in value)
        and find_ends(list(value[0])) is None
    )


def _find_graph(document: Any) -> dict[str, Any]:
    """Return the object that has the lists of nodes and edges."""
    wrapped: list[Any] = [document.get(key) for key in _WRAPPERS] if isinstance(document, dict) else []
    for value in (*wrapped, document):
        if _are_elements(value):
            groups: dict[str, list[Row]] = {"nodes": [], "edges": []}
            for item in value:
                group = item.pop("group", None)
                is_edge = group == "edges" or (
                    group != "nodes" and {"source", "target"} <= item["data"].keys()
                )
                groups["edges" if is_edge else "nodes"].append(item)
            return groups
        graphs = [graph for graph in (value if isinstance(value, list) else [value]) if _is_graph(graph)]
        if len(graphs) > 1:
            raise InputError("the file holds more than one graph")
        if graphs:
            return dict(graphs[0])
    raise InputError('expected a graph with "nodes" and "edges" or "links"')


def _is_graph(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(key), list) for key in _EDGE_LISTS)


def _default_direction(settings: dict[str, Any]) -> bool | None:
    """Return the direction of the edges that do not give their own, if the document declares one."""
    if settings.get("directed") is not None:
        return declared_direction(as_text(settings["directed"]))
    # In graphology's mixed graphs, an edge is directed unless it is marked.
    options = settings.get("options")
    if isinstance(options, dict) and (kind := as_text(options.get("type"))):
        return kind.strip().lower() == "mixed" or declared_direction(kind)
    # VOSviewer's links have no direction.
    return False if "network" in settings and "items" in settings else None


def _nodes(content: dict[str, Any]) -> list[Row]:
    nodes = content.get("nodes", content.get("items", []))
    if isinstance(nodes, dict):
        nodes = [{"id": key} | (value if isinstance(value, dict) else {}) for key, value in nodes.items()]
    elif isinstance(nodes, list):
        nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    return [node for _, node in rows_of_array(nodes, '"nodes"')]


def _items(rows: list[Row]) -> Items:
    return Items.from_mappings(range(1, len(rows) + 1), map(_flattened, rows))


def _flattened(item: Row) -> dict[str, str]:
    """Return an item's values as text, with those that some programs keep one level down."""
    for key in _ATTRIBUTE_HOLDERS:
        if isinstance(item.get(key), dict):
            # Cytoscape.js's own group only says whether the item is a node or an edge.
            is_own = key == "data" and item.get("group") in ("nodes", "edges")
            item = item[key] | {
                name: item[name] for name in item if name != key and not (is_own and name == "group")
            }
    return {as_text(name): as_text(value) for name, value in item.items()}


def _end_names(names: list[str], options: ReadOptions) -> list[str]:
    found = find_ends(names)
    given = (options.source_column, options.target_column)
    return [
        names[find_column(names, wanted)] if wanted else names[found[index]] if found else usual
        for index, (wanted, usual) in enumerate(zip(given, ("source", "target"), strict=True))
    ]


def _are_indices(ends: list[pa.Array], ids: pa.Array, numbers: pa.Array) -> bool:
    """Whether the ends are places in the list of nodes, as in D3, and cannot be ids."""
    return not pc.is_in(ids, numbers).true_count and not any(
        pc.is_in(end, numbers).false_count for end in ends
    )


def _adjacency_rows(lists: list[Any], ids: list[str], *, once: bool) -> list[Row]:
    """Return the edges in networkx's adjacency lists. With `once`, leave out each one's second listing."""
    if len(lists) != len(ids):
        raise InputError('"adjacency" must have a list for each of the "nodes"')
    rows, awaited = [], Counter[tuple[str, str, str]]()
    for source, neighbours in zip(ids, lists, strict=True):
        for _, neighbour in rows_of_array(neighbours, 'each part of "adjacency"'):
            target, key = as_text(neighbour.pop("id", None)), as_text(neighbour.get("key"))
            if once and source != target and awaited[source, target, key]:
                awaited[source, target, key] -= 1
            else:
                awaited[target, source, key] += 1
                rows.append(neighbour | {"source": source, "target": target})
    return rows
