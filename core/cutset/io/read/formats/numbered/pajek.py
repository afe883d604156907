"""Pajek networks: arcs and edges as pairs, lists or a matrix, with one mode or two.

Infomap's dialect is read too. It has `*Links` and `*Bipartite`, may leave out the number of vertices, and may
number them in any way.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Offsets
from cutset.core.errors import InputError
from cutset.io.read.builders.matrix import infer_direction
from cutset.io.read.builders.vertex_attributes import name_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.formats.words import nth_words, spread
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.cells import split_words
from cutset.io.read.tables.conversions import as_positions, count_lines
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.messages import shown

_COUNTS = re.compile(r"\S+(?:\s+(\d{1,30})(?:\s+(\d{1,30}))?)?\s*(?:[#%].*)?", re.ASCII)
_VERTEX = re.compile(r'\s*(\d{1,18})(?:\s+(?:"(.*?)"(?!\S)|([^"\s]\S*))|\s*$)', re.ASCII)
_HEADING = re.compile(rb"(?m)^[ \t]*(\*.*)\n")
_PAIR_SECTIONS = ("*arcs", "*edges", "*links", "*bipartite")
_LINK_SECTIONS = (*_PAIR_SECTIONS, "*arcslist", "*edgeslist", "*matrix")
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
        self.count: int | None = None
        """The declared number of vertices, if the file gives one."""
        self.first_mode_count = 0
        self.second_mode_start: int | None = None
        """The number of the first vertex of the second mode, which `*Bipartite` gives."""
        self.labels: dict[int, str] = {}
        self.stray: tuple[int, str] | None = None
        """The first line that declares a vertex whose number is not from 1 to `count`."""
        self.links: list[_Links] = []
        self._source, self._section, self._cells, self._section_line = source, "", 0, 0
        self._has_vertices = False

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
        if self._section in _PAIR_SECTIONS:
            self._add_pairs(words, starts, counts, lines)
        elif self._section == "*matrix":
            places, row = spread(starts, counts)
            self._add_cells(words.take(places), lines[row])
        elif self._section in _LINK_SECTIONS:
            places, row = spread(starts + 1, counts - 1)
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
            if self._has_vertices:
                raise InputError(f"line {line}: the file holds more than one network")
            if not (counts := _COUNTS.fullmatch(text)) or int(counts[2] or 0) > int(counts[1] or 0):
                raise InputError(f"line {line}: expected *Vertices and their number, not {shown(text)}")
            self.count = int(counts[1]) if counts[1] else None
            self.first_mode_count = int(counts[2] or 0)
            self._has_vertices = True
            self._source.check_vertices(self.count or 0)
        elif name not in (*_LINK_SECTIONS, *_IGNORED_SECTIONS, "*network"):
            raise InputError(f"line {line}: {shown(name)} is not a section of a Pajek file")
        elif name in _LINK_SECTIONS and (not self._has_vertices or self.count == 0):
            raise InputError(f"line {line}: {name} comes before any *Vertices")
        elif name == "*matrix" and self.count is None:
            raise InputError(f"line {line}: a matrix needs the number of vertices after *Vertices")
        elif name == "*bipartite":
            if not (counts := _COUNTS.fullmatch(text)) or not counts[1]:
                raise InputError(f"line {line}: expected *Bipartite and the first vertex of the second mode")
            self.second_mode_start = int(counts[1])
        self._section, self._section_line, self._cells = name, line, 0

    def _close_section(self) -> None:
        count = self.count or 0
        expected = (self.first_mode_count or count) * (count - self.first_mode_count)
        if self._section == "*matrix" and self._cells != expected:
            raise InputError(
                f"line {self._section_line}: the matrix has {self._cells:,} of its {expected:,} cells"
            )

    def _add_vertex(self, line: int, text: str) -> None:
        if not (vertex := _VERTEX.match(text)):
            raise InputError(f"line {line}: expected the number of a vertex and its label, not {shown(text)}")
        if self.count is not None and not 1 <= int(vertex[1]) <= self.count:
            self.stray = self.stray or (line, text)
        if int(vertex[1]) in self.labels:
            raise InputError(f"line {line}: the vertex {vertex[1]} is declared twice")
        self.labels[int(vertex[1])] = vertex[2] or vertex[3] or ""

    def _add_pairs(self, words: pa.Array, starts: Offsets, counts: Offsets, lines: Offsets) -> None:
        second, third = (nth_words(words, starts, counts, place) for place in (1, 2))
        # The third word is a weight, unless it starts a drawing option such as "c Red".
        is_style = pc.and_(pc.match_substring_regex(third, "^[A-Za-z]{1,2}$"), counts > 3)
        self._add(
            lines, words.take(starts), second.fill_null(""), pc.if_else(is_style, None, third).fill_null("1")
        )

    def _add_cells(self, words: pa.Array, lines: Offsets) -> None:
        filled = np.flatnonzero(pc.not_equal(pc.ascii_trim(words, "0."), ""))
        row, column = np.divmod(self._cells + filled, max((self.count or 0) - self.first_mode_count, 1))
        ends = (pa.array(end + 1).cast(words.type) for end in (row, self.first_mode_count + column))
        self._add(lines[filled], next(ends), next(ends), words.take(filled))
        self._cells += len(words)

    def _add(self, lines: Offsets, sources: pa.Array, targets: pa.Array, weights: pa.Array) -> None:
        self.links.append(_Links(self._section, lines, sources, targets, weights))


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    reader, faults = _Reader(source), FaultLog()
    reader.read()
    sections, line_blocks, *columns = zip(_NO_LINKS, *reader.links, strict=True)
    lines, (sources, targets, cells) = np.concatenate(line_blocks), map(pa.concat_arrays, columns)
    kinds = np.repeat([_LINK_SECTIONS.index(section) for section in sections], list(map(len, line_blocks)))
    numbers, (origin, target) = _number_vertices(reader, [sources, targets], lines, faults)
    weights = None
    if options.weighted is not False:
        weights = WeightParser(options.decimal or ".", signed=options.signed).parse(cells, lines, faults)
    first_mode_count = reader.first_mode_count
    if reader.second_mode_start is not None:
        first_mode_count = int(np.count_nonzero(numbers < reader.second_mode_start))
    rows = first_mode_count if 0 < first_mode_count < len(numbers) else None
    if rows is not None:
        origin, target = np.minimum(origin, target), np.maximum(origin, target)
        if len(inside := np.flatnonzero((origin >= rows) | (target < rows))):
            faults.add("mode", int(lines[inside[0]]), "the link joins two vertices of one mode", len(inside))
    faults.check()
    places = np.full(len(numbers), len(reader.labels))
    places[np.searchsorted(numbers, list(reader.labels))] = np.arange(len(reader.labels))
    draft = Draft(pa.array(numbers), origin, target, weights, rows)
    name_vertices(draft, pa.array([*reader.labels.values(), None], pa.large_string()).take(places), options)

    def are_in(*sections: str) -> NDArray[np.bool_]:
        return np.isin(kinds, [_LINK_SECTIONS.index(section) for section in sections])

    if len(kinds) and are_in("*matrix").all() and rows is None:
        return infer_direction(draft)
    # Infomap takes the direction of its links from an option, so the file declares none.
    if not (len(kinds) and are_in("*links").all()):
        draft.declare_direction(~are_in("*arcs", "*arcslist", "*matrix"))
    return draft


def _number_vertices(
    reader: _Reader, ends: list[pa.Array], lines: Offsets, faults: FaultLog
) -> tuple[Offsets, list[Indices]]:
    """Return the vertices' numbers in order, and the position among them of each of the links' ends."""
    if reader.count and not reader.stray:
        positions = [as_positions(cells, reader.count, lines, faults) for cells in ends]
        return np.arange(1, reader.count + 1), positions
    if reader.stray and len(reader.labels) != reader.count:
        line, text = reader.stray
        raise InputError(f"line {line}: expected a number from 1 to {reader.count:,}, not {shown(text)}")
    numbers = np.array(sorted(reader.labels), np.int64)
    if reader.count is None:
        linked = pa.concat_arrays(ends).unique()
        linked = linked.filter(pc.match_substring_regex(linked, r"^\d{1,18}$"))
        numbers = np.union1d(numbers, linked.cast(pa.int64()).to_numpy())
    if not len(numbers):
        raise InputError("the file is empty: it has no vertices")
    found = [pc.index_in(cells, pa.array(numbers).cast(cells.type)) for cells in ends]
    for cells, places in zip(ends, found, strict=True):
        if len(bad := np.flatnonzero(places.is_null())):
            cause = f"expected the number of a vertex, not {shown(cells[bad[0]].as_py())}"
            faults.add("id", int(lines[bad[0]]), cause, count_lines(lines, bad))
    return numbers, [places.fill_null(0).to_numpy().astype(np.uint32) for places in found]
