"""The task that writes a stored graph, with a result's communities, as GraphML or GEXF."""

from cutset.core.graph.graph import GraphSize
from cutset.io import export_graph, load_graph
from cutset.io.write.graph_export import CONFIDENCE
from cutset.workers.storage.references import StoredGraph, StoredResult
from cutset.workers.storage.store import writing


def export_bytes(size: GraphSize) -> int:
    """Return the memory that an export takes."""
    return 300 * size.vertices + 48 * size.edges + 10 * (size.id_bytes + size.attribute_bytes)


def export_stored(graph: StoredGraph, result: StoredResult | None, format: str, location: str) -> None:
    """Write the export to `location` in the graph's storage."""
    assignment = None
    if result is not None:
        stored = result.assignments()
        assignment = stored.with_columns([CONFIDENCE] * (CONFIDENCE in stored.extra_columns)).read()
    with writing(graph.store.url(location), graph.store.options) as file:
        export_graph(load_graph(*graph.locate()), assignment, file, format=format)
