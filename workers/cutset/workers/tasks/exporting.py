"""The task that writes a stored graph, with a result's communities, as GraphML or GEXF."""

from cutset.io import StoredAssignments, export_graph, load_graph
from cutset.workers.scheduling.orders import StoredGraph
from cutset.workers.storage.store import writing


def export_stored(graph: StoredGraph, result: str | None, format: str, location: str) -> None:
    """Write the export to `location` in the graph's store. `result` is where a result is stored."""
    store = graph.store
    assignment = None if result is None else StoredAssignments(*store.locate(result)).read()
    with writing(store.url(location), store.options) as file:
        export_graph(load_graph(*store.locate(graph.location)), assignment, file, format=format)
