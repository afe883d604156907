"""The first stage of a sharded import: reading the file, numbering its ids, and spilling its rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.errors import InputError, LimitError
from cutset.core.graph.edges import Duplicates, check_total, edge_keys
from cutset.core.graph.graph import check_shape, key_table
from cutset.io.read.draft import Draft, bipartite_draft, with_reverse_arcs, without_dropped
from cutset.io.read.faults import prefix_errors
from cutset.io.read.first_rows import FirstRows
from cutset.io.read.importing.graphs import apply_options, read_draft, with_attributes
from cutset.io.read.importing.group_rows import GroupRows
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sources.parts import Snapshot

SAMPLES_PER_BLOCK = 1024
"""Enough that a range's rows are within about a tenth of what was planned."""
_IDS_STORED_AT_ONCE = 2**20
_MOST_PENDING_ROWS = 2**21
"""How many rows are held while their weights can be read with either decimal mark."""


@dataclass(frozen=True)
class SpillLimits:
    block_rows: int
    """The rows in a spilled block. A range of about as many is merged in one task."""
    vertex_bytes: float
    """The memory for the ids."""


@dataclass(frozen=True)
class MergeRules:
    """How rows become edges."""

    bounds: NDArray[np.uint64]
    """The first key of each range of the sorted edges but the first."""
    directed: bool
    two_way: bool
    """Whether rows that are marked as undirected stand for an arc each way."""
    duplicates: Duplicates | None

    @property
    def ranges(self) -> int:
        return len(self.bounds) + 1


@dataclass(frozen=True)
class Spilled:
    """A file that has been read into scratch files. It holds no array of rows or vertices."""

    name: str
    options: ReadOptions
    rules: MergeRules
    blocks: Sequence[ArrayRef]
    """Each has the codes of the sources and the targets, the weights, and the marks of undirected rows.

    Either of the last two is empty if the file has none.
    """
    block_rows: int
    positions: ArrayRef
    """The position of each code among the vertices: one array, or in a bipartite graph one for each side."""
    vertex_table: ArrayFile
    vertices: int
    findings: Draft
    """The reader's notes and warnings. Its arrays are empty."""
    first_rows: FirstRows | None = None


@dataclass
class _SpilledDraft(Draft):
    """A draft whose rows are elsewhere, as codes. `source` and `target` give the position of each code.

    Whatever renumbers the ends of a draft's rows renumbers these too.
    """

    sink: "_Spiller" = field(kw_only=True)

    @property
    def rows(self) -> int:
        return self.sink.rows

    def first_row_ends(self) -> dict[int, bool]:
        ends = zip((self.source, self.target), self.sink.first_row, self.sink.recurs, strict=True)
        return {int(positions[code]): recurs for positions, code, recurs in ends}

    @property
    def spare_pairs(self) -> int:
        return 2 * self.sink.block_rows

    def row_blocks(self) -> Iterator[tuple[Indices, Indices, Floats | None]]:
        for source, target, weights, _ in self.sink.load_blocks():
            yield self.source[source], self.target[target], weights if len(weights) else None

    def _renumber(self, positions: Indices) -> None:
        # The rows of dropped vertices stay in their blocks until they are sent to be merged.
        self.source, self.target = positions[self.source], positions[self.target]

    def add_reverse_arcs(self) -> int:
        return self.sink.undirected_links

    def without_arrays(self) -> Draft:
        """Return only what the report needs, which is small enough to pass between tasks."""
        none = np.empty(0, np.uint32)
        return Draft(
            pa.array([]),
            none,
            none,
            row_vertices=self.row_vertices,
            directed=self.directed,
            attributes=dict.fromkeys(self.attributes),
            report_fields=self.report_fields,
            warnings=self.warnings,
            notes=self.notes,
        )


class _NotWritten(Exception):
    """Carries a failure of the storage past the readers, which would blame their file for it."""


