"""Numbering communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def by_falling_size(labels: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Renumber labels (small integers from 0) by falling size, and equal sizes by their first vertex."""
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    rank = np.empty(len(sizes), np.int64)
    rank[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return rank.take(labels)
