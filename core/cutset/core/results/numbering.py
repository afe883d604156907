"""Renumbering communities. The labels that come in are small integers from 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Offsets


def by_falling_size(labels: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    """Number the communities by falling size, and those of equal size by their first vertex."""
    order = np.lexsort((_first_vertices(labels), -np.bincount(labels)))
    return _ranks(order).take(labels)


def by_falling_size_within(labels: Indices, starts: Offsets) -> NDArray[np.int64]:
    """Return `by_falling_size` of each range between `starts`. Its labels must run from 0 with no gaps."""
    counts = np.maximum.reduceat(labels, starts[:-1]).astype(np.int64) + 1
    offsets = np.repeat(np.cumsum(counts) - counts, np.diff(starts))
    ranks = by_falling_size(labels + offsets)
    ranges = np.empty(counts.sum(), np.int64)
    ranges[ranks] = offsets
    return _ranks(np.argsort(ranges, kind="stable")).take(ranks) - offsets


def by_first_vertex(labels: NDArray[np.integer[Any]]) -> Indices:
    """Number the communities in the order in which they first occur."""
    return _ranks(np.argsort(_first_vertices(labels))).astype(np.uint32).take(labels)


def _first_vertices(labels: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
    first = np.full(int(labels.max()) + 1, len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    return first


def _ranks(order: NDArray[np.int64]) -> NDArray[np.int64]:
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return ranks
