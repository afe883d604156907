"""Jobs that are submitted and run while faults strike, and the count of what went wrong."""

import io
import random
import tarfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from unittest.mock import patch

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq

from cutset.api.jobs import ACTIVE
from cutset.client.transport import Transport
from cutset.core import Graph, partition
from cutset.service.backend import Backend
from cutset.service.operations import janitor
from cutset.service.settings import Settings
from cutset.workers.facade import unfinished_files
from tests.harness import PATIENCE, until
from tests.service.dispatch.faults import Cluster
from tests.support import as_csv

RETRIES = 10
"""With a fault every few seconds, a job can meet more of them than the default allows for."""
WAVES_AHEAD = 4
"""No more is submitted, and no fault strikes, while so many batches have yet to end."""
SHARDED = {"shards": 2, "effort": "fast"}
LONE_JOBS = [
    {"method": "leiden", "params": SHARDED},
    {"method": "annealing", "params": {"restarts": 8, "sweeps": 600}},
    {"method": "auto", "params": {}},
    {"method": "ensemble", "params": {"rounds": 40}},
    *[{"method": "leiden", "params": {"k": k}} for k in range(2, 8)],
]
"""Each wave has one of these, beside its batch of small jobs."""


@dataclass(frozen=True)
class Damage:
    accepted: int
    lost: int
    duplicated: int
    failed: Counter
    """By error."""
    stuck: int
    changed: int
    """Jobs whose record changed after it had been seen ended."""
    wrong_labels: int
    stray_files: list[str]
    rerun: int
    """Jobs that took more than one attempt."""
    resumed: int
    """Jobs that went on from what an earlier attempt had finished."""
    longest_wait: float
    """The most seconds from a job's submission to its end."""

    @property
    def is_none(self):
        counts = self.lost, self.duplicated, self.stuck, self.changed, self.wrong_labels
        return not any([*counts, self.failed, self.stray_files])


class Workload:
    """Submits waves of jobs through a replica, as a patient client does, and remembers how they ended."""

    def __init__(self, transport, background):
        self._transport, self._background = transport, background
        self.expected = {}
        """The future assignments that the library gives for each job."""
        self.graphs = {}
        self.ended, self.batches = {}, []
        self._open = []

    def get(self, path, **params):
        return self._transport.request("GET", f"/v1/{path}", params=params).json()

    def jobs(self, **filters):
        found, token = {}, None
        while True:
            page = self.get("jobs", page_size=1000, page_token=token, **filters)
            found |= {job["id"]: job for job in page["items"]}
            if not (token := page["next_page_token"]):
                return found

    def submit(self, number, size):
        edges = _edges(number)
        graph = self._post("graphs", params={"filename": "edges.csv"}, content=as_csv(edges))["id"]
        self.graphs[graph] = Graph.from_edges(edges)
        small = {"method": "leiden", "grid": {"seed": [*range(size - 1)]}}
        for spec in (LONE_JOBS[number % len(LONE_JOBS)], small):
            batch = self._post("batches", json={"graphs": [graph], "retries": RETRIES, **spec})["id"]
            self.batches.append(batch)
            self._open.append(batch)
            for name, job in self.jobs(batch=batch).items():
                self.expected[name] = self._background.submit(_undisturbed, self.graphs[graph], job)

    def open_batches(self):
        """Note the jobs of the batches that have ended, and return how many have not."""
        for batch in list(self._open):
            if self.get(f"batches/{batch}")["state"] not in ACTIVE:
                self._open.remove(batch)
                self.ended |= self.jobs(batch=batch)
        return len(self._open)

    def wait_for(self, open_batches):
        """Tell whether all but so many batches ended in time."""
        deadline = time.monotonic() + PATIENCE
        while self.open_batches() > open_batches:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.25)
        return True

    def wait_for_work(self):
        until(lambda: self.get("jobs", state="running", page_size=1)["items"] or not self.open_batches())

    def results(self, batch):
        """Return a batch's stored assignments, by job."""
        self._transport.download(f"/v1/batches/{batch}/assignments", file := io.BytesIO())
        with tarfile.open(fileobj=io.BytesIO(file.getvalue())) as archive:
            files = {
                member.name.removesuffix(".parquet"): archive.extractfile(member).read() for member in archive
            }
        return {
            job: pq.ParquetFile(pa.BufferReader(content)).read(["vertex", "community"], use_threads=False)
            for job, content in files.items()
        }

    def _post(self, path, **options):
        return self._transport.request("POST", f"/v1/{path}", **options).json()


