"""The tasks that need a whole result and its graph: indexing it, and cutting a community out."""

from contextlib import suppress

from cutset.core.communities import community_subgraph
from cutset.core.errors import InputError
from cutset.core.graph import Graph
from cutset.io import load_result
from cutset.io.result_index import write_index
from cutset.workers.graph_cache import open_graph
from cutset.workers.orders import Part, StoredGraph
from cutset.workers.storage import writing


def index_result(graph: StoredGraph, location: str) -> None:
    """Write a result's index. The bytes are the same each time, so two workers may do it at once."""
    store = graph.store
    result = load_result(*store.locate(location))
    write_index(
        open_graph(graph), result, lambda name: writing(store.url(f"{location}/{name}"), store.options)
    )


def cut_out(part: Part) -> Graph:
    with suppress(FileNotFoundError):
        if part.stored is not None:
            whole, location = part.stored
            return community_subgraph(
                open_graph(whole), load_result(*whole.store.locate(location)), part.community
            )
    raise InputError(f"{part.job_id} was deleted before its community was copied")
