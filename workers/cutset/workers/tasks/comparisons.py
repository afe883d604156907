"""The tasks that compare a stored result with another, or with an uploaded table."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cutset.core.comparison import Comparison, compare, compare_in_blocks
from cutset.core.results.assignment import Side
from cutset.core.results.contingency import BYTES_PER_CELL
from cutset.io import ReadLimits, read_assignment
from cutset.io.read.importing.memory_estimate import vertex_table_bytes
from cutset.workers.memory import check_memory
from cutset.workers.storage.references import StoredResult
from cutset.workers.tasks.local_folder import worker_folder

BYTES_PER_VERTEX = 200
"""What comparing takes if each partition is read as one block."""
BYTES_PER_UPLOADED_BYTE = 8
ADVICE = "download the result for `cutset compare`"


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
) -> Comparison:
    filesystem, path = first.graph.store.locate(upload)
    with TemporaryDirectory(dir=worker_folder()) as folder:
        copy = Path(folder) / "reference"
        filesystem.get_file(path, str(copy))
        # Only here is it known how large a packed file is.
        check_memory("reading this table", vertex_table_bytes(copy, filename, limits), worker_bytes, ADVICE)
        reference = read_assignment(copy, filename=filename, limits=limits)
    return compare(first.assignments().read(), reference, side=side)
