"""Jobs go on, and end once with the same labels, whichever process dies."""

import resource
import signal
from functools import cache, partial
from pathlib import Path

import networkx as nx
import psutil
from sqlalchemy import make_url

from cutset.core import Graph, partition
from cutset.workers.version import VERSION
from tests.generated_graphs import planted_rows
from tests.harness import ENDLESS, PATIENCE, only_on, refusal, required, ring, until

EDGES = list(nx.gnm_random_graph(300, 1500, seed=1).edges())
LONG = {"restarts": 16, "sweeps": 10_000}
"""Long enough to be interrupted between its first task and its last."""


@cache
def undisturbed():
    result = partition(Graph.from_edges(EDGES), "annealing", **LONG)
    return dict(zip(result.ids.tolist(), result.labels.tolist(), strict=True))


def under_way(service):
    """Start the long job, and return it once one of its tasks has finished."""
    job = service.submit(service.upload(EDGES), method="annealing", params=LONG)
    until(lambda: (service.job(job)["progress"] or {}).get("done"))
    return job


def gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return until(lambda: not any(map(running, processes)))


@only_on("sqlite-disk")
def test_an_embedded_service_goes_on_after_a_kill_and_stops_cleanly(launcher):
    service = launcher.serve(checkpoint_seconds=0)
    job, children = under_way(service), service.children()
    service.process.kill()
    assert gone(children)

    service = launcher.serve(drain_seconds=PATIENCE)
    job = service.finish(job)
    assert job["attempt"] == 2 and 1 <= job["reused_tasks"] <= job["summary"]["tasks"]
    assert service.labels(job) == undisturbed()
    until(lambda: not service.store.entries("checkpoints"))

    # SIGTERM lets a job finish. Ctrl-C queues it again.
    drained = under_way(service)
    children = service.children()
    assert service.stop(signal.SIGTERM) == 0 and gone(children)
    service = launcher.serve(workers=1, lease_seconds=1000)
    assert (service.job(drained)["state"], service.job(drained)["attempt"]) == ("succeeded", 1)
    endless = service.computing(service.submit(service.upload(ring()), **ENDLESS))
    children = service.children()
    assert service.stop(signal.SIGINT) == 0 and gone(children)
    assert "Traceback" not in service.log.read_text()
    service = launcher.serve(workers=1)
    assert service.computing(endless)["attempt"] == 2


@only_on("sqlite-disk")
def test_a_worker_that_dies_or_hangs_is_replaced(launcher):
    service = launcher.serve(workers=1, stop_seconds=1)
    job = under_way(service)
    service.worker_processes()[0].kill()
    job = service.finish(job)
    assert (job["attempt"], job["workers"]) == (1, 2) and service.labels(job) == undisturbed()

    graph = service.upload(ring())
    doomed = service.computing(service.submit(graph, **ENDLESS, retries=0))
    service.worker_processes()[0].kill()
    assert "its worker died" in service.finish(doomed, "failed")["error"]

    frozen = service.computing(service.submit(graph, **ENDLESS))
    service.worker_processes()[0].suspend()
    service.cancel(frozen)
    service.run(graph)


@only_on("sqlite-disk")
def test_a_sharded_job_and_an_ensemble_go_on_after_their_service_is_killed(launcher):
    service, rows = launcher.serve(checkpoint_seconds=0), planted_rows()
    graph = service.upload(rows.tolist())
    # Compiling the kernels would use up the time limit.
    partition(Graph.from_edges(rows), "ensemble", rounds=2)

    for method, params in ("ensemble", {"time_limit": 6}), ("leiden", {"shards": 4}):
        job = service.submit(graph, method=method, params=params)
        until(partial(service.store.read, f"checkpoints/{job['id']}/state-1"))
        service.kill()

        service = launcher.serve(checkpoint_seconds=0)
        job = service.finish(job)
        assert job["attempt"] == 2 and 0 < job["reused_tasks"] < job["summary"]["tasks"]
        if method == "ensemble":
            params = {"rounds": job["summary"]["details"]["rounds"]}
        expected = partition(Graph.from_edges(rows), job["method"], **params)
        assert service.labels(job) == dict(zip(expected.ids.tolist(), expected.labels.tolist(), strict=True))
    until(lambda: not service.store.entries("checkpoints"))


