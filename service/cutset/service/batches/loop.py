"""The loop that gives groups their jobs, and has the workers write the datasets of batches."""

import logging
from collections import Counter
from contextlib import suppress

from cutset.api.errors import QueueFull
from cutset.core.errors import CutsetError
from cutset.service.backend import Backend
from cutset.service.background_loop import Loop
from cutset.service.batches.datasets import DueDataset, due_batches, due_dataset, record_dataset
from cutset.service.batches.group_jobs import add_group_jobs, jobs_to_replace
from cutset.service.dispatch.dispatcher import Dispatcher
from cutset.workers.facade import Crashed, Interrupted, Run, StorageFailed, gave_up

logger = logging.getLogger(__name__)

STEP_SECONDS = 0.2


class BatchLoop(Loop):
    """Only the replica that dispatches runs it. A dataset that another was writing is written again."""

    def __init__(self, backend: Backend, dispatcher: Dispatcher) -> None:
        super().__init__("batch loop", STEP_SECONDS)
        self._backend, self._dispatcher = backend, dispatcher
        self._writing: dict[str, tuple[DueDataset, Run]] = {}
        """By the folder, which takes one batch at a time so that a rerun's files come last."""
        self._crashes = Counter[str]()

    def step(self) -> None:
        for folder, (due, run) in list(self._writing.items()):
            run.enforce_time_limits(self._backend.settings.blocked_seconds)
            if not self._dispatcher.leading:
                run.stop(due.batch.id, Interrupted("its dispatcher is leaving"))
            if answers := run.answers():
                self._record(due, answers[due.batch.id])
                del self._writing[folder]
        if not self._dispatcher.leading:
            return
        with self._backend.database.read() as connection:
            standing, started = jobs_to_replace(connection), dict[str, DueDataset]()
            for batch in due_batches(connection):
                if (folder := batch.output.rstrip("/")) not in self._writing and folder not in started:
                    started[folder] = due_dataset(connection, self._backend, batch)
        for folder, due in started.items():
            self._start(folder, due)
        for job in standing:
            with suppress(QueueFull), self._backend.database.write() as connection:
                add_group_jobs(connection, self._backend, job)
                self.wake()

    def _start(self, folder: str, due: DueDataset) -> None:
        if due.output is None:
            self._record(due, None)
        else:
            self._writing[folder] = due, (run := self._backend.workers.start_dataset(due.output))
            run.future.add_done_callback(lambda future: None if future.exception() else self.wake())

    def _record(self, due: DueDataset, error: CutsetError | None) -> None:
        """Record the ending, or leave the dataset due if it is worth another try."""
        batch = due.batch.id
        if isinstance(error, Interrupted | StorageFailed):
            return
        if isinstance(error, Crashed):
            self._crashes[batch] += 1
            if self._crashes[batch] <= self._backend.settings.retries:
                return
            error = gave_up(error, self._crashes[batch])
        with self._backend.database.write() as connection:
            record_dataset(connection, due, error)
        del self._crashes[batch]
        if due.output is not None:
            logger.info(
                "%s %s", batch, f"could not write its dataset: {error}" if error else "wrote its dataset"
            )