def spill(
    snapshot: Snapshot | GroupRows,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: tuple[Path, str] | None,
    task_io: TaskIO,
    spill_limits: SpillLimits,
) -> Spilled | None:
    """Read an edge table and any vertex table into scratch files. Return None if the file holds no table."""
    table, table_name = vertices or (None, None)
    try:
        with ThreadPoolExecutor(1, "cutset-spill") as writer:
            new_sink = partial(_Spiller, task_io, spill_limits, writer)
            draft = read_draft(snapshot, name, options, limits, table, table_name, new_sink)
    except _NotWritten as failure:
        raise failure.args[0] from None
    if not isinstance(draft, _SpilledDraft):
        return None
    spiller = draft.sink
    with prefix_errors(name):
        directed = apply_options(draft, options)
        check_shape(len(draft.ids), directed=directed, row_vertices=draft.row_vertices)
        two_way = directed and draft.two_way is not None
        check_total(spiller.weight + (spiller.undirected_weight if two_way else 0))
    sides = [draft.source] if draft.row_vertices is None else [draft.source, draft.target]
    positions = task_io.keep(*sides, suffix="-positions")
    vertex_table = task_io.save_table(
        with_attributes(key_table(draft.ids, draft.row_vertices, draft.integer_sides), draft), "-vertices"
    )
    rules = MergeRules(
        spiller.bounds(draft, directed=directed, two_way=two_way), directed, two_way, options.duplicates
    )
    return Spilled(
        name,
        options,
        rules,
        spiller.blocks,
        spill_limits.block_rows,
        positions,
        vertex_table,
        len(draft.ids),
        draft.without_arrays(),
    )