def run_with_faults(launcher, faults, *, jobs, seed=0, note=lambda *parts: None):
    """Submit a wave of jobs on a new graph for each fault, such as `("kill", "worker")`, and then strike.

    The seed settles the order of the faults, their victims and their lengths, though not what they interrupt.
    """
    draw = random.Random(seed)
    # The kernels are compiled here, since no worker would be left alone for long enough.
    for spec in LONE_JOBS:
        _undisturbed(Graph.from_edges(_edges(0)), spec | {"seed": 0})
    with (
        closing(Cluster(launcher, draw)) as cluster,
        closing(Transport(cluster.replicas[0].url, None, PATIENCE)) as transport,
        ThreadPoolExecutor(1) as background,
    ):
        until(lambda: cluster.workers() == 2)
        workload = Workload(transport, background)
        for number, (action, victim) in enumerate(draw.sample(faults, len(faults))):
            workload.submit(number, jobs // len(faults))
            workload.wait_for_work()
            time.sleep(draw.uniform(0, 0.2))
            note(number, action, victim)
            getattr(cluster, action)(victim)
            if not workload.wait_for(2 * WAVES_AHEAD):
                break
        workload.wait_for(0)
        return _assess(cluster, workload)


def _assess(cluster, workload):
    final = workload.jobs()
    succeeded = {name: job for name, job in final.items() if job["state"] == "succeeded"}
    with ThreadPoolExecutor(3) as readers:
        right = sum(
            labels.equals(workload.expected[job].result())
            for results in readers.map(workload.results, workload.batches)
            for job, labels in results.items()
        )
    waits = (
        (
            datetime.fromisoformat(job["finished_at"]) - datetime.fromisoformat(job["created_at"])
        ).total_seconds()
        for job in succeeded.values()
    )
    return Damage(
        accepted=len(workload.expected),
        lost=len(workload.expected.keys() - final.keys()),
        duplicated=len(final.keys() - workload.expected.keys()),
        failed=Counter(job["error"] for job in final.values() if job["state"] in ("failed", "cancelled")),
        stuck=sum(job["state"] in ACTIVE for job in final.values()),
        changed=sum(final.get(name) != job for name, job in workload.ended.items()),
        wrong_labels=len(succeeded) - right,
        stray_files=_stray_files(cluster.replicas[0], {*succeeded, *workload.graphs}),
        rerun=sum(job["attempt"] > 1 for job in final.values()),
        resumed=sum(job["reused_tasks"] > 0 for job in final.values()),
        longest_wait=max(waits, default=0),
    )


def _edges(wave):
    return list(nx.gnm_random_graph(60, 180, seed=wave).edges())


def _undisturbed(graph, job):
    return partition(graph, job["method"], seed=job["seed"], threads=1, **job["params"]).to_arrow()


def _stray_files(service, records):
    """Return all in the storage but one graph or result for each of `records`, after the janitor's sweep."""
    # The upload of a request that failed is kept for a day, in case its record is still to come.
    two_days_on = patch.object(janitor, "time", lambda: time.time() + 2 * 24 * 3600)
    with closing(Backend.open(Settings(**service.settings))) as backend, two_days_on:
        janitor.Janitor(backend).step()
    unseen, store = set(records), service.store
    strays = [file.url for file in unfinished_files(store.root, store.options)]
    for name in service.files():
        area, _, entry = name.partition("/")
        if area in ("graphs", "results") and (record := entry.partition(".")[0]) in unseen:
            unseen.remove(record)
        else:
            strays.append(name)
    return strays
