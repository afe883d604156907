"""JSON: a row on each line, an array of rows, or a node-link document as networkx, D3 and Cytoscape write."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from cutset.core.errors import InputError
from cutset.core.runtime.compile_hooks import collection_paused
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.builders.node_link import NodeLinkBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.columns import choose_columns, find_column, find_ends
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import shown

_BLOCK_ROWS = 2**16
_NAMING_ROWS = 2**10
"""How many rows at the top decide which fields the table has."""
# Numbers stay as they are written, so that the ids 1.10 and 1.1 stay apart.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_EDGE_LISTS = ("edges", "links", "adjacency")

NumberedRow = tuple[int, dict[str, Any]]
"""A row, with its line or its number in an array."""


# Parsing makes many objects and frees few, so the garbage collector would take half of the time.
@collection_paused()
def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    if _has_row_per_line(source):
        draft = _read_rows(_rows_of_lines(source), options, new_sink, "line")
        draft.report_fields["format"] = "jsonl"
    else:
        document = _parse(source.text(), 1)
        if isinstance(document, dict):
            draft = _read_node_link(document, options, new_sink)
        else:
            draft = _read_rows(_rows_of_array(document, "the document"), options, new_sink, "item")
        draft.report_fields["format"] = "json"
    draft.report_fields["encoding"] = source.encoding
    return draft


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    """Read JSON objects, one for each vertex, as columns of text."""
    items = list(
        _rows_of_lines(source)
        if _has_row_per_line(source)
        else _rows_of_array(_parse(source.text(), 1), "the document")
    )
    names = _field_names(items)
    if not names:
        raise InputError("the table is empty")
    columns = [_column(items, name) for name in names]
    return PerVertexTable(names, columns, [line for line, _ in items], typed=False)


def _has_row_per_line(source: Source) -> bool:
    """Whether the file is JSON Lines. A single line that holds nested lists is a document instead."""
    lines = (text for _, text in source.lines() if text.strip())
    first, second = next(lines, ""), next(lines, None)
    if second is None and re.search(r'^\s*\[\s*[\[{\]]|"(nodes|edges|links)"\s*:\s*[\[{]', first):
        return False
    try:
        return isinstance(_parse(first, 1), dict | list)
    except InputError:
        return False


def _parse(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: the JSON is truncated or malformed ({error.msg})") from error
    except RecursionError:
        raise InputError(f"line {line}: the JSON is nested too deeply") from None


def _rows_of_lines(source: Source) -> Iterator[NumberedRow]:
    for line, text in source.lines():
        if text.strip():
            row = _parse(text, line)
            yield line, row if isinstance(row, dict) else _as_row(row, f"line {line}")


def _rows_of_array(values: Any, what: str) -> Iterator[NumberedRow]:
    if not isinstance(values, list):
        raise InputError(f"{what} must be an array, not {shown(values)}")
    return ((number, _as_row(value, f"item {number}")) for number, value in enumerate(values, 1))


def _as_row(value: Any, place: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and len(value) in (2, 3):
        row = dict(zip(("source", "target", "weight"), value, strict=False))
        return row | row.pop("weight") if isinstance(row.get("weight"), dict) else row
    raise InputError(
        f"{place}: expected an object, or a source, a target and perhaps a weight, not {shown(value)}"
    )


def _field_names(items: Iterable[NumberedRow]) -> list[str]:
    return list(dict.fromkeys(_as_text(name) for _, row in items for name in row))


def _column(items: list[NumberedRow], name: str) -> pa.Array:
    try:
        return pa.array([row.get(name) for _, row in items], pa.large_string()).fill_null("")
    except (pa.ArrowException, UnicodeError):
        return pa.array([_as_text(row.get(name)) for _, row in items], pa.large_string())


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"{shown(text)} holds half of a Unicode character")
    return text


def _read_rows(items: Iterator[NumberedRow], options: ReadOptions, new_sink: SinkFactory, unit: str) -> Draft:
    first = list(islice(items, _NAMING_ROWS))
    if not first:
        raise InputError("the file is empty: it has no edges")
    names, seen = _field_names(first), set[str]()
    columns = choose_columns(names, options, lambda index: _column(first, names[index]).to_pylist())
    table, remaining = EdgeTableBuilder(columns, options, new_sink, unit=unit), chain(first, items)
    while block := list(islice(remaining, _BLOCK_ROWS)):
        cells = [_column(block, names[index]) for index in columns.used]
        table.add([*map(as_ids, cells[:2]), *cells[2:]], [line for line, _ in block])
        seen.update(*(row for _, row in block))
    draft = table.finish()
    if late := sorted(map(_as_text, seen.difference(names))):
        draft.report_fields["ignored_columns"] += late
        draft.warnings.append(f"the field {shown(late[0])} is ignored: the first {len(first):,} rows lack it")
    return draft


def _read_node_link(document: dict[str, Any], options: ReadOptions, new_sink: SinkFactory) -> Draft:
    graph = next((document[key] for key in ("elements", "graph") if _is_graph(document.get(key))), document)
    if not _is_graph(graph):
        raise InputError('expected a graph with "nodes" and "edges" or "links"')
    nodes = graph.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [{"id": key} | (value if isinstance(value, dict) else {}) for key, value in nodes.items()]
    elif isinstance(nodes, list):
        nodes = [node if isinstance(node, dict) else {"id": node} for node in nodes]
    vertices = [_flattened(node) for _, node in _rows_of_array(nodes, '"nodes"')]
    edges = [_flattened(edge) for _, edge in _rows_of_array(_edge_list(graph, vertices), '"edges"')]
    names = _field_names(enumerate(edges[:_NAMING_ROWS]))
    found = find_ends(names)
    ends = [
        names[find_column(names, given)] if given else names[found[index]] if found else usual
        for index, (given, usual) in enumerate(
            [(options.source_column, "source"), (options.target_column, "target")]
        )
    ]
    builder = NodeLinkBuilder(options, new_sink, "item")
    key = next((key for key in ("id", "key", "name") if vertices and key in vertices[0]), None)
    for number, vertex in enumerate(vertices):
        builder.add_vertex(number + 1, vertex.pop(key, None) if key else str(number), vertex)
    # D3 gives each end as an index into the nodes, unless the nodes have ids.
    places = {str(number): vertex for number, vertex in enumerate(builder.ids)} if key != "id" else {}
    if not all(edge.get(end) in places for edge in edges for end in ends) or not places.keys().isdisjoint(
        builder.ids
    ):
        places = {}
    for number, edge in enumerate(edges, 1):
        source, target = (edge.pop(end, "") for end in ends)
        builder.add_edge(number, places.get(source, source), places.get(target, target), edge)
    directed = graph.get("directed", document.get("directed"))
    return builder.finish(directed=None if directed is None else directed in (True, "true", "1"))


def _is_graph(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(value.get(key), list) for key in _EDGE_LISTS)


def _edge_list(graph: dict[str, Any], vertices: list[dict[str, str]]) -> Any:
    """Return a document's edges, making them from networkx's adjacency lists if it has those."""
    if "edges" in graph or "links" in graph:
        return graph.get("edges", graph.get("links"))
    if len(graph["adjacency"]) != len(vertices):
        raise InputError('"adjacency" must have a list for each of the "nodes"')
    return [
        {"source": vertex.get("id"), "target": neighbour.pop("id", None)} | neighbour
        for vertex, neighbours in zip(vertices, graph["adjacency"], strict=True)
        for _, neighbour in _rows_of_array(neighbours, 'each part of "adjacency"')
    ]


def _flattened(item: dict[str, Any]) -> dict[str, str]:
    """Return an item's values as text, with those that some programs keep one level down."""
    for key in ("data", "attributes", "metadata"):
        if isinstance(item.get(key), dict):
            item = item.pop(key) | item
    return {_as_text(name): _as_text(value) for name, value in item.items()}
