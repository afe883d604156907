"""Moving arrays between workers with Dask's peer-to-peer shuffle.

Dask's data frames would bring pandas into every process and place rows by hash. This plugs NumPy arrays
into the same machinery, as Dask's own rechunking does: Dask sends, buffers, spills and cleans up.
"""

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from dask.task_spec import Task, TaskRef
from distributed import Client
from distributed.shuffle._core import (
    P2PBarrierTask,
    ShuffleId,
    ShuffleRun,
    ShuffleSpec,
    barrier_key,
    get_worker_plugin,
    handle_transfer_errors,
    handle_unpack_errors,
    p2p_barrier,
)
from distributed.shuffle._exceptions import DataUnavailable, P2POutOfDiskError
from distributed.shuffle._limiter import ResourceLimiter
from distributed.shuffle._pickle import unpickle_bytestream
from numpy.typing import NDArray

from cutset.core.errors import CutsetError, Stopped
from cutset.workers.cluster.spans import KEY_PREFIX
from cutset.workers.cluster.task_runner import Watch, exchange, reply, seal, unseal, watched
from cutset.workers.scheduling.failures import DISK_FULL, StorageFull, explain, is_storage_error
from cutset.workers.scheduling.pool import Lane

Arrays = tuple[NDArray[Any], ...]
Sender = Callable[[Watch], Iterable[Mapping[int, Arrays]]]
"""Yields arrays by the number of their receiver."""
Receiver = Callable[[list[Arrays]], Any]
"""Is given all that was sent to it, in no particular order."""

BUFFER_BYTES = 2**24
"""For sending, and as much for writing. Dask's own default would take all of a small worker."""
_POLL_SECONDS = 0.05


class Overloaded(CutsetError):
    """A receiver was sent more than it may be. The argument is how many bytes."""


@dataclass(frozen=True)
class Shuffle:
    """One exchange, for `Cluster.submit_together`. It starts afresh if it is submitted again."""

    lane: Lane
    attempt: str
    senders: Sequence[Sender]
    receivers: Sequence[Receiver]
    most_bytes: float
    """What one receiver may be sent."""

    async def __call__(self, client: Client, workers: list[str]) -> list[Any]:
        """Return each receiver's answer."""
        graph, keys = self._graph()
        futures = client.get(graph, keys, workers=workers, sync=False)
        gathering = asyncio.ensure_future(client.gather(futures))
        try:
            while not (await asyncio.wait([gathering], timeout=_POLL_SECONDS))[0]:
                if self.attempt in self.lane.stopping:
                    raise Stopped("the import was stopped")
            replies = gathering.result()
        except BaseException:
            gathering.cancel()
            await client.cancel(futures, force=True)
            await asyncio.gather(*(self._await_stop(client, worker) for worker in workers))
            raise
        finally:
            for future in futures:
                future.release()
        return [unseal(answer) for answer in replies]

    def _graph(self) -> tuple[dict[Any, Task], list[Any]]:
        name = ShuffleId(uuid4().hex)
        sends = [
            Task(
                (f"{KEY_PREFIX}send-{name}", number),
                _Call(seal(partial(_send, name, number, self.attempt, sender))),
            )
            for number, sender in enumerate(self.senders)
        ]
        barrier = P2PBarrierTask(
            barrier_key(name),
            p2p_barrier,
            name,
            *(TaskRef(task.key) for task in sends),
            spec=_Spec(name, disk=True, receivers=len(self.receivers), most_bytes=self.most_bytes),
        )
        receipts = [
            Task(
                (f"{KEY_PREFIX}receive-{name}", number),
                _Call(seal(partial(_receive, name, number, self.attempt, receiver))),
                TaskRef(barrier.key),
            )
            for number, receiver in enumerate(self.receivers)
        ]
        return {task.key: task for task in (*sends, barrier, *receipts)}, [task.key for task in receipts]

    async def _await_stop(self, client: Client, worker: str) -> None:
        """Dask does not stop a running task, and none may write after the caller has cleaned up."""
        with suppress(Exception):
            busy = True
            while busy:
                await asyncio.sleep(2 * _POLL_SECONDS)
                if worker not in await client.nthreads():
                    return
                replies = await asyncio.wait_for(client.run(exchange, [self.attempt], workers=[worker]), 10)
                busy = self.attempt in replies[worker]


