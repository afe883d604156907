"""Building a draft from a document that lists vertices and edges one by one, each with its attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.errors import InputError
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.builders.vertex_attributes import LABELS_NOTE, add_vertices, use_labels
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.tables.columns import EdgeColumns, find_weight, guess_weight
from cutset.io.read.tables.conversions import Lines, as_attribute
from cutset.io.read.tables.names import normalised
from cutset.io.text.arrays import as_ids, group_places, is_empty
from cutset.io.text.messages import counted, shown

_MAX_ATTRIBUTES = 1000
_SAMPLE_CELLS = 1000
_DIRECTED = {
    **dict.fromkeys(("directed", "true", "yes", "1"), True),
    **dict.fromkeys(("undirected", "mutual", "false", "no", "0"), False),
}
_EDGE_KEYS = ("key", "networkxkey", "suid", "edgeid")
"""The normalised names under which programs number their edges. Such numbers are never weights."""


class Items:
    """The vertices or the edges of a document. Their fields are text, and an item may lack any of them."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        """The line that each item starts on."""
        self.defaults: dict[str, str] = {}
        self.declared_text: set[str] = set()
        """The fields that the file declares to be text, whatever they look like."""
        self._fields: dict[str, list[tuple[Offsets, pa.Array]]] = {}
        self._filled_bytes = 0
        """What the columns so far take for the items that lack their field, which took no room."""

    @classmethod
    def from_mappings(cls, lines: Lines, mappings: Iterable[Mapping[str, str]]) -> "Items":
        fields: dict[str, tuple[list[int], list[str]]] = {}
        for row, values in enumerate(mappings):
            for name, value in values.items():
                rows, cells = fields.get(name) or fields.setdefault(name, ([], []))
                rows.append(row)
                cells.append(value)
        items = cls(lines)
        for name, (rows, cells) in fields.items():
            items.add(name, np.array(rows), pa.array(cells, pa.large_string()))
        return items

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._fields, *self.defaults]))

    def add(self, name: str, rows: Offsets, cells: pa.Array) -> None:
        """Give some items a field. A later value replaces an earlier one, and a null is no value."""
        if cells.null_count:
            rows, cells = rows[np.flatnonzero(cells.is_valid())], cells.drop_null()
        if len(rows):
            self._fields.setdefault(name, []).append((rows, cells))
        check_attribute_count(len(self._fields))

    def add_by_key(self, rows: Offsets, keys: pa.Array, cells: pa.Array, names: Mapping[str, str]) -> None:
        """Add values that each have a key. `names` renames keys, and one renamed to "" is left out."""
        for key, places in group_places(keys.fill_null("")):
            if name := names.get(key, key):
                self.add(name, rows[places], cells.take(places))

    def column(self, name: str) -> pa.Array:
        """Return a field of every item, with its default or null for those that lack it."""
        parts = self._fields.get(name, [])
        cells = [*(cells for _, cells in parts), pa.array([self.defaults.get(name)], pa.large_string())]
        rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in parts)])
        self._filled_bytes += max(len(self) - len(rows), 0) * cells[-1].nbytes
        claim_memory(
            "filling in the attributes", 4 * self._filled_bytes, "leave out some attributes or defaults"
        )
        places = np.full(len(self), len(rows))
        places[rows] = np.arange(len(rows))
        return pa.concat_arrays(cells).take(places)

    def pop(self, name: str) -> pa.Array:
        """Return a field as `column` does, and remove it."""
        column = self.column(name)
        self._fields.pop(name, None)
        self.defaults.pop(name, None)
        return column

    def sample(self, name: str) -> list[str]:
        """Return the first values that a field is given."""
        return list(self._fields[name][0][1][:_SAMPLE_CELLS].to_pylist()) if name in self._fields else []


@dataclass
class NodeLinkGraph:
    """What a document says of its graph. `ids` is aligned with `vertices`, and the ends with `edges`."""

    vertices: Items
    ids: pa.Array
    edges: Items
    sources: pa.Array
    targets: pa.Array
    directed: bool | None = None
    """The direction of the edges that do not give their own."""
    edge_directed: pa.Array = field(default_factory=lambda: pa.nulls(0, pa.bool_()))
    """Whether each edge says that it is directed, or null if it does not say."""
    prefer_labels: bool = False
    """Whether vertices are identified by their labels, unless the options say otherwise."""
    allow_undeclared: bool = False
    """Whether an edge may bring in a vertex that is not declared, as it may in Gephi's formats."""
    unit: str = "line"


def declared_direction(word: str | None) -> bool | None:
    """Return whether the word by which a graph declares its direction means directed, if there is a word."""
    key = (word or "").strip().lower()
    if key and key not in _DIRECTED:
        raise InputError(f"the graph's direction {shown(word)} is neither directed nor undirected")
    return _DIRECTED.get(key)


