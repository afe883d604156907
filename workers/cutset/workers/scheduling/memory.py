"""How much of a worker's memory a task can use, and refusing work that needs more."""

from collections.abc import Callable
from typing import TypeVar

import pyarrow as pa

from cutset.core.errors import LimitError
from cutset.workers.storage.graph_cache import release_graph

Answer = TypeVar("Answer")

BASE_BYTES = 250e6
"""What a worker takes with its libraries and kernels loaded."""
_KILLED_AT = 0.95
"""Dask's nanny restarts a worker that passes this share of its limit."""
_ALWAYS_BYTES = 2**25


def usable_bytes(worker_bytes: float) -> float:
    return max(_KILLED_AT * worker_bytes - BASE_BYTES, _ALWAYS_BYTES)


def check_room(work: str, need: float, worker_bytes: float | None, advice: str) -> None:
    if worker_bytes is not None and need > (room := usable_bytes(worker_bytes)):
        raise LimitError(
            f"{work} is estimated to need {need / 1e9:,.2f} GB of memory, and a worker can spare "
            f"{room / 1e9:,.2f} GB; {advice}, or give the workers more memory"
        )


def free_memory() -> None:
    """Give back what earlier tasks left in this process."""
    release_graph()
    pa.default_memory_pool().release_unused()


def call_afresh(call: Callable[[], Answer]) -> Answer:
    free_memory()
    return call()
