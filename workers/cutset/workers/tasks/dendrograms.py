"""The tasks that cut a stored result's dendrogram again, or export it."""

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.dendrogram import Dendrogram
from cutset.core.dendrogram.tree import TABLES, summary_at
from cutset.core.graph.graph import GraphSize
from cutset.io.store.stored_cut import RecutRows, write_cut
from cutset.io.store.stored_result import load_table, open_table
from cutset.io.write.dendrograms import TreeFormat, write_dendrogram
from cutset.workers.storage.references import StoredResult
from cutset.workers.storage.store import writing

CUT_BYTES_PER_VERTEX = 200
_EXPORT_BYTES: dict[TreeFormat, tuple[int, int]] = {
    "levels": (300, 0),
    "linkage": (300, 6),
    "newick": (900, 8),
}
"""For each vertex, and for each byte of text ids."""


def export_bytes(size: GraphSize, format: TreeFormat) -> int:
    per_vertex, id_copies = _EXPORT_BYTES[format]
    return per_vertex * size.vertices + id_copies * size.id_bytes


def export_dendrogram(result: StoredResult, format: TreeFormat, location: str) -> None:
    """Write the export to `location` in the result's storage."""
    store = result.graph.store
    with writing(store.url(location), store.options) as file:
        write_dendrogram(_load_tree(result, with_ids=format != "levels"), file, format)


def cut_labels(result: StoredResult, k: int) -> Indices:
    return _load_tree(result, with_ids=False).labels(k).astype(np.uint32)


def store_cut(result: StoredResult, k: int) -> None:
    stored = result.assignments()
    summary = summary_at(stored.summary, open_table(*result.locate(), "levels").slice(k - 1, 1))
    with result.cut(k).create("assignments.parquet") as file:
        write_cut(RecutRows(stored, cut_labels(result, k)), summary, file)


def _load_tree(result: StoredResult, *, with_ids: bool) -> Dendrogram:
    """Load a result's tree. Without their ids, the vertices go by their positions."""
    stored = result.assignments()
    vertices = pa.table({"vertex": np.arange(stored.num_rows)})
    if with_ids:
        rows = stored.read()
        vertices = rows.select([name for name in ("vertex", "side") if name in rows.column_names])
    return Dendrogram(vertices, *(load_table(*result.locate(), name) for name in TABLES))