def as_flags(cells: pa.Array) -> pa.Array:
    """Return such words as booleans. Any other is null, since programs keep kinds of edge in these fields."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.bool_())
    keys = pc.ascii_lower(pc.ascii_trim_whitespace(cells))
    return pa.array(_DIRECTED.values()).take(pc.index_in(keys, pa.array(_DIRECTED.keys(), cells.type)))


def node_link_draft(graph: NodeLinkGraph, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    if len(graph.ids):
        draft = _draft_with_vertices(graph, options, new_sink)
    else:
        ends = [as_ids(end.fill_null("")) for end in (graph.sources, graph.targets)]
        draft = _edge_draft(graph, ends, options, new_sink)
    draft.directed = graph.directed
    if graph.edge_directed.null_count < len(graph.edge_directed):
        flags = graph.edge_directed.fill_null(bool(graph.directed))
        draft.declare_direction(~flags.to_numpy(zero_copy_only=False))
    return draft


def _draft_with_vertices(graph: NodeLinkGraph, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    ids, ends, warnings = _find_ends(graph)
    undeclared = pa.nulls(len(ids) - len(graph.ids), pa.large_string())
    attributes = {
        name: pa.concat_arrays([graph.vertices.column(name), undeclared]) for name in graph.vertices.names
    }
    draft = _edge_draft(graph, ends, options, new_sink)
    draft.warnings += warnings
    if use_labels(attributes.get("label"), options, preferred=graph.prefer_labels):
        ids, attributes["id"] = attributes.pop("label"), ids
        draft.notes.append(LABELS_NOTE)
    for name in attributes.keys() - graph.vertices.declared_text:
        attributes[name] = as_attribute(attributes[name])
    # So far the draft's ids are positions among the vertices.
    ids = as_ids(ids)
    draft.ids = ids.take(draft.ids)
    add_vertices(draft, ids, attributes)
    return draft


def _find_ends(graph: NodeLinkGraph) -> tuple[pa.Array, list[pa.Array], list[str]]:
    """Return all ids, the position among them of each source and target, and any warning.

    A missing end is null. A vertex that has no id, or is declared twice, is refused.
    """
    faults, declared, count = FaultLog(graph.unit), len(graph.ids), len(graph.sources)
    cells = pa.concat_arrays([graph.ids, graph.sources, graph.targets]).fill_null("")
    missing = is_empty(cells)
    encoded = cells.dictionary_encode()
    ids, codes = encoded.dictionary, encoded.indices.to_numpy()
    if len(nameless := np.flatnonzero(missing[:declared])):
        raise InputError(f"{graph.unit} {graph.vertices.lines[nameless[0]]}: the vertex has no id")
    # Codes count up in order of first appearance, so those of distinct vertices are their positions.
    if codes[declared - 1] != declared - 1:
        first = int(np.flatnonzero(codes[:declared] != np.arange(declared))[0])
        cause = f"the vertex {shown(cells[first].as_py())} is declared twice"
        faults.add("repeat", graph.vertices.lines[first], cause, declared - int(codes[:declared].max()) - 1)
        faults.check()
    ends = [(codes[start:][:count], missing[start:][:count]) for start in (declared, declared + count)]
    warnings = []
    if len(ids) > declared and graph.allow_undeclared:
        added = counted(len(ids) - declared, "undeclared vertex", "undeclared vertices")
        warnings.append(f"the edges add {added}, such as {shown(ids[declared].as_py())}")
    elif len(ids) > declared:
        _record_undeclared(graph, ids, ends, faults)
        faults.check()
    return ids, [pa.array(end, mask=absent if absent.any() else None) for end, absent in ends], warnings


def _record_undeclared(
    graph: NodeLinkGraph,
    ids: pa.Array,
    ends: list[tuple[NDArray[np.int32], NDArray[np.bool_]]],
    faults: FaultLog,
) -> None:
    for end, absent in ends:
        if len(unknown := np.flatnonzero((end >= len(graph.ids)) & ~absent)):
            cause = f"the edge names {shown(ids[end[unknown[0]]].as_py())}, which is not a declared vertex"
            faults.add("unknown", graph.edges.lines[unknown[0]], cause, len(unknown))


def _edge_draft(
    graph: NodeLinkGraph, ends: list[pa.Array], options: ReadOptions, new_sink: SinkFactory
) -> Draft:
    """Read the edges as a table whose further columns are their attributes."""
    edges, attributes = graph.edges, graph.edges.names
    weight = find_weight(attributes, range(len(attributes)), options)
    names = ["source", "target", *attributes]
    columns = EdgeColumns(names, 0, 1, None if weight is None else weight + 2)
    if weight is None and options.weighted is not False and attributes:
        remaining = [index for index, name in enumerate(attributes, 2) if normalised(name) not in _EDGE_KEYS]
        required = bool(options.weighted)
        guess_weight(columns, remaining, lambda index: edges.sample(names[index]), required=required)
    cells = list(ends)
    if columns.weight is not None:
        weights = edges.column(names[columns.weight])
        if weights.null_count:
            columns.notes.append(f"{counted(weights.null_count, 'edge')} without a weight count as 1")
        cells.append(weights.fill_null("1"))
    table = EdgeTableBuilder(columns, options, new_sink, unit=graph.unit)
    table.add(cells, edges.lines)
    return table.finish()


def check_attribute_count(count: int) -> None:
    if count > _MAX_ATTRIBUTES:
        raise InputError(f"there are more than the limit of {_MAX_ATTRIBUTES:,} attributes")
