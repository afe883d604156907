"""Jobs that are submitted and run while the workers, the scheduler and the API are killed in turn."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import httpx
import psutil

from cutset.api.graphs import Graph as GraphRecord
from cutset.api.jobs import ACTIVE
from cutset.client import Client
from cutset.core import Graph, partition
from tests.harness import PATIENCE, ring, until
from tests.support import as_csv

VICTIMS = ("api", "worker process", "scheduler", "worker host")
SPECS = (
    {"method": "annealing", "params": {"restarts": 8, "sweeps": 600}},
    {"method": "leiden", "params": {}},
    {"method": "spectral-modularity", "params": {}},
    {"method": "leiden", "params": {"k": 3}},
    {"method": "kernighan-lin", "params": {}},
)


@dataclass(frozen=True)
class Damage:
    kills: Counter
    accepted: int
    recorded: int
    """More than `accepted` if a request that was repeated made a second job."""
    succeeded: int
    rerun: int
    """Jobs that took more than one attempt."""
    changed: int
    """Jobs whose record changed after it had been seen ended."""
    same_labels: int
    stray_files: int


class Cluster:
    """Replicas, a scheduler and two hosts of workers. Each is started again when it is killed."""

    def __init__(self, launcher, replicas):
        self._launcher = launcher
        self.scheduler = launcher.scheduler()
        self.hosts = [launcher.worker() for _ in range(2)]
        self.replicas = [self._serve(0) for _ in range(replicas)]

    def kill(self, victim, draw):
        host = draw.randrange(2)
        if victim == "api":
            leading = [
                "cutset_dispatcher_leading 1" in one.http.get("/metrics").text for one in self.replicas
            ]
            index = leading.index(max(leading))
            self.replicas[index].kill()
            self.replicas[index] = self._serve(httpx.URL(self.replicas[index].url).port)
        elif victim == "scheduler":
            self.scheduler.kill()
            self.scheduler = self._launcher.scheduler()
        elif victim == "worker host":
            self.hosts[host].kill()
            self.hosts[host] = self._launcher.worker()
        else:
            until(lambda: _kill_worker(self.hosts[host]))

    def jobs(self, **filters):
        page = self.replicas[0].get("/v1/jobs", page_size=1000, **filters)
        return {job["id"]: job for job in page["items"]}

    def _serve(self, port):
        # The janitor is kept busy, to show that it takes nothing that is still wanted.
        return self._launcher.serve(port=port, janitor_seconds=2)


def run_with_faults(launcher, *, jobs, kills, replicas=1, seed=0):
    """Submit the jobs in as many waves as there are kills, each on a new graph, and kill during each."""
    draw, cluster = random.Random(seed), Cluster(launcher, replicas)
    victims, size = list(islice(cycle(VICTIMS), kills)), jobs // kills
    asked, ended = {}, {}

    def submit(client, wave):
        edges = ring(60 + wave, 6)
        graph = client.call(
            GraphRecord, "POST", "graphs", params={"filename": "ring.csv"}, content=as_csv(edges)
        )
        for number, spec in enumerate(islice(cycle(SPECS), size)):
            asked[client.submit(graph.id, seed=number, **spec).id] = edges, number, spec
            time.sleep(0.02)

    def under_way(sending):
        return cluster.jobs(state="running") or (sending.done() and not cluster.jobs(state="queued"))

    def settled(ids):
        for job in cluster.jobs().values():
            if job["state"] not in ACTIVE:
                ended.setdefault(job["id"], job)
        time.sleep(0.1)
        return ids <= ended.keys()

    with Client(cluster.replicas[0].url, patience=PATIENCE) as client, ThreadPoolExecutor(1) as submitter:
        until(lambda: cluster.replicas[0].http.get("/readyz").json()["workers"] == 2)
        for wave, victim in enumerate(victims):
            sending = submitter.submit(submit, client, wave)
            until(partial(under_way, sending))
            time.sleep(draw.uniform(0, 0.1))
            cluster.kill(victim, draw)
            sending.result()
            until(lambda: settled(set(asked)))

    service, final = cluster.replicas[-1], cluster.jobs()
    succeeded = [job for job in final.values() if job["state"] == "succeeded" and job["id"] in asked]
    sweeping_until = time.monotonic() + 30
    while (strays := len(service.files()) - len(succeeded) - kills) and time.monotonic() < sweeping_until:
        time.sleep(0.5)
    return Damage(
        kills=Counter(victims),
        accepted=len(asked),
        recorded=len(final),
        succeeded=len(succeeded),
        rerun=sum(job["attempt"] > 1 for job in final.values()),
        changed=sum(final[job] != ended[job] for job in asked),
        same_labels=sum(service.labels(job) == _undisturbed(*asked[job["id"]]) for job in succeeded),
        stray_files=strays,
    )


def _kill_worker(host):
    with suppress(psutil.NoSuchProcess):
        for process in host.worker_processes():
            process.kill()
            return True
    return False


def _undisturbed(edges, seed, spec):
    result = partition(Graph.from_edges(edges), spec["method"], seed=seed, threads=1, **spec["params"])
    return dict(zip(result.ids.tolist(), result.labels.tolist(), strict=True))
