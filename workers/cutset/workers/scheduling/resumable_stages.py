"""The stages of a sharded job, which a later attempt can take up where an earlier one was cut off.

A sharded driver depends only on the answers of its stages, and those only refer to scratch files. So a
checkpoint is a journal of the answers so far. A later attempt runs the driver from its start, and answers
each stage from the journal until that runs out. No driver has to know, and the labels are the same.

The files that a checkpoint refers to must outlive it. Their removal is put off until the next one is stored.
"""

import pickle
import zlib
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from cutset.core.blocks.graph_source import GraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.workers.scheduling.executor import ClusterExecutor
from cutset.workers.storage.checkpoint import StoredCheckpoint
from cutset.workers.storage.scratch import ScratchLost, StoredScratch


class FinishedStage(NamedTuple):
    attempt: int
    task: str
    tasks: int
    replies: bytes


class ResumableStages(GraphStages):
    """Scratch files are named `ATTEMPT-STAGE-…`, so no attempt writes over those of another."""

    executor: ClusterExecutor
    scratch: StoredScratch

    def __init__(
        self, executor: ClusterExecutor, checkpoint: StoredCheckpoint, graph: GraphSource, shards: int
    ) -> None:
        scratch = StoredScratch(checkpoint.store, f"{checkpoint.folder}/scratch")
        super().__init__(executor, scratch, graph, shards, prefix=f"{checkpoint.attempt}-")
        self._checkpoint = checkpoint
        self._journal: list[FinishedStage] = checkpoint.load() or []
        self._saved_stages = len(self._journal)
        self._level_ended = False
        self._unneeded: set[str] = set()
        """Files that the driver has discarded, and that the last checkpoint still needs."""
        self._inherited = self._take_over_files() if checkpoint.attempt > 1 else set()

    def end_level(self) -> None:
        self._level_ended = self.finished_stages > self._saved_stages

    def _run_stage(self, task: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[tuple[Any, int]]:
        if self.finished_stages < len(self._journal):
            return self._replay(self._journal[self.finished_stages], task.__name__, len(calls))
        # Saving before a stage, and not after one, lets the files that the driver has just discarded go.
        if self.finished_stages > self._saved_stages and self._checkpoint.is_due(
            at_any_cost=self._level_ended
        ):
            self._save()
        self._level_ended = False
        replies = super()._run_stage(task, calls)
        packed = zlib.compress(pickle.dumps(replies, pickle.HIGHEST_PROTOCOL), 1)
        self._journal.append(FinishedStage(self._checkpoint.attempt, task.__name__, len(calls), packed))
        return replies

    def _remove(self, names: Collection[str]) -> None:
        saved = {name for name in names if _origin(name)[1] < self._saved_stages}
        # Most of what the driver discards while it is answered from the journal is long gone.
        self._unneeded |= saved if self.finished_stages > self._saved_stages else saved & self._inherited
        super()._remove({*names} - saved)

    def _replay(self, stage: FinishedStage, task: str, tasks: int) -> list[tuple[Any, int]]:
        if (stage.task, stage.tasks) != (task, tasks):
            raise ScratchLost(f"the checkpoint has the stage {stage.task} where the job has {task}")
        self.executor.tasks += tasks
        replies: list[tuple[Any, int]] = pickle.loads(zlib.decompress(stage.replies))
        return replies

    def _save(self) -> None:
        flush = partial(self.scratch.flush, without=self._unneeded)
        if self._checkpoint.save(self._journal, self.executor.tasks, flush):
            self._saved_stages = len(self._journal)
            super()._remove(self._unneeded)
            self._unneeded = set()

    def _take_over_files(self) -> set[str]:
        """Remove what earlier attempts wrote after the checkpoint, and return the names of the rest."""
        journalled = {(stage.attempt, number) for number, stage in enumerate(self._journal)}
        earlier = {name for name in self.scratch.names() if _origin(name)[0] < self._checkpoint.attempt}
        kept = {name for name in earlier if _origin(name) in journalled}
        super()._remove(earlier - kept)
        return kept


def _origin(file: str) -> tuple[int, int]:
    """Return the attempt and the stage that wrote a scratch file."""
    attempt, stage, _ = file.split("-", 2)
    return int(attempt), int(stage)
