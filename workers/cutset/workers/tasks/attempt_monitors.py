"""The attempts that are running in this worker process: their progress, and the means to stop them."""

import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import get_ident
from typing import Any, NamedTuple

from cutset.core.executor import Stop
from cutset.core.runtime.compile_hooks import on_compilation

QUERY = "query"
"""The name under which a call on a spare thread is monitored, so that it is known to share the worker."""
_QUERY_SECONDS = 10.0
"""A call on a spare thread should end well within this time."""


class ProgressReport(NamedTuple):
    phase: str | None = None
    done: float | None = None
    compiling: bool = False


ExternalIo = tuple[str, float]
"""A source or an output that is open, and its thread's processor time, which stops while it is blocked."""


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
_external: dict[str, tuple[str, int]] = {}
"""By attempt, the URI that it has open and its thread's clock."""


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


@contextmanager
def external_io(attempt: str, uri: str) -> Iterator[None]:
    """Let the dispatcher see whether this thread is blocked on a user's file, as it is on a hung mount."""
    if sys.platform == "linux":
        _external[attempt] = uri, time.pthread_getcpuclockid(get_ident())
    try:
        yield
    finally:
        _external.pop(attempt, None)


def wait_for_queries() -> bool:
    """Wait until no call is running on a spare thread, and tell whether any was."""
    deadline, waited = time.monotonic() + _QUERY_SECONDS, False
    while any(monitor.attempt == QUERY for monitor in _monitors.copy()) and time.monotonic() < deadline:
        time.sleep(0.01)
        waited = True
    return waited


def poll_attempts(stopping: Collection[str]) -> tuple[dict[str, tuple[Any, ...]], dict[str, ExternalIo]]:
    """Stop the named attempts. Return the progress of all that are here, and the files that they wait for."""
    monitors = _monitors.copy()
    for monitor in monitors:
        if monitor.attempt in stopping:
            monitor.stop.set()
    external = {
        attempt: (uri, time.clock_gettime(clock)) for attempt, (uri, clock) in _external.copy().items()
    }
    return {monitor.attempt: tuple(monitor.report) for monitor in monitors}, external
