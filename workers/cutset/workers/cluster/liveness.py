"""Telling a frozen worker from a busy one, and having it replaced.

Heartbeats cannot tell them apart: they also stop while a task holds the GIL, or while other programs have
the cores. So the nanny of a silent worker is asked whether the system still runs the worker's process.
"""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any

import psutil
from distributed import Client, Nanny

from cutset.workers.errors import Abandoned, Collateral

ASK_AFTER_SECONDS = 1.0
"""A worker that has been silent for this long has missed a heartbeat."""
UNRESPONSIVE_SECONDS = 5.0
"""A worker that has shown no sign of life for this long is given no work."""
_LONGEST_STEP_SECONDS = 1.0
"""A longer gap between two looks was a pause of the service or the scheduler, and not of the worker."""
_KILL_SECONDS = 3.0


class Liveness:
    """One worker's signs of life, as the service sees them."""

    def __init__(self, client: Client, address: str, frozen_seconds: float) -> None:
        self._client, self._address, self._frozen_seconds = client, address, frozen_seconds
        self._heartbeat: float | None = None
        self._activity: object = None
        self._looked = monotonic()
        self._lifeless_seconds = 0.0
        self._nanny_heard = -inf
        self._seemed_frozen = False
        """Since its last heartbeat. A frozen process runs once more when it is killed, in order to end."""
        self._asking: asyncio.Task[None] | None = None
        self._replacing: asyncio.Task[None] | None = None

    @property
    def responsive(self) -> bool:
        return self._lifeless_seconds < min(UNRESPONSIVE_SECONDS, self._frozen_seconds / 2)

    @property
    def frozen(self) -> bool:
        return self._lifeless_seconds >= self._frozen_seconds

    @property
    def loss(self) -> Collateral | None:
        """Why the worker's tasks are lost if it goes now, if the reason is a freeze."""
        if not self._seemed_frozen:
            return None
        if monotonic() - self._nanny_heard < UNRESPONSIVE_SECONDS:
            return Collateral("its worker froze")
        return Abandoned("its worker's host stopped answering")

    @property
    def being_replaced(self) -> bool:
        return self._replacing is not None

    def look(self, heartbeat: float) -> None:
        """Take note of the time of the last heartbeat. Call it several times a second."""
        step, self._looked = min(monotonic() - self._looked, _LONGEST_STEP_SECONDS), monotonic()
        self._lifeless_seconds += step
        if heartbeat != self._heartbeat and not self.being_replaced:
            self._heartbeat, self._lifeless_seconds, self._seemed_frozen = heartbeat, 0, False
        self._seemed_frozen |= not self.responsive
        if self._lifeless_seconds >= ASK_AFTER_SECONDS and (self._asking is None or self._asking.done()):
            self._asking = asyncio.create_task(self._ask_nanny())

    def replace(self) -> None:
        """Have the worker killed and started again, or dropped from the cluster if its host is silent."""
        if self._replacing is None or self._replacing.done():
            self._replacing = asyncio.create_task(self._replace())

    def close(self) -> None:
        for task in filter(None, (self._asking, self._replacing)):
            task.cancel()

    async def _ask_nanny(self) -> None:
        with suppress(Exception):
            earlier, self._activity = self._activity, await self._on_nanny(_activity_at)
            if earlier is not None and self._activity != earlier:
                self._lifeless_seconds = 0

    async def _replace(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._on_nanny(_kill_at), _KILL_SECONDS)
        with suppress(Exception):
            # A worker that wakes up later finds that it has been dropped, and starts again.
            scheduler: Any = self._client.scheduler
            await scheduler.unregister(address=self._address, stimulus_id=f"replace-{self._address}")

    async def _on_nanny(self, call: Any) -> Any:
        address = self._address
        answers = await self._client.run(call, address, workers=[address], nanny=True)
        self._nanny_heard = monotonic()
        return answers[address]


def activity(process_id: int) -> object:
    """Return a value that changes for as long as a process runs, or is ready to run."""
    process = psutil.Process(process_id)
    with process.oneshot():
        if process.status() == psutil.STATUS_RUNNING:
            return monotonic()
        return (*process.cpu_times()[:2], *process.num_ctx_switches())


def _activity_at(address: str, dask_worker: Nanny) -> object:
    return activity(_process_at(address, dask_worker))


def _kill_at(address: str, dask_worker: Nanny) -> None:
    with suppress(ProcessLookupError, psutil.NoSuchProcess):
        psutil.Process(_process_at(address, dask_worker)).kill()


def _process_at(address: str, nanny: Nanny) -> int:
    """Return the id of a worker's process. The nanny may have started another worker meanwhile."""
    if nanny.worker_address != address or nanny.pid is None:
        raise ProcessLookupError(address)
    return int(nanny.pid)
