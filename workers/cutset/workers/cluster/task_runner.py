"""What runs inside a worker process: each task's envelope, and the board that its jobs are watched on."""

import asyncio
import os
import pickle
import signal
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from distributed.system import MEMORY_LIMIT

from cutset.core.executor import Stop
from cutset.workers.cluster.logs import start_logging
from cutset.workers.cluster.process import prepare_process
from cutset.workers.scheduling.failures import explain

VERSION = version("cutset")


class Report(NamedTuple):
    """How far an attempt is."""

    phase: str | None = None
    done: float | None = None
    compiling: bool = False


@dataclass(eq=False)
class Watch:
    """One attempt's stop flag and latest progress on this worker."""

    attempt: str
    stop: Stop = field(default_factory=Stop)
    report: Report = field(default_factory=Report)

    def progress(self, phase: str, done: float | None) -> None:
        self.report = Report(phase, None if done is None else float(done))

    def compiling(self) -> None:
        self.report = self.report._replace(compiling=True)

    def retire(self) -> None:
        _board.discard(self)


_board: set[Watch] = set()
_folders: dict[str, Path] = {}


@contextmanager
def watched(attempt: str) -> Iterator[Watch]:
    """Let the dispatcher see an attempt's progress, and stop it."""
    watch = Watch(attempt)
    _board.add(watch)
    try:
        yield watch
    finally:
        watch.retire()


def exchange(stopping: Collection[str]) -> dict[str, tuple[Any, ...]]:
    """Stop the named attempts, and return the progress of all that are here."""
    watches = _board.copy()
    for watch in watches:
        if watch.attempt in stopping:
            watch.stop.set()
    return {watch.attempt: tuple(watch.report) for watch in watches}


def execute(call: bytes) -> bytes:
    """Run a pickled call, and pickle its answer or its error.

    As bytes, neither is searched by Dask for keys and collections, nor logged with the storage's credentials.
    """
    return reply(lambda: pickle.loads(call)())


def reply(call: Callable[[], Any]) -> bytes:
    try:
        return pickle.dumps((call(), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((None, explain(error)))


async def execute_aside(call: bytes) -> bytes:
    """Run a short call on a spare thread, so that it need not wait for a job to end."""
    return await asyncio.to_thread(execute, call)


def seal(call: Callable[[], Any]) -> bytes:
    return pickle.dumps(call, pickle.HIGHEST_PROTOCOL)


def unseal(reply: bytes) -> Any:
    answer, error = pickle.loads(reply)
    if error is not None:
        raise error
    return answer


async def introduce(dask_worker: Any) -> dict[str, Any]:
    """Load the tasks, and say what this worker is. Every version of Cutset must answer this call."""
    _folders["own"] = Path(dask_worker.local_directory)
    for module in ("importing", "jobs"):
        await asyncio.to_thread(import_module, f"cutset.workers.tasks.{module}")
    return {"version": VERSION, "host": socket.gethostname(), "host_memory": MEMORY_LIMIT}


def worker_folder() -> Path:
    """Return the folder that Dask clears after this worker dies. A host's workers share its parent."""
    return _folders["own"]


def dask_setup(worker: Any) -> None:
    """Leave signals to the parent process, which lets tasks finish first. Dask calls this on start-up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    prepare_process()
    start_logging()
    # With a job on every core, requests would otherwise wait their turn for one.
    os.nice(10)
