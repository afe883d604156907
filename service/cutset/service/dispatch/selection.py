"""What leaves the queue next: batches, uploads and lone jobs take turns, and small work is grouped.

Whether there is room for it is decided by the workers' `Reservations`, and never here.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice, takewhile
from math import ceil
from time import monotonic

from sqlalchemy import Connection

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.errors import InputError
from cutset.core.methods.registry import find_method
from cutset.service.records.common import AnyRow
from cutset.service.records.graphs import graph_size
from cutset.service.records.queue import waiting_imports, waiting_jobs
from cutset.workers.facade import IMPORT_BYTES_PER_BYTE, Capacity, Reservations, TaskSet

GROUP_SIZE = 64
GROUP_SECONDS = 0.5
"""With `GROUP_SIZE`, this bounds how long a new job waits behind a batch of small ones."""
GROUP_UPLOAD_BYTES = 4 * 2**20
GROUPED_TIMEOUT_SECONDS = 60
"""The jobs of a group share one clock, which is only fair to a timeout that is far longer than a group."""
LOOK_AHEAD = 2 * GROUP_SIZE
"""How many records of a share are read at a time."""
TINY_GROUP_SIZE = 16
"""So few tiny items are done sooner in one task than shared among several."""
SPREADING_SECONDS = 0.2
"""About what a job that fans out spends on sending its tasks to workers and their answers back."""
SHARES_CONSIDERED = 16
"""A share is a batch, an upload, or the lone jobs. So many are searched for work that fits."""


@dataclass(frozen=True)
class Candidate:
    """Queued records that would start together, with what their tasks need."""

    rows: Sequence[AnyRow]
    tasks: TaskSet
    imports: bool = False
    fans_out: bool = False
    tasks_at_once: int | None = None
    """Set for a job that could fan out, and runs so many of its tasks on one worker's threads instead."""


class Selector:
    def __init__(self, reservations: Reservations, spread_from_seconds: float = 0) -> None:
        self._reservations = reservations
        self._spread_from_seconds = spread_from_seconds
        self._last_share = ""
        self._last_upload = ""
        self._imports_first = True
        self._turn_ends: float | None = None

    def select(self, connection: Connection) -> Candidate | None:
        """Return the first candidate that can start. Room is held for those before it, which could not."""
        capacity, refused = self._reservations.capacity, list[TaskSet]()
        imports, jobs = self._imports(connection, capacity), self._jobs(connection, capacity)
        for candidate in chain(imports, jobs) if self._imports_first else chain(jobs, imports):
            if self._reservations.try_start(candidate.tasks, refused):
                # Passing work that waits does not use up that work's turn.
                if not refused:
                    self._end_turn(candidate)
                self._reservations.hold_for(refused)
                return candidate
            refused.append(candidate.tasks)
        self._reservations.hold_for(refused)
        return None

    def _end_turn(self, started: Candidate) -> None:
        if started.tasks.quick and _has_crashed(started.rows[0]):
            # What is left of a group runs one by one. At one a turn, a single crash would cost it minutes.
            self._turn_ends = self._turn_ends or monotonic() + GROUP_SECONDS
            if monotonic() < self._turn_ends:
                return
        self._turn_ends = None
        self._imports_first = not started.imports
        if started.imports:
            self._last_upload = started.rows[0].upload
        else:
            self._last_share = started.rows[0].share

    def _jobs(self, connection: Connection, capacity: Capacity) -> Iterator[Candidate]:
        """Yield the next job, and then in case that must wait, the first small ones of each share."""
        shares = waiting_jobs(connection, self._last_share, LOOK_AHEAD)
        free_bytes = self._reservations.free_bytes
        for number, rows in enumerate(islice(shares, SHARES_CONSIDERED)):
            if number == 0:
                yield (first := self._whole_if_sooner(_group_jobs(rows, capacity, free_bytes), capacity))
                rows = rows[len(first.rows) :]
            if small := [row for row in rows if _is_small(row, free_bytes)]:
                yield _group_jobs(small, capacity, free_bytes)

    def _whole_if_sooner(self, job: Candidate, capacity: Capacity) -> Candidate:
        """Keep a short job on the cores of one idle worker, unless others would save more than they cost."""
        row, at_once = job.rows[0], min(capacity.worker_cores, capacity.threads)
        if not (job.fans_out and at_once and self._reservations.is_idle) or is_sharded(row.params):
            return job
        saved_seconds = row.estimated_seconds * (1 / at_once - 1 / capacity.threads)
        need = at_once * row.estimated_memory_bytes
        if (
            row.estimated_seconds >= self._spread_from_seconds
            or saved_seconds > SPREADING_SECONDS
            or need > capacity.memory_bytes / capacity.workers
            or _has_crashed(row)
        ):
            return job
        return Candidate(job.rows, TaskSet(need, row.priority), tasks_at_once=at_once)

    def _imports(self, connection: Connection, capacity: Capacity) -> Iterator[Candidate]:
        for rows in islice(waiting_imports(connection, self._last_upload, LOOK_AHEAD), SHARES_CONSIDERED):
            sizes = [
                GROUP_UPLOAD_BYTES if row.bytes is None or _has_crashed(row) else row.bytes for row in rows
            ]
            group = rows[: _group_length(sizes, GROUP_UPLOAD_BYTES, capacity)]
            need = max(_import_bytes(row, capacity) for row in group)
            yield Candidate(group, TaskSet(need, quick=sizes[0] < GROUP_UPLOAD_BYTES), imports=True)


