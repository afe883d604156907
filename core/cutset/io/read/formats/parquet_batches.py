"""Reading a Parquet file in batches of a bounded size, whatever its encodings decode to."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.io.read.memory_claims import claim_memory
from cutset.io.text.arrays import longest_value

BATCH_BYTES = 2**24
_COPIES_OF_A_ROW = 8
_PREFIXED_VALUE_BYTES = 2**16
"""The length assumed of values that are stored as a prefix of the one before, which nothing else bounds."""
_SUSPECT_COMPRESSION = 200
"""A column that compresses so well may be a single page, and a page is unpacked whole."""
_ADVICE = "write it with shorter values, or in smaller batches"


def open_parquet(
    file: Path | IO[bytes],
    metadata: pq.FileMetaData | None = None,
    as_dictionary: Sequence[int] | None = None,
) -> pq.ParquetFile:
    # Without a buffer Arrow reads a whole row group at once, however large.
    return pq.ParquetFile(
        file, metadata=metadata, read_dictionary=as_dictionary, pre_buffer=False, buffer_size=2**20
    )


def batch_rows(row_bytes: float, most: int) -> int:
    """Return how many rows make a batch, if none decodes to more than `row_bytes`."""
    claim_memory("one row of this table", _COPIES_OF_A_ROW * row_bytes, _ADVICE)
    return int(min(max(BATCH_BYTES // max(row_bytes, 1), 1), most))


def parquet_batches(
    file: Path | IO[bytes],
    metadata: pq.FileMetaData,
    groups: Sequence[int],
    names: Sequence[str],
    rows: int,
    *,
    threads: bool = False,
) -> Iterator[pa.RecordBatch]:
    """Yield some row groups' columns in batches of at most `rows` rows, and about `BATCH_BYTES` decoded."""
    with open_parquet(file, metadata) as parquet:
        leaves = {leaf: path[0] for leaf, path in enumerate(parquet.reader.column_paths) if path[0] in names}
        for run in _runs_of_groups(metadata, groups, rows):
            row_bytes = max(
                sum(_bytes_in_a_row(file, metadata, group, *leaf) for leaf in leaves.items()) for group in run
            )
            yield from parquet.iter_batches(batch_rows(row_bytes, rows), run, names, use_threads=threads)


def _runs_of_groups(metadata: pq.FileMetaData, groups: Sequence[int], rows: int) -> Iterator[list[int]]:
    """Yield the row groups that have rows, in runs of at least so many rows but for the last."""
    run, held = [], 0
    for group in groups:
        if count := metadata.row_group(group).num_rows:
            run.append(group)
            if (held := held + count) >= rows:
                yield run
                run, held = [], 0
    if run:
        yield run


def _bytes_in_a_row(
    file: Path | IO[bytes], metadata: pq.FileMetaData, group: int, leaf: int, name: str
) -> float:
    """Return what one leaf column can decode to in a row of a group."""
    rows, chunk = metadata.row_group(group).num_rows, metadata.row_group(group).column(leaf)
    size, values = chunk.total_uncompressed_size, max(chunk.num_values, rows)
    if size > _SUSPECT_COMPRESSION * chunk.total_compressed_size:
        claim_memory(f"the column {name!r}", 4 * size, _ADVICE)
    # The items of a column of lists may all be in one row.
    claim_memory(f"the column {name!r}", 24 * (values - rows), _ADVICE)
    if chunk.physical_type != "BYTE_ARRAY":
        return float(max(metadata.schema.column(leaf).length, 8) * values / rows)
    longest = size / values
    claim_memory("one row of this table", _COPIES_OF_A_ROW * longest, _ADVICE)
    prefixed = "DELTA_BYTE_ARRAY" in chunk.encodings
    if size * values <= BATCH_BYTES / 8:
        longest = size
    elif prefixed or any("DICTIONARY" in encoding for encoding in chunk.encodings):
        # Read as a dictionary, the first row brings every value of the dictionary with it.
        with open_parquet(file, metadata, None if prefixed else [leaf]) as probe:
            for first in probe.iter_batches(1, [group], [name], use_threads=False):
                longest = max(longest, longest_value(first[0]), prefixed * min(size, _PREFIXED_VALUE_BYTES))
                break
    return float((longest + 8) * values / rows)
