"""On a real service, memory is held for a job of high priority until it can start."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.harness import ENDLESS, only_on, ring, until


@only_on("sqlite-disk")
def test_a_large_job_stays_queued_until_it_has_room_and_passes_a_lesser_jobs_tasks(launcher, settings):
    service = launcher.serve(workers=3)
    graph = service.upload(ring())
    in_the_way, filler = (service.submit(graph, **ENDLESS) for _ in range(2))
    params = {"restarts": 10_000, "sweeps": 10_000}
    fanned_out = service.submit(graph, method="annealing", params=params, force=True)
    until(lambda: service.job(fanned_out)["progress"]["done"])

    # While every thread has a job, the next one is made to need all of the host's memory.
    large = service.submit(graph, priority=1000)
    with closing(sqlite3.connect(Path(settings["data"], "cutset.db"), timeout=60)) as database, database:
        database.execute("UPDATE jobs SET estimated_memory_bytes = ? WHERE id = ?", (2**50, large["id"]))
    service.cancel(filler)
    # A quick job behind it has run, so the dispatcher has had a free thread and has passed over it.
    service.run(graph, priority=1000)
    assert (service.job(large)["state"], service.job(large)["attempt"]) == ("queued", 0)

    service.cancel(in_the_way)
    assert service.finish(large)["attempt"] == 1
    done = service.job(fanned_out)["progress"]["done"]
    assert done < 0.5
    until(lambda: service.job(fanned_out)["progress"]["done"] > done)
    assert service.cancel(fanned_out)["attempt"] == 1
