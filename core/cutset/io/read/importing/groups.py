"""Splitting an edge table into the groups of `group_by`, in one pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

import pyarrow as pa

from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.sides import join_sides
from cutset.io.group_keys import GroupKey
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.dispatch import Readable, read_graph_file
from cutset.io.read.importing.group_rows import Findings, GroupRows
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.rows.choosing import skipped_rows_warning
from cutset.io.read.rows.group_sink import NOT_A_TABLE, GroupedDraft, GroupSink
from cutset.io.read.rows.grouping import Grouping
from cutset.io.read.sources.parts import Snapshot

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

    def groups(self, *, held: bool) -> Iterator[tuple[GroupKey, GroupRows | InputError]]:
        """Yield, once, each group's rows or the reason that it has no graph.

        Unless they are `held` in memory, a group's rows must be read before the next group is asked for.
        """
        keys, kinds = self.grouping.keys, [ids.type for ids in self.sink.widest_ids()]
        for number, (key, count) in enumerate(zip(keys, self.sink.counts(len(keys)).tolist(), strict=True)):
            slices: Iterable[pa.RecordBatch] = self.sink.take(number)
            findings, faults = self.findings, self.grouping.faults.get(number)
            if faults and not self.skips_bad_rows:
                for _ in slices:
                    pass
                yield key, InputError(f"{faults.error()}; --skip-bad-rows leaves such rows out")
            elif count:
                if faults:
                    own = {"report_fields": findings.report_fields | {"bad_rows": faults.count}}
                    warnings = [*findings.warnings, skipped_rows_warning(faults)]
                    findings = findings.model_copy(update={**own, "warnings": warnings})
                yield key, self._rows_of(key, count, list(slices) if held else slices, kinds, findings)

    def _rows_of(
        self,
        key: GroupKey,
        count: int,
        slices: Iterable[pa.RecordBatch],
        kinds: list[pa.DataType],
        findings: Findings,
    ) -> GroupRows:
        if (find := self.find_vertices) is None:
            return GroupRows(count, partial(_in_batches, slices, kinds), findings)
        ids: set[object] = set()

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in _in_batches(slices, kinds):
                ids.update(*(end.unique().cast(pa.large_string()).to_pylist() for end in batch.columns[:2]))
                yield batch

        return GroupRows(count, batches, findings, partial(find, key, ids))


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
        warnings=draft.warnings,
    )
    return SplitTable(name, draft.sink, draft.grouping, findings, options.skip_bad_rows, find_vertices)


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
