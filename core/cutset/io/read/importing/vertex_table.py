"""Reading the optional table that lists a graph's vertices with their names, weights and labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError
from cutset.core.graph.foreign.values import typed_column
from cutset.core.graph.ids import number_ids
from cutset.io.group_keys import GroupKey
from cutset.io.read.builders.vertex_attributes import add_vertices
from cutset.io.read.draft import Draft
from cutset.io.read.importing.dispatch import Readable, read_per_vertex_table
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.rows.grouping import Grouping
from cutset.io.read.tables.conversions import as_attribute
from cutset.io.read.tables.layout import TableLayout
from cutset.io.read.tables.names import find_column, normalised
from cutset.io.read.tables.per_vertex import ID_NAMES, HeaderRules, PerVertexTable
from cutset.io.read.tables.weights import WeightParser
from cutset.io.text.arrays import can_be_text
from cutset.io.text.messages import listed, shown


def add_listed_vertices(draft: Draft, listed: list[Any]) -> None:
    """Add the ids that the draft lacks. In a bipartite graph they are rows."""
    if listed:
        ids, _ = number_ids([typed_column(listed)])
        add_vertices(draft, ids, {} if draft.row_vertices is None else {"side": pa.repeat("row", len(ids))})


def add_vertex_table(
    draft: Draft, source: Readable, name: str, options: ReadOptions, limits: ReadLimits
) -> None:
    """Read a vertex table, and add its vertices and attributes to the graph's draft."""
    table, key = _read(draft.ids, source, name, options, limits)
    before, ids = len(draft.ids), table.ids(key)
    add_vertices(draft, ids, _attributes(table, [key], options))
    added, unlisted = len(draft.ids) - before, len(draft.ids) - len(ids)
    if before and added == len(ids):
        raise InputError(
            f"no id in the column {shown(table.names[key])} is a vertex of the graph; set --vertex-column"
        )
    if added:
        draft.notes.append(f"{added:,} of the vertices in the vertex table have no edges")
    if unlisted:
        draft.warnings.append(f"the vertex table has no row for {unlisted:,} of the vertices")


def vertices_by_group(
    some_ids: pa.Array,
    grouping: Grouping,
    source: Readable,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
) -> Callable[[GroupKey, set[object]], pa.Table]:
    """Read a vertex table. Return what finds the ids and the attributes of a group's vertices, given as text.

    If the table has columns of `group_by` too, each row applies only to the groups that have its values.
    """
    table, key = _read(some_ids, source, name, options, limits)
    found = {name: table.find([normalised(name)]) for name in grouping.names}
    shared = {name: index for name, index in found.items() if index is not None and index != key}
    rows = pa.table({"": table.ids(key), **_attributes(table, [key, *shared.values()], options)})
    keys = [grouping.as_text(table.columns[index]).to_pylist() for index in shared.values()]
    places: dict[tuple[object, ...], list[int]] = {}
    for place, vertex in enumerate(zip(rows[0].cast(pa.large_string()).to_pylist(), *keys, strict=True)):
        places.setdefault(vertex, []).append(place)

    def find(group: GroupKey, ids: set[object]) -> pa.Table:
        values = [group[name] for name in shared]
        own = [place for vertex in ids for place in places.get((vertex, *values), ())]
        return rows.take(np.sort(np.array(own, np.intp)))

    return find


def _read(
    known: pa.Array, source: Readable, name: str, options: ReadOptions, limits: ReadLimits
) -> tuple[PerVertexTable, int]:
    """Return the table and its column of ids, which the graph's `known` ids help to find."""

    def is_vertex(cell: str) -> bool:
        return bool(pc.equal(known.cast(pa.large_string()), cell).true_count)

    def has_known_names(cells: Sequence[str]) -> bool:
        return options.vertex_column in cells or any(normalised(cell) in ID_NAMES for cell in cells)

    def is_header(layout: TableLayout) -> bool:
        line, first = layout.rows[0]
        if any(map(is_vertex, first)):
            return False
        recurs = any(cell in layout.column(index, header=True) for index, cell in enumerate(first))
        # Of a table in groups only some ids are known, so the row may yet be a vertex.
        if len(first) > 1 and not recurs and not options.group_by:
            return True
        raise InputError(
            f"line {line}: {listed(first)} could be a header or a vertex; name the first column id"
        )

    table = read_per_vertex_table(source, name, options, limits, HeaderRules(has_known_names, is_header))
    return table, _id_column(table, known, options)


def _attributes(table: PerVertexTable, keys: Sequence[int], options: ReadOptions) -> dict[str, pa.Array]:
    attributes = {}
    for index, column in enumerate(table.names):
        if index not in keys and column:
            column = column if table.named else "label" if index == 1 else f"column{column}"
            if column in attributes:
                raise InputError(f"two columns are named {shown(column)}")
            attributes["side" if normalised(column) == "side" else column] = _attribute(table, index, options)
    return attributes


def _id_column(table: PerVertexTable, ids: pa.Array, options: ReadOptions) -> int:
    """Return the column that the options name, or the likely one that has most of the graph's ids."""
    if options.vertex_column is not None:
        return find_column(table.names, options.vertex_column)
    named = [index for name in (*ID_NAMES, "label") if (index := table.find([name])) is not None]
    keys = {normalised(name) for name in options.group_by or ()}
    first = next((index for index, name in enumerate(table.names) if normalised(name) not in keys), 0)
    candidates = list(dict.fromkeys([*named, first]))
    known = ids.cast(pa.large_string())

    def matches(index: int) -> int:
        if not can_be_text(table.columns[index].type):
            return 0
        return int(pc.is_in(known, table.columns[index].cast(pa.large_string())).true_count)

    return candidates[0] if len(candidates) == 1 else max(candidates, key=matches)


def _attribute(table: PerVertexTable, index: int, options: ReadOptions) -> pa.Array:
    """Return a column as an attribute. Vertex weights are checked as edge weights are."""
    cells = table.columns[index]
    if normalised(table.names[index]) != "weight":
        return cells if table.typed else as_attribute(cells)
    if not can_be_text(cells.type) or pa.types.is_temporal(cells.type):
        raise InputError(f"vertex weights must be numbers, not {cells.type}")
    parser, faults = (
        WeightParser(options.decimal, delimiter=table.delimiter, signed=None),
        table.new_fault_log(),
    )
    weights = parser.parse(cells, table.lines, faults)
    parser.finish(faults)
    faults.check()
    return pa.array(np.asarray(weights))
