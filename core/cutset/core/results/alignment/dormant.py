"""The table `dormant`, by which a result remembers the communities that the next run may bring back.

A community of a recent run is dormant while its id has ended, or belongs to one that is mostly different: a
remnant of it, say, or the larger one that it merged into. The table has its members as they were then.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.blocks.block_table import BlockTable
from cutset.core.graph.ids import id_column
from cutset.core.results.alignment.earlier_run import MAX_ABSENT_RUNS
from cutset.core.results.alignment.overlaps import Overlaps
from cutset.core.results.contingency import Counts
from cutset.core.results.levels import STABLE_ID
from cutset.core.results.summary import DormantSize


@dataclass(frozen=True)
class DormantCommunities:
    """Those that were last seen at one level of one run."""

    level: int
    absent_runs: int
    ids: Counts
    source: BlockTable
    """Has their members, and others."""

    def members(self) -> Iterator[pa.Table]:
        ids = pa.array(self.ids)
        return (block.filter(pc.is_in(block["community"], ids)) for block in self.source.blocks())


def still_dormant(
    level: int, known: dict[int, Overlaps], new_ids: Counts, *, bipartite: bool
) -> Iterator[DormantCommunities]:
    """Yield the communities that a new run must remember, of those `known` by the runs they have missed."""
    for absent_runs, overlaps in known.items():
        communities = overlaps.known
        # One table cannot hold vertices both with and without a side.
        if absent_runs < MAX_ABSENT_RUNS and communities.rows.has_column("side") == bipartite:
            alike = 2 * overlaps.counts > np.maximum(overlaps.old_sizes, overlaps.new_sizes)
            present = overlaps.old[alike & (overlaps.old_ids == new_ids[overlaps.new])]
            if len(ids := np.delete(communities.ids, present)):
                yield DormantCommunities(level, absent_runs + 1, ids, communities.rows)


def dormant_size(groups: Sequence[DormantCommunities]) -> DormantSize:
    rows = id_bytes = 0
    for block in (block for group in groups for block in group.members()):
        rows += len(block)
        if not pa.types.is_integer((ids := id_column(block["vertex"])).type):
            id_bytes += pc.sum(pc.binary_length(ids), min_count=0).as_py()
    return DormantSize(rows=rows, id_bytes=id_bytes)


def dormant_table(groups: Sequence[DormantCommunities], keys: pa.Schema) -> Iterator[pa.Table]:
    """Yield the table in blocks. Its ids are text unless all have the type of the result's `keys`."""
    vertex = keys.field("vertex")
    if not all(vertex.equals(group.source.empty().field("vertex"), check_metadata=True) for group in groups):
        vertex = pa.field("vertex", pa.large_string())
    elif not pa.types.is_integer(vertex.type):
        vertex = vertex.with_type(pa.large_string())
    sides = [("side", pa.string())] if "side" in keys.names else []
    schema = pa.schema(
        [vertex, *sides, (STABLE_ID, pa.int64()), ("level", pa.int8()), ("absent_runs", pa.int8())]
    )
    yield schema.empty_table()
    for group in groups:
        for block in group.members():
            columns = [id_column(block["vertex"]), *(block[name] for name, _ in sides), block["community"]]
            columns += [np.full(len(block), value, np.int8) for value in (group.level, group.absent_runs)]
            yield pa.table(columns, names=schema.names).cast(schema)
