"""Claimed work on its way through the cluster: a group of imports or jobs, or a job that is spread out."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from threading import Thread
from time import monotonic
from typing import Any

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.errors import CutsetError, Stopped, TimedOut
from cutset.io.read.sharded.spilling import Spilled
from cutset.workers.attempts import DatasetOutput, ImportAttempt, JobAttempt
from cutset.workers.errors import Collateral, Interrupted, explain
from cutset.workers.memory import NeedsMemory, usable_bytes
from cutset.workers.scheduling.executor import CheckpointingExecutor, ClusterExecutor
from cutset.workers.scheduling.import_driver import continue_import
from cutset.workers.scheduling.job_drivers import drive_fan_out, drive_sharded
from cutset.workers.scheduling.pool import Pool
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import ProgressReport
from cutset.workers.tasks.grouped_attempts import HAND_BACK_SECONDS, run_group, split_group
from cutset.workers.tasks.imports.importing import import_one
from cutset.workers.tasks.jobs import run_whole_job
from cutset.workers.tasks.outputs import DATASET_BYTES, write_dataset


@dataclass(eq=False)
class Run:
    pool: Pool
    tasks: TaskSet
    future: Future[list[Any]]
    """An answer or an error for each attempt that it began with."""
    jobs: Sequence[JobAttempt] = ()
    """With `imports`, the attempts whose endings are still to be recorded."""
    imports: Sequence[ImportAttempt] = ()
    executor: ClusterExecutor | None = None
    """Set for a job whose driver runs in this process."""
    _stop_reasons: dict[str, CutsetError] = field(default_factory=dict)
    _last_progress: dict[str, dict[str, Any]] = field(default_factory=dict)
    _split: Future[dict[str, Any]] | None = None
    _names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self._names = [attempt.name for attempt in self._attempts] or list(self.tasks.attempts)

    @property
    def _attempts(self) -> list[JobAttempt | ImportAttempt]:
        return [*self.jobs, *self.imports]

    def stop(self, attempt: str, reason: CutsetError) -> None:
        if attempt not in self._stop_reasons:
            self._stop_reasons[attempt] = reason
            self.pool.stop(self.tasks, attempt)
            if self.executor is not None:
                self.executor.stop.set()

    def enforce_time_limits(self, blocked_seconds: float) -> None:
        """Stop what has run past its timeout or is blocked, and split a group that one slow job holds up."""
        for name, ((uri, _), waited) in self.tasks.blocked.items():
            if waited > blocked_seconds:
                cause = f"the disk or server that holds it has not answered for {blocked_seconds:g} s"
                self.stop(name, TimedOut(f"{uri}: {cause}"))
        elapsed = 0 if self.tasks.started is None else monotonic() - self.tasks.started
        for attempt in self._attempts:
            if attempt.timeout is not None and elapsed > attempt.timeout:
                # A group that could not be split has one clock, so each of its jobs is tried again alone.
                kind = TimedOut if len(self.tasks.attempts) == 1 else Collateral
                self.stop(attempt.name, kind(f"it ran past its timeout of {attempt.timeout:g} s"))
        if len(self.jobs) > 1 and elapsed > HAND_BACK_SECONDS:
            split = self._split
            if split is None or (split.done() and not self._split_answers()):
                self._split = self.pool.call_beside(self.tasks, partial(split_group, self._names[0]))

    def new_progress(self) -> list[tuple[JobAttempt, dict[str, Any]]]:
        """Return the progress that has changed since the last call. Only a group's first job has any."""
        changed = []
        for job in self.jobs[:1]:
            report = self.tasks.reports.get(job.name, ProgressReport())
            if self.executor is not None:
                # The driver sees the whole job, unless all of it is in one task just now.
                driver = self.executor.report
                if driver.phase is not None and (driver.done is not None or report.phase is None):
                    report = driver._replace(compiling=report.compiling)
            if report.phase is None and (self.executor is not None or report.compiling):
                report = report._replace(phase="starting")
            values = {"progress": report._asdict(), "workers": len(self.tasks.workers)}
            if report.phase is not None and self._last_progress.get(job.name) != values:
                self._last_progress[job.name] = values
                changed.append((job, values))
        return changed

    def answers(self) -> dict[str, Any]:
        """Return, by attempt, the answers and errors that have come and are still to be recorded."""
        if not self.future.done():
            found = self._split_answers()
        elif (error := self.future.exception()) is not None:
            found = dict.fromkeys(self._names, explain(error, self.pool.store)) | self._split_answers()
        else:
            found = dict(zip(self._names, self.future.result(), strict=True))
        return {
            name: self._with_stop_reason(name, found[name]) for name in self.tasks.attempts if name in found
        }

    def forget(self, recorded: Collection[str]) -> None:
        """Leave out the attempts whose endings have been recorded."""
        self.jobs = [job for job in self.jobs if job.name not in recorded]
        self.imports = [attempt for attempt in self.imports if attempt.name not in recorded]
        self.tasks.attempts = {attempt.name for attempt in self._attempts}

    def _split_answers(self) -> dict[str, Any]:
        split = self._split
        return (
            split.result()
            if split and split.done() and not split.cancelled() and not split.exception()
            else {}
        )

    def _with_stop_reason(self, attempt: str, answer: Any) -> Any:
        if isinstance(answer, CutsetError) and attempt in self._stop_reasons:
            return self._stop_reasons[attempt]
        return Interrupted("another dispatcher stopped it") if isinstance(answer, Stopped) else answer


