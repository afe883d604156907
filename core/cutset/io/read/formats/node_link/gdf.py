"""GDF, the format of GUESS and Gephi: a table of vertices and a table of edges, each under its definition."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import Items, NodeLinkGraph, as_flags, node_link_draft
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.text.messages import shown

_DEFINITION = re.compile(r'^[ \t]*("?)(node|edge)def>(.*)\n', re.IGNORECASE | re.MULTILINE)
_SIZE = re.compile(r"\([\d ,]*\)")
_COLUMN = re.compile(
    r"(?P<name>.*?)(?: (?P<type>(?:var)?char|text|string|bool(?:ean)?|(?:tiny|small|big)?int(?:eger)?|long"
    r"|double|float|real|decimal|date(?:time)?|time(?:stamp)?))?(?: default (?P<default>.*))?",
    re.IGNORECASE,
)
_TEXT_TYPES = ("varchar", "char", "text", "string")
_CELL = re.compile(
    r"""[ \t]*+(?:
        "(?P<double>(?:[^"\\]|""|\\.)*+)"[ \t]*+
        # An apostrophe inside single quotes is often left as it is.
        |'(?P<single>(?:[^'\n]|(?<!,)(?<!,\ )'(?![ \t]*[,\n]))*+)'[ \t]*+
        |(?P<bare>[^,\n]*+)
    )(?P<end>[,\n])""",
    re.VERBOSE,
)


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    preamble, *parts = _DEFINITION.split(source.text())
    line, tables = preamble.count("\n") + 1, {}
    for quote, kind, definition, body in zip(*(parts[start::4] for start in range(4)), strict=True):
        if kind.lower() in tables:
            raise InputError(f"line {line}: the file holds more than one graph")
        tables[kind.lower()] = _read_table(line, quote + definition, body, 1 if kind.lower() == "node" else 2)
        line += 1 + body.count("\n")
    if "edge" not in tables:
        raise InputError("there is no line that starts with edgedef>: the file is cut short, or is not GDF")
    edges, (sources, targets) = tables["edge"]
    vertices, (ids,) = tables.get("node", (Items([]), [sources[:0]]))
    flags = [edges.pop(name) for name in edges.names if name.lower() == "directed"]
    graph = NodeLinkGraph(vertices, ids, edges, sources, targets, allow_undeclared=True)
    if flags:
        graph.edge_directed = as_flags(flags[0])
    draft = node_link_draft(graph, options, new_sink)
    draft.report_fields["encoding"] = source.encoding
    return draft


def _read_table(line: int, definition: str, body: str, id_count: int) -> tuple[Items, list[pa.Array]]:
    """Return a table's rows with their attributes, and its first `id_count` columns, which hold ids."""
    _, headings = next(_rows(_SIZE.sub("", definition) + "\n", line), (line, []))
    while headings and not headings[-1]:
        headings.pop()
    columns = [match for text in headings if (match := _COLUMN.fullmatch(" ".join(text.split())))]
    if len(columns) < id_count:
        raise InputError(f"line {line}: expected columns separated by commas, not {shown(definition)}")
    width, lines, rows, faults = len(columns), [], [], FaultLog()
    for number, cells in _rows(body, line + 1):
        if any(cells[width:]):
            faults.add("width", number, f"the row has {len(cells)} cells, but the table has {width} columns")
        lines.append(number)
        rows.append(cells)
    faults.check()
    items, ids = Items(lines), []
    for place, column in enumerate(columns):
        values = pa.array(
            [row[place] or None if place < len(row) else None for row in rows], pa.large_string()
        )
        if place < id_count:
            ids.append(values)
            continue
        name = "label" if column["name"].lower() == "label" else column["name"]
        items.add(name, np.arange(len(rows)), values)
        if column["default"] is not None:
            items.defaults[name] = column["default"].strip("\"'")
        if (column["type"] or "").lower() in _TEXT_TYPES:
            items.declared_text.add(name)
    return items, ids


def _rows(text: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the line and the cells of each row, but for empty rows and comments."""
    place = 0
    while place < len(text):
        start, place = place, text.index("\n", place) + 1
        row = text[start:place]
        if row.startswith("# "):
            cells: list[str] = []
        elif '"' in row or "'" in row:
            cells, place = _quoted_cells(text, start)
        else:
            cells = [cell.strip() for cell in row.split(",")]
        if any(cells):
            yield line, cells
        line += text.count("\n", start, place)


def _quoted_cells(text: str, start: int) -> tuple[list[str], int]:
    """Return the cells of the row that starts at a place in a text, and the place after it."""
    cells = []
    for cell in _CELL.finditer(text, start):
        if cell["bare"] is not None:
            cells.append(cell["bare"].strip())
        else:
            quote, content = ('"', cell["double"]) if cell["single"] is None else ("'", cell["single"])
            cells.append(content.replace(quote * 2, quote).replace("\\" + quote, quote))
        if cell["end"] == "\n":
            break
    return cells, cell.end()
