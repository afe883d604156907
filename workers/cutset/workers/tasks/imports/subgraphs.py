"""Copying one community of a stored result as a graph of its own."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from cutset.core.communities import no_such_community, subgraph
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.results.levels import community_count
from cutset.io.store.parquet_file import VERTICES_PER_GROUP
from cutset.io.stored_graph import GraphFiles
from cutset.workers.attempts import ResultCommunity
from cutset.workers.memory import check_memory
from cutset.workers.storage.references import StoredResult
from cutset.workers.tasks.attempt_monitors import Monitor
from cutset.workers.tasks.graph_cache import release_graph

_COPY_BYTES_PER_EDGE = 64
_COPY_BYTES_PER_VERTEX = 96
_TABLE_COPIES = 4


def copy_community(
    origin: ResultCommunity, worker_bytes: float, monitor: Monitor, reserve: Callable[[float], None]
) -> Graph:
    """`reserve` is given the memory that the copy is known to need so far, and may raise."""

    def check_need(need: float, edges: int) -> None:
        monitor.stop.check()
        work = f"copying community {origin.community}, which has at least {edges:,} edges,"
        check_memory(work, need, worker_bytes, "run the job at a higher resolution")
        reserve(need)

    with suppress(FileNotFoundError):
        if origin.result is not None:
            return _read_community(origin.result, origin.community, origin.level, check_need)
    raise InputError(f"{origin.job_id} was deleted before its community was copied")


def _read_community(
    stored: StoredResult, community: int, level: int, check_need: Callable[[float, int], None]
) -> Graph:
    """Read the graph a block at a time, since it may be far larger than this worker's memory."""
    release_graph()
    files, result = GraphFiles(*stored.graph.locate()), stored.assignments()
    inside = result.labels(level) == community
    if not len(kept := np.flatnonzero(inside)):
        raise InputError(no_such_community(community, community_count(result.summary, level), level))

    # Its rows of the vertex table are taken from a row group at a time, and then copied twice.
    size = stored.graph.size
    share = min((len(kept) + VERTICES_PER_GROUP) / size.vertices, 1)
    tables = _TABLE_COPIES * share * (size.id_bytes + size.attribute_bytes)
    fixed = _COPY_BYTES_PER_VERTEX * len(kept) + 5 * len(inside) + tables

    def check(edges: int) -> None:
        check_need(_COPY_BYTES_PER_EDGE * edges + fixed, edges)

    check(0)
    vertices = files.vertices.take(kept)
    return subgraph(
        inside, vertices, files.edges(), directed=files.directed, row_vertices=files.row_vertices, check=check
    )
