"""The service under load and with age. It drives real processes with the tests' harness."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed
from benchmarks.processes import launcher_on
from cutset.api.batches import BatchSpec
from cutset.core.methods.registry import METHODS
from cutset.io import ReadOptions
from cutset.service.admission import plan_batch
from cutset.service.backend import Backend
from cutset.service.dispatch.claiming import claim_jobs
from cutset.service.dispatch.selection import Selector
from cutset.service.records.batches import create_batch, list_batches
from cutset.service.records.common import Listing
from cutset.service.records.graphs import create_graphs
from cutset.service.records.jobs import list_jobs
from cutset.service.records.tables import graphs, jobs
from cutset.service.settings import Settings
from cutset.workers.scheduling.reservations import Reservations, Worker
from tests.harness import ENDLESS, Service, ring

STORES = {"sqlite-disk": "SQLite and a folder", "postgresql-s3": "PostgreSQL and S3"}


def run(bench: Bench) -> str:
    subprocess.run([sys.executable, "-m", "cutset.cli", "compile"], check=True)
    kinds = list(STORES) if "CUTSET_TEST_POSTGRES" in os.environ else ["sqlite-disk"]
    with launcher_on(bench, "sqlite-disk") as launcher:
        service = launcher.serve(workers=os.cpu_count())
        sections = [_memory(bench, service), _status(bench, service), _cancel(bench, service)]
    return "\n".join(["## Operations\n", *sections, _scale(bench, kinds)])


def _small_jobs(service: Service, graph: Any, count: int) -> Any:
    spec = {"graphs": [graph["id"]], "method": "leiden", "grid": {"seed": [*range(count)]}}
    return service.post("/v1/batches", spec)


def _memory(bench: Bench, service: Service) -> str:
    size = 100 if bench.quick else 2000
    graph, rows = service.upload(ring(16, 8)), []
    for batch in range(6):
        service.finish(_small_jobs(service, graph, size))
        workers = max(worker.memory_info().rss for worker in service.worker_processes())
        api = psutil.Process(service.process.pid).memory_info().rss
        rows.append([f"{batch * size:,}", f"{api / 2**20:.0f} MiB", f"{workers / 2**20:.0f} MiB"])
        note(*rows[-1])
    return f"""### Memory

Resident memory of an embedded service after each batch of {size:,} small `leiden` jobs, counted from the
end of one such batch.

{table(["Further jobs", "API, dispatcher and scheduler", "Largest worker"], rows)}"""


def _status(bench: Bench, service: Service) -> str:
    graph, count = service.upload(ring()), 500 if bench.quick else 2000
    path = f"/v1/jobs/{service.run(graph, method='leiden')['id']}"

    def percentiles() -> Any:
        return np.percentile([timed(service.get, path)[0] for _ in range(count)], [50, 99])

    found = {"Idle": percentiles()}
    endless = [service.submit(graph, **ENDLESS) for _ in range(service.settings["workers"])]
    for job in endless:
        service.computing(job)
    found["Every worker in a long job"] = percentiles()
    for job in endless:
        service.cancel(job)
    batch = _small_jobs(service, graph, 10 * count)
    found["Every worker in a batch of small `leiden` jobs"] = percentiles()
    service.post(f"/v1/batches/{batch['id']}/cancel")
    service.finish(batch, "cancelled")
    rows = [
        [name, duration(middle), duration(tail), f"{tail / found['Idle'][1]:.1f}×"]
        for name, (middle, tail) in found.items()
    ]
    note(rows)
    return f"""### Status requests

{count:,} requests for one job, in a row. There is a worker for each core, so the API and the client
compete with them.

{table(["", "Median", "p99", "p99 against idle"], rows)}"""


def _cancel(bench: Bench, service: Service) -> str:
    def upload(name: str, **options: Any) -> Any:
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table(list(bench.edges(name).T[:2]), ["source", "target"]), sink)
        return service.upload(sink.getvalue().to_pybytes(), f"{name}.parquet", name=name, **options)

    large, delays = ("lfr-1M", [0.1]) if bench.quick else ("lfr-10M", [0.1, 0.7, 2])
    special = dict.fromkeys(["girvan-newman", "hierarchical"], upload("lfr-1M"))
    usual, special["coclustering"], rows = upload(large), upload(large, bipartite=True), []
    for name, method in METHODS.items():
        graph, seconds = special.get(name, usual), []
        # Many parts keep the eigenvector methods busy for long enough.
        params = {"k": 16} if "strategy" in method.params.model_fields else {}
        for delay in delays:
            job = service.submit(graph, method=name, params=params, force=True)
            service.computing(job)
            time.sleep(delay)
            started = time.perf_counter()
            service.post(f"/v1/jobs/{job['id']}/cancel")
            if service.get(f"/v1/jobs/{job['id']}", wait=60)["state"] == "cancelled":
                seconds.append(time.perf_counter() - started)
        rows.append([f"`{name}`", graph["name"], len(seconds), duration(max(seconds)) if seconds else "-"])
        note(*rows[-1])
    return f"""### Cancelling

