"""A sharded job that is cut off anywhere goes on from its checkpoint, and gives the same result."""

import random
from concurrent.futures import Future
from dataclasses import replace
from math import inf

import pytest

from cutset.core import Graph, partition
from cutset.io import StoredAssignments, save_graph
from cutset.workers.attempts import JobAttempt
from cutset.workers.errors import Interrupted, StorageFailed
from cutset.workers.scheduling.executor import ClusterExecutor
from cutset.workers.scheduling.job_drivers import drive_sharded
from cutset.workers.storage import checkpoint
from cutset.workers.storage.references import StoredGraph
from cutset.workers.storage.store import MARKER, Store
from cutset.workers.tasks import calls
from tests.generated_graphs import planted_rows

PARAMS = {"shards": 2, "effort": "fast"}
GRAPH = Graph.from_edges(planted_rows())


class FailingPool:
    """Runs so many tasks, each at once, and fails the rest."""

    def __init__(self, tasks):
        self.ran, self._tasks = 0, tasks

    def submit(self, task_set, call):
        future = Future()
        try:
            if self.ran >= self._tasks:
                raise StorageFailed("cut off")
            self.ran += 1
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
        return future

    def stop(self, task_set, attempt):
        pass


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "free_memory", lambda: None)
    (store := Store(str(tmp_path))).write(MARKER, b"{}")
    save_graph(GRAPH, *store.locate("graph"))
    return JobAttempt(
        "job", 1, StoredGraph(store, "graph", GRAPH.size), "leiden", PARAMS, 0, None, None, 0, 0
    )


def attempt(job, tasks=inf):
    """Return the attempt's answer, or None if it was cut off, and how many tasks it ran."""
    pool = FailingPool(tasks)
    try:
        return drive_sharded(ClusterExecutor(pool, None, job.name, 0), job, None), pool.ran
    except StorageFailed:
        return None, pool.ran


def assert_as_undisturbed(job):
    expected = partition(GRAPH, job.method, **job.params).to_arrow()
    assert StoredAssignments(*job.graph.store.locate(job.location)).read().equals(expected)


def scratch_files(job):
    return job.graph.store.entries(f"{job.checkpoints}/scratch")


@pytest.mark.parametrize("method", ["leiden", "auto"])
@pytest.mark.parametrize("work_per_save", [0, inf], ids=["every stage", "levels only"])
def test_a_job_goes_on_wherever_it_is_cut_off(job, method, work_per_save, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORK_PER_SAVE", work_per_save and 1e9)
    whole_job = replace(job, job_id="whole", method=method, checkpoint_seconds=inf)
    whole, total = attempt(whole_job)
    job, draw = replace(job, method=method), random.Random(0)
    for number in range(1, 4):
        assert attempt(replace(job, number=number), draw.randrange(total // 6, total // 3))[0] is None
    finished, ran = attempt(job := replace(job, number=4))
    reused = finished.reused_tasks
    assert reused > 0 and reused + ran == total == finished.summary.tasks
    assert reused > total // 3 or work_per_save
    assert finished.summary.details == whole.summary.details
    assert_as_undisturbed(job)
    # Only what the last checkpoint needs may be left over.
    assert work_per_save or len(scratch_files(job)) == len(scratch_files(whole_job))


def test_a_job_starts_afresh_if_its_files_are_gone_or_its_shards_have_changed(job):
    attempt(job, 60)
    job.graph.store.discard(scratch_files(job))
    with pytest.raises(Interrupted, match="scratch file is missing"):
        attempt(replace(job, number=2))
    attempt(replace(job, number=3), 60)
    job = replace(job, number=4, params=PARAMS | {"shards": 3})
    assert attempt(job)[0].reused_tasks == 0
    assert all("/4-" in name for name in scratch_files(job))
    assert_as_undisturbed(job)
