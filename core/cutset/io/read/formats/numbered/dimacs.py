"""DIMACS: a problem line with the numbers of vertices and edges, then a line for each edge or arc.

The colouring, clique, shortest-path and flow challenges start such lines with a letter. PACE leaves it out.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats
from cutset.core.errors import InputError
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.words import nth_words
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source
from cutset.io.read.tables.cells import blocks_from, map_blocks, split_words
from cutset.io.read.tables.columns import EdgeColumns, unused_numbers_warning
from cutset.io.read.tables.conversions import as_positions
from cutset.io.read.tables.names import find_column
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import counted, shown

_PROBLEM = re.compile(r"\s*p\s+([a-z][\w-]*)\s+(\d{1,30})\s+(\d{1,30})\s*", re.ASCII | re.IGNORECASE)
_NOT_GRAPHS = {"cnf": "a Boolean formula", "wcnf": "a Boolean formula", "hs": "a hypergraph"}
_COMMENT_MARKS = "cC#%"
_LETTERS = "eEaA0123456789nNdvx" + _COMMENT_MARKS
"""What a line may start with: an edge, an arc, a bare pair, a vertex, geometry or a comment."""
_FLOW_COLUMNS = ["source", "target", "lower", "capacity", "cost"]
_WITH_VERTEX_WEIGHTS = ("edge", "edges", "col", "clq")
"""The problems in which a line `n ID VALUE` gives a weight. In the others it marks a source or a sink."""


class _Problem(NamedTuple):
    line: int
    kind: str
    vertices: int
    edges: int


def starts_with_long_comment(top: str, suffix: str) -> bool:
    """Whether a file that is named like DIMACS has only its comments as far as detection looks."""
    is_named = suffix in (".col", ".clq", ".gr", ".dimacs", ".max", ".min")
    return is_named and all(text.split()[:1] in ([], ["c"]) for text in top.split("\n"))


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    problem = _read_problem(source)
    source.check_vertices(problem.vertices)
    columns, faults = _columns(problem, options), FaultLog()
    parser, vertex_parser = WeightParser(".", signed=options.signed), WeightParser(".", signed=None)
    origins, targets = [np.empty(0, np.uint32)], [np.empty(0, np.uint32)]
    weights, are_edges, is_weighted = [np.empty(0)], [np.empty(0, bool)], False
    vertex_weights: Floats | None = None
    blocks = blocks_from(source.blocks(), problem.line + 1)
    for block, words, counts, texts in map_blocks(lambda block: (block, *split_words(block)), blocks):
        rows = np.flatnonzero(counts)
        starts, counts, lines = (np.cumsum(counts) - counts)[rows], counts[rows], block.line + rows
        letters = pc.utf8_slice_codeunits(words.take(starts), 0, 1)
        codes = pc.index_in(letters, pa.array(list(_LETTERS), letters.type)).fill_null(-1).to_numpy()
        is_link = (codes >= 0) & (codes < _LETTERS.index("n"))
        lettered = codes < _LETTERS.index("0")
        if len(bad := np.flatnonzero((codes < 0) | (is_link & (counts - lettered > len(columns.names))))):
            cause = (
                f"expected an edge, an arc, a vertex or a comment, not {shown(texts[rows[bad[0]]].as_py())}"
            )
            faults.add("line", int(lines[bad[0]]), cause, len(bad))
        links = (starts + lettered)[is_link], (counts - lettered)[is_link]
        for place, ends in enumerate((origins, targets)):
            cells = nth_words(words, *links, place).fill_null("")
            ends.append(as_positions(cells, problem.vertices, lines[is_link], faults))
        if columns.weight is not None:
            cells = nth_words(words, *links, columns.weight)
            is_weighted |= cells.null_count < len(cells)
            weights.append(parser.parse(cells.fill_null("1"), lines[is_link], faults))
        are_edges.append(~np.isin(codes[is_link], [_LETTERS.index("a"), _LETTERS.index("A")]))
        is_vertex = np.isin(codes, [_LETTERS.index("n"), _LETTERS.index("N")])
        if problem.kind in _WITH_VERTEX_WEIGHTS and is_vertex.any():
            numbers, cells = (
                nth_words(words, starts[is_vertex], counts[is_vertex], place) for place in (1, 2)
            )
            positions = as_positions(numbers.fill_null(""), problem.vertices, lines[is_vertex], faults)
            values = vertex_parser.parse(cells.fill_null("1"), lines[is_vertex], faults)
            vertex_weights = np.ones(problem.vertices) if vertex_weights is None else vertex_weights
            if not faults:
                vertex_weights[positions] = values
    faults.check()
    ids = pa.array(np.arange(1, problem.vertices + 1))
    draft = Draft(ids, np.concatenate(origins), np.concatenate(targets), warnings=columns.warnings)
    draft.weights = np.concatenate(weights) if is_weighted else None
    draft.declare_direction(np.concatenate(are_edges))
    if vertex_weights is not None:
        draft.attributes["weight"] = pa.array(vertex_weights)
    _check_count(problem, draft)
    return draft


def _read_problem(source: Source) -> _Problem:
    for line, text in source.lines():
        if text.strip() and text.lstrip()[0] not in _COMMENT_MARKS:
            if not (match := _PROBLEM.fullmatch(text)):
                raise InputError(f"line {line}: expected DIMACS's 'p edge VERTICES EDGES', not {shown(text)}")
            if (kind := match[1].lower()) in _NOT_GRAPHS:
                raise InputError(f"line {line}: this DIMACS file holds {_NOT_GRAPHS[kind]}, not a graph")
            return _Problem(line, kind, int(match[2]), int(match[3]))
    raise InputError("the file is empty: it has no vertices")


def _columns(problem: _Problem, options: ReadOptions) -> EdgeColumns:
    """Return the fields of an edge. A minimum-cost flow has three numbers, of which none is the weight."""
    if problem.kind != "min":
        return EdgeColumns(["source", "target", "weight"], 0, 1, None if options.weighted is False else 2)
    columns = EdgeColumns(_FLOW_COLUMNS, 0, 1)
    if options.weight_column is not None:
        columns.weight = 2 + find_column(_FLOW_COLUMNS[2:], options.weight_column)
    elif options.weighted is not False:
        columns.warnings.append(unused_numbers_warning(_FLOW_COLUMNS[2:]))
    return columns


def _check_count(problem: _Problem, draft: Draft) -> None:
    """Compare the edges with their declared number. Published files count or list each edge once or twice."""
    if draft.rows == problem.edges:
        return
    if not draft.directed and (2 * draft.rows == problem.edges or draft.rows == 2 * problem.edges):
        return
    mismatch = f"line {problem.line} declares {counted(problem.edges, 'edge')}, but there are {draft.rows:,}"
    if draft.rows < problem.edges:
        raise InputError(f"{mismatch}: the file may be cut short")
    draft.warnings.append(mismatch)
