"""`client=`, on a Dask cluster of two processes that knows nothing of Cutset."""

import _thread
import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import dask
import networkx as nx
import pytest
from distributed import Client, LocalCluster

import cutset
from cutset.core import CutsetError, Graph, ParameterError
from cutset.core.errors import LimitError, TaskLost
from cutset.core.executor import Context
from cutset.core.run import prepare
from cutset.library import cluster
from cutset.library.whole_jobs import run_whole
from tests.generated_graphs import planted_rows
from tests.harness import until
from tests.support import BARBELL

LARGE = Graph.from_edges(planted_rows())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.scheduler.allowed-failures": 0,
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path_factory.mktemp("dask"),
            silence_logs=logging.CRITICAL,
        ) as workers,
        Client(workers, set_as_default=False) as connected,
    ):
        yield connected


def running(client):
    return sum(client.run(lambda dask_worker: len(dask_worker.state.executing)).values())


@pytest.fixture(autouse=True)
def nothing_is_left_behind(client):
    client.wait_for_workers(2)
    yield
    until(lambda: not client.cluster.scheduler.tasks and not running(client))


@pytest.mark.parametrize(
    ("method", "params"),
    [("leiden", {"levels": 2}), ("leiden", {"shards": 2}), ("annealing", {"restarts": 4, "sweeps": 20})],
)
def test_the_result_is_that_of_threads(client, method, params):
    options = {"seed": 3, "align_to": {0: 5}, **params}
    here, there = (cutset.partition(LARGE, method, client=used, **options) for used in (None, client))
    assert there.to_arrow("all").equals(here.to_arrow("all")) and there.summary.tasks == here.summary.tasks
    assert there.tables["memberships"].equals(here.tables["memberships"])


def process_of(context):
    return os.getpid(), context.graph.order


def test_tasks_spread_over_the_workers_and_share_one_shipment(client):
    with cluster.DaskExecutor(client, Context(LARGE)) as executor:
        for key in "abcd":
            executor.submit(key, process_of)
        answers = {answer for _, answer in executor.as_completed()}
        assert sum(key.startswith("Shipment") for key in list(client.cluster.scheduler.tasks)) == 1
    assert answers == {(process, LARGE.order) for process in client.run(os.getpid).values()}


def test_ids_need_not_be_known_to_the_workers(client):
    @dataclass(frozen=True)
    class Local:
        number: int

    graph = nx.relabel_nodes(nx.Graph(BARBELL), Local)
    assert cutset.partition(graph, "leiden", client=client).to_dict() == {Local(n): n // 3 for n in range(6)}


def test_errors_are_those_of_threads(client):
    with pytest.raises(ParameterError, match="max_size"):
        cutset.partition(BARBELL, "leiden", pins={0: "a", 1: "a", 2: "a"}, max_size=2, client=client)
    ring = nx.cycle_graph(30_000)
    with pytest.raises(LimitError, match=r"there is 2\.00 GB"):
        cutset.partition(ring, "hierarchical", similarity="euclidean", client=client)


def test_workers_of_another_version_are_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "VERSION", "0.0.1")
    with pytest.raises(CutsetError, match=r"needs Cutset 0\.0\.1 installed, and tcp://\S+ has \d"):
        cutset.partition(BARBELL, client=client)


def test_small_graphs_share_tasks(client):
    graphs = [*(nx.gnm_random_graph(30, 60, seed=seed) for seed in range(40)), LARGE]
    before = client.cluster.scheduler.n_tasks
    here, there = (
        cutset.partition_many(graphs, "leiden", grid={"seed": [1, 2]}, client=used) for used in (None, client)
    )
    assert [result.to_dict() for result in there] == [result.to_dict() for result in here]
    assert 2 <= client.cluster.scheduler.n_tasks - before <= 12


def test_ctrl_c_frees_the_workers(client, request):
    # Tests that a shell starts in the background ignore the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupt():
        until(lambda: running(client) == 2)
        _thread.interrupt_main()

    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt)
        cutset.partition(LARGE, "annealing", restarts=8, sweeps=10**6, force=True, client=client)


class Fatal:
    """Ends the worker that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_lost_shipment_is_sent_again_and_only_the_job_that_kills_its_worker_fails(client):
    jobs = {number: prepare(Graph.from_edges(BARBELL), "leiden", {}) for number in range(16)}
    object.__setattr__(jobs[5], "seed", Fatal())
    with cluster.DaskExecutor(client, Context(LARGE)) as executor:
        answers = dict(run_whole(jobs, executor, 2))
    assert isinstance(answers.pop(5), TaskLost)
    assert [result.modularity for result in answers.values()] == [pytest.approx(5 / 14)] * 15


def test_groups_run_on_the_cluster_with_the_same_labels(client):
    rows = {"g": [1, 1, 2, 2, 3], "source": [0, 2, 0, 1, 0], "target": [1, 3, 1, 2, None]}
    here, there = (cutset.partition(rows, "leiden", group_by="g", client=own) for own in (None, client))
    assert here.to_arrow().equals(there.to_arrow()) and list(there) == [1, 2] and list(there.errors) == [3]
