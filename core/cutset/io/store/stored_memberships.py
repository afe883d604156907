"""A stored result's table `memberships`. Like the index, it is put beside the result when first needed."""

from collections.abc import Sequence

import pyarrow as pa
from fsspec import AbstractFileSystem

from cutset.core.blocks.exchange import ArrayRef, TaskIO
from cutset.core.blocks.stages import GraphStages
from cutset.core.memberships.rounds import find_in_stages, membership_blocks
from cutset.core.memberships.ties import Positions
from cutset.core.results.levels import name_at
from cutset.core.results.tables import MEMBERSHIPS
from cutset.io.store.parquet_file import VERTICES_PER_GROUP, StoredTable, write_blocks
from cutset.io.store.result_index import ResultFolder, read_labels

MEMBERSHIPS_LAYOUT = 1
"""Raise this when the columns or the test change, so that earlier results get the table anew."""


def open_memberships(filesystem: AbstractFileSystem, path: str, level: int = 1) -> StoredTable:
    """Open a level's table, or raise `FileNotFoundError` if it has not been written."""
    return StoredTable(filesystem, f"{path}/{_filename(level)}")


def write_memberships(stages: GraphStages, folder: ResultFolder) -> None:
    """Write the table. The file appears only once it is whole, so two callers may do it at once."""
    stages.one(_write, folder, find_in_stages(stages, stages.one(read_labels, folder)))


def _write(task_io: TaskIO, folder: ResultFolder, found: Sequence[ArrayRef]) -> None:
    rows = folder.assignments()
    names = [name for name in ("vertex", "side") if name in rows.schema.names]

    def keys(positions: Positions) -> pa.Table:
        return rows.take(positions).select(names)

    with folder.create(_filename(folder.level)) as file:
        write_blocks(membership_blocks(task_io, found, keys), file, VERTICES_PER_GROUP, ["vertex"])


def _filename(level: int) -> str:
    return f"computed{MEMBERSHIPS_LAYOUT}-{name_at(level, MEMBERSHIPS)}.parquet"
