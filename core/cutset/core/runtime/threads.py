"""The threads that share the work of one task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Offsets

Answer = TypeVar("Answer")

SHARE = 50_000
"""Fewer entries than this are read sooner than another thread can be woken."""


class Team:
    """Runs kernels on up to `size` threads, of which the caller's is one."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._helpers = ThreadPoolExecutor(max(size - 1, 1), thread_name_prefix="cutset-team")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._helpers.shutdown()

    def worth(self, entries: int) -> int:
        """Return how many threads it pays to use for this many entries."""
        return max(1, min(self.size, entries // SHARE))

    def map(self, work: Callable[[int], Answer], calls: int) -> list[Answer]:
        """Return `work` of 0..calls−1. Each thread makes the next call that is left."""
        answers: dict[int, Answer] = {}
        left = iter(range(calls))

        def drain() -> None:
            for number in left:
                answers[number] = work(number)

        helping = [self._helpers.submit(drain) for _ in range(min(self.size, calls) - 1)]
        drain()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return [answers[number] for number in range(calls)]

    def over_items(self, count: int, work: Callable[[slice], Answer]) -> list[Answer]:
        """Return `work` of slices that cover `count` items, each about as cheap as an entry."""
        calls = self.worth(count)
        return self.map(
            lambda number: work(slice(count * number // calls, count * (number + 1) // calls)), calls
        )

    def take(self, table: NDArray[Any], keys: Indices, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return `table[keys]`. It is written to `out` if that is given, which may be `keys` itself."""
        found = np.empty((len(keys), *table.shape[1:]), table.dtype) if out is None else out
        self.over_items(len(keys), lambda span: table.take(keys[span], 0, found[span], mode="clip"))
        return found

    def over_rows(self, indptr: Offsets, work: Callable[[int, int], Answer]) -> list[Answer]:
        """Return `work` of the start and end of ranges that cover the rows."""
        ranges = even_ranges(indptr, self.worth(int(indptr[-1])))
        return self.map(lambda number: work(*ranges[number]), len(ranges))


ALONE = Team(1)


def even_ranges(indptr: Offsets, count: int) -> list[tuple[int, int]]:
    """Cut the rows into up to `count` ranges of about equally many entries."""
    if count == 1:
        return [(0, len(indptr) - 1)]
    inner = np.searchsorted(indptr, np.arange(1, count) * (indptr[-1] // count)).tolist()
    return list(pairwise(sorted({0, *inner, len(indptr) - 1})))
