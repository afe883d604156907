"""The attempts that are running in this worker process: their progress, and the means to stop them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cutset.core.executor import Stop
from cutset.core.runtime.compile_hooks import on_compilation

QUERY = "query"
"""The name under which a call on a spare thread is monitored, so that it is known to share the worker."""


class ProgressReport(NamedTuple):
    phase: str | None = None
    done: float | None = None
    compiling: bool = False


@dataclass(eq=False)
class Monitor:
    """One attempt's stop flag and latest progress on this worker."""

    attempt: str
    stop: Stop = field(default_factory=Stop)
    report: ProgressReport = field(default_factory=ProgressReport)

    def progress(self, phase: str, done: float | None) -> None:
        self.report = ProgressReport(phase, None if done is None else float(done))

    def compiling(self) -> None:
        self.report = self.report._replace(compiling=True)

    def close(self) -> None:
        _monitors.discard(self)


_monitors: set[Monitor] = set()


@contextmanager
def monitored(attempt: str) -> Iterator[Monitor]:
    """Let the dispatcher see an attempt's progress, and stop it."""
    monitor = Monitor(attempt)
    _monitors.add(monitor)
    try:
        yield monitor
    finally:
        monitor.close()


@contextmanager
def monitored_task(attempt: str) -> Iterator[Monitor]:
    """Monitor one task of a driver. If it was stopped, raise when it ends."""
    with monitored(attempt) as monitor, on_compilation(monitor.compiling):
        yield monitor
        # A kernel that was stopped returns early, with what only looks like an answer.
        monitor.stop.check()


def poll_attempts(stopping: Collection[str]) -> dict[str, tuple[Any, ...]]:
    """Stop the named attempts, and return the progress of all that are here."""
    monitors = _monitors.copy()
    for monitor in monitors:
        if monitor.attempt in stopping:
            monitor.stop.set()
    return {monitor.attempt: tuple(monitor.report) for monitor in monitors}