@dataclass(frozen=True)
class _Call:
    """A call that the scheduler need not load, and whose arguments stay out of Dask's log."""

    sealed: bytes = field(repr=False)

    def __call__(self, *arguments: Any) -> Any:
        return pickle.loads(self.sealed)(*arguments)


def _send(name: ShuffleId, number: int, attempt: str, sender: Sender) -> int:
    with watched(attempt) as watch:
        with handle_transfer_errors(name):
            run = get_worker_plugin().get_or_create_shuffle(name)
        try:
            for step, arrays in enumerate(sender(watch)):
                with handle_transfer_errors(name):
                    run.add_partition(arrays, (number, step))
                del arrays
        except P2POutOfDiskError:
            raise StorageFull(DISK_FULL) from None
        except Exception as error:
            raise (explain(error) if is_storage_error(error) else error) from None
        return int(run.run_id)


def _receive(name: ShuffleId, number: int, attempt: str, receiver: Receiver, run_id: int) -> bytes:
    with watched(attempt):
        with handle_unpack_errors(name):
            parts: Any = get_worker_plugin().get_output_partition(name, run_id, number)
        return reply(partial(_checked, receiver, parts))


def _checked(receiver: Receiver, parts: list[Arrays] | Exception) -> Any:
    if isinstance(parts, Exception):
        raise parts
    return receiver(parts)


class _Run(ShuffleRun[Any, Any]):
    def __init__(self, worker_for: dict[int, str], most_bytes: float, **parts: Any) -> None:
        super().__init__(**parts)
        self._worker_for, self._most_bytes = worker_for, most_bytes

    def _get_assigned_worker(self, i: int) -> str:
        return self._worker_for[i]

    def _shard_partition(self, data: Mapping[int, Arrays], partition_id: Any) -> dict[str, tuple[Any, Any]]:
        shards = defaultdict(list)
        for receiver, arrays in data.items():
            shards[self._worker_for[receiver]].append((receiver, arrays))
        return {worker: (partition_id, own) for worker, own in shards.items()}

    async def _receive(self, data: list[tuple[Any, Any]]) -> None:
        self.raise_if_closed()
        for origin, shards in data:
            # Dask sends a message again if its receipt was lost.
            if (origin := tuple(origin)) not in self.received:
                self.received.add(origin)
                try:
                    await self._write_to_disk({(receiver,): tuple(arrays) for receiver, arrays in shards})
                except Exception as error:
                    self._exception = error
                    raise

    def _get_output_partition(self, partition_id: int, key: Any, **_: Any) -> list[Arrays] | Exception:
        try:
            return self._read_from_disk((partition_id,))
        except DataUnavailable:
            return []
        except Overloaded as error:
            return error

    def read(self, path: Path) -> tuple[list[Arrays], int]:
        if (size := path.stat().st_size) > self._most_bytes:
            raise Overloaded(size)
        return list(unpickle_bytestream(path.read_bytes())), size

    def deserialize(self, buffer: Any) -> Any:
        return buffer


@dataclass(frozen=True)
class _Spec(ShuffleSpec[int]):
    receivers: int
    most_bytes: float

    @property
    def output_partitions(self) -> Generator[int]:
        yield from range(self.receivers)

    def pick_worker(self, partition: int, workers: Sequence[str]) -> str:
        return workers[partition % len(workers)]

    def create_run_on_worker(
        self, run_id: int, span_id: str | None, worker_for: dict[int, str], plugin: Any
    ) -> _Run:
        worker = plugin.worker
        return _Run(
            worker_for,
            self.most_bytes,
            id=self.id,
            run_id=run_id,
            span_id=span_id,
            local_address=worker.address,
            directory=str(Path(worker.local_directory) / f"shuffle-{self.id}-{run_id}"),
            executor=plugin._executor,
            rpc=worker.rpc,
            digest_metric=worker.digest_metric,
            scheduler=worker.scheduler,
            memory_limiter_disk=ResourceLimiter(BUFFER_BYTES),
            memory_limiter_comms=ResourceLimiter(BUFFER_BYTES),
            disk=True,
            loop=worker.loop,
        )
