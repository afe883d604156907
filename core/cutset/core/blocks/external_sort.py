"""Sorting more rows than a task can hold: sorted runs are stored in blocks, and merged."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cutset.core.blocks.exchange import Array, ArrayFile, TaskIO

Columns = Sequence[Array]

HELD_ROWS = 2**20
"""About how many rows a merge holds, and how many a run is made of."""


def store_run(task_io: TaskIO, columns: Columns, runs: int, suffix: str = "") -> ArrayFile:
    """Store sorted rows, in blocks so small that a merge can hold two from each of `runs` runs."""
    length = max(HELD_ROWS // (2 * runs), 1)
    starts = range(0, max(len(columns[0]), 1), length)
    return task_io.save(([column[start : start + length] for column in columns] for start in starts), suffix)


def merge_runs(task_io: TaskIO, runs: Sequence[ArrayFile], keys: int) -> Iterator[list[Array]]:
    """Yield the rows in order of their first `keys` columns, in at least one block.

    No run may repeat a key. The rows of one key come in one block, in the order of their runs.
    """
    held, loaded = [task_io.load(run[0]) for run in runs], [1] * len(runs)
    full = [len(columns[0]) for columns in held]
    while True:
        for number, run in enumerate(runs):
            if len(held[number][0]) < full[number] and loaded[number] < len(run):
                following = task_io.load(run[loaded[number]])
                held[number] = list(map(np.concatenate, zip(held[number], following, strict=True)))
                loaded[number] += 1
        # Rows that are still to be read come after the least of these.
        ends = [
            tuple(column[-1] for column in columns[:keys])
            for columns, read, run in zip(held, loaded, runs, strict=True)
            if read < len(run)
        ]
        last, taken = min(ends, default=()), []
        for number, columns in enumerate(held):
            count = _up_to(columns, last)
            taken.append([column[:count] for column in columns])
            held[number] = [column[count:] for column in columns]
        yield in_order(list(map(np.concatenate, zip(*taken, strict=True))), keys)
        if not ends:
            return


def sort_blocks(
    task_io: TaskIO, blocks: Iterable[Columns], keys: int, most: int, name: str
) -> Iterator[list[Array]]:
    """Yield up to `most` rows, whose first `keys` columns never repeat, in order of those.

    There must be a block, if only an empty one.
    """
    runs = [
        store_run(task_io, in_order(columns, keys), most // HELD_ROWS + 1, f"-{name}-{number}")
        for number, columns in enumerate(_gathered(blocks))
    ]
    return merge_runs(task_io, runs, keys)


def in_order(columns: Columns, keys: int) -> list[Array]:
    order = np.lexsort(columns[keys - 1 :: -1])
    return [column[order] for column in columns]


def _gathered(blocks: Iterable[Columns]) -> Iterator[Columns]:
    waiting: list[Columns] = []
    for block in blocks:
        waiting.append(block)
        if sum(len(columns[0]) for columns in waiting) >= HELD_ROWS:
            yield list(map(np.concatenate, zip(*waiting, strict=True)))
            waiting = []
    if waiting:
        yield list(map(np.concatenate, zip(*waiting, strict=True)))


def _up_to(columns: Columns, key: tuple[np.generic, ...]) -> int:
    """Return how many of the sorted rows do not come after `key`: all, if it is empty."""
    start, end = 0, len(columns[0])
    for column, value in zip(columns, key, strict=False):
        tied = column[start:end]
        start, end = start + int(tied.searchsorted(value)), start + int(tied.searchsorted(value, "right"))
    return end