def start_group(pool: Pool, tasks: TaskSet, jobs: Sequence[JobAttempt]) -> Run:
    """Run one or more jobs, each of them whole, in one task."""
    tasks.attempts = {job.name for job in jobs}
    if len(jobs) > 1:
        jobs = [replace(job, checkpoint_seconds=inf) for job in jobs]
    return Run(pool, tasks, pool.submit(tasks, partial(run_group, run_whole_job, jobs, pool.store)), jobs)


def start_spread(pool: Pool, tasks: TaskSet, job: JobAttempt) -> Run:
    """Drive a job from a thread of this process, with its tasks spread over the workers."""
    tasks.attempts = {job.name}
    if is_sharded(job.params):
        executor = ClusterExecutor(pool, tasks, job.name, job.retries)
        driver = partial(drive_sharded, executor, job, pool.largest_bytes)
    else:
        executor = CheckpointingExecutor(pool, tasks, job)
        driver = partial(drive_fan_out, executor, job)
    run = Run(pool, tasks, Future(), [job], executor=executor)
    drive_in_thread(job.name, [driver], pool.store, run.future)
    return run


def start_imports(pool: Pool, tasks: TaskSet, imports: Sequence[ImportAttempt]) -> Run:
    """Run one or more imports in one task, and then go on with any that it could not finish."""
    tasks.attempts = {attempt.name for attempt in imports}
    imports = [replace(attempt, reserved_bytes=tasks.memory_bytes) for attempt in imports]
    run = Run(pool, tasks, Future(), imports=imports)

    def driver(attempt: ImportAttempt, answer: Any) -> Any:
        executor = ClusterExecutor(pool, tasks, attempt.name, attempt.retries)
        return continue_import(executor, attempt, answer, pool.reservations.capacity.threads)

    def after_first_task(first: Future[list[Any]]) -> None:
        if (error := first.exception()) is not None:
            run.future.set_exception(error)
        elif any(isinstance(answer, NeedsMemory | Spilled) for answer in first.result()):
            tasks.quick = False
            drivers = [partial(driver, *pair) for pair in zip(imports, first.result(), strict=True)]
            drive_in_thread(imports[0].name, drivers, pool.store, run.future)
        else:
            run.future.set_result(first.result())

    first_task = pool.submit(tasks, partial(run_group, import_one, imports, pool.store))
    first_task.add_done_callback(after_first_task)
    return run


def start_dataset(pool: Pool, dataset: DatasetOutput) -> Run:
    """Write a batch's results to its dataset, once a worker has room. The answer is None, or an error."""
    tasks = TaskSet(min(DATASET_BYTES, usable_bytes(pool.largest_bytes or inf)), attempts={dataset.name})
    return Run(pool, tasks, pool.submit(tasks, partial(_write_dataset, dataset, pool.store)))


def _write_dataset(dataset: DatasetOutput, store: Store) -> list[None]:
    write_dataset(dataset, store)
    return [None]


def drive_in_thread(
    name: str, drivers: Sequence[Callable[[], Any]], store: Store, future: Future[list[Any]]
) -> None:
    """Call the drivers one after another in a new thread, and give `future` the answer or error of each."""

    def answer_of(driver: Callable[[], Any]) -> Any:
        try:
            return driver()
        except Exception as error:
            return explain(error, store)

    # A daemon, so that a shutdown need not wait for workers that are gone.
    Thread(target=lambda: future.set_result(list(map(answer_of, drivers))), name=name, daemon=True).start()
