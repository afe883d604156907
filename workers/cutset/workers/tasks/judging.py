"""What a worker does with stored results: comparing them, and recutting and exporting their dendrograms."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from cutset.core.comparison import Comparison, Side, compare
from cutset.core.dendrogram import Dendrogram, recut
from cutset.core.dendrogram.tree import TABLES, no_dendrogram
from cutset.core.results.result import Result, Summary
from cutset.io import ReadLimits, StoredAssignments, load_result, read_assignment
from cutset.io.read.sharded.memory_estimate import vertex_table_bytes
from cutset.io.write.dendrograms import TreeFormat, write_dendrogram
from cutset.workers.cluster.task_runner import worker_folder
from cutset.workers.scheduling.memory import check_room
from cutset.workers.storage.store import Store


def compare_results(store: Store, first: str, second: str, side: Side | None) -> Comparison:
    return compare(_assignments(store, first), _assignments(store, second), side=side)


def compare_upload(
    store: Store,
    first: str,
    upload: str,
    filename: str,
    limits: ReadLimits,
    side: Side | None,
    worker_bytes: float | None,
) -> Comparison:
    filesystem, path = store.locate(upload)
    with TemporaryDirectory(dir=worker_folder()) as folder:
        copy = Path(folder) / "reference"
        filesystem.get_file(path, str(copy))
        # Only here is it known how large a packed file is.
        need = vertex_table_bytes(copy, filename, limits)
        check_room("reading this table", need, worker_bytes, "download the result for `cutset compare`")
        reference = read_assignment(copy, filename=filename, limits=limits)
    return compare(_assignments(store, first), reference, side=side)


def export_dendrogram(store: Store, location: str, format: TreeFormat) -> bytes:
    file = BytesIO()
    write_dendrogram(Dendrogram.of(_with_tree(store, location)), file, format)
    return file.getvalue()


def summary_at(store: Store, location: str, k: int) -> Summary:
    return recut(_with_tree(store, location), k).summary


def assignments_at(store: Store, location: str, k: int) -> pa.Table:
    return recut(_with_tree(store, location), k).to_arrow()


def assignments_page(store: Store, location: str, k: int, start: int, size: int) -> tuple[pa.Table, int]:
    """Return some rows of a cut, and how many it has in all."""
    rows = assignments_at(store, location, k)
    # A slice would be pickled with the whole of its buffers.
    return rows.take(pa.array(range(start, min(start + size, len(rows))), pa.int64())), len(rows)


def _with_tree(store: Store, location: str) -> Result:
    """The footer is asked first, since a result with no tree may be a sharded one that fits no worker."""
    stored = StoredAssignments(*store.locate(location))
    if not set(TABLES) <= set(stored.tables):
        raise no_dendrogram(stored.summary.method)
    return load_result(*store.locate(location))


def _assignments(store: Store, location: str) -> pa.Table:
    return StoredAssignments(*store.locate(location)).read()
