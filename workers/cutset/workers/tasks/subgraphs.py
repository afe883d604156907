"""Copying one community of a stored result as a graph of its own."""

from contextlib import suppress

import numpy as np

from cutset.core.communities import no_such_community, subgraph
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.io.stored_graph import GraphFiles
from cutset.workers.attempts import ResultCommunity
from cutset.workers.memory import check_memory
from cutset.workers.storage.references import StoredResult
from cutset.workers.tasks.graph_cache import release_graph
from cutset.workers.tasks.monitoring import Monitor

_COPY_BYTES_PER_EDGE = 64
_COPY_BYTES_PER_VERTEX = 96


def copy_community(origin: ResultCommunity, worker_bytes: float, monitor: Monitor) -> Graph:
    with suppress(FileNotFoundError):
        if origin.result is not None:
            return _read_community(origin.result, origin.community, worker_bytes, monitor)
    raise InputError(f"{origin.job_id} was deleted before its community was copied")


def _read_community(stored: StoredResult, community: int, worker_bytes: float, monitor: Monitor) -> Graph:
    """Read the graph a block at a time, since it may be far larger than this worker's memory."""
    release_graph()
    files, result = GraphFiles(*stored.graph.locate()), stored.assignments()
    inside = np.concatenate([batch["community"].to_numpy() == community for batch in result.to_batches()])
    if not len(kept := np.flatnonzero(inside)):
        raise InputError(no_such_community(community, result.summary.communities))

    def check(edges: int) -> None:
        monitor.stop.check()
        need = _COPY_BYTES_PER_EDGE * edges + _COPY_BYTES_PER_VERTEX * len(kept) + 5 * len(inside)
        work = f"copying community {community}, which has at least {edges:,} edges,"
        check_memory(work, need, worker_bytes, "run the job at a higher resolution")

    check(0)
    vertices = files.vertices.take(kept)
    return subgraph(
        inside, vertices, files.edges(), directed=files.directed, row_vertices=files.row_vertices, check=check
    )
