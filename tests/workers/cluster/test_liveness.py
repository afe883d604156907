"""What becomes of a real worker that is busy, blocked or killed, and of the tasks that it has."""

import time
from functools import partial

import dask
import pytest

from cutset.workers.cluster.node import DASK_SETTINGS
from cutset.workers.errors import Collateral, Crashed, Interrupted
from cutset.workers.facade import EmbeddedCluster, Store, TaskSet, Workers
from tests.harness import PATIENCE, until

DIE = partial(exec, "import os; os.kill(os.getpid(), 9)")
BLOCKED_STRAY = """
import time
from cutset.workers.tasks.attempt_monitors import monitored
with monitored("job_stray.1"):
    time.sleep(1000)
"""


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with dask.config.set(DASK_SETTINGS):
        workers = Workers(
            EmbeddedCluster(1, 2**31, folder), Store(str(folder)), stop_seconds=1, frozen_seconds=4
        )
        workers.start()
        yield workers
        workers.close()


@pytest.fixture
def pool(workers):
    until(lambda: workers.capacity.workers)
    return workers._pool


def test_a_worker_whose_task_holds_the_gil_is_not_taken_for_frozen(workers, pool):
    busy = pool.submit(TaskSet(), partial(exec, "import ctypes; ctypes.PyDLL(None).sleep(5)"))
    while not busy.done():
        assert workers.capacity.workers == 1 and not workers.refused
        time.sleep(0.05)
    assert busy.exception() is None


def test_a_task_is_blamed_for_a_crash_only_if_it_had_the_worker_to_itself(workers, pool):
    bystander = pool.submit(tasks := TaskSet(attempts=["job_a.1"]), partial(time.sleep, PATIENCE))
    until(lambda: tasks.running)
    pool.submit(TaskSet(spare_thread=True), DIE)
    assert type(bystander.exception(PATIENCE)) is Collateral
    assert type(pool.submit(TaskSet(attempts=["job_b.1"]), DIE).exception(PATIENCE)) is Crashed


def test_a_stray_attempt_that_will_not_stop_costs_the_task_behind_it_no_retry(workers, pool):
    blocked = partial(exec, BLOCKED_STRAY, {})
    behind = pool.submit(TaskSet(attempts=["job_own.1"]), blocked)
    until(lambda: workers.unknown_attempts() == {"job_stray.1"})
    workers.stop_strays(["job_stray.1"])
    assert type(behind.exception(PATIENCE)) is Interrupted
