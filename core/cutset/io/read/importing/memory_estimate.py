"""Estimating, before a file is read, the memory that importing it in one process takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.errors import CutsetError
from cutset.io.read.faults import prefix_errors
from cutset.io.read.formats.parquet_and_arrow import TypedTable, open_table
from cutset.io.read.importing.detection import choose_format, detect_format
from cutset.io.read.importing.dispatch import open_snapshot
from cutset.io.read.importing.group_rows import GroupRows
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.registry import FORMATS, Format
from cutset.io.read.sinks import MemorySink
from cutset.io.read.sources.archives import TAR_HEADER_BYTES, is_tar
from cutset.io.read.sources.compression import compression_of
from cutset.io.read.sources.parts import Snapshot
from cutset.io.read.sources.source import Source, open_source, size_of
from cutset.io.read.sources.versions import as_snapshot
from cutset.io.read.tables.layout import find_layout
from cutset.io.read.tables.matrix_detection import is_matrix
from cutset.io.read.tables.names import find_ends

_UNWEIGHTED_ROW_BYTES = 48
_WEIGHT_BYTES = 24
_VERTEX_BYTES = 140
_ROWS_PER_VERTEX = 6
"""How many rows there are assumed to be for each vertex, until they are read."""
_IDS_PER_SAMPLE = 256
_MAX_MEMORY_PER_BYTE = 30
"""An upper bound on the memory that any format takes for each byte of an unpacked file."""
_SIGNATURES = tuple(signature for format in FORMATS.values() for signature in format.signatures)
_TABLE_COPIES = 6
_TABLE_CELL_BYTES = 48
"""With `_TABLE_COPIES` of its content, what a table with a row for each vertex takes to read and to match."""
SHARDABLE_ADVICE = "convert it to an edge list in Parquet or CSV, which is imported in shards"


@dataclass(frozen=True)
class ImportEstimate:
    memory_bytes: float
    format: str
    shardable: bool
    """Whether the file can be imported in shards."""


class EstimateExceeded(CutsetError):
    """A table has more rows or vertices than was estimated, and does not fit in memory."""


class BoundedSink(MemorySink):
    """Keeps rows in memory, but raises `EstimateExceeded` once building the graph would pass `memory_bytes`.

    It estimates the number of distinct integer ids from those whose hash is small. `check` is called after
    every block, and may raise.
    """

    def __init__(self, memory_bytes: float, check: Callable[[], None], *, bipartite: bool) -> None:
        super().__init__(bipartite=bipartite)
        self._bytes_left, self._check = memory_bytes, check
        self._sampled_hashes = [np.empty(0, np.uint64)]
        """The first array has no repeats. Those of later blocks are merged into it when memory runs short."""

    def add(
        self, source: pa.Array, target: pa.Array, weights: Floats | None, undirected: NDArray[np.bool_] | None
    ) -> None:
        self._bytes_left -= len(source) * (_UNWEIGHTED_ROW_BYTES + _WEIGHT_BYTES * (weights is not None))
        for ids in (source, target):
            if pa.types.is_integer(ids.type):
                hashes = ids.to_numpy().astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
                self._sampled_hashes.append(hashes[hashes < 2**64 // _IDS_PER_SAMPLE])
        super().add(source, target, weights, undirected)
        if not self._vertices_fit():
            self._sampled_hashes = [np.unique(np.concatenate(self._sampled_hashes))]
            if not self._vertices_fit():
                raise EstimateExceeded("the table needs more memory than was estimated")

    def end_block(self, *, weights_pending: bool) -> None:
        self._check()

    def _vertices_fit(self) -> bool:
        integers = _VERTEX_BYTES * _IDS_PER_SAMPLE * sum(map(len, self._sampled_hashes))
        return integers + sum(numbering.text_peak_bytes for numbering in self._numberings) <= self._bytes_left


def surely_fits(path: Snapshot | GroupRows | bytes, memory_bytes: float) -> bool:
    """Whether a file, or its content, is too small to need an estimate. A packed one may hold any amount."""
    if isinstance(path, bytes):
        size, start = len(path), path[:TAR_HEADER_BYTES]
    elif isinstance(path, Path) and path.is_file():
        with path.open("rb") as file:
            size, start = size_of(file), file.read(TAR_HEADER_BYTES)
    else:
        return False
    if size * _MAX_MEMORY_PER_BYTE > memory_bytes:
        return False
    # A binary format may compress its own content, as Parquet does.
    is_binary = start.startswith(_SIGNATURES)
    return not is_binary and compression_of(start) is None and not is_tar(start)


def estimate_import(
    snapshot: Snapshot | GroupRows, name: str, options: ReadOptions, limits: ReadLimits
) -> ImportEstimate:
    """Estimate the memory that importing a graph takes, from the file's footer or its first megabytes."""
    if isinstance(snapshot, GroupRows):
        weighted = snapshot.findings.report_fields["weight_column"] is not None
        return ImportEstimate(snapshot.rows * _row_bytes(weighted=weighted), "arrow", shardable=True)
    with (
        prefix_errors(name),
        open_snapshot(as_snapshot(snapshot), name, options, limits) as (opened, options),
    ):
        if not isinstance(opened, Source):
            return _estimate_typed_table(opened, options)
        format = choose_format(opened, options)
        estimate = resolve_name(format.estimator)(opened, options) if format.estimator else None
        return estimate or _estimate_by_size(format, opened)


