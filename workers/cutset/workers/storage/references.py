"""References to stored graphs and results. They are small, and so can be sent to a worker."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO

from cutset.core.blocks.block_table import BlockTable
from cutset.core.blocks.graph_source import EdgeBlock
from cutset.core.graph.graph import GraphSize
from cutset.io import StoredAssignments
from cutset.io.store.parquet_file import StoredTable
from cutset.io.stored_graph import GraphFiles
from cutset.workers.storage.store import Store, writing


@dataclass(frozen=True)
class StoredGraph:
    """A `GraphSource` that reads the graph's Parquet files."""

    store: Store
    location: str
    size: GraphSize

    def locate(self) -> tuple[Any, str]:
        """Return the file system and the path of the graph's folder."""
        return self.store.locate(self.location)

    def edges(self, start: int, stop: int) -> Iterable[EdgeBlock]:
        return GraphFiles(*self.locate()).edges(start, stop)

    def keys(self) -> BlockTable:
        return GraphFiles(*self.locate()).keys()

    def vertices(self) -> StoredTable:
        return GraphFiles(*self.locate()).vertices


@dataclass(frozen=True)
class StoredResult:
    graph: StoredGraph
    location: str

    def locate(self) -> tuple[Any, str]:
        """Return the file system and the path of the result's folder."""
        return self.graph.store.locate(self.location)

    def assignments(self) -> StoredAssignments:
        return StoredAssignments(*self.locate(), self.graph.vertices)

    def cut(self, k: int | None) -> "StoredResult":
        """Return the place of its dendrogram's cut into `k` communities, or with None the result itself."""
        return self if k is None else StoredResult(self.graph, f"{self.location}/cut-{k}")

    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a new file in the result's folder, which appears only once it is whole."""
        store = self.graph.store
        return writing(store.url(f"{self.location}/{name}"), store.options)
