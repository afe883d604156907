"""The sort through scratch files, against NumPy's stable sort."""

import numpy as np
import pytest

from cutset.core.blocks import external_sort
from cutset.core.blocks.exchange import MemoryScratch, TaskIO, join_records
from cutset.core.executor import Stop


@pytest.fixture
def task_io(monkeypatch):
    monkeypatch.setattr(external_sort, "HELD_ROWS", 64)
    return TaskIO(MemoryScratch(), "test", Stop())


@pytest.mark.parametrize("rows", [0, 1, 63, 1000])
@pytest.mark.parametrize("distinct_keys", [1, 7, 10**6, 2**32])
@pytest.mark.parametrize("kind", [np.int64, np.uint32])
def test_the_sort_is_stable(task_io, rows, distinct_keys, kind):
    keys, numbers = (
        np.random.default_rng(rows).integers(distinct_keys, size=rows, dtype=kind),
        np.arange(rows),
    )
    blocks = [(keys[start : start + 30], numbers[start : start + 30]) for start in range(0, rows or 1, 30)]
    found = list(external_sort.sort_blocks(task_io, blocks, rows, "sorted"))
    assert join_records(found)[1].tolist() == np.argsort(keys, kind="stable").tolist()
    assert max(len(block[0]) for block in found) <= 2 * external_sort.HELD_ROWS


def test_all_rows_of_a_key_come_together_where_no_run_repeats_one(task_io):
    random = np.random.default_rng(0)
    runs = [np.unique(random.integers(300, size=size)) for size in (200, 0, 500, 90)]
    stored = [external_sort.store_run(task_io, [run], 4, str(number)) for number, run in enumerate(runs)]
    blocks = [keys for (keys,) in external_sort.merge_runs(task_io, stored, distinct=True)]
    assert np.concatenate(blocks).tolist() == sorted(np.concatenate(runs))
    assert sum(len(set(keys)) for keys in blocks) == len(set(np.concatenate(runs)))
