"""The sink that sorts an edge table's rows by group, in memory or through a temporary file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.ids import common_type
from cutset.io.read.draft import Draft
from cutset.io.read.rows.grouping import Grouping

NOT_A_TABLE = "--group-by applies to a table with a row for each edge, and this file is not one"
RUN_BYTES = 2**24
"""How much is sorted at a time, if the runs go to a file or there are many groups."""
_ROWS_PER_SLICE = 2**10
"""In memory, a block is sorted by itself if it has so many rows for each group, while it is in the cache."""
_PIECE_BYTES = 2**16
"""How much of each run in the file is in memory while the groups are gathered."""
_MOST_PENDING_BYTES = 2**27
_SAMPLED_IDS = 2**14


class _HeldRun:
    """Consecutive rows of the table, sorted by group and in memory."""

    def __init__(self, counts: NDArray[np.intp], rows: pa.RecordBatch) -> None:
        self.counts = counts
        self._rows, self._starts = rows, np.cumsum(counts) - counts

    def take(self, group: int) -> Iterator[pa.RecordBatch]:
        if group < len(self.counts) and self.counts[group]:
            yield self._rows.slice(self._starts[group], self.counts[group])

    def gather(self, groups: NDArray[np.intp]) -> tuple[pa.RecordBatch, NDArray[np.intp]]:
        places = np.flatnonzero(groups < len(self.counts))
        starts, counts = self._starts[groups[places]], self.counts[groups[places]]
        shifts = np.repeat(starts - (np.cumsum(counts) - counts), counts)
        return self._rows.take(shifts + np.arange(len(shifts))), places.repeat(counts)


class _SpooledRun:
    """Consecutive rows of the table, sorted by group and in a file. They are given out once, in order."""

    def __init__(self, counts: NDArray[np.intp], pieces: Iterator[pa.RecordBatch]) -> None:
        self.counts = counts
        self._pieces = pieces
        self._piece: pa.RecordBatch | None = None
        self._given = 0

    def take(self, group: int) -> Iterator[pa.RecordBatch]:
        wanted = int(self.counts[group]) if group < len(self.counts) else 0
        while wanted:
            if self._piece is None or self._given == len(self._piece):
                self._piece, self._given = next(self._pieces), 0
            rows = self._piece.slice(self._given, wanted)
            self._given, wanted = self._given + len(rows), wanted - len(rows)
            yield rows


@dataclass
class GroupedDraft(Draft):
    """A draft whose rows are in its sink. Its `ids` are only those of the first rows."""

    sink: "GroupSink" = field(kw_only=True)
    grouping: Grouping | None = None

    @property
    def rows(self) -> int:
        return self.sink.rows

    def first_row_ends(self) -> dict[int, bool]:
        return {}


class GroupSink:
    """An `EdgeSink` that is also told each row's group. With a `file`, it holds one run at a time."""

    def __init__(self, file: IO[bytes] | None, check: Callable[[], None], *, bipartite: bool) -> None:
        self.bipartite = bipartite
        self.rows = 0
        self._file, self._check = file, check
        self._held: list[dict[str, pa.Array]] = []
        self._held_groups: list[Indices] = []
        self._held_bytes = 0
        self._runs: list[_HeldRun | _SpooledRun] = []
        self._extremes: tuple[list[pa.Array], list[pa.Array]] = [], []
        """For each end, a few ids that need as wide a type as all of its ids do."""
        self._first_ids = pa.array([], pa.int64())

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None:
        if len(source):
            # Arrow shares the array of weights, so it sees those that are filled in later.
            given = {"source": source, "target": target, "weight": weights, "undirected": undirected}
            self._held.append({name: pa.array(cells) for name, cells in given.items() if cells is not None})
            self._held_bytes += sum(cells.nbytes for cells in self._held[-1].values())
            self.rows += len(source)

    def add_groups(self, groups: Indices) -> None:
        """Take the groups of the rows that were last added."""
        self._held_groups.append(groups)

    def end_block(self, *, weights_pending: bool) -> None:
        self._check()
        if self._held and not self._held_groups:
            raise ParameterError(NOT_A_TABLE)
        if not weights_pending and (self._held_bytes >= RUN_BYTES or self._has_long_slices()):
            self._sort_held()
        elif self._file is not None and self._held_bytes > _MOST_PENDING_BYTES:
            raise InputError(
                f"the weights have two readings in the first {self.rows:,} rows; set --decimal to . or ,"
            )

    def finish(self) -> Draft:
        if self._held_groups:
            self._sort_held()
        none = np.empty(0, np.uint32)
        return GroupedDraft(self._first_ids, none, none, sink=self)

    def counts(self, groups: int) -> NDArray[np.int64]:
        """Return how many rows each group has."""
        counts = np.zeros(groups, np.int64)
        for run in self._runs:
            counts[: len(run.counts)] += run.counts
        return counts

    def take(self, group: int) -> Iterator[pa.RecordBatch]:
        """Yield a group's rows. With a file, all of every earlier group's must have been taken."""
        for run in self._runs:
            yield from run.take(group)

    def gather(self, groups: NDArray[np.intp]) -> tuple[list[pa.RecordBatch], NDArray[np.intp]]:
        """Return the rows of several groups, and each row's place in `groups`. There must be no file."""
        rows, places = zip(*(cast(_HeldRun, run).gather(groups) for run in self._runs), strict=True)
        return list(rows), np.concatenate(places)

    def widest_ids(self) -> Sequence[pa.Array]:
        """Return some ids of each end, in the type that holds all the ids of its side."""
        sources, targets = self._extremes
        sides = [sources, targets] if self.bipartite else [sources + targets] * 2
        return [common_type([pa.chunked_array([_joined_ids(side)])])[0].combine_chunks() for side in sides]

    def _has_long_slices(self) -> bool:
        if self._file is not None or not self._held or not len(groups := self._held_groups[-1]):
            return False
        return len(groups) >= _ROWS_PER_SLICE * (int(groups.max()) + 1)

    def _sort_held(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        groups, self._held_groups = np.concatenate(self._held_groups), []
        if not held:
            return
        columns = {name: [block[name] for block in held] for name in held[0]}
        ends = {name: _joined_ids(columns.pop(name)) for name in ("source", "target")}
        for (name, ids), extremes in zip(ends.items(), self._extremes, strict=True):
            bounds: list[Any] = (
                list(pc.min_max(ids).as_py().values()) if pa.types.is_integer(ids.type) else [""]
            )
            extremes.append(pa.array(bounds, ids.type))
            if pa.types.is_int64(ids.type) and -(2**31) <= bounds[0] <= bounds[1] < 2**31:
                ends[name] = ids.cast(pa.int32(), safe=False)
        if not self._runs:
            self._first_ids = _joined_ids([ids[:_SAMPLED_IDS] for ids in ends.values()]).unique()
        rows = pa.record_batch(ends | {name: _joined(cells) for name, cells in columns.items()})
        counts = np.bincount(groups)
        if (groups[1:] < groups[:-1]).any():
            rows = rows.take(np.argsort(groups.astype(np.min_scalar_type(len(counts))), kind="stable"))
        self._runs.append(
            _HeldRun(counts, rows) if self._file is None else _SpooledRun(counts, _spooled(rows, self._file))
        )


def _joined(chunks: Sequence[pa.Array]) -> pa.Array:
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _joined_ids(chunks: Sequence[pa.Array]) -> pa.Array:
    if len({chunk.type for chunk in chunks}) == 1:
        return _joined(chunks)
    return _joined([ids.chunk(0) for ids in common_type([pa.chunked_array([chunk]) for chunk in chunks])])


def _spooled(rows: pa.RecordBatch, file: IO[bytes]) -> Iterator[pa.RecordBatch]:
    """Append rows to a file now, and return what reads them back a piece at a time."""
    step, schema = max(len(rows) * _PIECE_BYTES // rows.nbytes, 1), rows.schema
    start = file.seek(0, 2)
    sizes = [file.write(rows.slice(row, step).serialize()) for row in range(0, len(rows), step)]

    def pieces(place: int) -> Iterator[pa.RecordBatch]:
        for size in sizes:
            file.seek(place)
            yield pa.ipc.read_record_batch(pa.py_buffer(file.read(size)), schema)
            place += size

    return pieces(start)
