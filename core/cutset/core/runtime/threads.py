"""The threads that share the work of one task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np

from cutset.core.arrays import Offsets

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
        """Return how many threads it pays to set on this many entries."""
        return max(1, min(self.size, entries // SHARE))

    def map(self, work: Callable[[int], Answer], parts: int) -> list[Answer]:
        """Return `work` of 0..parts−1. Each thread takes the next part that is left."""
        answers: dict[int, Answer] = {}
        left = iter(range(parts))

        def drain() -> None:
            for part in left:
                answers[part] = work(part)

        helping = [self._helpers.submit(drain) for _ in range(min(self.size, parts) - 1)]
        drain()
        for helper in helping:
            if not helper.cancel():
                helper.result()
        return [answers[part] for part in range(parts)]

    def over_items(self, count: int, work: Callable[[slice], Answer]) -> list[Answer]:
        """Return `work` of slices that cover `count` items, each about as cheap as an entry."""
        parts = self.worth(count)
        return self.map(lambda part: work(slice(count * part // parts, count * (part + 1) // parts)), parts)

    def over_rows(self, indptr: Offsets, work: Callable[[int, int], Answer]) -> list[Answer]:
        """Return `work` of the start and end of ranges that cover the rows."""
        ranges = even_ranges(indptr, self.worth(int(indptr[-1])))
        return self.map(lambda part: work(*ranges[part]), len(ranges))


ALONE = Team(1)


def even_ranges(indptr: Offsets, parts: int) -> list[tuple[int, int]]:
    """Cut the rows into up to `parts` ranges of about equally many entries."""
    if parts == 1:
        return [(0, len(indptr) - 1)]
    inner = np.searchsorted(indptr, np.arange(1, parts) * (indptr[-1] // parts)).tolist()
    return list(pairwise(sorted({0, *inner, len(indptr) - 1})))