def _import_bytes(row: AnyRow, capacity: Capacity) -> float:
    """A source or a subgraph starts with one thread's share. The worker asks for what it then estimates."""
    if row.bytes is None:
        return capacity.memory_bytes / max(capacity.threads, 1)
    return float(IMPORT_BYTES_PER_BYTE * row.bytes)


def _has_crashed(row: AnyRow) -> bool:
    """After any crash a job or an import runs alone, which shows whether it was the cause."""
    return bool(row.crashes or row.excused_crashes)


def _is_small(row: AnyRow, free_bytes: float) -> bool:
    """A quick job that must wait for memory is not small, or the jobs grouped with it would wait too."""
    return bool(row.estimated_seconds <= GROUP_SECONDS and row.estimated_memory_bytes <= free_bytes)


def _group_jobs(rows: Sequence[AnyRow], capacity: Capacity, free_bytes: float) -> Candidate:
    # Fanning out shortens one job but not a batch that can keep every thread busy anyway.
    crowded = rows[0].batch is not None and len(rows) > min(capacity.threads, GROUP_SIZE)

    def can_be_grouped(row: AnyRow) -> bool:
        return (
            _is_small(row, free_bytes)
            and (row.timeout is None or row.timeout >= GROUPED_TIMEOUT_SECONDS)
            and not _has_crashed(row)
            and (crowded or not _fans_out(row))
            and not is_sharded(row.params)
        )

    costs = [row.estimated_seconds for row in takewhile(can_be_grouped, rows)]
    group = rows[: _group_length(costs, GROUP_SECONDS, capacity)]
    fans_out = not costs and _fans_out(rows[0])
    quick = not fans_out and rows[0].estimated_seconds <= GROUP_SECONDS
    tasks = TaskSet(max(row.estimated_memory_bytes for row in group), rows[0].priority, quick)
    return Candidate(group, tasks, fans_out=fans_out)


def _group_length(costs: Sequence[float], budget: float, capacity: Capacity) -> int:
    """Return how many items fit in the budget, and at least 1. A short queue is shared among the threads."""
    per_thread = ceil(len(costs) / max(capacity.threads, 1))
    most = GROUP_SIZE if len(costs) == LOOK_AHEAD else min(GROUP_SIZE, per_thread)
    if sum(costs[:TINY_GROUP_SIZE]) <= budget / 20:
        most = max(most, min(len(costs), TINY_GROUP_SIZE))
    return max(bisect_right(list(accumulate(costs[:most])), budget), 1)


def _fans_out(row: AnyRow) -> bool:
    try:
        method = find_method(row.method)
        return method.fans_out(graph_size(row), method.resolve(row.params))
    except InputError:
        # It was queued by another version. The worker fails it with the reason.
        return False
