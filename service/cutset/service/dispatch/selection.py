"""What starts next: shares take turns, small work is grouped, and large work waits for memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from math import ceil

from sqlalchemy import Connection

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.errors import InputError
from cutset.core.methods.registry import find_method
from cutset.service.records.common import AnyRow
from cutset.service.records.graphs import graph_size
from cutset.service.records.queue import waiting_imports, waiting_jobs
from cutset.workers.scheduling.pool import Capacity
from cutset.workers.tasks.importing import IMPORT_BYTES_PER_BYTE

GROUP_SIZE = 64
GROUP_SECONDS = 0.5
"""With `GROUP_SIZE`, this bounds how long a new job waits behind a batch of small ones."""
GROUP_UPLOAD_BYTES = 4 * 2**20
GROUPED_TIMEOUT_SECONDS = 60
"""The jobs of a group share one clock, which is only fair to a timeout that is far longer than a group."""
LOOK_AHEAD = 2 * GROUP_SIZE
UNDIVIDED = 16
"""So few tiny items are done sooner in one task than shared among several."""
SHARES_CONSIDERED = 16


@dataclass(frozen=True)
class Choice:
    rows: Sequence[AnyRow]
    memory_bytes: float
    imports: bool = False
    fans_out: bool = False


class Chooser:
    def __init__(self) -> None:
        self._last_share = ""
        self._last_upload = ""
        self._imports_first = True

    def choose(self, connection: Connection, capacity: Capacity, used_bytes: float) -> Choice | None:
        """Return what one free thread should run. Imports and jobs take turns."""
        kinds = [self._imports, self._jobs]
        for kind in kinds if self._imports_first else reversed(kinds):
            if choice := kind(connection, capacity, capacity.memory_bytes - used_bytes):
                self._imports_first = not choice.imports
                return choice
        return None

    def _jobs(self, connection: Connection, capacity: Capacity, free_bytes: float) -> Choice | None:
        blocked = False
        shares = waiting_jobs(connection, self._last_share, LOOK_AHEAD)
        for rows in islice(shares, SHARES_CONSIDERED):
            # While a job waits for memory only quick ones may pass it, or its turn might never come.
            for start, row in enumerate(rows):
                room = min(row.estimated_memory_bytes, capacity.largest_bytes) <= free_bytes
                if room and (not blocked or row.estimated_seconds <= GROUP_SECONDS):
                    if not blocked:
                        self._last_share = row.share
                    return _group_jobs(rows[start:], capacity, free_bytes)
                blocked = True
        return None

    def _imports(self, connection: Connection, capacity: Capacity, free_bytes: float) -> Choice | None:
        for rows in islice(waiting_imports(connection, self._last_upload, LOOK_AHEAD), SHARES_CONSIDERED):
            sizes = [GROUP_UPLOAD_BYTES if row.bytes is None or row.crashes else row.bytes for row in rows]
            count = _group_length(sizes, GROUP_UPLOAD_BYTES, capacity)
            need = max(_import_bytes(row, capacity) for row in rows[:count])
            if min(need, capacity.largest_bytes) <= free_bytes:
                self._last_upload = rows[0].upload
                return Choice(rows[:count], need, imports=True)
        return None


def _import_bytes(row: AnyRow, capacity: Capacity) -> float:
    """A source or a subgraph starts with one thread's share. The worker asks for what it then estimates."""
    if row.bytes is None:
        return capacity.memory_bytes / max(capacity.threads, 1)
    return float(IMPORT_BYTES_PER_BYTE * row.bytes)


def _group_jobs(rows: Sequence[AnyRow], capacity: Capacity, free_bytes: float) -> Choice:
    # Fanning out shortens one job but not a batch that can keep every thread busy anyway.
    crowded = rows[0].batch is not None and len(rows) > min(capacity.threads, GROUP_SIZE)

    def groups(row: AnyRow) -> bool:
        return (
            row.estimated_seconds <= GROUP_SECONDS
            and row.estimated_memory_bytes <= free_bytes
            and (row.timeout is None or row.timeout >= GROUPED_TIMEOUT_SECONDS)
            # After a crash a job runs alone, which shows whether it was the cause.
            and not row.crashes
            and (crowded or not _fans_out(row))
            and not is_sharded(row.params)
        )

    if not groups(rows[0]):
        return Choice(rows[:1], rows[0].estimated_memory_bytes, fans_out=_fans_out(rows[0]))
    costs = [row.estimated_seconds for row in takewhile(groups, rows)]
    group = rows[: _group_length(costs, GROUP_SECONDS, capacity)]
    return Choice(group, max(row.estimated_memory_bytes for row in group))


def _group_length(costs: Sequence[float], budget: float, capacity: Capacity) -> int:
    """Return how many items fit in the budget, leaving a part of a short queue for the other threads."""
    most = GROUP_SIZE if len(costs) == LOOK_AHEAD else min(GROUP_SIZE, ceil(len(costs) / capacity.threads))
    if sum(costs[:UNDIVIDED]) <= budget / 20:
        most = max(most, min(len(costs), UNDIVIDED))
    total = 0.0
    for count, cost in enumerate(costs[:most]):
        total += cost
        if total > budget:
            return max(count, 1)
    return most


def _fans_out(row: AnyRow) -> bool:
    try:
        method = find_method(row.method)
        return method.fans_out(graph_size(row), method.resolve(row.params))
    except InputError:
        # It was queued by another version. The worker fails it with the reason.
        return False
