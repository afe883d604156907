"""The tasks that need a whole result and its graph: indexing it, and cutting a community out."""

from contextlib import suppress

import numpy as np

from cutset.core.communities import no_such_community, subgraph
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.io import StoredAssignments, load_result
from cutset.io.store.result_index import write_index
from cutset.io.stored_graph import GraphFiles
from cutset.workers.cluster.task_runner import Watch
from cutset.workers.scheduling.memory import check_room
from cutset.workers.scheduling.orders import Part, StoredGraph
from cutset.workers.storage.graph_cache import open_graph, release_graph
from cutset.workers.storage.store import writing

_COPY_BYTES_PER_EDGE = 64
_COPY_BYTES_PER_VERTEX = 96


def index_result(graph: StoredGraph, location: str) -> None:
    """Write a result's index. The bytes are the same each time, so two workers may do it at once."""
    store = graph.store
    result = load_result(*store.locate(location))
    write_index(
        open_graph(graph), result, lambda name: writing(store.url(f"{location}/{name}"), store.options)
    )


def cut_out(part: Part, worker_bytes: float, watch: Watch) -> Graph:
    with suppress(FileNotFoundError):
        if part.stored is not None:
            return _read_community(*part.stored, part.community, worker_bytes, watch)
    raise InputError(f"{part.job_id} was deleted before its community was copied")


def _read_community(
    whole: StoredGraph, location: str, community: int, worker_bytes: float, watch: Watch
) -> Graph:
    """Read the graph a part at a time, since it may be far larger than this worker's memory."""
    release_graph()
    files, result = (
        GraphFiles(*whole.store.locate(whole.location)),
        StoredAssignments(*whole.store.locate(location)),
    )
    inside = np.concatenate([batch["community"].to_numpy() == community for batch in result.to_batches()])
    if not len(kept := np.flatnonzero(inside)):
        raise InputError(no_such_community(community, result.summary.communities))

    def check(edges: int) -> None:
        watch.stop.check()
        need = _COPY_BYTES_PER_EDGE * edges + _COPY_BYTES_PER_VERTEX * len(kept) + 5 * len(inside)
        work = f"copying community {community}, which has at least {edges:,} edges,"
        check_room(work, need, worker_bytes, "run the job at a higher resolution")

    check(0)
    vertices = files.vertices.take(kept)
    return subgraph(
        inside, vertices, files.edges(), directed=files.directed, row_vertices=files.row_vertices, check=check
    )
