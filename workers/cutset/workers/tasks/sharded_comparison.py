"""Comparing two stored results that no worker can hold, a block of vertices at a time."""

from cutset.core.comparison import Comparison, Side, compare_overlaps, counted_overlaps, on_side
from cutset.core.results.alignment import flows
from cutset.io import StoredAssignments
from cutset.workers.scheduling.memory import check_room
from cutset.workers.storage.store import Store
from cutset.workers.tasks.sharded_alignment import ABSENT, BLOCK, BYTES_PER_FLOW, looked_up_in, total_flows


def compare_in_blocks(
    store: Store, first: str, second: str, side: Side | None, worker_bytes: float
) -> Comparison:
    one, other = (StoredAssignments(*store.locate(location)) for location in (first, second))
    found, vertices = [], 0
    for start in range(0, one.num_rows, BLOCK):
        if len(rows := on_side(one.slice(start, BLOCK), side, keep=True)):
            theirs = looked_up_in(other, rows, stable=False)
            found.append(flows(rows["community"].to_numpy()[theirs != ABSENT], theirs[theirs != ABSENT]))
            vertices += len(rows)
    cells = total_flows(found)
    need = BYTES_PER_FLOW * len(cells[0])
    check_room("comparing so many communities", need, worker_bytes, "download them for `cutset compare`")
    others = sum(len(on_side(other.slice(start, BLOCK), side)) for start in range(0, other.num_rows, BLOCK))
    return compare_overlaps(counted_overlaps(*cells), vertices, others)
