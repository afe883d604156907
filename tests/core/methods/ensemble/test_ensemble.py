"""`ensemble`: its optima, its limits, its confidence, and the parts that it is made of."""

import itertools
import pickle
import threading
import time
from contextlib import nullcontext

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, ParameterError, partition
from cutset.core.errors import Stopped
from cutset.core.executor import Context, InlineExecutor, Stop
from cutset.core.methods.ensemble import driver, population, rounds
from cutset.core.methods.ensemble.consensus import confidence, overlay
from cutset.core.methods.ensemble.operators import adopt
from cutset.core.methods.ensemble.params import POPULATION, EnsembleParams
from cutset.core.methods.estimates import estimate, tasks_that_fit
from cutset.core.methods.method import Job
from cutset.core.methods.registry import METHODS
from cutset.core.metrics import modularity
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.runtime.seeds import random_state
from tests.support import karate

NOISY = Graph.from_networkx(nx.gnm_random_graph(300, 900, seed=1))


def random_table(kind, seed, order):
    random = np.random.default_rng(seed)
    table = random.integers(1, 4, (order, order)) * (random.random((order, order)) < 3 / order)
    table[0, 1] = 1
    if kind == "bipartite":
        return Graph.from_scipy(table[: order // 2 - 1, : order // 2 + 1])
    return Graph.from_scipy(table if kind == "directed" else table + table.T, directed=kind == "directed")


def all_partitions(order):
    labellings = [[0]]
    for _ in range(order - 1):
        labellings = [[*start, label] for start in labellings for label in range(max(start) + 2)]
    return labellings


def same(first, second):
    np.testing.assert_array_equal(first.labels, second.labels)
    np.testing.assert_array_equal(first.columns["confidence"], second.columns["confidence"])


@pytest.mark.parametrize(
    ("graph", "best"),
    [
        (karate(), 0.419790),
        (Graph.from_networkx(nx.les_miserables_graph()), 0.566688),
        (Graph.from_networkx(nx.path_graph(8)), 0.377551),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_known_optima_with_the_defaults(graph, best, seed):
    result = partition(graph, "ensemble", seed=seed)
    assert round(result.modularity, 6) == best
    assert result.summary.details["stopped_by"] == "stall" and result.summary.details["rounds"] < 200


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize(("seed", "resolution"), [(0, 1), (1, 0.6), (2, 1.5)])
def test_it_finds_what_brute_force_does(kind, seed, resolution):
    graph = random_table(kind, seed, 7)
    best = max(modularity(graph, labels, resolution=resolution) for labels in all_partitions(graph.order))
    labels = partition(graph, "ensemble", resolution=resolution).labels
    assert modularity(graph, labels, resolution=resolution) == pytest.approx(best)


def test_recombining_beats_as_many_independent_runs():
    result = partition(NOISY, "ensemble", rounds=80)
    assert result.modularity > max(partition(NOISY, seed=seed).modularity for seed in range(80)) + 0.005
    reference = nx.from_scipy_sparse_array(NOISY.to_scipy())
    assert all(nx.is_connected(reference.subgraph(members)) for members in result.communities())


def test_threads_do_not_matter_across_restarts(monkeypatch):
    monkeypatch.setattr(population, "PATIENCE", 12)
    first, second = (partition(NOISY, "ensemble", rounds=250, threads=threads) for threads in (1, 5))
    assert first.tables["trace"]["step"].to_pylist().count("run") > 2 * POPULATION
    assert first.tables["trace"]["modularity"] == second.tables["trace"]["modularity"]
    same(first, second)


@pytest.mark.parametrize("seconds", [1e-9, 0.01, 0.2])
def test_the_rounds_of_a_timed_run_repeat_it(seconds):
    timed = partition(NOISY, "ensemble", time_limit=seconds, threads=3)
    assert timed.summary.details["stopped_by"] == "time_limit"
    repeated = partition(NOISY, "ensemble", rounds=timed.summary.details["rounds"], threads=1)
    assert repeated.summary.details["stopped_by"] == "rounds"
    same(timed, repeated)


def test_rounds_after_one_that_met_the_deadline_do_not_count(monkeypatch):
    def late_once(context, plan):
        return None if plan.random == random_state(0, "round", 21) else rounds.run_round(context, plan)

    expected = partition(NOISY, "ensemble", rounds=21)
    monkeypatch.setattr(driver, "run_round", late_once)
    result = partition(NOISY, "ensemble", time_limit=1000)
    assert result.summary.details["rounds"] == 21
    same(result, expected)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_running_kernel_sees_the_deadline_and_the_jobs_stop(monkeypatch, cancelled):
    context = Context(NOISY)

    def endless(network, optimiser, parents):
        context.stop.flag[0] = cancelled
        while not optimiser.stop.flag[0]:
            time.sleep(0.001)
        optimiser.stop.check()

    monkeypatch.setitem(rounds.STEPS, "run", endless)
    plan = rounds.Round(
        "run", [], Modularity(), random_state(0), time.time() + (1000 if cancelled else 0.1), None
    )
    with pytest.raises(Stopped) if cancelled else nullcontext():
        assert rounds.run_round(context, plan) is None


def test_a_limit_shorter_than_a_round_still_gives_communities():
    result = partition(karate(), "ensemble", time_limit=1e-9)
    assert result.summary.details["rounds"] == 1 and result.modularity > 0.37
    assert np.isnan(result.columns["confidence"]).all()


def test_a_stop_is_not_taken_for_the_deadline():
    stop = Stop()
    with pytest.raises(Stopped):
        partition(NOISY, "ensemble", time_limit=1000, stop=stop, progress=lambda _, done: done and stop.set())


def test_the_trace_is_bounded_and_ends_at_the_result(monkeypatch):
    monkeypatch.setattr(driver, "TRACED_ROUNDS", 10)
    result = partition(NOISY, "ensemble", rounds=60)
    trace = result.tables["trace"].to_pydict()
    assert trace["round"][:10] == list(range(1, 11)) and trace["round"][-1] == 60
    assert trace["best_modularity"] == list(itertools.accumulate(trace["modularity"], max))
    assert trace["best_modularity"][-1] == pytest.approx(result.modularity)
    assert len(set(trace["best_modularity"][9:-1])) == len(trace["round"]) - 10
    assert result.summary.details["best_round"] == trace["round"][np.argmax(trace["modularity"])]


def test_an_initial_partition_is_never_made_worse():
    good = partition(NOISY, "ensemble", rounds=100)
    result = partition(NOISY, "ensemble", rounds=4, initial=good, seed=9)
    assert result.modularity >= good.modularity - 1e-12
    assert result.summary.details["confidence_runs"] == 3


def test_tasks_stay_small_however_many_there_are():
    sizes = []

    class Measuring(InlineExecutor):
        def submit(self, key, task, /, *args):
            sizes.append(len(pickle.dumps(args)))
            super().submit(key, task, *args)

    driver.ensemble(Job(NOISY.size, EnsembleParams(rounds=100), 0, Measuring(Context(NOISY))))
    assert len(sizes) == 101 and max(sizes[:-1]) < 4 * NOISY.order + 1000


def test_confidence_is_low_on_planted_boundary_vertices():
    graph = nx.disjoint_union_all([nx.complete_graph(12)] * 8)
    for clique in range(8):
        graph.add_edges_from((96 + clique, (12 * clique + step) % 96) for step in (0, 1, 2, 15, 16, 17))
    shares = partition(Graph.from_networkx(graph), "ensemble").columns["confidence"]
    assert shares[:96].min() > 0.85
    assert shares[96:].mean() < 0.7 and shares[96:].max() < shares[:96].min()


def test_confidence_is_its_definition():
    random = np.random.default_rng(0)
    labels = np.append(random.integers(4, size=28), [4, 5]).astype(np.uint8)
    runs = list(random.integers(12, size=(5, 30)).astype(np.uint8))
    for vertex, share in enumerate(confidence(Context(karate()), labels, runs)):
        rest = [other for other in range(30) if other != vertex and labels[other] == labels[vertex]]
        kept = [np.mean(run[rest] == run[vertex]) if rest else sum(run == run[vertex]) == 1 for run in runs]
        assert share == pytest.approx(np.mean(kept))


def test_an_overlay_is_the_connected_groups_that_all_agree_on():
    partitions = np.random.default_rng(0).integers(2, size=(3, NOISY.order)).astype(np.uint32)
    agreed = nx.from_scipy_sparse_array(NOISY.to_scipy())
    agreed.remove_edges_from([(u, v) for u, v in agreed.edges if any(partitions[:, u] != partitions[:, v])])
    cells, count = overlay(NOISY.network, list(partitions))
    found = {frozenset(np.flatnonzero(cells == cell).tolist()) for cell in range(count)}
    assert found == set(map(frozenset, nx.connected_components(agreed)))


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_adoption_never_loses(kind):
    gains = []
    for seed in range(20):
        graph, resolution = random_table(kind, seed, 80), (0.5, 1.0, 3.0)[seed % 3]
        host, donor = (
            partition(graph, seed=run, resolution=resolution).labels.astype(np.uint32) for run in (0, 1)
        )
        child = adopt(
            graph.network,
            SerialOptimiser(Modularity(resolution), random_state(seed), Stop()),
            host,
            donor,
            10**6,
        )
        gains.append(
            np.subtract(*(modularity(graph, labels, resolution=resolution) for labels in (child, host)))
        )
    assert min(gains) > -1e-9 and max(gains) > 1e-4


def test_adoption_takes_the_better_half_of_each():
    graph = Graph.from_networkx(nx.ring_of_cliques(4, 5))
    host, donor = (np.repeat(np.array(labels, np.uint32), 5) for labels in ([0, 0, 1, 2], [0, 1, 2, 2]))
    child = adopt(graph.network, SerialOptimiser(Modularity(), random_state(0), Stop()), host, donor, 10**6)
    assert modularity(graph, child) == pytest.approx(modularity(graph, np.arange(20) // 5))


@pytest.mark.parametrize(
    "params", [{"rounds": 0}, {"rounds": True}, {"time_limit": 0}, {"time_limit": "inf"}]
)
def test_bad_limits_are_refused(params):
    with pytest.raises(ParameterError, match=next(iter(params))):
        partition(karate(), "ensemble", **params)


def test_no_more_rounds_run_at_once_than_fit_in_memory(monkeypatch):
    job = METHODS["ensemble"], NOISY.size, EnsembleParams(rounds=24)
    whole, each = estimate(*job).memory_bytes, job[0].estimate(*job[1:]).memory_bytes
    assert [tasks_that_fit(estimate(*job), whole + share * each) for share in (-1, 0, 0.9, 2.5)] == [
        1,
        1,
        1,
        3,
    ]
    used = set()

    def noting(context, plan):
        used.add(threading.get_ident())
        return rounds.run_round(context, plan)

    expected = partition(NOISY, "ensemble", rounds=24, threads=8)
    monkeypatch.setattr(driver, "run_round", noting)
    monkeypatch.setattr("cutset.core.runtime.machine._machine_bytes", lambda period: whole)
    same(partition(NOISY, "ensemble", rounds=24, threads=8), expected)
    assert len(used) == 1