def vertex_table_bytes(path: Path, name: str, limits: ReadLimits) -> float:
    """Estimate the memory that a vertex table or a partition takes. It is always read whole.

    It claims that memory as it goes, so that it stops soon after a table proves too large.
    """

    def claimed(unpacked_bytes: float, cells: float) -> float:
        need = _TABLE_COPIES * unpacked_bytes + _TABLE_CELL_BYTES * cells
        claim_memory("reading this table", need, "leave out some of it")
        return need

    with prefix_errors(name), open_source(path, name, limits, None) as source:
        format = detect_format(source)
        if format.name in ("parquet", "arrow"):
            with open_table(source) as table:
                need, size = claimed(16 * table.rows, 2 * table.rows), 0
                for batch in table.all_batches():
                    need = claimed(size := size + batch.nbytes, 2 * table.rows)
                return need
        if format.name == "xlsx":
            return claimed(source.count_unpacked_size(), 0)
        marks = sum(map(source.head.count, (b"\n", b"\r", b"\t", b" ", b",", b";", b"|", b":", b"{")))
        cells_per_byte = (2 if format.name.startswith("json") else 1) * marks / len(source.head)
        claimed(extrapolated := source.estimate_unpacked_size(), cells_per_byte * extrapolated)
        return claimed(counted := source.count_unpacked_size(), cells_per_byte * counted)


def _estimate_by_size(format: Format, source: Source) -> ImportEstimate:
    need = format.memory_per_byte * source.estimate_unpacked_size()
    if not format.shardable:
        claim_memory(f"importing this {format.name} file", need, SHARDABLE_ADVICE)
        # Nothing bounds its reader, and the rest of the file may compress far better than its start.
        need = format.memory_per_byte * source.count_unpacked_size()
    return ImportEstimate(need, format.name, format.shardable)


def _row_bytes(*, weighted: bool) -> float:
    return _UNWEIGHTED_ROW_BYTES + _VERTEX_BYTES / _ROWS_PER_VERTEX + _WEIGHT_BYTES * weighted


def _estimate_typed_table(table: TypedTable, options: ReadOptions) -> ImportEstimate:
    weighted = len(table.schema) > 2 and options.weighted is not False
    return ImportEstimate(table.rows * _row_bytes(weighted=weighted), "parquet", shardable=True)


def estimate_typed_file(source: Source, options: ReadOptions) -> ImportEstimate | None:
    """Estimate from the rows that a Parquet or Arrow file declares, unless it must be unpacked first."""
    if source.compression is not None:
        return None
    with open_table(source, options) as table:
        return _estimate_typed_table(table, options)


def estimate_h5ad(source: Source, options: ReadOptions) -> ImportEstimate | None:
    """Estimate from the graph that the file declares, which is a small part of it, unless it is packed."""
    from cutset.io.read.formats.hdf5.h5ad import import_bytes

    return None if source.compression else ImportEstimate(import_bytes(source, options), "h5ad", False)


def estimate_text_table(source: Source, options: ReadOptions) -> ImportEstimate:
    """Estimate the rows of a table in text from the length of its first lines, unless it is a matrix."""
    size, head = source.estimate_unpacked_size(), source.head
    rows = size * (max(head.count(b"\n"), head.count(b"\r")) + 1) / max(len(head), 1)
    try:
        layout = find_layout(
            source.blocks(),
            find_ends,
            delimiter=options.delimiter,
            skip_lines=options.skip_lines,
            header=options.header,
        )
        matrix = bool(layout.rows) and is_matrix(layout, options)
        weighted = bool(layout.rows) and layout.width > 2
    except CutsetError:
        # The reader may yet understand this table, and reports the error if not. Assume the larger case.
        matrix, weighted = False, True
    if matrix:
        return _estimate_by_size(FORMATS["matrix"], source)
    # A quarter of the text is allowed for long ids, most of which recur.
    return ImportEstimate(
        rows * _row_bytes(weighted=weighted and options.weighted is not False) + size / 4, "edgelist", True
    )
