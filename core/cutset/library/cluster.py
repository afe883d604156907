"""The executor that runs tasks on the user's own Dask cluster.

It needs no storage, and installs and configures nothing. The workers must have this version of Cutset.
"""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from io import BytesIO
from math import inf
from queue import Empty, SimpleQueue
from sys import getsizeof
from time import monotonic, sleep
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

import pyarrow as pa
from distributed import Client, Future, KilledWorker

from cutset.core.errors import CutsetError, ParameterError, TaskLost
from cutset.core.executor import Context
from cutset.core.graph.foreign import type_name
from cutset.core.graph.graph import Graph
from cutset.library.cluster_tasks import POLL_SECONDS, Shipment, execute

VERSION = version("cutset")
INLINE_BYTES = 2**16
"""A smaller graph or table travels inside each task that needs it."""
_SURVEY_SECONDS = 1.0
_UNLIMITED_BYTES = 2**62


@dataclass(eq=False)
class _Cargo:
    """A shipment, and its copy on the cluster. That copy is released with the last task that needs it."""

    shipment: Shipment
    scattered: Future[Any] | None = None


@dataclass(frozen=True)
class _Call:
    key: str
    packed: bytes
    cargo: list[_Cargo]
    was_lost: bool = False
    is_alone: bool = False
    worker: str | None = None


class DaskExecutor:
    """Gives the answers that `ThreadExecutor` does. Leaving the `with` block cancels what is left."""

    def __init__(self, client: Any, context: Context) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise ParameterError(
                f"client must be a synchronous dask.distributed.Client, not a {type_name(client)}"
            )
        self.tasks = 0
        self._client, self._context = client, context
        self._cargo: WeakValueDictionary[int, _Cargo] = WeakValueDictionary()
        self._kept: list[_Cargo] = []
        """The context's graph stays on the cluster between one round of tasks and the next."""
        self._pending: dict[Future[Any], _Call] = {}
        self._suspects: list[_Call] = []
        """Tasks that were lost with a worker, and wait to run again while no other does."""
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()
        self._load: Counter[str | None] = Counter()
        self._workers: dict[str, Any] = {}
        self._surveyed = -inf

    def __enter__(self) -> Self:
        self._check_running()
        self._await_workers()
        for address, found in self._client.run(version, "cutset", on_error="return").items():
            # A worker that cannot be reached just now is for Dask to deal with.
            if found != VERSION and not isinstance(found, OSError):
                has = f"has {found}" if isinstance(found, str) else "has none"
                raise CutsetError(f"every Dask worker needs Cutset {VERSION} installed, and {address} {has}")
        return self

    def __exit__(self, *_: object) -> None:
        scattered = [cargo.scattered for cargo in self._cargo.values() if cargo.scattered is not None]
        for future in [*self._pending, *scattered]:
            future.release()

    @property
    def threads(self) -> int:
        """How many tasks the cluster runs at once."""
        return sum(worker["nthreads"] for worker in self._workers.values()) or 1

    @property
    def memory_bytes(self) -> float:
        """The memory of the largest worker."""
        limits = [worker["memory_limit"] or _UNLIMITED_BYTES for worker in self._workers.values()]
        return max(limits, default=_UNLIMITED_BYTES)

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self._context.stop.check()
        self.tasks += 1
        packed, cargo = self._pack((self._context.graph, task, args, kwargs))
        self._kept = [item for item in cargo if item.shipment.content is self._context.graph]
        self._send(_Call(key, packed, cargo))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        """As `Executor.as_completed`. After a `TaskLost` it may be called again, for the other tasks."""
        while self._pending or self._suspects:
            if not self._pending:
                self._send(replace(self._suspects.pop(), is_alone=True))
            future = self._next_finished()
            call = self._pending.pop(future)
            self._load[call.worker] -= 1
            try:
                reply = future.result()
            except (KilledWorker, CancelledError) as loss:
                self._try_again(call, loss)
                continue
            finally:
                future.release()
            answer, error = pickle.loads(reply)
            if error is not None:
                raise error
            yield call.key, answer

    def progress(self, phase: str, done: float | None) -> None:
        self._context.progress(phase, done)

    def _pack(self, call: tuple[Any, ...]) -> tuple[bytes, list[_Cargo]]:
        """Pickle a call, with each large graph or table in it replaced by its place in the cargo."""
        known, cargo, packed = self._cargo, list[_Cargo](), BytesIO()

        class Packer(pickle.Pickler):
            def persistent_id(self, value: Any) -> int | None:
                if not isinstance(value, Graph | pa.Table) or getsizeof(Shipment(value)) < INLINE_BYTES:
                    return None
                if (item := known.setdefault(id(value), _Cargo(Shipment(value)))) not in cargo:
                    cargo.append(item)
                return cargo.index(item)

        Packer(packed, pickle.HIGHEST_PROTOCOL).dump(call)
        return packed.getvalue(), cargo

    def _send(self, call: _Call) -> None:
        self._check_running()
        for item in call.cargo:
            if item.scattered is None or item.scattered.status != "finished":
                self._scatter(item)
        # Left to itself, Dask would queue every task at the one worker that holds the graph.
        worker = self._least_loaded_worker() if call.cargo else None
        future = self._client.submit(
            execute,
            call.packed,
            *(item.scattered for item in call.cargo),
            key=f"cutset-{uuid4().hex}",
            workers=worker,
            allow_other_workers=worker is not None,
        )
        self._pending[future] = replace(call, worker=worker)
        self._load[worker] += 1
        future.add_done_callback(self._finished.put)

    def _scatter(self, item: _Cargo, tries: int = 3) -> None:
        if item.scattered is not None:
            item.scattered.release()
        self._await_workers()
        try:
            (item.scattered,) = self._client.scatter([item.shipment], hash=False)
        except OSError:
            # The worker that was to receive it has just died.
            if tries == 1:
                raise
            self._scatter(item, tries - 1)

    def _try_again(self, call: _Call, loss: BaseException) -> None:
        """Send a lost task again, unless it is to blame.

        Dask blames every task that was queued at a worker that died, and cancels those whose shipment died
        with it. So a task counts as the cause only if it is lost while it runs alone.
        """
        if call.is_alone:
            message = "the task's Dask worker died each time that it ran, perhaps for lack of memory"
            raise TaskLost(message, call.key) from loss
        if call.was_lost or isinstance(loss, KilledWorker):
            self._suspects.append(call)
        else:
            self._send(replace(call, was_lost=True))

    def _next_finished(self) -> Future[Any]:
        while True:
            self._check_running()
            with suppress(Empty):
                return self._finished.get(timeout=POLL_SECONDS)

    def _check_running(self) -> None:
        self._context.stop.check()
        if self._client.status in ("closing", "closed"):
            raise CutsetError("the Dask client is closed")

    def _await_workers(self) -> None:
        """Wait until there is a worker. An adaptive cluster starts one only for a task."""
        if self._survey():
            return
        self._context.progress("waiting for a Dask worker", None)
        demand = self._client.submit(int, pure=False)
        try:
            while not self._survey():
                self._check_running()
                sleep(POLL_SECONDS)
        finally:
            demand.release()

    def _survey(self) -> dict[str, Any]:
        self._workers = dict(self._client.scheduler_info(n_workers=-1)["workers"])
        self._surveyed = monotonic()
        return self._workers

    def _least_loaded_worker(self) -> str | None:
        workers = self._survey() if monotonic() - self._surveyed > _SURVEY_SECONDS else self._workers
        return min(workers, key=lambda name: self._load[name] / workers[name]["nthreads"], default=None)
