"""Pajek networks: arcs and edges as pairs, lists or a matrix, with one mode or two."""

import re
from array import array

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.draft import Draft
from cutset.io.faults import Faults, shown
from cutset.io.matrices import settle_direction
from cutset.io.options import ReadOptions
from cutset.io.records import LABELS_NOTE, use_labels
from cutset.io.source import Source
from cutset.io.tables.values import WeightParser, as_ids, as_positions
from cutset.io.vertices import draft_from_listed

_COUNTS = re.compile(r"\s*\*vertices\s+(\d{1,30})(?:\s+(\d{1,30}))?\s*", re.ASCII | re.IGNORECASE)
_VERTEX = re.compile(r'\s*(\d{1,30})(?:\s+(?:"(.*?)"(?!\S)|([^"\s]\S*))|\s*$)', re.ASCII)
_LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_PROJECT_PARTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


class _Reader:
    def __init__(self, source: Source) -> None:
        self.count, self.first_mode = -1, 0
        self.labels: dict[int, str] = {}
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.weights: list[str] = []
        self.lines, self.kinds = array("q"), array("b")
        """Each link's line, and the index of its section in `_LINKS`."""
        self._source, self._section, self._cells, self._section_line = source, "", 0, 0

    def read(self) -> None:
        for line, text in self._source.lines():
            words = text.split()
            if not words or words[0].startswith(("%", "#")):
                continue
            if words[0].startswith("*"):
                self._close_section()
                self._open_section(line, words[0].lower(), text)
            elif self._section in ("*arcs", "*edges"):
                # What follows the ends is a weight, or else says how to draw the link.
                drawn = len(words) == 2 or (len(words) > 3 and words[2].isalpha() and len(words[2]) < 3)
                self._add(line, words[0], "".join(words[1:2]), "1" if drawn or len(words) < 3 else words[2])
            elif self._section in ("*arcslist", "*edgeslist"):
                for word in words[1:]:
                    self._add(line, words[0], word, "1")
            elif self._section == "*matrix":
                self._add_cells(line, words)
            elif self._section == "*vertices":
                self._add_vertex(line, text)
            elif self._section not in _PROJECT_PARTS:
                raise InputError(f"line {line}: expected *Vertices, not {shown(text)}")
        self._close_section()

    def _open_section(self, line: int, name: str, text: str) -> None:
        if name == "*vertices" and self._section in _PROJECT_PARTS:
            return
        if name == "*vertices":
            if self.count >= 0:
                raise InputError(f"line {line}: the file holds more than one network")
            if not (counts := _COUNTS.fullmatch(text)) or int(counts[2] or 0) > int(counts[1]):
                raise InputError(f"line {line}: expected *Vertices and their number, not {shown(text)}")
            self.count, self.first_mode = int(counts[1]), int(counts[2] or 0)
            self._source.check_vertices(self.count)
        elif name not in (*_LINKS, *_PROJECT_PARTS, "*network"):
            raise InputError(f"line {line}: {shown(name)} is not a section of a Pajek file")
        elif name in _LINKS and self.count < 1:
            raise InputError(f"line {line}: {name} comes before any *Vertices")
        self._section, self._section_line, self._cells = name, line, 0

    def _close_section(self) -> None:
        expected = (self.first_mode or self.count) * (self.count - self.first_mode)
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

    def _add_cells(self, line: int, words: list[str]) -> None:
        for cell, word in enumerate(words, self._cells):
            if word.strip("0."):
                row, column = divmod(cell, max(self.count - self.first_mode, 1))
                self._add(line, str(row + 1), str(self.first_mode + column + 1), word)
        self._cells += len(words)

    def _add(self, line: int, source: str, target: str, weight: str) -> None:
        self.sources.append(source)
        self.targets.append(target)
        self.weights.append(weight)
        self.lines.append(line)
        self.kinds.append(_LINKS.index(self._section))


def read(source: Source, options: ReadOptions) -> Draft:
    reader, faults = _Reader(source), Faults()
    reader.read()
    if reader.count < 1:
        raise InputError("the file is empty: it has no vertices")
    lines, kinds = np.array(reader.lines, np.int64), np.array(reader.kinds, np.int8)
    origin, target = (
        as_positions(pa.array(ends, pa.large_string()), reader.count, lines, faults)
        for ends in (reader.sources, reader.targets)
    )
    weights = None
    if options.weighted is not False:
        weights = WeightParser(options.decimal or ".").parse(
            pa.array(reader.weights, pa.large_string()), lines, faults
        )
    rows = reader.first_mode if 0 < reader.first_mode < reader.count else None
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
        draft = draft_from_listed(as_ids(labels), origin, target, weights, rows, {"id": numbers})
        draft.notes.append(LABELS_NOTE)
    else:
        draft = draft_from_listed(
            numbers, origin, target, weights, rows, {} if labels is None else {"label": labels}
        )
    if len(kinds) and (kinds == _LINKS.index("*matrix")).all() and rows is None:
        return settle_direction(draft)
    draft.declare_direction(np.isin(kinds, [_LINKS.index("*edges"), _LINKS.index("*edgeslist")]))
    return draft
