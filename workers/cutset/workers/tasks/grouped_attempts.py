"""Running several small attempts in one task, since a task costs more than a small job does."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from time import monotonic
from typing import TypeVar

from cutset.core.errors import CutsetError
from cutset.core.runtime.compile_hooks import on_compilation
from cutset.workers.attempts import ImportAttempt, JobAttempt
from cutset.workers.errors import Interrupted, explain
from cutset.workers.logs import about
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import Monitor, monitored

Attempt = TypeVar("Attempt", ImportAttempt, JobAttempt)
Answer = TypeVar("Answer")

HAND_BACK_SECONDS = 2.0
"""After this long, a group returns what it has not begun: a wrong estimate must not hold up the queue."""


def run_group(
    run: Callable[[Attempt, Monitor], Answer], attempts: Sequence[Attempt], store: Store
) -> list[Answer | CutsetError]:
    """Return each attempt's answer or error. One that fails leaves no file, and the others go on."""
    deadline = monotonic() + HAND_BACK_SECONDS
    answers: list[Answer | CutsetError] = []
    with ExitStack() as stack:
        monitors = [stack.enter_context(monitored(attempt.name)) for attempt in attempts]
        for attempt, monitor in zip(attempts, monitors, strict=True):
            if answers and monotonic() > deadline:
                answers.append(Interrupted("its group took longer than estimated"))
                continue
            try:
                monitor.stop.check()
                with on_compilation(monitor.compiling):
                    answers.append(run(attempt, monitor))
            except Exception as error:
                with about(attempt.name):
                    answers.append(explain(error, store))
                store.discard([attempt.location])
            monitor.close()
    store.flush(
        attempt.location
        for attempt, answer in zip(attempts, answers, strict=True)
        if not isinstance(answer, CutsetError)
    )
    return answers
