"""Estimating, before a file is read, the memory that importing it in one process takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.errors import CutsetError
from cutset.io.read.faults import prefix_errors
from cutset.io.read.formats.parquet_and_arrow import TypedTable, open_folder, open_table
from cutset.io.read.importing.detection import choose_format
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.registry import FORMATS, Format, load_function
from cutset.io.read.sinks import MemorySink
from cutset.io.read.sources.compression import compression_of
from cutset.io.read.sources.source import Source, open_source
from cutset.io.read.tables.columns import find_ends
from cutset.io.read.tables.layout import find_layout
from cutset.io.read.tables.matrix_detection import is_matrix

_BARE_ROW_BYTES = 48
_WEIGHT_BYTES = 24
_VERTEX_BYTES = 140
_ROWS_PER_VERTEX = 6
"""Assumed until the rows are read."""
_SAMPLED_ONE_IN = 256
_MOST_BYTES_PER_BYTE = 30
_VERTEX_TABLE_BYTES_PER_BYTE = 8


@dataclass(frozen=True)
class ImportEstimate:
    memory_bytes: float
    format: str
    shardable: bool
    """Whether the file can be imported in shards."""


class EstimateExceeded(CutsetError):
    """A table turned out to have more rows or vertices than was estimated, and than memory holds."""


class BoundedSink(MemorySink):
    """Gathers rows as usual, as long as numbering and merging them will fit in `memory_bytes`."""

    def __init__(self, memory_bytes: float, check: Callable[[], None], *, bipartite: bool) -> None:
        super().__init__(bipartite=bipartite)
        self._room, self._check = memory_bytes, check
        self._sample = [np.empty(0, np.uint64)]
        """The integer ids whose hash is small: first the distinct ones so far, then those of later chunks."""

    def add(self, source: pa.Array, target: pa.Array, weights: Any, undirected: Any = None) -> None:
        self._room -= len(source) * (_BARE_ROW_BYTES + _WEIGHT_BYTES * (weights is not None))
        for ids in (source, target):
            if pa.types.is_integer(ids.type):
                hashes = ids.to_numpy().astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
                self._sample.append(hashes[hashes < 2**64 // _SAMPLED_ONE_IN])
            else:
                # As if none recurred: a table that is sharded for it loses little.
                self._room -= 2 * ids.nbytes
        if not self._has_room():
            self._sample = [np.unique(np.concatenate(self._sample))]
            if not self._has_room():
                raise EstimateExceeded("the table needs more memory than was estimated")
        super().add(source, target, weights, undirected)

    def end_block(self, *, weights_pending: bool) -> None:
        self._check()

    def _has_room(self) -> bool:
        return _VERTEX_BYTES * _SAMPLED_ONE_IN * sum(map(len, self._sample)) <= self._room


def surely_fits(path: Path, memory_bytes: float) -> bool:
    """Whether a file is too small to be worth an estimate. A packed one may hold anything."""
    if not path.is_file() or path.stat().st_size * _MOST_BYTES_PER_BYTE > memory_bytes:
        return False
    with path.open("rb") as file:
        start = file.read(10)
    # A binary format may compress its own content, as Parquet does.
    is_binary = any(start.startswith(format.signatures) for format in FORMATS.values())
    return not is_binary and compression_of(start) is None


def estimate_import(path: Path, name: str, options: ReadOptions, limits: ReadLimits) -> ImportEstimate:
    """Judge a graph file by its footer or its first megabytes."""
    with prefix_errors(name):
        if path.is_dir():
            with open_folder(path, limits) as table:
                return _typed_need(table, options)
        with open_source(path, name, limits, options.encoding) as source:
            format = choose_format(source, options)
            estimate: ImportEstimate | None = (
                load_function(format.estimator)(source, options) if format.estimator else None
            )
            return estimate or _estimate_by_size(format, source.likely_size())


def vertex_table_bytes(path: Path, name: str, limits: ReadLimits) -> float:
    """A vertex table is always read whole."""
    with prefix_errors(name), open_source(path, name, limits, None) as source:
        return _VERTEX_TABLE_BYTES_PER_BYTE * source.likely_size()


def _estimate_by_size(format: Format, unpacked_bytes: float) -> ImportEstimate:
    return ImportEstimate(format.memory_per_byte * unpacked_bytes, format.name, format.shardable)


def _row_bytes(*, weighted: bool) -> float:
    return _BARE_ROW_BYTES + _VERTEX_BYTES / _ROWS_PER_VERTEX + _WEIGHT_BYTES * weighted


def _typed_need(table: TypedTable, options: ReadOptions) -> ImportEstimate:
    weighted = len(table.schema) > 2 and options.weighted is not False
    return ImportEstimate((table.rows or 0) * _row_bytes(weighted=weighted), "parquet", shardable=True)


def estimate_parquet(source: Source, options: ReadOptions) -> ImportEstimate | None:
    """Estimate from the rows in the footer, unless the whole file would have to be unpacked to reach it."""
    if source.compression is not None:
        return None
    with open_table(source) as table:
        return _typed_need(table, options)


def estimate_text_table(source: Source, options: ReadOptions) -> ImportEstimate:
    size, head = source.likely_size(), source.head
    rows = size * (max(head.count(b"\n"), head.count(b"\r")) + 1) / max(len(head), 1)
    try:
        layout = find_layout(
            source.blocks(),
            find_ends,
            delimiter=options.delimiter,
            skip_lines=options.skip_lines,
            header=options.header,
        )
        if layout.rows and is_matrix(layout, options):
            return _estimate_by_size(FORMATS["matrix"], size)
        weighted = bool(layout.rows) and layout.width > 2
    except CutsetError:
        # The reader has more ways to understand a table, and the last word on one that it cannot.
        weighted = True
    # Long ids take room of their own, though most of them recur.
    return ImportEstimate(
        rows * _row_bytes(weighted=weighted and options.weighted is not False) + size / 4, "edgelist", True
    )
