"""What the first stage of a sharded import hands to the later ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutset.core.blocks.exchange import ArrayFile, ArrayRef
from cutset.core.graph.edges import Duplicates
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions


class GraphFolder(NamedTuple):
    """Where the graph is being written."""

    filesystem: Any
    path: str


@dataclass(frozen=True)
class MergeRules:
    """How rows become edges."""

    bounds: NDArray[np.uint64]
    """The first key of each range of the sorted edges but the first."""
    directed: bool
    two_way: bool
    """Whether rows that are marked as undirected stand for an arc each way."""
    duplicates: Duplicates | None

    @property
    def ranges(self) -> int:
        return len(self.bounds) + 1


@dataclass(frozen=True)
class Spilled:
    """A file that has been read into scratch files. It holds no array of rows or vertices."""

    name: str
    options: ReadOptions
    rules: MergeRules
    blocks: Sequence[ArrayRef]
    """Each has the codes of the sources and the targets, the weights, and the marks of undirected rows.

    Either of the last two is empty if the file has none.
    """
    block_rows: int
    positions: ArrayRef
    """The position of each code among the vertices: one array, or in a bipartite graph one for each side."""
    vertex_table: ArrayFile
    vertices: int
    findings: Draft
    """The reader's notes and warnings. Its arrays are empty."""
