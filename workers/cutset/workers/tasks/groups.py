"""Running several small orders in one task, since a task costs more than a small job does."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from time import monotonic
from typing import TypeVar

from cutset.core.errors import CutsetError
from cutset.core.runtime.compilation import on_compilation
from cutset.workers.cluster.logs import about
from cutset.workers.cluster.task_runner import Watch, watched
from cutset.workers.scheduling.failures import Interrupted, explain
from cutset.workers.scheduling.orders import ImportOrder, JobOrder
from cutset.workers.storage.store import Store

Order = TypeVar("Order", ImportOrder, JobOrder)
Answer = TypeVar("Answer")

HAND_BACK_SECONDS = 2.0
"""After this long, a group returns what it has not begun: a wrong estimate must not hold up the queue."""


def run_group(
    run: Callable[[Order, Watch], Answer], orders: Sequence[Order], store: Store
) -> list[Answer | CutsetError]:
    """Return each order's answer or error. One that fails leaves no file, and does not affect the others."""
    deadline = monotonic() + HAND_BACK_SECONDS
    answers: list[Answer | CutsetError] = []
    with ExitStack() as stack:
        watches = [stack.enter_context(watched(order.attempt)) for order in orders]
        for order, watch in zip(orders, watches, strict=True):
            if answers and monotonic() > deadline:
                answers.append(Interrupted("its group took longer than estimated"))
                continue
            try:
                watch.stop.check()
                with on_compilation(watch.compiling):
                    answers.append(run(order, watch))
            except Exception as error:
                with about(order.attempt):
                    answers.append(explain(error))
                store.discard([order.location])
            watch.retire()
    store.flush(
        order.location
        for order, answer in zip(orders, answers, strict=True)
        if not isinstance(answer, CutsetError)
    )
    return answers
