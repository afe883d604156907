"""What runs in a worker process when it starts, and when a service first meets it."""

import asyncio
import os
import signal
from importlib import import_module
from pathlib import Path
from typing import Any

from cutset.core.runtime.machine import memory_limits, usable_cores
from cutset.workers.cluster.process import prepare_process
from cutset.workers.logs import start_logging
from cutset.workers.tasks.local_folder import set_worker_folder
from cutset.workers.version import VERSION


def dask_setup(worker: Any) -> None:
    """Leave signals to the parent process, which lets tasks finish first. Dask calls this on start-up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    prepare_process()
    start_logging()
    # With a job on every core, requests would otherwise wait their turn for one.
    os.nice(10)


async def introduce(dask_worker: Any) -> dict[str, Any]:
    """Load the tasks, and say what this worker is. A worker that cannot answer this call is not used."""
    set_worker_folder(Path(dask_worker.local_directory))
    for module in ("calls", "imports.importing", "jobs"):
        await asyncio.to_thread(import_module, f"cutset.workers.tasks.{module}")
    return {"version": VERSION, "memory_limits": memory_limits(), "cores": usable_cores()}
