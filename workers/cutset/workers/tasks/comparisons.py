"""The tasks that compare a stored result with another, or with an uploaded table."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cutset.core.comparison import Comparison, compare, compare_in_blocks
from cutset.core.graph.graph import GraphSize
from cutset.core.results.assignment import Side
from cutset.core.results.contingency import BYTES_PER_CELL
from cutset.io import ReadLimits, read_assignment
from cutset.io.read.importing.memory_estimate import vertex_table_bytes
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK
from cutset.workers.memory import NeedsMemory, check_memory, reading_within
from cutset.workers.storage.references import StoredResult
from cutset.workers.tasks.local_folder import worker_folder

_BYTES_PER_VERTEX = 100
_ID_COPIES = 4
BYTES_PER_UPLOADED_BYTE = 16
"""What an upload is assumed to take until a worker has opened it."""
ADVICE = "download the result for `cutset compare`"


def partition_bytes(size: GraphSize) -> int:
    """Return a result's share of what comparing takes, if it is read as one block."""
    return _BYTES_PER_VERTEX * size.vertices + _ID_COPIES * size.id_bytes


def block_bytes(size: GraphSize) -> float:
    """Return the same if it is read in blocks."""
    return partition_bytes(size) * min(VERTICES_PER_BLOCK / size.vertices, 1)


def compare_results(
    first: StoredResult, second: StoredResult, side: Side | None, worker_bytes: float | None, fits: bool
) -> Comparison:
    """Read each result as one block if that `fits`, since integer and text ids match slowly across blocks."""

    def check_size(cells: int) -> None:
        check_memory("comparing so many communities", BYTES_PER_CELL * cells, worker_bytes, ADVICE)

    one, other = (
        result.assignments().in_blocks(result.graph.size.vertices if fits else None)
        for result in (first, second)
    )
    return compare_in_blocks(one, other, side, check_size)


def compare_upload(
    first: StoredResult,
    upload: str,
    filename: str,
    limits: ReadLimits,
    side: Side | None,
    worker_bytes: float | None,
    reserved_bytes: float,
) -> Comparison:
    """Raise `NeedsMemory` if the table unpacks to more than is reserved, which only a worker can tell."""
    filesystem, path = first.graph.store.locate(upload)
    with TemporaryDirectory(dir=worker_folder()) as folder, reading_within(reserved_bytes, worker_bytes):
        copy = Path(folder) / "reference"
        filesystem.get_file(path, str(copy))
        need = vertex_table_bytes(copy, filename, limits) + partition_bytes(first.graph.size)
        check_memory("comparing these partitions", need, worker_bytes, ADVICE)
        if need > reserved_bytes:
            raise NeedsMemory(need)
        reference = read_assignment(copy, filename=filename, limits=limits)
    return compare(first.assignments().read(), reference, side=side)
