"""METIS: a header, then a line of neighbours for each vertex, numbered from 1."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.errors import InputError
from cutset.core.graph.edges import edge_keys
from cutset.core.runtime.machine import usable_cores
from cutset.io.read.builders.matrix import symmetric_matrix_draft
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import blocks_from, map_blocks, split_words
from cutset.io.read.tables.conversions import as_positions
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import counted, shown

_FEW_ENTRIES = 2**17
"""Up to this many entries, a second thread does not repay its start."""
_HEADER = re.compile(r"\s*(\d{1,30})\s+(\d{1,30})(?:\s+0*([01]{1,3})(?:\s+(\d{1,3}))?)?\s*", re.ASCII)

_Entries = tuple[Indices, Indices, Floats | None]
"""Rows, columns and any weights."""


@dataclass(frozen=True)
class _Header:
    line: int
    vertices: int
    edges: int
    attributes: list[str]
    """The names of the numbers that come before each vertex's neighbours."""
    weighted: bool


def looks_like_metis(top: str, suffix: str) -> bool:
    """Whether the start of a text is METIS and not an edge list. Both are only lines of numbers."""
    lines = [text for text in top.split("\n") if not text.lstrip().startswith("%")]
    if not lines or not (header := _HEADER.fullmatch(lines[0])):
        return False
    vertices, edges, flags = int(header[1]), int(header[2]), (header[3] or "").zfill(3)
    widths = [len(text.split()) for text in lines[1:-1]]
    if suffix == ".graph":
        # Two numbers on every line are an edge list, unless the header fits a graph whose degrees are all 2.
        return set(widths) != {2} or header[3] is not None or vertices in (edges, len(widths))
    # With another suffix, the lines must vary too much in length for a table, or match the header.
    distinct_widths = len(set(widths) - {0})
    # An adjacency list varies as much, but its first line seldom allows for the lines that follow.
    if np.count_nonzero(widths) > vertices:
        return False
    if distinct_widths > 2 and re.fullmatch(r"[\d\s.]*", "".join(lines)):
        return True
    words = 2 * edges * (1 + int(flags[2])) + vertices * flags[:2].count("1")
    return distinct_widths > 1 and (len(widths), sum(widths)) == (vertices, words)


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    header = _read_header(source)
    source.check_vertices(header.vertices)
    leading, stride = len(header.attributes), 1 + header.weighted
    parser, faults, seen = WeightParser(".", signed=options.signed), FaultLog(), 0
    vertex_parser = WeightParser(".", signed=None)
    degrees, vertex_lines, targets, weights, attributes = [], [], [], [], []
    blocks = blocks_from(source.blocks(), header.line + 1)
    for block, words, counts, text in map_blocks(_split, blocks):
        rows = np.flatnonzero(pc.invert(pc.starts_with(text, "%")))
        rows, surplus = np.split(rows, [header.vertices - seen])
        if len(surplus := surplus[counts[surplus] > 0]):
            cause = f"the header declares {header.vertices:,} vertices, but there are lines for more"
            faults.add("surplus", block.line + int(surplus[0]), cause, len(surplus))
        starts, lines = (np.cumsum(counts) - counts)[rows], block.line + rows
        degree, leftover = np.divmod(counts[rows] - leading, stride)
        if len(bad := np.flatnonzero((degree < 0) | (leftover > 0))):
            cause = "the vertex has no weight" if degree[bad[0]] < 0 else "a neighbour has no weight"
            faults.add("count", int(lines[bad[0]]), cause, len(bad))
            faults.check()
        entry_lines = np.repeat(lines, degree)
        neighbours = words
        if len(entry_lines) < len(words):
            places = np.repeat(starts + leading - stride * (np.cumsum(degree) - degree), degree)
            places += stride * np.arange(len(places))
            neighbours = words.take(places)
            if header.weighted:
                weights.append(parser.parse(words.take(places + 1), entry_lines, faults))
        targets.append(as_positions(neighbours, header.vertices, entry_lines, faults))
        attributes.append(
            [vertex_parser.parse(words.take(starts + index), lines, faults) for index in range(leading)]
        )
        degrees.append(degree)
        vertex_lines.append(lines)
        seen += len(rows)
    faults.check()
    target = np.concatenate([np.empty(0, np.uint32), *targets])
    # Editors strip the empty lines that stand for isolated vertices at the end.
    if seen < header.vertices and (leading or len(target) != 2 * header.edges):
        raise InputError(
            f"line {header.line} declares {header.vertices:,} vertices, but the file ends after {seen:,}"
        )
    origin = np.repeat(np.arange(seen, dtype=np.uint32), np.concatenate([np.empty(0, int), *degrees]))
    weight = np.concatenate(weights) if weights else None
    if (upper := _upper_triangle(origin, target, weight)) is None:
        unmatched = _first_unmatched(origin, target, weight)
        one, other = int(origin[unmatched]), int(target[unmatched])
        raise InputError(
            f"line {np.concatenate(vertex_lines)[one]}: vertex {one + 1} lists {other + 1}, "
            f"which does not list it back{' with the same weight' if header.weighted else ''}"
        )
    ids = pa.array(np.arange(1, header.vertices + 1))
    draft = symmetric_matrix_draft(ids, *upper)
    found, loops = draft.rows, int(np.count_nonzero(draft.source == draft.target))
    if not found - loops <= header.edges <= found:
        raise InputError(
            f"line {header.line} declares {counted(header.edges, 'edge')}, but there are {found:,}"
        )
    for index, name in enumerate(header.attributes if seen else ()):
        draft.attributes[name] = pa.array(np.concatenate([block[index] for block in attributes]))
    return draft