From the request until the job is `cancelled`, which it is only once its tasks have left the workers. Each
method is cancelled {", ".join(map(str, delays))} s into its work, unless it has finished by then.

{table(["Method", "Graph", "Cancels", "Slowest"], rows)}"""


def _scale(bench: Bench, kinds: list[str]) -> str:
    sizes, rows = (1000, 5000 if bench.quick else 100_000), []
    for kind in kinds:
        with (
            launcher_on(bench, kind) as launcher,
            closing(Backend.open(Settings(**launcher.settings))) as backend,
        ):
            few, many = _timings(backend, sizes[0]), _timings(backend, sizes[1] - sizes[0])
        for name, seconds in few.items():
            ratio = f"{many[name] / seconds:.1f}×"
            rows.append([STORES[kind].split()[0], name, duration(seconds), duration(many[name]), ratio])
            note(*rows[-1])
    return f"""### Many records

Jobs in batches of 100, half of them queued. The median of 25 calls, without HTTP. A claim chooses the
next group of jobs and commits it.

{table(["Database", "", *(f"{size:,} jobs" for size in sizes), "Ratio"], rows)}"""


def _timings(backend: Backend, more: int) -> dict[str, float]:
    """Add that many jobs, and time each query."""
    database, reservations = backend.database, Reservations()
    reservations.set_workers([Worker("worker", 2, 2**40, {"host": 2**40})])
    selector = Selector(reservations)
    with database.write() as connection:
        (graph,) = create_graphs(connection, ["/g"], ReadOptions(), name=None, labels={}, max_queue_length=1)
        size = {"vertices": 128, "edges": 1000, "kind": "undirected", "weighted": False}
        connection.execute(graphs.update().values(state="ready", location="graphs/none", **size))
        spec = BatchSpec(graphs=[graph], method="leiden", grid={"seed": [*range(100)]}, labels={"team": "a"})
        plans = plan_batch(spec, max_batch_size=100)
        batches = [create_batch(connection, spec, plans, backend.policy) for _ in range(more // 100)]
        connection.execute(jobs.update().where(jobs.c.seed < 50).values(state="cancelled"))
        connection.exec_driver_sql("ANALYZE" if connection.dialect.name == "postgresql" else "SELECT 1")

    def listing(query: Callable[..., Any], page: Listing, **filters: Any) -> float:
        with database.read() as connection:
            return timed(query, connection, page, **filters)[0]

    def claiming() -> float:
        started = time.perf_counter()
        with database.read() as connection:
            candidate = selector.select(connection)
        with database.write() as connection:
            claim_jobs(connection, backend, candidate.rows)
        seconds = time.perf_counter() - started
        reservations.dismiss(candidate.tasks)
        with database.write() as connection:
            connection.execute(jobs.update().where(jobs.c.state == "running").values(state="queued"))
        return seconds

    calls = {
        "List 100 jobs": partial(listing, list_jobs, Listing()),
        "… that are queued": partial(listing, list_jobs, Listing(), state="queued"),
        "… in a state that none has": partial(listing, list_jobs, Listing(), state="failed"),
        "… of one batch": partial(listing, list_jobs, Listing(), batch=batches[0]),
        "… with a text that all have": partial(listing, list_jobs, Listing(search="G")),
        "… with a text that none has": partial(listing, list_jobs, Listing(search="zürich")),
        "… with a common label": partial(listing, list_jobs, Listing(labels=[("team", "a")])),
        "… with a label that none has": partial(listing, list_jobs, Listing(labels=[("team", "b")])),
        "List 10 batches": partial(listing, list_batches, Listing(size=10)),
        "Claim": claiming,
    }
    return {name: median(call() for _ in range(25)) for name, call in calls.items()}
