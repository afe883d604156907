"""The tasks of one piece of work, and what the pool has heard of them."""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from cutset.workers.scheduling.reservations import Demand
from cutset.workers.tasks.attempt_monitors import ExternalIo, ProgressReport


@dataclass(eq=False)
class TaskSet(Demand):
    """The tasks of one job, import or query, or the one task of a group.

    Its owner sets `attempts` and the memory for tasks to come. Only the pool's loop changes the rest.
    """

    attempts: Collection[str] = ()
    started: float | None = None
    sent: int = 0
    workers: set[str] = field(default_factory=set)
    reports: dict[str, ProgressReport] = field(default_factory=dict)
    blocked: dict[str, tuple[ExternalIo, float]] = field(default_factory=dict)
    """The attempts that have a source or an output open, and the seconds since each last made progress."""
    stopping: set[str] = field(default_factory=set)
    """The attempts that were asked to stop."""
    waiting: deque[tuple[Callable[[], Any], Future[Any]]] = field(default_factory=deque)
    """The calls are not pickled until they are sent, since many may share one large argument."""

    @property
    def stopped(self) -> bool:
        return bool(self.stopping) and self.stopping.issuperset(self.attempts)

    def note_external_io(self, now: Mapping[str, ExternalIo] | None, seconds: float) -> None:
        """Take note of a poll `seconds` after the last. `now` is None if the worker did not answer."""
        still = {name: (state, waited + seconds) for name, (state, waited) in self.blocked.items()}
        if now is not None:
            still = {
                name: still[name] if name in still and still[name][0] == now[name] else (now[name], 0.0)
                for name in now.keys() & self.attempts
            }
        self.blocked = still