class _Spiller:
    """An `EdgeSink` that keeps only the distinct ids, a sample of the rows, and the block being filled."""

    def __init__(
        self, task_io: TaskIO, spill_limits: SpillLimits, writer: ThreadPoolExecutor, *, bipartite: bool
    ) -> None:
        from cutset.core.graph.id_codes import IdCodes

        self.blocks: list[ArrayRef] = []
        self.rows = self.undirected_links = 0
        self.weight = self.undirected_weight = 0.0
        self.first_row: tuple[int, ...] = ()
        """The codes of the first row's ends. If neither comes again, that row may be a header."""
        self.recurs = [False, False]
        self.block_rows = spill_limits.block_rows
        self._task_io, self._limits = task_io, spill_limits
        self._writer = writer
        self._writing: Future[ArrayRef] | None = None
        """The last block, which is stored while the next is read."""
        self._sides = [IdCodes() for _ in range(1 + bipartite)]
        self._held: list[dict[str, NDArray[Any]]] = []
        self._weighted = False
        self._directions: set[bool] = set()
        self._samples: list[dict[str, NDArray[Any]]] = []
        self._random = np.random.default_rng(0)

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None:
        ends = self._sides[0].encode(source), self._sides[-1].encode(target)
        self._check_memory()
        if len(source):
            self._follow_first_row(ends)
        self.rows += len(source)
        self._weighted |= weights is not None
        columns = {"source": ends[0], "target": ends[1], "weight": weights, "undirected": undirected}
        self._held.append({name: values for name, values in columns.items() if values is not None})

    def end_block(self, *, weights_pending: bool) -> None:
        self._task_io.stop.check()
        held = sum(len(chunk["source"]) for chunk in self._held)
        if not weights_pending and held >= self._limits.block_rows:
            self._write_held()
        elif held > max(self._limits.block_rows, _MOST_PENDING_ROWS):
            raise InputError(
                f"the weights have two readings in the first {self.rows:,} rows; set --decimal to . or ,"
            )

    def finish(self) -> Draft:
        self._write_held()
        self._await_write()
        (ids, source), *columns = (side.finish() for side in self._sides)
        weights = np.empty(0) if self._weighted else None
        plain = Draft(ids, source, source, weights)
        if columns:
            plain = bipartite_draft(ids, columns[0][0], source, columns[0][1], weights)
        draft = _SpilledDraft(**vars(plain), sink=self)
        if self._directions:
            draft.declare_direction(np.array(list(self._directions)))
        return draft

    def load_blocks(self) -> Iterator[list[NDArray[Any]]]:
        for block in self.blocks:
            self._task_io.stop.check()
            yield self._task_io.load(block)

    def bounds(self, draft: Draft, *, directed: bool, two_way: bool) -> NDArray[np.uint64]:
        """Return the keys that cut the sorted edges into ranges of about a block's rows."""
        if not self._samples:
            return np.empty(0, np.uint64)
        sample = {name: np.concatenate([part[name] for part in self._samples]) for name in self._samples[0]}
        source, target, _ = with_reverse_arcs(
            draft.source[sample["source"]],
            draft.target[sample["target"]],
            None,
            sample["undirected"] if two_way else None,
        )
        source, target, _ = without_dropped(source, target, None)
        if not len(source):
            return np.empty(0, np.uint64)
        keys = np.sort(edge_keys(source, target, directed=directed))
        ranges = -(-(self.rows + two_way * self.undirected_links) // self._limits.block_rows)
        return np.unique(keys[np.arange(1, ranges) * len(keys) // ranges])

    def _check_memory(self) -> None:
        need, count = sum(side.peak_bytes for side in self._sides), sum(side.count for side in self._sides)
        # Storing the ids makes copies of a record's worth, which counts if they are few and long.
        need = max(need, int(2.5 * need * min(_IDS_STORED_AT_ONCE / max(count, 1), 1)))
        if need > self._limits.vertex_bytes:
            raise LimitError(
                f"its first {count:,} vertices alone need over "
                f"{need / 1e9:,.2f} GB of memory, which is all that a worker can spare; "
                "give the workers more memory"
            )

    def _follow_first_row(self, ends: tuple[Indices, Indices]) -> None:
        later = slice(0 if self.first_row else 1, None)
        self.first_row = self.first_row or (int(ends[0][0]), int(ends[1][0]))
        for side, code in enumerate(self.first_row):
            places = ends if len(self._sides) == 1 else ends[side : side + 1]
            self.recurs[side] = self.recurs[side] or any((codes[later] == code).any() for codes in places)

    def _write_held(self) -> None:
        held, self._held = self._held, []
        if not held:
            return
        columns = {name: np.concatenate([chunk.pop(name) for chunk in held]) for name in list(held[0])}
        self._add_to_totals(columns)
        rows, size = len(columns["source"]), self._limits.block_rows
        stored = [columns.get(name, np.empty(0)) for name in ("source", "target", "weight", "undirected")]
        # The last block takes the remainder, so none is twice as long as planned.
        starts = [*range(0, max(rows - size, 0) + 1, size), rows] if rows else []
        for start, end in pairwise(starts):
            self._await_write()
            block = (column[start:end] for column in stored)
            self._writing = self._writer.submit(
                self._task_io.keep, *block, suffix=f"-rows-{len(self.blocks)}"
            )
        chosen = self._random.integers(rows or 1, size=-(-SAMPLES_PER_BLOCK * rows // size))
        self._samples.append({name: values[chosen] for name, values in columns.items() if name != "weight"})

    def _await_write(self) -> None:
        writing, self._writing = self._writing, None
        if writing is not None:
            try:
                self.blocks.append(writing.result())
            except OSError as error:
                raise _NotWritten(error) from None

    def _add_to_totals(self, columns: dict[str, NDArray[Any]]) -> None:
        weights = np.abs(columns.get("weight", np.empty(0)))
        with np.errstate(over="ignore"):
            self.weight += float(weights.sum())
            if (undirected := columns.get("undirected")) is not None:
                self._directions |= set(np.unique(undirected).tolist())
                links = undirected & (columns["source"] != columns["target"])
                self.undirected_links += int(np.count_nonzero(links))
                self.undirected_weight += float(weights[links].sum()) if len(weights) else 0
