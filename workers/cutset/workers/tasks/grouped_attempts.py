"""Running several small attempts in one task, since a task costs more than a small job does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Lock
from time import monotonic
from typing import Any, TypeVar

from cutset.core.errors import CutsetError
from cutset.core.runtime.compile_hooks import on_compilation
from cutset.workers.attempts import ImportAttempt, JobAttempt
from cutset.workers.errors import HandedBack, explain
from cutset.workers.logs import about
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import Monitor, monitored

Attempt = TypeVar("Attempt", ImportAttempt, JobAttempt)
Answer = TypeVar("Answer")

HAND_BACK_SECONDS = 2.0
"""After this long, a group returns what it has not begun: a wrong estimate must not hold up the queue."""


@dataclass
class _Group:
    """A group that is running in this process. Its task and `split_group` share it under `lock`."""

    attempts: Sequence[ImportAttempt | JobAttempt]
    store: Store
    monitors: dict[str, Monitor]
    answers: dict[str, Any] = field(default_factory=dict)
    current: str | None = None
    lock: Lock = field(default_factory=Lock)

    def hand_back_the_rest(self) -> None:
        for name in self.monitors.keys() - self.answers.keys() - {self.current}:
            self.answers[name] = HandedBack("its group took longer than estimated")
            self.monitors[name].close()

    def flush(self, answers: Mapping[str, Any]) -> None:
        written = {name for name, answer in answers.items() if not isinstance(answer, CutsetError)}
        self.store.flush(attempt.location for attempt in self.attempts if attempt.name in written)


_groups: dict[str, _Group] = {}
"""By the name of each group's first attempt."""


def run_group(
    run: Callable[[Attempt, Monitor], Answer], attempts: Sequence[Attempt], store: Store
) -> list[Answer | CutsetError]:
    """Return each attempt's answer or error. One that fails leaves no file, and the others go on."""
    deadline = monotonic() + HAND_BACK_SECONDS
    names: list[str] = [attempt.name for attempt in attempts]
    with ExitStack() as stack:
        monitors: dict[str, Monitor] = {name: stack.enter_context(monitored(name)) for name in names}
        group = _groups[names[0]] = _Group(attempts, store, monitors, current=names[0])
        stack.callback(_groups.pop, names[0], None)
        for attempt, following in zip(attempts, [*names[1:], None], strict=True):
            answer = _run_one(run, attempt, monitors[attempt.name], store)
            with group.lock:
                group.answers[attempt.name] = answer
                if monotonic() > deadline:
                    group.hand_back_the_rest()
                group.current = None if following in group.answers else following
            if group.current is None:
                break
    group.flush(group.answers)
    return [group.answers[attempt.name] for attempt in attempts]


def split_group(first: str) -> dict[str, Any]:
    """Leave a group only the attempt that it is running, and return the answers of all the others.

    There are none if the group is not between its start and its last answer. Its task still returns them all.
    """
    if (group := _groups.get(first)) is None:
        return {}
    with group.lock:
        if group.current is None:
            return {}
        group.hand_back_the_rest()
        answers = dict(group.answers)
    group.flush(answers)
    return answers


def _run_one(
    run: Callable[[Attempt, Monitor], Answer], attempt: Attempt, monitor: Monitor, store: Store
) -> Answer | CutsetError:
    try:
        monitor.stop.check()
        with on_compilation(monitor.compiling):
            return run(attempt, monitor)
    except Exception as error:
        with about(attempt.name):
            explained = explain(error, store)
        store.discard([attempt.location])
        return explained
    finally:
        monitor.close()
