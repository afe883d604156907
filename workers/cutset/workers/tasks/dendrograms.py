"""The tasks that cut a stored result's dendrogram again, or export it."""

from io import BytesIO

import pyarrow as pa

from cutset.core.dendrogram import Dendrogram, recut
from cutset.core.dendrogram.tree import TABLES, no_dendrogram
from cutset.core.results.result import Result
from cutset.core.results.summary import Summary
from cutset.io import load_result
from cutset.io.write.dendrograms import TreeFormat, write_dendrogram
from cutset.workers.storage.references import StoredResult

RECUT_BYTES_PER_VERTEX = 400
EXPORT_BYTES_PER_VERTEX: dict[TreeFormat, int] = {"levels": 400, "linkage": 800, "newick": 1200}
"""These are a tenth above the measured peaks with ids of 36 characters. Integer ids take less."""


def export_dendrogram(result: StoredResult, format: TreeFormat) -> bytes:
    file = BytesIO()
    write_dendrogram(Dendrogram.of(_load_with_tree(result)), file, format)
    return file.getvalue()


def recut_summary(result: StoredResult, k: int) -> Summary:
    return recut(_load_with_tree(result), k).summary


def recut_rows(result: StoredResult, k: int, start: int, length: int | None) -> pa.Table:
    rows = recut(_load_with_tree(result), k).to_arrow()
    if length is None:
        return rows
    # A slice would be pickled with the whole of its buffers.
    return rows.take(pa.array(range(start, min(start + length, len(rows))), pa.int64()))


def _load_with_tree(result: StoredResult) -> Result:
    """The footer is checked first, since a result with no tree may be a sharded one that fits no worker."""
    stored = result.assignments()
    if not set(TABLES) <= set(stored.tables):
        raise no_dendrogram(stored.summary.method)
    return load_result(*result.locate())
