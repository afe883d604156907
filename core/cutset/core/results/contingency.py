"""The contingency table of two partitions: how many vertices each pair of their communities shares."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
CheckSize = Callable[[int], None]
"""Is told how many cells or communities are held, and raises if there is no memory for them."""

BYTES_PER_CELL = 200
"""The memory that aligning or comparing takes for each cell or community that is held."""


def any_size(count: int) -> None:
    """Accept a table of any size."""


class Contingency(NamedTuple):
    """The cells that are not empty, sorted by row and then by column."""

    rows: Counts
    columns: Counts
    counts: Counts
    row_labels: NDArray[Any]
    """The label that each row stands for, in sorted order."""
    column_labels: NDArray[Any]

    @property
    def row_sizes(self) -> Counts:
        return np.bincount(self.rows, self.counts).astype(np.int64)

    @property
    def column_sizes(self) -> Counts:
        return np.bincount(self.columns, self.counts).astype(np.int64)


def contingency(first: NDArray[Any], second: NDArray[Any], counts: Counts | None = None) -> Contingency:
    """Count the pairs of two aligned lists of labels. Each pair may stand for `counts` vertices."""
    (row_labels, rows), (column_labels, columns) = _numbered(first), _numbered(second)
    width = max(len(column_labels), 1)
    pairs = rows * width + columns
    del rows, columns
    if counts is None:
        cells, counts = np.unique(pairs, return_counts=True)
    else:
        cells, cell = np.unique(pairs, return_inverse=True)
        counts = np.bincount(cell, counts).astype(np.int64)
    return Contingency(*np.divmod(cells, width), counts, row_labels, column_labels)


def contingency_of_blocks(blocks: Iterable[tuple[Counts, Counts]], check_size: CheckSize) -> Contingency:
    """Count the pairs of labels that come a block of vertices at a time."""
    tables: list[Contingency] = []
    for first, second in blocks:
        tables.append(contingency(first, second))
        # Adding up only when the newer tables outgrow the total keeps both the memory and the time low.
        if sum(len(table.counts) for table in tables[1:]) >= len(tables[0].counts):
            tables = [_added(tables)]
            check_size(len(tables[0].counts))
    total = _added(tables) if tables else contingency(np.empty(0, np.int64), np.empty(0, np.int64))
    check_size(len(total.counts))
    return total


def _added(tables: list[Contingency]) -> Contingency:
    if len(tables) == 1:
        return tables[0]
    return contingency(
        np.concatenate([table.row_labels[table.rows] for table in tables]),
        np.concatenate([table.column_labels[table.columns] for table in tables]),
        np.concatenate([table.counts for table in tables]),
    )


def are_small_integers(labels: NDArray[Any]) -> bool:
    """Tell whether labels can index an array that is about as long as they are."""
    return labels.dtype.kind in "iu" and labels.min(initial=0) >= 0 and labels.max(initial=0) <= len(labels)


def _numbered(labels: NDArray[Any]) -> tuple[NDArray[Any], Counts]:
    """Return the distinct labels in order, and each label's place there. Small integers need no sorting."""
    if are_small_integers(labels):
        labels = labels.astype(np.int64, copy=False)
        used = np.bincount(labels) > 0
        return np.flatnonzero(used), labels if used.all() else (np.cumsum(used) - 1)[labels]
    return np.unique(labels, return_inverse=True)
