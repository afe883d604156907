"""Seeing an import through that its first task could not finish: with more memory, or in shards.

The driver runs in the dispatcher and holds only plans. Each step can be done again, and all its files
are in the attempt's own folder, so a lost worker costs one step and a failure leaves nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from secrets import token_hex
from threading import Thread
from typing import Any, TypeVar

from cutset.core.errors import CutsetError, LimitError, Stopped
from cutset.io.read.sharded.merging import (
    MergedRange,
    Plan,
    Rows,
    count_both_rows,
    deal,
    merge_range,
    total_merging,
)
from cutset.io.read.sharded.spilling import Spilled
from cutset.workers.cluster.connection import Cluster
from cutset.workers.cluster.task_runner import Watch, watched
from cutset.workers.scheduling.failures import Retries, explain
from cutset.workers.scheduling.memory import BASE_BYTES, free_memory, usable_bytes
from cutset.workers.scheduling.orders import Imported, ImportOrder
from cutset.workers.scheduling.pool import Lane
from cutset.workers.scheduling.shuffle import Overloaded, Shuffle
from cutset.workers.tasks.groups import run_group
from cutset.workers.tasks.importing import (
    MERGING_BYTES_PER_BYTE,
    NeedsMemory,
    folder_of,
    import_one,
    piece_rows,
)

Answer = TypeVar("Answer")

SENDERS_PER_THREAD = 2


def start_imports(cluster: Cluster, lane: Lane, orders: Sequence[ImportOrder]) -> Future[list[Any]]:
    """Return the future of an answer or an error for each order."""
    ended: Future[list[Any]] = Future()

    def see_through(answers: list[Any]) -> None:
        drivers = (_Driver(cluster, lane, order) for order in orders)
        ended.set_result([driver.run(answer) for driver, answer in zip(drivers, answers, strict=True)])

    def follow(first: Future[list[Any]]) -> None:
        if (error := first.exception()) is not None:
            ended.set_exception(error)
        elif any(isinstance(answer, NeedsMemory | Spilled) for answer in first.result()):
            Thread(target=see_through, args=[first.result()], name=orders[0].attempt, daemon=True).start()
        else:
            ended.set_result(first.result())

    cluster.submit(lane, partial(run_group, import_one, orders, orders[0].store)).add_done_callback(follow)
    return ended


class _Driver:
    def __init__(self, cluster: Cluster, lane: Lane, order: ImportOrder) -> None:
        self._cluster, self._lane, self._order = cluster, lane, order
        self._retries = Retries(order.retries)

    def run(self, answer: Any) -> Any:
        try:
            while isinstance(answer, NeedsMemory):
                self._lane.memory_bytes = answer.memory_bytes
                order = replace(self._order, reserved_bytes=answer.memory_bytes)
                task = partial(run_group, import_one, [order], order.store)
                (answer,) = self._cluster.submit(self._lane, task).result()
            return self._merge(answer) if isinstance(answer, Spilled) else answer
        except Exception as error:
            return explain(error)

    def _merge(self, spilled: Spilled) -> Imported:
        order, whole = self._order, self._lane.memory_bytes
        self._lane.memory_bytes = min(whole, BASE_BYTES + 8 * spilled.vertices + _merging_bytes(order))
        ranges = self._persist(partial(self._shuffle, spilled))
        if not total_merging(ranges).mirrored:
            ranges = self._unmirror(ranges)
        self._lane.memory_bytes = whole
        imported: Imported = self._call(_finish, spilled, ranges)
        self._call(_tidy)
        return imported

    def _shuffle(self, spilled: Spilled) -> list[MergedRange]:
        order, plan = self._order, spilled.plan
        count = max(min(plan.pieces, SENDERS_PER_THREAD * self._cluster.capacity.threads), 1)
        senders = [partial(_deal, order, plan, range(first, plan.pieces, count)) for first in range(count)]
        # A worker that was given up for lost may yet write, so no two tries share a name.
        mark = token_hex(2)
        receivers = [
            partial(_merge_range, order, plan, f"edges-{number:05}-{mark}.parquet")
            for number in range(plan.ranges)
        ]
        room = max(usable_bytes(order.worker_bytes), _merging_bytes(order))
        shuffle = Shuffle(self._lane, order.attempt, senders, receivers, room / MERGING_BYTES_PER_BYTE)
        try:
            return self._cluster.submit_together(self._lane, shuffle, most=max(count, plan.ranges)).result()
        except Overloaded as error:
            raise LimitError(
                f"{spilled.name}: one edge is repeated in so many rows that merging them would need about "
                f"{MERGING_BYTES_PER_BYTE * error.args[0] / 1e9:,.2f} GB of memory, and a worker can spare "
                f"{room / 1e9:,.2f} GB; add them up beforehand, or give the workers more memory"
            ) from None

    def _unmirror(self, ranges: list[MergedRange]) -> list[MergedRange]:
        def attempt() -> list[MergedRange]:
            futures = {
                number: self._submit(_count_both_rows, part)
                for number, part in enumerate(ranges)
                if part.merging.mirrored
            }
            wait(futures.values())
            return [
                futures[number].result() if number in futures else part for number, part in enumerate(ranges)
            ]

        return self._persist(attempt)

    def _call(self, step: Callable[..., Any], *arguments: Any) -> Any:
        return self._persist(lambda: self._submit(step, *arguments).result())

    def _submit(self, step: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._cluster.submit(self._lane, partial(_run_step, step, self._order, *arguments))

    def _persist(self, attempt: Callable[[], Answer]) -> Answer:
        while self._order.attempt not in self._lane.stopping:
            try:
                return attempt()
            except CutsetError as error:
                if not self._retries.allow("any step", error):
                    raise
        raise Stopped("the import was stopped")


def _merging_bytes(order: ImportOrder) -> float:
    """The memory for a range of weighted rows that is twice as large as planned."""
    return 2 * piece_rows(order) * 16 * MERGING_BYTES_PER_BYTE


def _run_step(step: Callable[..., Answer], order: ImportOrder, *arguments: Any) -> Answer:
    free_memory()
    with watched(order.attempt) as watch:
        return step(order, watch, *arguments)


def _deal(order: ImportOrder, plan: Plan, pieces: range, watch: Watch) -> Iterator[dict[int, Rows]]:
    free_memory()
    for rows in deal(folder_of(order), plan, pieces):
        watch.stop.check()
        yield rows


def _merge_range(order: ImportOrder, plan: Plan, name: str, parts: list[Rows]) -> MergedRange:
    free_memory()
    return merge_range(folder_of(order), plan, name, parts)


def _count_both_rows(order: ImportOrder, _: Watch, part: MergedRange) -> MergedRange:
    return count_both_rows(folder_of(order), part)


def _finish(order: ImportOrder, watch: Watch, spilled: Spilled, ranges: list[MergedRange]) -> Imported:
    from cutset.io.read.sharded.finishing import finish

    return Imported(*finish(folder_of(order), spilled, ranges, watch.stop.check))


def _tidy(order: ImportOrder, _: Watch) -> None:
    folder_of(order).tidy()
    order.store.flush([order.location])
    free_memory()
