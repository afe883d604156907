"""The assignments of a dendrogram's cut. A worker cuts once, and pages are read from the stored result."""

import asyncio

from cutset.core.arrays import Indices
from cutset.service.backend import Backend
from cutset.workers.facade import StoredResult

REMEMBERED_CUTS = 64
REMEMBERED_VERTICES = 2**25
"""Over all the cuts that are remembered, at four bytes each. The latest is kept whatever its size."""

_cuts: dict[tuple[str, int], tuple[asyncio.Task[Indices], int]] = {}
"""By result and k, with the least recently used first: each cut's labels, and how many there are."""


async def cut_labels(backend: Backend, result: StoredResult, k: int) -> Indices:
    """Return the labels at `k`. Requests share one cut, which goes on if the one that began it is dropped."""
    key = result.location, k

    def forget_failure(task: asyncio.Task[Indices]) -> None:
        if task.cancelled() or task.exception():
            _cuts.pop(key, None)

    if (cut := _cuts.pop(key, None)) is None:
        cut = (
            asyncio.create_task(backend.workers.queries.cut_dendrogram(result, k)),
            result.graph.size.vertices,
        )
        cut[0].add_done_callback(forget_failure)
    while _cuts and (
        len(_cuts) >= REMEMBERED_CUTS
        or cut[1] + sum(count for _, count in _cuts.values()) > REMEMBERED_VERTICES
    ):
        del _cuts[next(iter(_cuts))]
    _cuts[key] = cut
    return await asyncio.shield(cut[0])
