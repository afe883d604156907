"""Pajek networks: arcs and edges as pairs, lists or a matrix, with one mode or two."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError
from cutset.core.graph.graph import SIDES
from cutset.io.read.builders.matrix import infer_direction
from cutset.io.read.builders.node_link import LABELS_NOTE, use_labels
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import split_words
from cutset.io.read.tables.conversions import as_positions
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import shown

_COUNTS = re.compile(r"\s*\*vertices\s+(\d{1,30})(?:\s+(\d{1,30}))?\s*", re.ASCII | re.IGNORECASE)
_VERTEX = re.compile(r'\s*(\d{1,30})(?:\s+(?:"(.*?)"(?!\S)|([^"\s]\S*))|\s*$)', re.ASCII)
_HEADING = re.compile(rb"(?m)^[ \t]*(\*.*)\n")
_LINK_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_IGNORED_SECTIONS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
"""The sections of a Pajek project file that are not part of the network."""


class _Links(NamedTuple):
    """Consecutive links of one section, still as text."""

    section: str
    lines: Offsets
    sources: pa.Array
    targets: pa.Array
    weights: pa.Array


_NO_LINKS = _Links("*edges", np.empty(0, np.int64), *[pa.array([], pa.large_string())] * 3)


class _Reader:
    """Collects the labels and links of a file, one section after another."""

    def __init__(self, source: Source) -> None:
        self.count, self.first_mode_count = -1, 0
        self.labels: dict[int, str] = {}
        self.links: list[_Links] = []
        self._source, self._section, self._cells, self._section_line = source, "", 0, 0

    def read(self) -> None:
        for line, data in self._source.blocks():
            # Splitting on a pattern with a group puts the headings at the odd places.
            for place, text in enumerate(_HEADING.split(data) if b"*" in data else [data]):
                if place % 2:
                    self._close_section()
                    self._open_section(line, text.split()[0].decode().lower(), text.decode())
                elif text and self._section not in _IGNORED_SECTIONS:
                    self._read_rows(TextBlock(line, text))
                line += place % 2 + text.count(b"\n")
        self._close_section()

    def _read_rows(self, block: TextBlock) -> None:
        words, counts, texts = split_words(block)
        rows = np.flatnonzero(pc.match_substring_regex(texts, "^[^%#]"))
        starts, counts, lines = (np.cumsum(counts) - counts)[rows], counts[rows], block.line + rows
        if self._section in ("*arcs", "*edges"):
            self._add_pairs(words, starts, counts, lines)
        elif self._section in _LINK_SECTIONS:
            row = np.repeat(np.arange(len(rows)), counts)
            places = np.arange(len(row)) + (starts - (np.cumsum(counts) - counts))[row]
            if self._section == "*matrix":
                self._add_cells(words.take(places), lines[row])
            else:
                row, places = row[places > starts[row]], places[places > starts[row]]
                ones = pa.repeat(pa.scalar("1", words.type), len(row))
                self._add(lines[row], words.take(starts[row]), words.take(places), ones)
        else:
            for line, text in zip(lines.tolist(), texts.take(rows).to_pylist(), strict=True):
                if self._section != "*vertices":
                    raise InputError(f"line {line}: expected *Vertices, not {shown(text)}")
                self._add_vertex(line, text)

    def _open_section(self, line: int, name: str, text: str) -> None:
        if name == "*vertices" and self._section in _IGNORED_SECTIONS:
            return
        if name == "*vertices":
            if self.count >= 0:
                raise InputError(f"line {line}: the file holds more than one network")
            if not (counts := _COUNTS.fullmatch(text)) or int(counts[2] or 0) > int(counts[1]):
                raise InputError(f"line {line}: expected *Vertices and their number, not {shown(text)}")
            self.count, self.first_mode_count = int(counts[1]), int(counts[2] or 0)
            self._source.check_vertices(self.count)
        elif name not in (*_LINK_SECTIONS, *_IGNORED_SECTIONS, "*network"):
            raise InputError(f"line {line}: {shown(name)} is not a section of a Pajek file")
        elif name in _LINK_SECTIONS and self.count < 1:
            raise InputError(f"line {line}: {name} comes before any *Vertices")
        self._section, self._section_line, self._cells = name, line, 0

    def _close_section(self) -> None:
        expected = (self.first_mode_count or self.count) * (self.count - self.first_mode_count)
        if self._section == "*matrix" and self._cells != expected:
            raise InputError(
                f"line {self._section_line}: the matrix has {self._cells:,} of its {expected:,} cells"
            )

    def _add_vertex(self, line: int, text: str) -> None:
        if not (vertex := _VERTEX.match(text)) or not 1 <= int(vertex[1]) <= self.count:
            raise InputError(
                f"line {line}: expected a number from 1 to {self.count:,} and a label, not {shown(text)}"
            )
        if int(vertex[1]) in self.labels:
            raise InputError(f"line {line}: the vertex {vertex[1]} is declared twice")
        self.labels[int(vertex[1])] = vertex[2] or vertex[3] or ""

    def _add_pairs(self, words: pa.Array, starts: Offsets, counts: Offsets, lines: Offsets) -> None:
        second, third = (words.take(pa.array(starts + place, mask=counts <= place)) for place in (1, 2))
        # The third word is a weight, unless it starts a drawing option such as "c Red".
        is_style = pc.and_(pc.match_substring_regex(third, "^[A-Za-z]{1,2}$"), counts > 3)
        self._add(
            lines, words.take(starts), second.fill_null(""), pc.if_else(is_style, None, third).fill_null("1")
        )

    def _add_cells(self, words: pa.Array, lines: Offsets) -> None:
        filled = np.flatnonzero(pc.not_equal(pc.ascii_trim(words, "0."), ""))
        row, column = np.divmod(self._cells + filled, max(self.count - self.first_mode_count, 1))
        ends = (pa.array(end + 1).cast(words.type) for end in (row, self.first_mode_count + column))
        self._add(lines[filled], next(ends), next(ends), words.take(filled))
        self._cells += len(words)

    def _add(self, lines: Offsets, sources: pa.Array, targets: pa.Array, weights: pa.Array) -> None:
        self.links.append(_Links(self._section, lines, sources, targets, weights))


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader, faults = _Reader(source), FaultLog()
    reader.read()
    if reader.count < 1:
        raise InputError("the file is empty: it has no vertices")
    sections, line_blocks, *columns = zip(_NO_LINKS, *reader.links, strict=True)
    lines, (sources, targets, cells) = np.concatenate(line_blocks), map(pa.concat_arrays, columns)
    kinds = np.repeat([_LINK_SECTIONS.index(section) for section in sections], list(map(len, line_blocks)))
    origin, target = (as_positions(ends, reader.count, lines, faults) for ends in (sources, targets))
    weights = None
    if options.weighted is not False:
        weights = WeightParser(options.decimal or ".", signed=options.signed).parse(cells, lines, faults)
    rows = reader.first_mode_count if 0 < reader.first_mode_count < reader.count else None
    if rows is not None:
        origin, target = np.minimum(origin, target), np.maximum(origin, target)
        if len(inside := np.flatnonzero((origin >= rows) | (target < rows))):
            faults.add("mode", int(lines[inside[0]]), "the link joins two vertices of one mode", len(inside))
    faults.check()
    numbers, labels = pa.array(np.arange(1, reader.count + 1)), None
    if any(reader.labels.values()):
        places = np.full(reader.count, len(reader.labels))
        places[np.array(list(reader.labels)) - 1] = np.arange(len(reader.labels))
        labels = pa.array([*reader.labels.values(), None], pa.large_string()).take(places)
    if use_labels(labels, options, preferred=True):
        ids, attributes, notes = as_ids(labels), {"id": numbers}, [LABELS_NOTE]
    else:
        ids, attributes, notes = numbers, {} if labels is None else {"label": labels}, []
    if rows is not None:
        attributes["side"] = pa.array(SIDES).take(np.repeat([0, 1], [rows, reader.count - rows]))
    draft = Draft(ids, origin, target, weights, rows, notes=notes)
    add_vertices(draft, ids, attributes)
    if len(kinds) and (kinds == _LINK_SECTIONS.index("*matrix")).all() and rows is None:
        return infer_direction(draft)
    draft.declare_direction(
        np.isin(kinds, [_LINK_SECTIONS.index("*edges"), _LINK_SECTIONS.index("*edgeslist")])
    )
    return draft
