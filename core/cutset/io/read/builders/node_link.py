"""Building a draft from a document that lists vertices and edges one by one, each with its attributes."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.tables.columns import EdgeColumns, find_weight
from cutset.io.read.tables.conversions import as_attribute
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import counted, shown

LABELS_NOTE = "vertices go by their labels; --vertex-ids id uses their numbers"
_MAX_ATTRIBUTES = 1000


class _SparseColumns:
    """The attributes of vertices or of edges, as columns of text in which most rows may have no value."""

    def __init__(self) -> None:
        self.columns: dict[str, tuple[list[int], list[str]]] = {}
        self.defaults: dict[str, str] = {}

    def add(self, row: int, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name not in self.columns:
                if len(self.columns) == _MAX_ATTRIBUTES:
                    raise InputError(f"there are more than the limit of {_MAX_ATTRIBUTES:,} attributes")
                self.columns[name] = [], []
            rows, cells = self.columns[name]
            rows.append(row)
            cells.append(value)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.defaults]))

    def column(self, name: str, length: int) -> pa.Array:
        rows, cells = self.columns.get(name, ([], []))
        places = np.full(length, len(cells))
        places[rows] = np.arange(len(cells))
        return pa.array([*cells, self.defaults.get(name)], pa.large_string()).take(places)


class NodeLinkBuilder:
    """Collects vertices and edges as text, each with the line or item that it came from."""

    def __init__(self, options: ReadOptions, new_sink: SinkFactory, unit: str = "line") -> None:
        self.vertex_attributes, self.edge_attributes = _SparseColumns(), _SparseColumns()
        self.text_attributes: set[str] = set()
        """The vertex attributes that the file declares to be text, whatever they look like."""
        self.ids: list[str] = []
        self._options, self._new_sink, self._unit = options, new_sink, unit
        self._vertex_lines: list[int] = []
        self._sources: list[str] = []
        self._targets: list[str] = []
        self._edge_lines: list[int] = []
        self._directions: list[bool | None] = []

    def add_vertex(self, line: int, vertex: str | None, attributes: Mapping[str, str]) -> None:
        if not vertex:
            raise InputError(f"{self._unit} {line}: the vertex has no id")
        self.vertex_attributes.add(len(self.ids), attributes)
        self.ids.append(vertex)
        self._vertex_lines.append(line)

    def add_edge(
        self,
        line: int,
        source: str | None,
        target: str | None,
        attributes: Mapping[str, str],
        directed: bool | None = None,
    ) -> None:
        self.edge_attributes.add(len(self._sources), attributes)
        self._sources.append(source or "")
        self._targets.append(target or "")
        self._edge_lines.append(line)
        self._directions.append(directed)

    def finish(self, *, directed: bool | None, prefer_labels: bool = False) -> Draft:
        """Build the draft.

        `directed` applies to the edges that do not give their own direction. With `prefer_labels`, vertices
        are identified by their labels unless the options say otherwise.
        """
        ids, source, target = (
            pa.array(cells, pa.large_string()) for cells in (self.ids, self._sources, self._targets)
        )
        attributes = {
            name: self.vertex_attributes.column(name, len(ids)) for name in self.vertex_attributes.names
        }
        notes = []
        if len(ids):
            ends = self._find_ends(ids, source, target)
            if use_labels(attributes.get("label"), self._options, preferred=prefer_labels):
                ids, attributes["id"] = attributes.pop("label"), ids
                source, target = (ids.take(end).fill_null("") for end in ends)
                notes.append(LABELS_NOTE)
        ids, source, target = map(as_ids, (ids, source, target))
        draft = self._edge_draft(source, target)
        draft.notes += notes
        draft.directed = directed
        if any(flag is not None for flag in self._directions):
            flags = [directed if flag is None else flag for flag in self._directions]
            draft.declare_direction(~np.array(flags, bool))
        if len(ids):
            for name in attributes.keys() - self.text_attributes:
                attributes[name] = as_attribute(attributes[name])
            add_vertices(draft, ids, attributes)
        return draft

    def _find_ends(self, ids: pa.Array, *ends: pa.Array) -> list[pa.Array]:
        """Return each end's position in `ids`. Refuse a vertex that is declared twice, or not at all."""
        faults = FaultLog(self._unit)
        repeats = np.flatnonzero(pc.index_in(ids, ids).to_numpy() != np.arange(len(ids)))
        if len(repeats):
            cause = f"the vertex {shown(self.ids[repeats[0]])} is declared twice"
            faults.add("repeat", self._vertex_lines[repeats[0]], cause, len(repeats))
        places = [pc.index_in(end, ids) for end in ends]
        for end, place in zip(ends, places, strict=True):
            if len(unknown := np.flatnonzero(pc.and_(place.is_null(), pc.not_equal(end, "")))):
                cause = f"the edge names {shown(end[unknown[0]].as_py())}, which is not a declared vertex"
                faults.add("unknown", self._edge_lines[unknown[0]], cause, len(unknown))
        faults.check()
        return places

    def _edge_draft(self, source: pa.Array, target: pa.Array) -> Draft:
        names = ["source", "target", *self.edge_attributes.names]
        weight = find_weight(names[2:], range(len(names) - 2), self._options)
        columns = EdgeColumns(names, 0, 1, None if weight is None else weight + 2)
        cells = [source, target]
        if columns.weight is not None:
            weights = self.edge_attributes.column(names[columns.weight], len(source))
            if weights.null_count:
                columns.notes.append(f"{counted(weights.null_count, 'edge')} without a weight count as 1")
            cells.append(weights.fill_null("1"))
        table = EdgeTableBuilder(columns, self._options, self._new_sink, unit=self._unit)
        table.add(cells, self._edge_lines)
        return table.finish()


def use_labels(labels: pa.Array | None, options: ReadOptions, *, preferred: bool) -> bool:
    """Whether to identify vertices by their labels. That needs a distinct label on every vertex."""
    usable = labels is not None and (
        pc.not_equal(labels, "").true_count == len(labels) == pc.count_distinct(labels).as_py()
    )
    if options.vertex_ids == "label" and not usable:
        raise InputError("labels cannot identify the vertices: some are missing or repeated")
    return usable and (options.vertex_ids or ("label" if preferred else "id")) == "label"
