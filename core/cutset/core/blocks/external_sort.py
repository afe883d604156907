"""A stable sort of more rows than a task can hold: sorted runs are stored in blocks, and then merged.

Rows come as a list of columns, and are sorted by the first.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cutset.core.blocks.exchange import Array, ArrayFile, TaskIO, join_records

Columns = Sequence[Array]

HELD_ROWS = 2**20
"""About how many rows a merge holds, and how many a run is made of."""


def sort_blocks(
    task_io: TaskIO, blocks: Iterable[Columns], most: int, name: str, held: int | None = None
) -> Iterator[list[Array]]:
    """Yield the rows in sorted order. `most` bounds their number. There must be at least one block.

    `held` takes the place of `HELD_ROWS`. Twice as many make for a quarter of the reads.
    """
    held = held or HELD_ROWS
    if most < held:
        return iter([_sorted(join_records(list(blocks)))])
    runs = [
        store_run(task_io, _sorted(columns), most // held + 1, f"-{name}-{number}", held)
        for number, columns in enumerate(_joined_into_runs(blocks, held))
    ]
    return merge_runs(task_io, runs)


def store_run(
    task_io: TaskIO, columns: Columns, runs: int, suffix: str = "", held: int | None = None
) -> ArrayFile:
    """Store sorted rows, in blocks so small that a merge can hold two from each of `runs` runs."""
    length = max((held or HELD_ROWS) // (2 * runs), 1)
    starts = range(0, max(len(columns[0]), 1), length)
    return task_io.save(([column[start : start + length] for column in columns] for start in starts), suffix)


def merge_runs(
    task_io: TaskIO, runs: Sequence[ArrayFile], *, distinct: bool = False
) -> Iterator[list[Array]]:
    """Yield the rows of sorted runs in order, in at least one block. Equal keys keep the order of the runs.

    If the keys within each run are `distinct`, all the rows of a key come in the same block.
    """
    held, loaded = task_io.load_all(run[0] for run in runs), [1] * len(runs)
    block_lengths = [len(columns[0]) for columns in held]
    while True:
        for number, run in enumerate(runs):
            if len(held[number][0]) < block_lengths[number] and loaded[number] < len(run):
                held[number] = join_records([held[number], task_io.load(run[loaded[number]])])
                loaded[number] += 1
        # The least of these pairs of a key and a run comes before every row that is still to be read.
        ends = [(held[number][0][-1], number) for number, run in enumerate(runs) if loaded[number] < len(run)]
        if not ends:
            yield _sorted(join_records(held))
            return
        (last_key, last_run), ready = min(ends), []
        for number, columns in enumerate(held):
            count = columns[0].searchsorted(last_key, "right" if distinct or number <= last_run else "left")
            ready.append([column[:count] for column in columns])
            held[number] = [column[count:] for column in columns]
        yield _sorted(join_records(ready))


def _sorted(columns: Columns) -> list[Array]:
    keys = columns[0]
    if len(columns) == 1:
        return [np.sort(keys)]
    if keys.dtype == np.uint32:
        # Sorting each key with its row's number in the low bits is several times as fast as a stable argsort.
        order = np.sort(keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint32)).view(np.int64)
        order &= 2**32 - 1
    else:
        order = np.argsort(keys, kind="stable")
    return [column.take(order) for column in columns]


def _joined_into_runs(blocks: Iterable[Columns], held: int) -> Iterator[Columns]:
    waiting: list[Columns] = []
    for block in blocks:
        waiting.append(block)
        if sum(len(columns[0]) for columns in waiting) >= held:
            yield join_records(waiting)
            waiting = []
    if waiting:
        yield join_records(waiting)
