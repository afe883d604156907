"""The task that turns an uploaded file or a source into a stored graph."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from cutset.core.errors import CutsetError
from cutset.core.graph.graph import Graph
from cutset.io import ImportReport, import_graph, save_graph
from cutset.io.read.importing.memory_estimate import (
    BoundedSink,
    EstimateExceeded,
    estimate_import,
    surely_fits,
    vertex_table_bytes,
)
from cutset.io.read.sharded.folder import Folder
from cutset.io.read.sharded.spilling import Allowance, Spilled, spill
from cutset.workers.cluster.task_runner import Watch
from cutset.workers.scheduling.memory import BASE_BYTES, check_room, free_memory, usable_bytes
from cutset.workers.scheduling.orders import Imported, ImportOrder, Outside, Part, Upload
from cutset.workers.storage.fetching import empty_folder, fetch_piece, fetch_source
from cutset.workers.storage.graph_cache import keep_graph, release_graph
from cutset.workers.tasks.communities import cut_out

IMPORT_BYTES_PER_BYTE = 8
"""The memory that an import is assumed to take for each byte of its file, until the file is opened."""
MERGING_BYTES_PER_BYTE = 6
"""The memory that merging takes, for each byte of the rows."""
_UNRESERVED_BYTES = 2**27
"""So little memory is not worth going back to the dispatcher for."""
_READING_BYTES = 2**25
_MOST_PIECE_ROWS = 2**21


class NeedsMemory(CutsetError):
    """The import is to be run again, with more memory set aside for it."""

    @property
    def memory_bytes(self) -> float:
        return float(self.args[0])


def import_one(order: ImportOrder, watch: Watch) -> Imported | Spilled:
    """Store the graph, or take the first step of importing it in shards."""
    origin = order.origin
    found: tuple[Graph, ImportReport | None] | Spilled
    if isinstance(origin, Part):
        found = cut_out(origin, order.worker_bytes, watch), None
    else:
        found = _read(order, origin, watch)
    if isinstance(found, Spilled):
        free_memory()
        return found
    graph, report = found
    watch.stop.check()
    save_graph(graph, *order.store.locate(order.location))
    keep_graph(order.location, graph)
    return Imported(graph.size, report)


def folder_of(order: ImportOrder) -> Folder:
    return Folder(*order.store.locate(order.location))


def piece_rows(order: ImportOrder) -> int:
    """Return how many rows a sharded import handles at a time."""
    return int(min(max(_in_memory_bytes(order) / 256, 256), _MOST_PIECE_ROWS))


def _in_memory_bytes(order: ImportOrder) -> float:
    return min(usable_bytes(order.worker_bytes), order.shard_from_bytes)


def _reserve(order: ImportOrder, need: float) -> None:
    if min(need, order.worker_bytes) > max(order.reserved_bytes, _UNRESERVED_BYTES):
        raise NeedsMemory(min(BASE_BYTES + need, order.worker_bytes))


def _read(order: ImportOrder, origin: Upload | Outside, watch: Watch) -> tuple[Graph, ImportReport] | Spilled:
    def reserve_for_download(size: int) -> None:
        # Asking beforehand spares most large sources a second download.
        _reserve(order, 2 * IMPORT_BYTES_PER_BYTE * size)

    release_graph()
    vertices = None
    with empty_folder() as folder:
        if isinstance(origin, Outside):
            path = fetch_source(order, origin, folder / "graph", watch, reserve_for_download)
            name = origin.uri.rstrip("/").rpartition("/")[2]
        else:
            path = fetch_piece(order, origin, origin.graph, folder / "graph", watch)
            name = origin.graph.filename
            if (listed := origin.vertices) is not None:
                vertices = fetch_piece(order, origin, listed, folder / "vertices", watch), listed.filename
        return _import(order, path, name, vertices, watch)


def _import(
    order: ImportOrder, path: Path, name: str, vertices: tuple[Path, str] | None, watch: Watch
) -> tuple[Graph, ImportReport] | Spilled:
    """Import in memory if that is estimated to fit, or else in shards if the format allows it."""
    options, limits, room = order.options, order.limits, _in_memory_bytes(order)
    table, table_name = vertices or (None, None)
    whole = partial(
        import_graph,
        path,
        options,
        filename=name,
        limits=limits,
        vertices=table,
        vertices_filename=table_name,
    )
    if all(surely_fits(file, min(room, _UNRESERVED_BYTES)) for file in (path, table) if file):
        return whole()
    need = estimate_import(path, name, options, limits)
    listing = vertex_table_bytes(*vertices, limits) if vertices else 0
    check_room(f"reading the vertex table {table_name}", listing, order.worker_bytes, "leave out some of it")
    total = need.memory_bytes + listing
    if not need.shardable:
        advice = "convert it to an edge list in Parquet or CSV, which is imported in shards"
        check_room(f"{name}: importing this {need.format} file", total, order.worker_bytes, advice)
        _reserve(order, total)
        return whole()
    _reserve(order, total)
    if total <= room:
        with suppress(EstimateExceeded):
            return whole(new_sink=partial(BoundedSink, room - listing, watch.stop.check))
        _reserve(order, room)
    free_memory()
    spare = max(usable_bytes(order.worker_bytes) - _READING_BYTES, _READING_BYTES)
    allowance = Allowance(piece_rows(order), spare)
    return (
        spill(path, name, options, limits, vertices, folder_of(order), allowance, watch.stop.check) or whole()
    )
