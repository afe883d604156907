"""GDF, the format of GUESS and Gephi: a table of vertices and a table of edges, each under its definition."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError
from cutset.io.read.builders.node_link import Items, NodeLinkGraph, as_flags, node_link_draft
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.words import PLACEHOLDER, nth_words, split_cells
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.text.arrays import is_empty
from cutset.io.text.messages import shown

_DEFINITION = re.compile(r'^[ \t]*("?)(node|edge)def>(.*)\n', re.IGNORECASE | re.MULTILINE)
_SIZE = re.compile(r"\([\d ,]*\)")
_COLUMN = re.compile(
    r"(?P<name>.*?)(?: (?P<type>(?:var)?char|text|string|bool(?:ean)?|(?:tiny|small|big)?int(?:eger)?|long"
    r"|double|float|real|decimal|date(?:time)?|time(?:stamp)?))?(?: default (?P<default>.*))?",
    re.IGNORECASE,
)
_TEXT_TYPES = ("varchar", "char", "text", "string")
_QUOTED_CELL = re.compile(
    r"""(?<![^,\n])[ \t]*+(
        "(?:[^"\\]|""|\\.)*+"
        # An apostrophe inside single quotes is often left as it is.
        |'(?:[^'\n]|(?<!,)(?<!,\ )'(?![ \t]*[,\n]))*+'
    )[ \t]*+(?=[,\n])""",
    re.VERBOSE,
)


class _Rows(NamedTuple):
    """The cells of some rows end to end. A row's count leaves out the empty cells at its end."""

    cells: pa.Array
    starts: Offsets
    counts: Offsets
    lines: Offsets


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
    headings = filter(None, _split_rows(_SIZE.sub("", definition) + "\n", line).cells.to_pylist())
    columns = [match for text in headings if (match := _COLUMN.fullmatch(" ".join(text.split())))]
    if len(columns) < id_count:
        raise InputError(f"line {line}: expected columns separated by commas, not {shown(definition)}")
    rows, faults = _split_rows(body, line + 1), FaultLog()
    if len(long := np.flatnonzero(rows.counts > len(columns))):
        cause = f"the row has {rows.counts[long[0]]} cells, but the table has {len(columns)} columns"
        faults.add("width", int(rows.lines[long[0]]), cause, len(long))
    faults.check()
    items, ids = Items(rows.lines), []
    for place, column in enumerate(columns):
        values = nth_words(rows.cells, rows.starts, rows.counts, place)
        if place < id_count:
            ids.append(values)
            continue
        name = "label" if column["name"].lower() == "label" else column["name"]
        items.add(name, np.arange(len(items)), pc.if_else(is_empty(values), None, values))
        if column["default"] is not None:
            items.defaults[name] = column["default"].strip("\"'")
        if (column["type"] or "").lower() in _TEXT_TYPES:
            items.declared_text.add(name)
    return items, ids


def _split_rows(text: str, line: int) -> _Rows:
    """Split a text that starts on some line, leaving out empty rows and comments."""
    parts = _QUOTED_CELL.split(text) if '"' in text or "'" in text else [text]
    cells, counts, texts = split_cells(PLACEHOLDER.join(parts[::2]).encode(), ",")
    starts, lines = np.cumsum(counts) - counts, line + np.arange(len(counts))
    rows = np.repeat(np.arange(len(counts)), counts)
    if quoted := [_unquoted(cell) for cell in parts[1::2]]:
        is_quoted = pc.equal(cells, PLACEHOLDER)
        cells = pc.replace_with_mask(cells, is_quoted, pa.array(quoted, cells.type))
        # A quoted cell may hold line breaks, which move the rows below it down.
        breaks = np.bincount(
            rows[np.flatnonzero(is_quoted)], [cell.count("\n") for cell in quoted], len(lines)
        )
        lines += (np.cumsum(breaks) - breaks).astype(np.int64)
    filled, counts = np.flatnonzero(~is_empty(cells)), np.zeros_like(counts)
    counts[rows[filled]] = filled - starts[rows[filled]] + 1
    counts[np.flatnonzero(pc.starts_with(texts, "# "))] = 0
    kept = np.flatnonzero(counts)
    return _Rows(cells, starts[kept], counts[kept], lines[kept])


def _unquoted(cell: str) -> str:
    quote = cell[0]
    return cell[1:-1].replace(quote * 2, quote).replace("\\" + quote, quote)
