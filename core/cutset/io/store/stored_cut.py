"""A stored result whose dendrogram is cut again, into `k` communities.

For queries, the cut is stored as a result of its own, in a folder within the result's. It then gets indexes
as any result does, and goes when the result does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.results.result import is_level_or_id
from cutset.core.results.summary import Summary
from cutset.io.store.parquet_file import VERTICES_PER_GROUP, write_blocks
from cutset.io.store.stored_result import StoredAssignments, result_facts


@dataclass
class RecutRows:
    """A result's rows with other labels, and without its stable ids. It stands in for a table."""

    stored: StoredAssignments
    labels: Indices

    def __post_init__(self) -> None:
        self.num_rows = self.stored.num_rows
        self.schema = pa.schema(field for field in self.stored.schema if not is_level_or_id(field.name))

    def slice(self, offset: int, length: int) -> pa.Table:
        return self._relabelled(self.stored.slice(offset, length), offset)

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        offset = 0
        for batch in self.stored.to_batches():
            yield self._relabelled(batch, offset)
            offset += len(batch)

    def _relabelled(self, rows: pa.Table | pa.RecordBatch, offset: int) -> pa.Table | pa.RecordBatch:
        labels = pa.array(self.labels[offset : offset + len(rows)].astype(np.int64))
        return rows.select(self.schema.names).set_column(1, self.schema.field(1), labels)


def write_cut(rows: RecutRows, summary: Summary, file: IO[bytes]) -> None:
    """Write the assignments of a cut as those of a stored result that has no further columns or tables."""
    blocks = (pa.Table.from_batches([batch]) for batch in rows.to_batches())
    write_blocks(blocks, file, VERTICES_PER_GROUP, ["vertex"], result_facts(summary, [], []))
