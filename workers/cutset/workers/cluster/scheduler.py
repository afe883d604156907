"""Dask's scheduler for a cluster: what `cutset scheduler` runs."""

import asyncio
import signal
from collections.abc import Callable

import dask
from distributed import Scheduler
from distributed.security import Security

from cutset.workers.cluster.node import DASK_SETTINGS


async def run_scheduler(address: str, security: Security, on_ready: Callable[[str], None]) -> None:
    """Serve with TLS only, and no dashboard, until SIGINT or SIGTERM. It keeps nothing that matters."""
    dask.config.set(DASK_SETTINGS)
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    scheduler = Scheduler(host=address, security=security, dashboard=False, dashboard_address="127.0.0.1:0")
    async with scheduler:
        on_ready(scheduler.address)
        await ending.wait()
