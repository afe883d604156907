"""The pool against a real scheduler that has all of Dask's extensions."""

import asyncio
from functools import partial

import dask
import distributed

from cutset.workers.cluster.node import DASK_SETTINGS
from cutset.workers.scheduling.pool import Pool, keep_task_group
from cutset.workers.scheduling.reservations import Worker
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.storage.store import Store


def test_the_scheduler_keeps_nothing_for_each_task_that_has_run(tmp_path):
    async def run():
        local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        async with (
            distributed.Scheduler(port=0, **local) as scheduler,
            distributed.Worker(scheduler.address, local_directory=str(tmp_path), **local) as worker,
            distributed.Client(scheduler.address, asynchronous=True, set_as_default=False) as client,
        ):
            pool, anchor = Pool(asyncio.get_running_loop(), Store(str(tmp_path)), 5), keep_task_group(client)
            pool.add(Worker(worker.address, 1, 1e9, {"host": 1e9}), client)
            for number in range(20):
                assert await asyncio.wrap_future(pool.submit(TaskSet(), partial(abs, -number))) == number
                while len(scheduler.tasks) > 1:
                    await asyncio.sleep(0.005)
            assert not anchor.done()
            return [len(span.groups) for span in scheduler.extensions["spans"].spans.values()]

    with dask.config.set({name: value for name, value in DASK_SETTINGS.items() if "routes" in name}):
        assert asyncio.run(run()) == [1]
