"""Splitting an edge table into the groups of `group_by`, in one pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.sides import join_sides
from cutset.io.group_keys import GroupKey
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.dispatch import Readable, read_graph_file
from cutset.io.read.importing.group_rows import Findings, GroupRows
from cutset.io.read.importing.report_builder import lookalike_pair
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.rows.choosing import skipped_rows_warning
from cutset.io.read.rows.group_sink import NOT_A_TABLE, GroupedDraft, GroupSink
from cutset.io.read.rows.grouping import Grouping
from cutset.io.read.sources.parts import Snapshot
from cutset.io.text.messages import listed

_BATCH_BYTES = 2**19
FindVertices = Callable[[GroupKey, set[object]], pa.Table]


@dataclass(frozen=True)
class SplitTable:
    """A table that has been read, and whose rows wait in `sink`."""

    name: str
    sink: GroupSink
    grouping: Grouping
    findings: Findings
    """Those that hold for every group."""
    skips_bad_rows: bool
    find_vertices: FindVertices | None

    @cached_property
    def keys(self) -> list[GroupKey]:
        return self.grouping.keys

    @cached_property
    def counts(self) -> list[int]:
        """How many rows each group has, or 0 if it has failed."""
        counts = self.sink.counts(len(self.keys))
        counts[[number for number in self.grouping.faults if self._has_failed(number)]] = 0
        return list(counts.tolist())

    def numbers(self) -> list[int]:
        """Return the groups' numbers, but not of those whose rows were all skipped."""
        return [number for number, count in enumerate(self.counts) if count or self._has_failed(number)]

    def groups(self) -> Iterator[tuple[GroupKey, GroupRows | InputError]]:
        """Yield what `group` gives of each. A group's rows must be read before the next is asked for."""
        for number in self.numbers():
            if self._has_failed(number):
                for _ in self.sink.take(number):
                    pass
            yield self.keys[number], self.group(number)

    def group(self, number: int) -> GroupRows | InputError:
        """Return a group's rows, or the reason that it has no graph."""
        findings, count = self.findings, self.counts[number]
        if faults := self.grouping.faults.get(number):
            if not self.skips_bad_rows:
                return InputError(f"{faults.error()}; --skip-bad-rows leaves such rows out")
            own = {"report_fields": findings.report_fields | {"bad_rows": faults.count}}
            warnings = [*findings.warnings, skipped_rows_warning(faults)]
            findings = findings.model_copy(update={**own, "warnings": warnings})
        if (find := self.find_vertices) is None:
            return GroupRows(count, lambda: _in_batches(self.sink.take(number), self._id_types), findings)
        ids: set[object] = set()

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in _in_batches(self.sink.take(number), self._id_types):
                ids.update(*(end.unique().cast(pa.large_string()).to_pylist() for end in batch.columns[:2]))
                yield batch

        return GroupRows(count, batches, findings, partial(find, self.keys[number], ids))

    def mixed(self, numbers: Sequence[int]) -> tuple[GroupRows, NDArray[np.intp]]:
        """Return the rows of several groups, which are in memory, and each row's place in `numbers`."""
        slices, places = self.sink.gather(np.array(numbers))
        return GroupRows(len(places), partial(_in_batches, slices, self._id_types), self.findings), places

    @cached_property
    def _id_types(self) -> list[pa.DataType]:
        return [ids.type for ids in self.sink.widest_ids()]

    def _has_failed(self, number: int) -> bool:
        return bool(self.grouping.faults.get(number)) and not self.skips_bad_rows


def split_table(
    snapshot: Snapshot,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: tuple[Readable, str] | None = None,
    *,
    spool: IO[bytes] | None = None,
    check: Callable[[], None] = lambda: None,
) -> SplitTable:
    """Read and check a table's rows. They go to the temporary file `spool`, or else stay in memory.

    `check` is called after every block, and may raise.
    """
    with prefix_errors(name):
        draft = read_graph_file(snapshot, name, options, limits, partial(GroupSink, spool, check))
        if not isinstance(draft, GroupedDraft) or draft.grouping is None:
            if not len(draft.ids) and not draft.rows:
                raise InputError("the table is empty: it has no rows")
            raise ParameterError(NOT_A_TABLE)
        if not draft.rows:
            faults = next(iter(draft.grouping.faults.values()), None)
            raise faults.error() if faults else InputError("the table is empty: it has no rows")
        if options.weighted and draft.report_fields["weight_column"] is None:
            raise InputError("weights are required, but the file has none")
    find_vertices = None
    if vertices is not None:
        from cutset.io.read.importing.vertex_table import vertices_by_group

        with prefix_errors(vertices[1]):
            find_vertices = vertices_by_group(draft.ids, draft.grouping, *vertices, options, limits)
    ids, integer_sides = join_sides(*draft.sink.widest_ids())
    findings = Findings(
        bipartite=draft.sink.bipartite,
        directed=draft.directed,
        id_type=str(ids.type),
        integer_sides=dict(integer_sides),
        report_fields=draft.report_fields | {"bad_rows": 0},
        notes=draft.notes,
        warnings=[*draft.warnings, *_lookalike_warnings(draft.grouping)],
    )
    return SplitTable(name, draft.sink, draft.grouping, findings, options.skip_bad_rows, find_vertices)


def _lookalike_warnings(grouping: Grouping) -> Iterator[str]:
    keys = grouping.keys
    for name in grouping.names:
        if pair := lookalike_pair(pa.array([key[name] for key in keys], pa.string()).drop_null().unique()):
            yield f"values of {listed([name])} that look alike are separate groups, such as {listed(pair)}"


def _in_batches(slices: Iterable[pa.RecordBatch], kinds: list[pa.DataType]) -> Iterator[pa.RecordBatch]:
    """Join short slices, and give their ends the table's types of id."""
    held, size = list[pa.RecordBatch](), 0
    for rows in slices:
        for end, kind in enumerate(kinds):
            if rows.schema.types[end] != kind:
                rows = rows.set_column(end, rows.schema.names[end], rows[end].cast(kind))
        if held and size >= _BATCH_BYTES:
            yield pa.concat_batches(held)
            held, size = [], 0
        held.append(rows)
        size += rows.nbytes
    yield held[0] if len(held) == 1 else pa.concat_batches(held)