def _split(block: TextBlock) -> tuple[TextBlock, pa.Array, Offsets, pa.Array]:
    """Split a block into words. If all are whole numbers they are converted too, on the same thread."""
    words, counts, lines = split_words(block)
    with suppress(pa.ArrowInvalid):
        words = words.cast(pa.int64())
    return block, words, counts, lines


def _read_header(source: Source) -> _Header:
    # Unlike `Source.lines`, this does not split a whole block to get at its first lines.
    lines = (pair for block in source.blocks() for pair in enumerate(BytesIO(block.data), block.line))
    for line, data in lines:
        text = data.decode().removesuffix("\n")
        if text.strip() and not text.lstrip().startswith("%"):
            if not (match := _HEADER.fullmatch(text)):
                raise InputError(f"line {line}: expected the counts of vertices and edges, not {shown(text)}")
            sizes, vertex_weights, edge_weights = (flag == "1" for flag in (match[3] or "").zfill(3))
            count = max(int(match[4] or 1), 1) if vertex_weights else 0
            names = ["size"] * sizes + [f"weight{index + 1}" if index else "weight" for index in range(count)]
            return _Header(line, int(match[1]), int(match[2]), names, edge_weights)
    raise InputError("the file is empty: it has no vertices")


def _upper_triangle(origin: Indices, target: Indices, weights: Floats | None) -> _Entries | None:
    """Return the entries on and above the diagonal, or None unless those below it mirror them."""

    def half(one: Indices, other: Indices) -> tuple[_Entries, NDArray[np.uint64], Floats]:
        rows = np.flatnonzero(one <= other)
        entries = one.take(rows), other.take(rows), None if weights is None else weights.take(rows)
        keys = edge_keys(*entries[:2], directed=True)
        values = np.empty(0) if entries[2] is None else entries[2].take(keys.argsort())
        keys.sort()
        if len(values) and (keys[1:] == keys[:-1]).any():
            values = values[np.lexsort((values, keys))]
        return entries, keys, values

    with ThreadPoolExecutor(min(usable_cores(), 2)) as pool:
        each = pool.map if len(origin) > _FEW_ENTRIES else map
        upper, lower = each(half, (origin, target), (target, origin))
    return upper[0] if all(map(np.array_equal, upper[1:], lower[1:])) else None


def _first_unmatched(origin: Indices, target: Indices, weights: Floats | None) -> int:
    """Return the index of an entry that has no equal entry in the opposite direction. There must be one."""
    forward, backward = edge_keys(origin, target, directed=True), edge_keys(target, origin, directed=True)
    values = np.ones(len(origin)) if weights is None else weights
    ahead, behind = np.lexsort((values, forward)), np.lexsort((values, backward))
    differ = np.flatnonzero((forward[ahead] != backward[behind]) | (values[ahead] != values[behind]))
    one, other = ahead[differ[0]], behind[differ[0]]
    return int(one if forward[one] <= backward[other] else other)
