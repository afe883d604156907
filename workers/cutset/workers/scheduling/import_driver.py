"""Continuing an import that its first task could not finish: with more memory, or in shards.

All its files are in the attempt's own folder, so a lost worker costs one task and a failure leaves nothing.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from cutset.core.blocks.stages import Stages
from cutset.io.read.sharded.finishing import finish
from cutset.io.read.sharded.merging import GraphFolder, merge_spilled, merging_bytes
from cutset.io.read.sharded.spilling import Spilled
from cutset.workers.attempts import ImportAttempt, Imported
from cutset.workers.memory import NeedsMemory, usable_bytes
from cutset.workers.scheduling.executor import ClusterExecutor
from cutset.workers.tasks.grouped_attempts import run_group
from cutset.workers.tasks.imports.importing import import_one, remove_scratch, scratch_of

SENDERS_PER_THREAD = 2


def continue_import(executor: ClusterExecutor, attempt: ImportAttempt, answer: Any, threads: int) -> Any:
    """Go on from the first task's `answer`, on a cluster of this many threads. Return the last answer."""
    with executor:
        while isinstance(answer, NeedsMemory):
            executor.task_set.memory_bytes = answer.memory_bytes
            attempt = replace(attempt, reserved_bytes=answer.memory_bytes)
            (answer,) = executor.call_once(partial(run_group, import_one, [attempt], attempt.store))
        return _merge(executor, attempt, answer, threads) if isinstance(answer, Spilled) else answer


def _merge(executor: ClusterExecutor, attempt: ImportAttempt, spilled: Spilled, threads: int) -> Imported:
    stages = Stages(executor, scratch_of(attempt))
    folder = GraphFolder(*attempt.store.locate(attempt.location))
    usable, reading_bytes = usable_bytes(attempt.worker_bytes), executor.task_set.memory_bytes
    senders, executor.task_set.memory_bytes = merging_bytes(spilled, SENDERS_PER_THREAD * threads, usable)
    ranges = merge_spilled(stages, folder, spilled, senders, max(usable, executor.task_set.memory_bytes))
    executor.task_set.memory_bytes = reading_bytes
    imported = Imported(*stages.one(finish, folder, spilled, ranges), first_rows=spilled.first_rows)
    stages.one(remove_scratch, attempt)
    return imported
