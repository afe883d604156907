"""A frozen worker, a source that blocks or a slow job holds up nothing else for long."""

import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.harness import ENDLESS, PATIENCE, only_on, ring, until
from tests.support import BARBELL, as_csv


def readiness(service):
    return service.http.get("/readyz").json()


@only_on("sqlite-disk")
def test_a_frozen_worker_or_host_gets_no_work_and_costs_no_retry(launcher):
    launcher.scheduler()
    first, service = launcher.worker(), launcher.serve(frozen_seconds=6)
    graph = service.upload(ring())
    job = service.computing(service.submit(graph, **ENDLESS, retries=0))
    second = launcher.worker()
    until(lambda: readiness(service)["workers"] == 2)

    (frozen,) = first.worker_processes()
    frozen.suspend()
    until(lambda: readiness(service)["workers"] == 1)
    assert list(readiness(service)["refused_workers"].values()) == ["shows no sign of life"]
    # The frozen worker's job must not keep this one from the worker that is left.
    assert service.run(graph, method="leiden")["attempt"] == 1
    until(lambda: service.computing(job)["attempt"] == 2)
    until(lambda: readiness(service)["workers"] == 2)
    assert not frozen.is_running() and readiness(service)["refused_workers"] == {}

    for host in (first, second):
        os.killpg(host.process.pid, signal.SIGSTOP)
    until(lambda: service.job(job)["state"] == "queued")
    assert not readiness(service)["ready"]
    os.killpg(first.process.pid, signal.SIGCONT)
    assert service.computing(job)["attempt"] == 3
    service.cancel(job)


@only_on("sqlite-disk")
def test_a_blocked_source_and_a_slow_job_in_a_group_hold_up_nothing(launcher, tmp_path):
    (roots := tmp_path / "in").mkdir()
    os.mkfifo(pipe := roots / "edges.csv")
    service = launcher.serve(workers=1, source_roots=roots)
    (worker,) = service.worker_processes()
    spec = {"cron": "@yearly", "source": str(pipe), "method": "leiden"}

    def start_run(**fields):
        schedule = service.post("/v1/schedules", spec | fields)
        return service.job({"id": service.post(f"/v1/schedules/{schedule['id']}/run")["job"]})

    assert "ran past its timeout of 0.5 s" in service.finish(start_run(timeout=0.5), "failed")["error"]

    job = start_run()
    service.expect(rf'"graph": ?"{job["graph"]}"')
    service.cancel(job)
    assert service.get(f"/v1/graphs/{job['graph']}")["error_code"] == "stopped"
    graph = service.upload(ring())
    service.post(f"/v1/jobs/{job['id']}/retry")
    pipe.write_text(as_csv(BARBELL))
    assert service.finish(job)["summary"]["communities"] == 2

    # An endless job that is estimated to be quick is grouped with the quick ones around it.
    blocker = service.computing(service.submit(graph, **ENDLESS))
    quick, endless = {"method": "leiden", "grid": {"seed": [1, 2, 3]}}, {**ENDLESS}
    force = endless.pop("force")
    batch = service.post(
        "/v1/batches", {"graphs": [graph["id"]], "methods": [quick, endless, quick], "force": force}
    )
    with (
        closing(sqlite3.connect(Path(service.settings["data"], "cutset.db"), PATIENCE)) as database,
        database,
    ):
        database.execute("UPDATE jobs SET estimated_seconds = 0.001")
    service.cancel(blocker)

    def states():
        jobs = service.get("/v1/jobs", batch=batch["id"], order="oldest")["items"]
        assert sum(job["state"] == "running" for job in jobs) <= 1
        return [(job["state"], job["attempt"]) for job in jobs]

    until(lambda: states() == [*[("succeeded", 1)] * 3, ("running", 1), *[("queued", 0)] * 3])
    service.cancel(service.get("/v1/jobs", state="running")["items"][0])
    service.finish(batch, "cancelled")
    assert states() == [*[("succeeded", 1)] * 3, ("cancelled", 1), *[("succeeded", 1)] * 3]
    assert service.worker_processes() == [worker]
