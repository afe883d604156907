"""The loop that hands queued work to the workers and records what comes back.

One replica dispatches at a time, under a lease, so that one place knows which threads and memory are
free. When it dies another takes the lease, queues its attempts again, and stops those still running.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from threading import Thread
from time import monotonic, sleep

from cutset.core.errors import CutsetError, Stopped
from cutset.service.backend import Backend
from cutset.service.background_loop import Loop
from cutset.service.dispatch.claiming import claim_imports, claim_jobs
from cutset.service.dispatch.selection import Candidate, Selector
from cutset.service.records import lease, queue
from cutset.service.records.common import new_id
from cutset.workers.facade import HandedBack, Interrupted, Run, StorageFailed, attempt_fields

logger = logging.getLogger(__name__)

Ending = queue.JobEnding | queue.ImportEnding

STEP_SECONDS = 0.2
STOPPING_SECONDS = 3.0
"""At shutdown, how long tasks get to notice that they were stopped."""


class Dispatcher(Loop):
    def __init__(self, backend: Backend) -> None:
        super().__init__("dispatcher", STEP_SECONDS)
        self.leading = False
        self.drain_seconds = backend.settings.drain_seconds
        self.observers: list[Callable[[Sequence[Ending]], None]] = [_log_endings]
        """Told of attempts once their endings are committed."""
        self._backend = backend
        self._id = new_id("dispatcher")
        self._reservations = backend.workers.reservations
        self._selector = Selector(self._reservations, backend.settings.spread_from_seconds)
        self._runs: list[Run] = []
        self._draining_until = inf
        self._renewal_due = 0.0
        self._progress_due = 0.0
        self._in_doubt = True
        """Whether the database may hold claims of this replica that no run stands for."""
        self._storage_probe: Thread | None = None
        backend.database.listeners.append(self.wake)
        self._reservations.on_room = self.wake

    @property
    def _draining(self) -> bool:
        return self._draining_until < inf

    def drain(self) -> None:
        """Start nothing more. What is still running after `drain_seconds` goes back to the queue."""
        self._draining_until = min(self._draining_until, monotonic() + self.drain_seconds)

    def stop(self) -> None:
        self.drain()
        while self._runs and monotonic() < self._draining_until + STOPPING_SECONDS:
            sleep(0.02)
        super().stop()
        try:
            with self._backend.database.write() as connection:
                if lease.holds_lease(connection, self._id):
                    queue.recover(connection, ())
                    lease.release_lease(connection, self._id)
        except Exception as error:
            logger.warning("the lease is left to run out: %s", error)

    def step(self) -> None:
        try:
            self._keep_lease()
            self._record()
            self._stop_unwanted()
            while self._may_start() and not self._reservations.is_full and self._start_next():
                pass
            if not self._may_start():
                self._reservations.hold_for(())
        except Exception:
            # A claim may have been committed although its reply was lost.
            self._in_doubt = True
            self._reservations.hold_for(())
            raise

    def _keep_lease(self) -> None:
        if monotonic() < self._renewal_due and not (self.leading and self._in_doubt):
            return
        database, seconds = self._backend.database, self._backend.settings.lease_seconds
        # A replica with no workers lets its lease run out, in case another has some.
        wanted = bool(self._runs or (self._backend.workers.capacity.threads and not self._draining))
        with database.read() as connection:
            leading = wanted and lease.lease_is_open(connection, self._id)
        strays: list[str] = []
        if leading:
            with database.write() as connection:
                taken_over = self._in_doubt or not lease.holds_lease(connection, self._id)
                leading = lease.take_lease(connection, self._id, seconds)
                if leading and taken_over:
                    own = {name for run in self._runs for name in run.tasks.attempts}
                    strays = queue.recover(connection, own)
                    self._in_doubt = False
        if strays:
            logger.info("took back %d interrupted attempts", len(strays))
            self._backend.workers.stop_strays(strays)
        self.leading = leading
        self._renewal_due = monotonic() + (seconds / 4 if leading else 0)

    def _record(self) -> None:
        """Commit, in one transaction, all that has ended and all progress."""
        ended = {run: answers for run in self._runs if (answers := run.answers())}
        progress = []
        if monotonic() >= self._progress_due:
            self._progress_due = monotonic() + STEP_SECONDS
            progress = [item for run in self._runs if run not in ended for item in run.new_progress()]
        if not ended and not progress:
            return
        jobs = [
            queue.JobEnding(job, answers[job.name], len(run.tasks.workers), alone=len(run.jobs) == 1)
            for run, answers in ended.items()
            for job in run.jobs
            if job.name in answers
        ]
        imports = [
            queue.ImportEnding(attempt, answers[attempt.name], alone=len(run.imports) == 1)
            for run, answers in ended.items()
            for attempt in run.imports
        ]
        with self._backend.database.write() as connection:
            queue.record_progress(connection, progress)
            unused = queue.record_job_endings(connection, jobs)
            unused += queue.record_import_endings(connection, imports, self._backend.policy)
        for run, answers in ended.items():
            run.forget(answers)
            if not run.tasks.attempts:
                self._reservations.dismiss(run.tasks)
        self._runs = [run for run in self._runs if run.tasks.attempts]
        self._backend.discard(unused, wait=False)
        endings: list[Ending] = [*jobs, *imports]
        endings = [ending for ending in endings if not isinstance(ending.answer, HandedBack)]
        for observer in self.observers:
            observer(endings)
        if self._storage_probe is None and any(isinstance(end.answer, StorageFailed) for end in endings):
            self._storage_probe = Thread(target=self._await_storage, name="cutset-probe", daemon=True)
            self._storage_probe.start()

    def _await_storage(self) -> None:
        """Hold the queue while the storage is down, or every job would spend its retries on one outage."""
        while not self._draining:
            sleep(1)
            if self._backend.store.is_reachable():
                break
            logger.warning("the queue waits for the storage %s", self._backend.store.root)
        self._storage_probe = None

    def _stop_unwanted(self) -> None:
        unknown = self._backend.workers.unknown_attempts()
        if not self._runs and not unknown:
            return
        with self._backend.database.read() as connection:
            cancelling = queue.cancelling_jobs(connection)
            # A group of imports ends so soon that it is not worth stopping for a deleted graph.
            alone = [run.imports[0].name for run in self._runs if len(run.imports) == 1]
            superseded = queue.superseded_attempts(connection, [*alone, *unknown])
        if strays := unknown & superseded:
            self._backend.workers.stop_strays(strays)
        leaving = not self.leading or monotonic() > self._draining_until
        for run in self._runs:
            run.enforce_time_limits(self._backend.settings.blocked_seconds)
            for job in run.jobs:
                if job.job_id in cancelling:
                    run.stop(job.name, Stopped("it was cancelled"))
            if run.imports and run.imports[0].name in superseded:
                run.stop(run.imports[0].name, Stopped("its graph was deleted, or its run cancelled"))
            for attempt in run.tasks.attempts if leaving else ():
                run.stop(attempt, Interrupted("its dispatcher is leaving"))

    def _may_start(self) -> bool:
        return (
            self.leading and not self._draining and self._storage_probe is None and not self._backend.is_full
        )

    def _start_next(self) -> bool:
        """Start the next work that there is room for, and tell whether there was any."""
        candidate = run = None
        try:
            with self._backend.database.read() as connection:
                candidate = self._selector.select(connection)
            run = candidate and self._claim_and_start(candidate)
        finally:
            if candidate and not run:
                self._reservations.dismiss(candidate.tasks)
        if run:
            self._runs.append(run)
            run.future.add_done_callback(lambda _: self.wake())
            # The many small attempts of a group are logged only when debugging.
            level = logging.INFO if len(run.tasks.attempts) == 1 else logging.DEBUG
            for attempt in run.tasks.attempts if logger.isEnabledFor(level) else ():
                logger.log(level, "%s started", attempt.partition(".")[0], extra=attempt_fields(attempt))
        return candidate is not None

    def _claim_and_start(self, candidate: Candidate) -> Run | None:
        """Return None if the lease was lost, or if no record was left to claim."""
        backend = self._backend
        with backend.database.write() as connection:
            self.leading = lease.holds_lease(connection, self._id)
            if not self.leading:
                return None
            imports = claim_imports(connection, backend, candidate.rows) if candidate.imports else []
            jobs = [] if candidate.imports else claim_jobs(connection, backend, candidate.rows)
        if imports:
            return backend.workers.start_imports(candidate.tasks, imports)
        if len(jobs) == 1 and not candidate.fans_out and not self._runs:
            jobs = [replace(jobs[0], all_cores=True, tasks_at_once=candidate.tasks_at_once)]
        return backend.workers.start_jobs(candidate.tasks, jobs, spread=candidate.fans_out) if jobs else None


def _log_endings(endings: Sequence[Ending]) -> None:
    for ending in endings:
        record, fields = ending.attempt.name.partition(".")[0], attempt_fields(ending.attempt.name)
        if isinstance(ending.answer, CutsetError):
            logger.info("%s stopped: %s", record, ending.answer, extra=fields)
        else:
            logger.info("%s finished", record, extra=fields)
