"""How many vertices each known community shares with each community of a new run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.blocks.block_table import BlockTable
from cutset.core.results.alignment.earlier_run import KnownCommunities
from cutset.core.results.assignment import ABSENT, look_up
from cutset.core.results.contingency import CheckSize, Counts, contingency_of_blocks

Labels = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Overlaps:
    """An entry for each pair of a known and a new community that share a vertex."""

    known: KnownCommunities
    old: Counts
    """The known community's place in `known.ids`."""
    new: Counts
    """The new community's label."""
    counts: Counts
    new_sizes: Counts

    @property
    def old_ids(self) -> Counts:
        return self.known.ids[self.old]

    @property
    def old_sizes(self) -> Counts:
        return self.known.sizes[self.old]

    @property
    def jaccard(self) -> NDArray[np.float64]:
        return self.counts / (self.old_sizes + self.new_sizes - self.counts)


class NewCommunities:
    """One level of the run that is being aligned."""

    def __init__(self, vertices: BlockTable, labels: Labels, check_size: CheckSize) -> None:
        self.vertices, self.labels, self.sizes = vertices, labels, np.bincount(labels)
        self._check_size = check_size
        self._held_cells = 0

    def overlaps(self, known: KnownCommunities, earlier_ids: Counts | None = None) -> Overlaps:
        """Count the overlaps, a block of vertices at a time.

        `earlier_ids` is given for the run before. It is filled with each vertex's id there, or `ABSENT`, and
        a vertex that has two is refused. Nobody could correct that in a run before that one.
        """

        def shared_labels() -> Iterator[tuple[Counts, Counts]]:
            for rows, block in self.vertices.numbered_blocks():
                ids = look_up(block, known.rows, strict=earlier_ids is not None)[0]
                if earlier_ids is not None:
                    earlier_ids[rows] = ids
                shared = ids != ABSENT
                ids = ids[shared]
                yield ids, self.labels[rows][shared].astype(np.int64, copy=False)

        def check_size(cells: int) -> None:
            self._check_size(self._held_cells + cells)

        check_size(communities := max(len(known.ids), len(self.sizes)))
        cells = contingency_of_blocks(shared_labels(), check_size)
        self._held_cells += max(len(cells.counts), communities if earlier_ids is not None else len(known.ids))
        old, new = (
            np.searchsorted(known.ids, cells.row_labels)[cells.rows],
            cells.column_labels[cells.columns],
        )
        return Overlaps(known, old, new, cells.counts, self.sizes[new])
