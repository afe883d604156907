"""Sharing many small files among processes. Their time goes in Python, so threads would only wait."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import replace
from io import StringIO
from multiprocessing import get_context
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple

from cutset.cli.output.progress import COMPILATION_NOTICE, progress_bar
from cutset.cli.partitioning.delivery import FinishedJob
from cutset.cli.partitioning.planning import CommandPlan, PlannedFile
from cutset.core.errors import CutsetError
from cutset.core.runtime.compile_hooks import on_compilation
from cutset.core.runtime.machine import usable_cores, usable_memory
from cutset.workers.cluster.process import collect_rarely, prepare_process

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.synchronize import Lock

SMALL_FILE_BYTES = 2**18
FILES_PER_PROCESS = 250
"""Fewer are done sooner than another process has started."""
_BYTES_PER_PROCESS = 2**30
_FILES_PER_TASK = 16

Show = Callable[[FinishedJob], None]
RunFile = Callable[[CommandPlan, PlannedFile, Show], None]
"""Reads a file, runs its jobs and writes their results. Each job that has one is shown."""

_first_to_compile: "Lock"
"""In the other processes, the lock that is taken by the one that gives notice of compiling."""


class _Report(NamedTuple):
    """What is left to print of a file whose results another process has written."""

    messages: str
    jobs: list[FinishedJob]


def run_files(run_file: RunFile, plan: CommandPlan, show: Show) -> None:
    """Call `run_file` for each file, in other processes if many are small. All is printed here, in order."""
    is_small = [_is_small(file) for file in plan.files]
    small = [file for file, chosen in zip(plan.files, is_small, strict=True) if chosen]
    cores = plan.job_options.threads or usable_cores()
    processes = min(cores, len(small) // FILES_PER_PROCESS, usable_memory() // _BYTES_PER_PROCESS)
    if processes < 2:
        for file in plan.files:
            run_file(plan, file, show)
        return
    with _pool(processes) as pool:
        tasks = deque(
            pool.submit(_report_on, run_file, _share(plan, small[first : first + _FILES_PER_TASK]))
            for first in range(0, len(small), _FILES_PER_TASK)
        )
        reports = deque[_Report]()
        for file, is_elsewhere in zip(plan.files, is_small, strict=True):
            if not is_elsewhere:
                run_file(plan, file, show)
                continue
            if not reports:
                with progress_bar(file.path.name) as progress:
                    progress("partitioning", None)
                    reports.extend(tasks.popleft().result())
            messages, jobs = reports.popleft()
            sys.stderr.write(messages)
            for job in jobs:
                show(job)


def _is_small(file: PlannedFile) -> bool:
    with suppress(OSError):
        # Other processes do not have this one's standard input or its other descriptors.
        is_own = file.path.absolute().parts[1:2] in (("dev",), ("proc",)) and file.path.is_symlink()
        return not is_own and file.path.is_file() and file.path.stat().st_size <= SMALL_FILE_BYTES
    return False


def _share(plan: CommandPlan, files: Sequence[PlannedFile]) -> CommandPlan:
    """Return the plan of these files, on one thread."""
    labels = {file.path: plan.known_labels[file.path] for file in files if file.path in plan.known_labels}
    options = replace(plan.job_options, threads=1)
    return replace(plan, files=list(files), known_labels=labels, job_options=options)


@contextmanager
def _pool(processes: int) -> Iterator[ProcessPoolExecutor]:
    """Yield processes that end at once when the block does, or when this process is killed."""
    context = get_context("spawn")
    watched, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(processes, context, _set_up, (watched, context.Lock()))
    try:
        with watched, pool, lifeline:
            yield pool
    except BrokenExecutor:
        raise CutsetError("one of the processes was killed, perhaps for memory: try --threads 1") from None


def _set_up(watched: "Connection", first_to_compile: "Lock") -> None:
    global _first_to_compile
    _first_to_compile = first_to_compile

    def end_with_the_command() -> None:
        watched.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_the_command, daemon=True).start()
    prepare_process()
    collect_rarely()


def _report_on(run_file: RunFile, plan: CommandPlan) -> list[_Report]:
    def give_notice() -> None:
        if _first_to_compile.acquire(block=False):
            print(COMPILATION_NOTICE, file=sys.__stderr__)

    reports = []
    for file in plan.files:
        jobs = list[FinishedJob]()
        with on_compilation(give_notice), redirect_stderr(StringIO()) as messages:
            run_file(plan, file, jobs.append)
        has_labels = file.path in plan.known_labels
        reports.append(_Report(messages.getvalue(), [job.for_printing(rows=has_labels) for job in jobs]))
    return reports
