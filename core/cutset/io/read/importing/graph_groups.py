"""Reading a table as a graph for each group of its rows."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from cutset.core.errors import CutsetError, InputError, ParameterError
from cutset.core.graph.graph import Graph
from cutset.io.group_keys import GroupKey, sort_key
from cutset.io.read.importing.dispatch import name_of, part_filter_of, read_source
from cutset.io.read.importing.graphs import as_readable, as_vertices, build_graph, log_findings
from cutset.io.read.importing.groups import SplitTable, split_table
from cutset.io.read.importing.joined_groups import JoinedGroups, join_groups
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sinks import MemorySink
from cutset.io.read.sources.source import check_id_lengths, check_vertices
from cutset.io.text.arrays import as_ids


def read_groups(
    path: Any,
    group_by: str | Sequence[str],
    *,
    vertices: Any = None,
    limits: ReadLimits | None = None,
    **options: Any,
) -> "GraphGroups":
    """Read an edge table in one pass, as a graph for each value of the columns `group_by`.

    It takes what `read_graph` does. A table of `vertices` adds attributes, and no vertex that a group lacks.

    >>> read_groups({"shop": [1, 1, 2], "source": ["a", "b", "a"], "target": ["b", "c", "c"]}, "shop")[1]
    Graph(3 vertices, 2 edges, undirected)
    """
    source, listed, bounds = as_readable(path), as_vertices(vertices), limits or ReadLimits()
    checked = ReadOptions.checked(**options, group_by=group_by).with_fixed_window()
    if not checked.group_by:
        raise ParameterError("group_by must name a column")
    if isinstance(listed, list):
        raise ParameterError("with group_by, vertices must be a table: each group has only its own ids")
    name, table = name_of(source), None if listed is None else (listed, name_of(listed, "the vertex table"))
    split = read_source(
        source,
        lambda snapshot: split_table(snapshot, name, checked, bounds, table),
        name,
        part_filter_of(checked),
    )
    log_findings(name, split.findings.report_fields.get("column_choice"), split.findings.warnings)
    return GraphGroups(split, checked, bounds)


class GraphGroups(Mapping[Any, Graph]):
    """A graph for each group, by its value, or by a tuple of values if there are several columns.

    A graph is built each time that it is asked for. That raises for a group whose rows are bad.
    """

    def __init__(self, table: SplitTable, options: ReadOptions, limits: ReadLimits) -> None:
        self._table, self._options, self._limits = table, options, limits
        numbers = sorted(table.numbers(), key=lambda number: sort_key(table.keys[number]))
        self.values_table = pa.table(
            {
                name: _typed(pa.array([table.keys[number][name] for number in numbers], pa.string()), kind)
                for name, kind in zip(table.grouping.names, table.grouping.types, strict=True)
            }
        )
        """A row for each group, in order, with its values in the table's own types."""
        columns = [column.to_pylist() for column in self.values_table.columns]
        values = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        self._numbers: dict[Hashable, int] = dict(zip(values, numbers, strict=True))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __contains__(self, value: object) -> bool:
        return value in self._numbers

    def __getitem__(self, value: Any) -> Graph:
        return self.build(value)[0]

    def __repr__(self) -> str:
        return f"GraphGroups({len(self):,} groups by {', '.join(self.values_table.column_names)})"

    def key(self, value: Any) -> GroupKey:
        """Return a group's values as text, by column."""
        return self._table.keys[self._numbers[value]]

    def rows(self, value: Any) -> int:
        return self._table.counts[self._numbers[value]]

    def build(self, value: Any) -> tuple[Graph, list[str]]:
        """Return a group's graph, and the warnings that are about it and not about the whole table."""
        if isinstance(rows := self._table.group(self._numbers[value]), InputError):
            raise rows
        draft = rows.draft(MemorySink)
        check_vertices(len(draft.ids), self._limits)
        check_id_lengths(draft.ids, self._limits)
        return build_graph(draft, self._options), draft.warnings[len(self._table.findings.warnings) :]

    def joined(self, values: Sequence[Any]) -> JoinedGroups | None:
        """Return the graphs of some small groups that have rows, or None if each must be built alone."""
        try:
            return join_groups(
                self._table, [self._numbers[value] for value in values], self._options, self._limits
            )
        except CutsetError:
            return None


def _typed(texts: pa.Array, kind: pa.DataType | None) -> pa.Array:
    """Return values in their column's type. A table in text has integers if all are written as such."""
    if kind is None:
        kind = as_ids(texts.drop_null()).type
    tests = pa.types.is_integer, pa.types.is_boolean, pa.types.is_date32, pa.types.is_float64
    return texts.cast(kind) if any(test(kind) for test in tests) else texts
