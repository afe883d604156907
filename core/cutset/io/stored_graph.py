"""A stored graph's files, written and read whole or a block at a time.

A graph is a folder. `vertices.parquet` is `Graph.vertices`, and is written last. The distinct edges, as
positions in it, are in sorted order across one or more files. A file whose weights are all 1 omits them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from cutset.core.arrays import Floats, Indices
from cutset.core.blocks.block_table import BlockTable
from cutset.core.errors import CutsetError
from cutset.core.graph.edges import Merging, assemble, edge_blocks
from cutset.core.graph.graph import Graph, GraphSize, Kind
from cutset.io.store.files import make_folder, open_file
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK, StoredBlocks, StoredTable, write_stored

GRAPH_LAYOUT = 2
"""Layout 2 allows negative weights. A graph in layout 1 reads as one that has none."""
EDGES_PER_GROUP = 2**20
_FIELDS = [("source", pa.uint32()), ("target", pa.uint32()), ("weight", pa.float64())]


class Edges(NamedTuple):
    """Distinct edges, sorted by source and then target. Unless directed, no source is above its target."""

    source: Indices
    target: Indices
    weights: Floats | None
    """None if all are 1."""


class EdgeFile(NamedTuple):
    name: str
    edges: int
    weighted: bool
    signed: bool = False


def save_graph(graph: Graph, filesystem: AbstractFileSystem, path: str) -> None:
    """Store a graph in the folder `path`."""
    make_folder(filesystem, path)
    blocks = edge_blocks(graph.adjacency, graph.loops, EDGES_PER_GROUP, directed=graph.directed)
    write_vertices(
        filesystem,
        path,
        graph.vertices,
        [write_edge_file(filesystem, path, "edges.parquet", blocks, weighted=graph.size.weighted)],
        directed=graph.directed,
        row_vertices=graph.row_vertices,
        merging=graph.merging,
    )


def load_graph(filesystem: AbstractFileSystem, path: str) -> Graph:
    """Load the whole of a stored graph."""
    stored = GraphFiles(filesystem, path)
    size, filled = stored.size, 0
    source, target = np.empty(size.edges, np.uint32), np.empty(size.edges, np.uint32)
    weights = np.empty(size.edges) if size.weighted else None
    for block in stored.edges():
        span = slice(filled, filled := filled + len(block.source))
        source[span], target[span] = block.source, block.target
        if weights is not None:
            weights[span] = block.weights
    adjacency, loops = assemble(size.vertices, source, target, weights, directed=stored.directed)
    vertices = stored.vertices.read()
    return Graph(vertices, adjacency, loops, stored.directed, stored.row_vertices, stored.merging)


class GraphFiles:
    """A stored graph, of which only the footer of the vertex table is read on opening."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self._filesystem, self._path = filesystem, path
        self.vertices = StoredTable(filesystem, f"{path}/vertices.parquet")
        facts = self.vertices.checked_facts(GRAPH_LAYOUT, 1)
        self.directed: bool = facts["directed"]
        self.row_vertices: int | None = facts["row_vertices"]
        self.merging = Merging(**facts["merging"])
        self.files = [EdgeFile(**file) for file in facts["edge_files"]]
        kind: Kind = "directed" if self.directed else "undirected"
        self.size = GraphSize(
            self.vertices.num_rows,
            sum(file.edges for file in self.files),
            kind if self.row_vertices is None else "bipartite",
            any(file.weighted for file in self.files),
            signed=any(file.signed for file in self.files),
        )

    def keys(self) -> BlockTable:
        """Return the columns that identify the vertices, to be read a block at a time."""
        columns = ["vertex"] if self.row_vertices is None else ["vertex", "side"]
        return StoredBlocks(self.vertices, columns, VERTICES_PER_BLOCK)

    def edges(self, start: int = 0, stop: int | None = None) -> Iterator[Edges]:
        """Yield the edges from number `start` up to `stop`, at most `EDGES_PER_GROUP` at a time.

        Where one block ends and the next begins depends on how the graph was imported. Blocks have
        weights if the graph has any, and their arrays may be read-only.
        """
        stop = self.size.edges if stop is None else stop
        for file in self.files:
            if start < file.edges and stop > 0:
                for block in read_edge_file(self._filesystem, self._path, file, start, stop):
                    filled = self.size.weighted and not file.weighted
                    yield block._replace(weights=np.ones(len(block.source))) if filled else block
            start, stop = start - file.edges, stop - file.edges


def read_edge_file(
    filesystem: AbstractFileSystem, path: str, file: EdgeFile, start: int = 0, stop: int | None = None
) -> Iterator[Edges]:
    """Yield the edges of one file in the folder `path`, a row group at a time."""
    table = StoredTable(filesystem, f"{path}/{file.name}")
    if table.num_rows != file.edges:
        raise CutsetError(
            f"the stored graph is damaged: a file has {table.num_rows:,} of its {file.edges:,} edges"
        )
    for rows in table.scan(start=start, stop=stop):
        source, target, *weights = (column.to_numpy() for column in rows.columns)
        yield Edges(source, target, weights[0] if weights else None)


def write_edge_file(
    filesystem: AbstractFileSystem, path: str, name: str, blocks: Iterable[Sequence[Any]], *, weighted: bool
) -> EdgeFile:
    """Write blocks of sources, targets and weights to one file in the folder `path`."""
    schema = pa.schema(pa.field(*field, nullable=False) for field in _FIELDS[: 2 + weighted])
    edges, signed = 0, False
    with (
        open_file(filesystem, f"{path}/{name}", "wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="none",
            use_dictionary=["weight"],
            column_encoding=dict.fromkeys(("source", "target"), "DELTA_BINARY_PACKED"),
        ) as writer,
    ):
        for block in blocks:
            writer.write_batch(pa.record_batch(list(block[: len(schema)]), schema=schema), EDGES_PER_GROUP)
            edges += len(block[0])
            signed = signed or (weighted and bool(block[2].min(initial=0) < 0))
    return EdgeFile(name, edges, weighted, signed)


def write_vertices(
    filesystem: AbstractFileSystem,
    path: str,
    vertices: pa.Table,
    files: Sequence[EdgeFile],
    *,
    directed: bool,
    row_vertices: int | None,
    merging: Merging,
) -> None:
    """Complete the graph whose edges are in `files`."""
    facts = {
        "layout": GRAPH_LAYOUT,
        "edge_files": [file._asdict() for file in files],
        "directed": directed,
        "row_vertices": row_vertices,
        "merging": asdict(merging),
    }
    write_stored([vertices], filesystem, f"{path}/vertices.parquet", facts)
