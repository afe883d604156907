"""Which worker a task is given to."""

from cutset.workers.scheduling.pool import Lane, Pool, Worker


def test_a_task_is_not_given_to_a_worker_that_needs_the_memory_itself():
    pool = Pool(stop_seconds=1)
    for address, memory, last_used in (("small", 1e9, 2), ("large", 4e9, 1)):
        pool.workers[address] = Worker(None, address, 1, memory, address, 8e9, last_used=last_used)
    pool.review()
    placed = [pool._place(Lane(["job"], memory_bytes=need)).address for need in (0.6e9, 0.9e9, 5e9)]
    assert placed == ["small", "large", "large"]
