"""Work that a request hands to a worker, where it must not take more memory than there is."""

import asyncio
from collections.abc import Callable
from functools import partial
from secrets import token_hex
from typing import TypeVar

from cutset.workers.cluster.connection import Cluster
from cutset.workers.scheduling.memory import call_afresh, check_room
from cutset.workers.scheduling.pool import Lane

Answer = TypeVar("Answer")

SMALL_BYTES = 2**26
SMALL_SHARE = 1 / 16
"""A call that needs no more than either, the share being of a worker's memory, runs beside the jobs."""


async def call_in_room(
    cluster: Cluster, call: Callable[[], Answer], need: float, work: str, advice: str
) -> Answer:
    """Make a small call at once. A large one waits for a worker's memory as a job does, or is refused."""
    if need <= max(SMALL_BYTES, SMALL_SHARE * (cluster.largest_bytes or 0)):
        return await cluster.call(call)
    cluster.require_worker()
    check_room(work, need, cluster.largest_bytes, advice)
    lane = Lane([token_hex(8)], memory_bytes=need)
    return await asyncio.wrap_future(cluster.submit(lane, partial(call_afresh, call)))
