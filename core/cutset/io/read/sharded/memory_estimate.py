"""Estimating, before a file is read, the memory that importing it in one process takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.errors import CutsetError
from cutset.io.read.bad_lines import naming
from cutset.io.read.draft import EdgeCollector
from cutset.io.read.formats.columnar import TypedTable, open_folder, open_table
from cutset.io.read.importing import format_of
from cutset.io.read.options import Format, ReadLimits, ReadOptions
from cutset.io.read.sources.compression import is_packed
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
_BYTES_PER_BYTE: dict[Format, float] = {
    "arrow": 5,
    "gexf": 7,
    "gml": 7,
    "graphml": 4,
    "json": 16,
    "jsonl": 4,
    "matrix": 10,
    "metis": 14,
    "mtx": 18,
    "npz": 7,
    "pajek": 14,
    "parquet": 6,
    "sif": 11,
    "xlsx": 3,
}
"""The peak of memory for each byte of an unpacked file."""


@dataclass(frozen=True)
class Need:
    memory_bytes: float
    format: Format
    divisible: bool
    """Whether the file can be imported in shards."""


class Outgrown(CutsetError):
    """A table turned out to have more rows or vertices than was estimated, and than memory holds."""


class BoundedCollector(EdgeCollector):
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
                raise Outgrown("the table needs more memory than was estimated")
        super().add(source, target, weights, undirected)

    def end_chunk(self, *, in_doubt: bool) -> None:
        self._check()

    def _has_room(self) -> bool:
        return _VERTEX_BYTES * _SAMPLED_ONE_IN * sum(map(len, self._sample)) <= self._room


def is_surely_under(path: Path, memory_bytes: float) -> bool:
    """Whether a file is too small to be worth an estimate. A packed one may hold anything."""
    if not path.is_file() or path.stat().st_size * _MOST_BYTES_PER_BYTE > memory_bytes:
        return False
    with path.open("rb") as file:
        return not is_packed(file.read(10))


def import_need(path: Path, name: str, options: ReadOptions, limits: ReadLimits) -> Need:
    """Judge a graph file by its footer or its first megabytes."""
    with naming(name):
        if path.is_dir():
            with open_folder(path, limits) as table:
                return _typed_need(table, options)
        with open_source(path, name, limits, options.encoding) as source:
            kind = format_of(source, options)
            if kind in ("csv", "tsv", "edgelist"):
                return _text_need(source, options)
            if kind == "parquet" and source.compression is None:
                with open_table(source) as table:
                    return _typed_need(table, options)
            return Need(_BYTES_PER_BYTE[kind] * source.likely_size(), kind, kind in ("parquet", "arrow"))


def vertex_table_bytes(path: Path, name: str, limits: ReadLimits) -> float:
    """A vertex table is always read whole."""
    with naming(name), open_source(path, name, limits, None) as source:
        return _VERTEX_TABLE_BYTES_PER_BYTE * source.likely_size()


def _row_bytes(*, weighted: bool) -> float:
    return _BARE_ROW_BYTES + _VERTEX_BYTES / _ROWS_PER_VERTEX + _WEIGHT_BYTES * weighted


def _typed_need(table: TypedTable, options: ReadOptions) -> Need:
    weighted = len(table.schema) > 2 and options.weighted is not False
    return Need((table.rows or 0) * _row_bytes(weighted=weighted), "parquet", divisible=True)


def _text_need(source: Source, options: ReadOptions) -> Need:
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
            return Need(_BYTES_PER_BYTE["matrix"] * size, "matrix", divisible=False)
        weighted = bool(layout.rows) and layout.width > 2
    except CutsetError:
        # The reader has more ways to understand a table, and the last word on one that it cannot.
        weighted = True
    # Long ids take room of their own, though most of them recur.
    return Need(
        rows * _row_bytes(weighted=weighted and options.weighted is not False) + size / 4, "edgelist", True
    )
