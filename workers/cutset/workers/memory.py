"""How much of a worker's memory a task can use, and refusing work that needs more."""

from cutset.core.errors import LimitError

BASE_BYTES = 250e6
"""What a worker takes with its libraries and kernels loaded."""
_KILLED_AT = 0.95
"""Dask's nanny restarts a worker that passes this share of its limit."""
_LEAST_USABLE_BYTES = 2**25


def usable_bytes(worker_bytes: float) -> float:
    return max(_KILLED_AT * worker_bytes - BASE_BYTES, _LEAST_USABLE_BYTES)


def check_memory(work: str, need: float, worker_bytes: float | None, advice: str) -> None:
    if worker_bytes is not None and need > (room := usable_bytes(worker_bytes)):
        raise LimitError(
            f"{work} is estimated to need {need / 1e9:,.2f} GB of memory, and a worker can spare "
            f"{room / 1e9:,.2f} GB; {advice}, or give the workers more memory"
        )
