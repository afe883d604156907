"""Drawing pictures of stored results. The API sends these to a worker, and never loads matplotlib."""

from collections.abc import Mapping, Sequence

from cutset.core.communities import at_level
from cutset.core.dendrogram.tree import recut
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import VERTEX_TABLE_COPIES
from cutset.core.results.summary import Summary
from cutset.io import load_result
from cutset.plots import find_kind, plot, plot_sweep
from cutset.workers.storage.references import StoredResult
from cutset.workers.tasks.graph_cache import open_graph

_FIGURE_BYTES = 2**24
_BYTES_PER_RUN = 8000
_BYTES_PER_PIN = 600
_MARK_BYTES_PER_VERTEX = 150
Marks = Mapping[str, str]
"""The attributes that give a picture its `names`, `positions` or `colours`."""


def drawing_bytes(size: GraphSize, kind: str, level: int = 1, marks: Marks | None = None) -> int:
    """Return the memory that a picture takes, with the result and any graph that it is drawn from."""
    per_edge, per_vertex = (40 if size.weighted else 20, 120) if _needs_graph(kind, level, marks) else (0, 48)
    # The result has the ids, and so has any graph, which is loaded first, with its attributes.
    tables = 3 * size.id_bytes // 2 + size.attribute_bytes if per_edge else size.id_bytes
    need = _FIGURE_BYTES + per_edge * size.edges + per_vertex * size.vertices + VERTEX_TABLE_COPIES * tables
    return need + (_FIGURE_BYTES + _MARK_BYTES_PER_VERTEX * size.vertices + tables if marks else 0)


def sweep_bytes(summaries: Sequence[Summary]) -> int:
    pins = sum(len(summary.params.get("pins") or ()) for summary in summaries)
    return _FIGURE_BYTES + _BYTES_PER_RUN * len(summaries) + _BYTES_PER_PIN * pins


def draw_result(
    stored: StoredResult,
    kind: str,
    format: str,
    level: int = 1,
    k: int | None = None,
    marks: Marks | None = None,
) -> bytes:
    graph = open_graph(stored.graph) if _needs_graph(kind, level, marks) else None
    result = load_result(*stored.locate())
    result = result if k is None else recut(result, k)
    result = result if graph is None else at_level(graph, result, level)
    return plot(kind, result, graph, **marks or {}).render(format)


def _needs_graph(kind: str, level: int, marks: Marks | None) -> bool:
    """A lower level needs the graph for any picture, since its summary is not stored. So do attributes."""
    return find_kind(kind).needs_graph or level > 1 or bool(marks)


def draw_sweep(summaries: Sequence[Summary], graphs: Sequence[str], by: str | None, format: str) -> bytes:
    return plot_sweep(summaries, by=by, graphs=graphs).render(format)
