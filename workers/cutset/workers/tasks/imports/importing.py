"""The task that turns an uploaded file or a source into a stored graph."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cutset.core.blocks.exchange import TaskIO
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.graph.hubs import size_with_hubs
from cutset.io import ImportReport, save_graph
from cutset.io.read.first_rows import watching_first_rows
from cutset.io.read.importing.graphs import import_snapshot
from cutset.io.read.importing.group_rows import GroupRows
from cutset.io.read.importing.memory_estimate import (
    SHARDABLE_ADVICE,
    BoundedSink,
    EstimateExceeded,
    estimate_import,
    surely_fits,
    vertex_table_bytes,
)
from cutset.io.read.sharded.spilling import Spilled, SpillLimits, spill
from cutset.io.read.sources.parts import Snapshot
from cutset.io.stored_graph import GraphFiles
from cutset.workers.attempts import (
    ExternalUri,
    ImportAttempt,
    Imported,
    ResultCommunity,
    SplitIntoGroups,
    Upload,
)
from cutset.workers.errors import PreviewRefused
from cutset.workers.memory import NeedsMemory, check_memory, reading_within, usable_bytes
from cutset.workers.storage.scratch import StoredScratch
from cutset.workers.tasks.attempt_monitors import Monitor, external_io
from cutset.workers.tasks.graph_cache import free_memory, keep_graph, release_graph
from cutset.workers.tasks.imports.fetching import (
    empty_folder,
    fetch_uploaded,
    read_if_small,
    read_source,
    source_name,
)
from cutset.workers.tasks.imports.splitting import SPLITTING_BYTES, split_into_groups
from cutset.workers.tasks.imports.subgraphs import copy_community

IMPORT_BYTES_PER_BYTE = 8
"""The memory that an import is assumed to take for each byte of its file, until the file is opened."""
_UNRESERVED_BYTES = 2**27
"""An import may use this much without asking for a larger reservation."""
_READING_BYTES = 2**25
_MOST_BLOCK_ROWS = 2**21


def import_one(attempt: ImportAttempt, monitor: Monitor) -> Imported | Spilled | SplitIntoGroups:
    """Store the graph, or take the first stage of importing it in shards, or split a table into groups."""
    if not attempt.preview:
        return _store(attempt, monitor)
    with watching_first_rows() as watcher:
        try:
            return replace(_store(attempt, monitor), first_rows=watcher.first_rows)
        except InputError as error:
            refusal = PreviewRefused(str(error))
            refusal.code, refusal.first_rows = error.code, watcher.first_rows
            raise refusal from None


def _store(attempt: ImportAttempt, monitor: Monitor) -> Imported | Spilled | SplitIntoGroups:
    def reserve_for_copy(need: float) -> None:
        # The need grows as the edges are read, so asking for more spares most copies another start.
        if need > _allowed_bytes(attempt):
            _reserve(attempt, 4 * need)

    origin = attempt.origin
    found: tuple[Graph, ImportReport | None] | Spilled | SplitIntoGroups
    if isinstance(origin, ResultCommunity):
        found = copy_community(origin, attempt.worker_bytes, monitor, reserve_for_copy), None
    else:
        with reading_within(_allowed_bytes(attempt), attempt.worker_bytes):
            found = _read(attempt, origin, monitor)
    if not isinstance(found, tuple):
        free_memory()
        return found
    graph, report = found
    monitor.stop.check()
    save_graph(graph, *attempt.store.locate(attempt.location))
    keep_graph(attempt.location, graph)
    return Imported(size_with_hubs(graph), report)


def scratch_of(attempt: ImportAttempt) -> StoredScratch:
    return StoredScratch(attempt.store, f"{attempt.location}/scratch")


def remove_scratch(task_io: TaskIO, attempt: ImportAttempt) -> None:
    """End a sharded import: remove what is not part of the finished graph, and flush the rest to disk."""
    graph = GraphFiles(*attempt.store.locate(attempt.location))
    kept = {"vertices.parquet", *(file.name for file in graph.files)}
    entries = attempt.store.entries(attempt.location)
    attempt.store.discard(entry for entry in entries if entry.rpartition("/")[2] not in kept)
    attempt.store.flush([attempt.location])


def _block_rows(attempt: ImportAttempt) -> int:
    """Return how many rows a sharded import handles at a time."""
    return int(min(max(_in_memory_bytes(attempt) / 256, 256), _MOST_BLOCK_ROWS))


def _in_memory_bytes(attempt: ImportAttempt) -> float:
    return min(usable_bytes(attempt.worker_bytes), attempt.shard_from_bytes)


def _unestimated_bytes(attempt: ImportAttempt) -> float:
    """Return the memory within which an import needs no estimate."""
    return min(_in_memory_bytes(attempt), _UNRESERVED_BYTES)


def _allowed_bytes(attempt: ImportAttempt) -> float:
    return max(attempt.reserved_bytes, _UNRESERVED_BYTES)


def _reserve(attempt: ImportAttempt, need: float) -> None:
    """Raise `NeedsMemory` unless this much, or all that a worker has, is reserved."""
    need = min(need, usable_bytes(attempt.worker_bytes))
    if need > _allowed_bytes(attempt):
        raise NeedsMemory(need)


def _read(
    attempt: ImportAttempt, origin: Upload | ExternalUri, monitor: Monitor
) -> tuple[Graph, ImportReport] | Spilled | SplitIntoGroups:
    def reserve_for_download(size: int) -> None:
        # Asking beforehand spares most large sources a second download.
        _reserve(attempt, SPLITTING_BYTES if splits else 2 * IMPORT_BYTES_PER_BYTE * size)

    is_group = isinstance(origin, Upload) and origin.is_group
    splits = bool(attempt.options.group_by) and not is_group
    import_file = _split if splits else _import
    release_graph()
    if isinstance(origin, Upload) and not (is_group or splits or origin.vertices):
        content = read_if_small(attempt, origin)
        if content and surely_fits(content, _unestimated_bytes(attempt)):
            return import_snapshot(
                content, origin.graph.filename, attempt.options, attempt.limits, None, None
            )
    with empty_folder() as folder:
        if isinstance(origin, ExternalUri):
            read = partial(import_file, attempt, name=source_name(origin), vertices=None, monitor=monitor)
            with external_io(attempt.name, origin.uri):
                return read_source(attempt, origin, read, folder / "graph", monitor, reserve_for_download)
        path, vertices = fetch_uploaded(attempt, origin, origin.graph, folder / "graph", monitor), None
        if (listed := origin.vertices) is not None:
            vertices = fetch_uploaded(attempt, origin, listed, folder / "vertices", monitor), listed.filename
        if is_group:
            return _import(attempt, GroupRows.read(path), origin.graph.filename, None, monitor)
        return import_file(attempt, path, origin.graph.filename, vertices, monitor)


def _split(
    attempt: ImportAttempt, path: Snapshot, name: str, vertices: tuple[Path, str] | None, monitor: Monitor
) -> SplitIntoGroups:
    need = estimate_import(path, name, attempt.options, attempt.limits)
    # A format that cannot be read in blocks is in memory whole.
    own = min(need.memory_bytes, SPLITTING_BYTES) if need.shardable else need.memory_bytes
    total = own + (2 * vertex_table_bytes(*vertices, attempt.limits) if vertices else 0)
    if total > SPLITTING_BYTES:
        check_memory(f"{name}: splitting this table", total, attempt.worker_bytes, SHARDABLE_ADVICE)
    _reserve(attempt, total)
    return split_into_groups(attempt, path, name, vertices, monitor)


def _import(
    attempt: ImportAttempt,
    path: Snapshot | GroupRows,
    name: str,
    vertices: tuple[Path, str] | None,
    monitor: Monitor,
) -> tuple[Graph, ImportReport] | Spilled:
    """Import in memory if that is estimated to fit, or else in shards if the format allows it."""
    options, limits, room = attempt.options, attempt.limits, _in_memory_bytes(attempt)
    table, table_name = vertices or (None, None)
    whole = partial(import_snapshot, path, name, options, limits, table, table_name)
    if all(surely_fits(file, _unestimated_bytes(attempt)) for file in (path, table) if file):
        return whole()
    need = estimate_import(path, name, options, limits)
    listing = vertex_table_bytes(*vertices, limits) if vertices else 0
    total = need.memory_bytes + listing
    if not need.shardable:
        work = f"{name}: importing this {need.format} file"
        check_memory(work, total, attempt.worker_bytes, SHARDABLE_ADVICE)
        _reserve(attempt, total)
        return whole()
    _reserve(attempt, total)
    if total <= room:
        # The sink's own count errs on the high side, so it may pass what is reserved.
        bound = min(room, 2 * _allowed_bytes(attempt))
        with suppress(EstimateExceeded):
            return whole(new_sink=partial(BoundedSink, bound - listing, monitor.stop.check))
        _reserve(attempt, room)
    free_memory()
    spare = max(usable_bytes(attempt.worker_bytes) - _READING_BYTES - listing, _READING_BYTES)
    task_io = TaskIO(scratch_of(attempt), "read", monitor.stop)
    return (
        spill(path, name, options, limits, vertices, task_io, SpillLimits(_block_rows(attempt), spare))
        or whole()
    )