@only_on("sqlite-disk")
def test_a_full_disk_fails_only_what_does_not_fit(launcher):
    service = launcher.serve(workers=1)
    edges = [(f"{number:x}{number * 7919 % 10007}", number // 2) for number in range(100_000)]
    large, small = service.upload(edges), service.upload()
    service.run(large)
    before = service.files()
    # A limit on the size of a file makes writes fail part of the way, as a full disk does.
    service.worker_processes()[0].rlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
    assert "disk is full" in service.finish(service.submit(large), "failed")["error"]
    assert "disk is full" in service.upload(edges)["error"]
    psutil.Process(service.process.pid).rlimit(resource.RLIMIT_FSIZE, (2**23, 2**23))
    assert "disk is full" in refusal(service.http.post("/v1/graphs", content=b"1 2\n" * 2**22), 507)
    until(lambda: service.files() <= before)
    service.run(small)


@only_on("sqlite-disk")
def test_the_queue_shows_compilation_and_waits_out_a_storage_outage(launcher, tmp_path):
    service = launcher.serve({"CUTSET_CACHE_DIR": str(tmp_path / "kernels")}, workers=1)
    graph = service.upload()
    first = service.submit(graph)
    until(lambda: service.job(first)["progress"]["compiling"])
    service.finish(first)
    storage = Path(service.store.root)
    moved = storage.rename(tmp_path / "moved")
    storage.touch()
    jobs = [service.submit(graph, retries=1, seed=seed) for seed in range(3)]
    service.expect(r"(?s)(the queue waits for the storage.*){3}")
    assert service.http.get("/readyz").json()["checks"]["storage"] != "ok"
    assert {service.job(job)["state"] for job in jobs} == {"queued"}
    storage.unlink()
    moved.rename(storage)
    for job in jobs:
        service.finish(job)


@only_on("postgresql-s3")
def test_a_job_outlives_a_database_outage(launcher):
    import psycopg

    service = launcher.serve(workers=1)
    job, name = under_way(service), make_url(launcher.settings["database_url"]).database
    with psycopg.connect(required("CUTSET_TEST_POSTGRES"), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        assert "database" in refusal(service.http.get("/v1/jobs"), 503)
        service.expect("the dispatcher failed")
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    job = service.finish(job)
    assert job["attempt"] == 1 and service.labels(job) == undisturbed()


@only_on("postgresql-s3")
def test_replicas_on_an_external_cluster_outlive_each_part(launcher, tmp_path):
    scheduler = launcher.scheduler()
    metadata = Path(tmp_path, "other", "cutset-0.0.1.dist-info", "METADATA")
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: cutset\nVersion: 0.0.1\n")
    outdated = launcher.worker({"PYTHONPATH": str(tmp_path / "other")})
    leader = launcher.serve(checkpoint_seconds=0)
    mismatch = f"has Cutset 0.0.1, and the service has {VERSION}"
    until(lambda: mismatch in leader.http.get("/readyz").json()["checks"]["workers"])
    assert leader.http.get("/readyz").status_code == 503
    outdated.kill()

    workers = [launcher.worker(), launcher.worker()]
    until(lambda: leader.http.get("/readyz").json()["workers"] == 2)
    graph, expected = leader.upload(ring()), undisturbed()
    standby = launcher.serve()
    assert standby.run(graph, method="annealing")["workers"] == 2

    # The dead leader's endless task would hold a worker for ever if its successor did not stop it.
    endless = standby.computing(standby.submit(graph, **ENDLESS))
    job = under_way(standby)
    leader.kill()
    job = standby.finish(job)
    assert job["attempt"] == 2 and job["reused_tasks"] and standby.labels(job) == expected
    standby.cancel(endless)

    job = under_way(standby)
    scheduler.kill()
    until(lambda: standby.http.get("/readyz").status_code == 503)
    launcher.scheduler()
    assert standby.labels(standby.finish(job)) == expected

    until(lambda: standby.http.get("/readyz").json()["workers"] == 2)
    job = standby.submit(standby.upload(EDGES), method="annealing", params=LONG, retries=0)
    until(lambda: standby.job(job)["progress"]["done"])
    children = workers[0].children()
    assert workers[0].stop() == 0 and gone(children)
    assert standby.labels(standby.finish(job)) == expected
