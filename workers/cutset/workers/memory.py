"""How much of a worker's memory a task can use, and refusing work that needs more.

A worker's limit is on its private memory. The pages of files, such as its libraries, do not count: a host's
workers share them, and the system takes them back when it is short.
"""

from contextlib import AbstractContextManager
from math import inf

import psutil

from cutset.core.errors import CutsetError, LimitError
from cutset.io.read.memory_claims import claims_judged_by

BASE_BYTES = 250e6
"""What a worker takes with all its libraries and kernels loaded. One that has compiled kernels takes more."""
KILLED_AT = 0.95
"""A worker that passes this share of its limit is killed and started again."""
_LEAST_USABLE_BYTES = 2**25


class NeedsMemory(CutsetError):
    """The task is to be run again, with more memory reserved for it."""

    @property
    def memory_bytes(self) -> float:
        return float(self.args[0])


def private_bytes(process_id: int | None = None) -> int:
    """Return a process's resident memory, without the pages of files where the system tells those apart."""
    memory = psutil.Process(process_id).memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def usable_bytes(worker_bytes: float) -> float:
    return max(KILLED_AT * worker_bytes - BASE_BYTES, _LEAST_USABLE_BYTES)


def check_memory(work: str, need: float, worker_bytes: float | None, advice: str) -> None:
    if worker_bytes is not None and need > (room := usable_bytes(worker_bytes)):
        raise LimitError(
            f"{work} is estimated to need {need / 1e9:,.2f} GB of memory, and a worker can spare "
            f"{room / 1e9:,.2f} GB; {advice}, or give the workers more memory"
        )


def reading_within(reserved_bytes: float, worker_bytes: float | None) -> AbstractContextManager[None]:
    """Refuse a reader's claim that fits no worker, and raise `NeedsMemory` for one that is not reserved."""

    def judge(work: str, need: float, advice: str) -> None:
        check_memory(work, need, worker_bytes, advice)
        if need > reserved_bytes:
            # Claims grow as a file is read, so asking for more spares most reads another start.
            raise NeedsMemory(min(2 * need, usable_bytes(worker_bytes or inf)))

    return claims_judged_by(judge)
