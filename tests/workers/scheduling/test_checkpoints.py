"""The answers and the state that a job keeps for a later attempt."""

from concurrent.futures import Future
from math import inf
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.errors import Stopped
from cutset.core.executor import Context, InlineExecutor
from cutset.core.methods.ensemble import driver, rounds
from cutset.core.methods.ensemble.params import ROUNDS_IN_FLIGHT
from cutset.core.methods.method import Job
from cutset.core.methods.registry import find_method
from cutset.core.results.numbering import by_falling_size
from cutset.core.run import drive
from cutset.core.runtime import compile_hooks
from cutset.core.runtime.compile_hooks import job_clock
from cutset.workers.attempts import JobAttempt
from cutset.workers.errors import Crashed, Interrupted
from cutset.workers.scheduling import executor
from cutset.workers.storage import checkpoint
from cutset.workers.storage.store import Store


def test_a_job_stops_storing_answers_once_it_has_stored_its_share():
    thresholds = []

    def submit(task_set, call):
        thresholds.append(call.args[0].args[0].checkpoint_seconds)
        (future := Future()).set_result((("answer", False, executor.CHECKPOINT_BYTES * 2 // 5), 0))
        return future

    job = JobAttempt("job", 1, None, "ensemble", {}, 0, None, None, retries=1, checkpoint_seconds=0.25)
    running = executor.CheckpointingExecutor(SimpleNamespace(submit=submit), None, job)
    for key in "abcde":
        running.submit(key, print)
        assert list(running.as_completed()) == [(key, "answer")]
    assert thresholds == [0.25, 0.25, 0.25, inf, inf]


def test_an_ensemble_goes_on_with_its_population_and_the_time_that_it_had_left(tmp_path, monkeypatch):
    graph, method = (
        Graph.from_edges(list(nx.gnm_random_graph(80, 240, seed=1).edges())),
        find_method("ensemble"),
    )
    clock = SimpleNamespace(now=0.0)
    for module in (driver, rounds):
        monkeypatch.setattr(module, "time", lambda: clock.now)
    monkeypatch.setattr(checkpoint, "WORK_PER_SAVE", 0)

    def attempt(number, cut_at=inf):
        def progress(phase, done):
            clock.now += 1
            if clock.now > cut_at:
                raise Stopped("cut off")

        saved = checkpoint.StoredCheckpoint(Store(str(tmp_path)), "job", number, None, 0)
        running = InlineExecutor(Context(graph, progress=progress))
        return drive(method, Job(graph.size, method.resolve({"time_limit": 40}), 0, running, None, saved))

    with pytest.raises(Stopped):
        attempt(1, cut_at=30)
    clock.now = 1000
    outcome = attempt(2)
    assert 10 <= clock.now - 1000 <= 10 + 2 * ROUNDS_IN_FLIGHT
    assert outcome.details["stopped_by"] == "time_limit" and outcome.details["rounds"] >= 38
    expected = partition(graph, "ensemble", rounds=outcome.details["rounds"])
    assert np.array_equal(by_falling_size(outcome.labels), expected.labels)
    assert np.array_equal(outcome.columns["confidence"], expected.columns["confidence"])
    assert outcome.tables["trace"]["modularity"].equals(expected.tables["trace"]["modularity"])


def test_an_interrupted_task_is_sent_again_unless_it_may_still_be_writing_the_result():
    errors = [Interrupted("first"), None, Crashed("second"), Interrupted("third")]

    def submit(task_set, call):
        future, error = Future(), errors.pop(0)
        future.set_exception(error) if error else future.set_result(("answer", 0))
        return future

    running = executor.ClusterExecutor(SimpleNamespace(submit=submit), None, "job.1", retries=1)
    assert running.call(print) == "answer"
    running.begin_storing()
    with pytest.raises(Interrupted, match="third"):
        running.call(print)


def test_what_a_task_spent_compiling_comes_off_its_driver_s_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(compile_hooks, "perf_counter", lambda: now[0])

    def submit(task_set, call):
        (future := Future()).set_result(("answer", 30))
        return future

    running, started = executor.ClusterExecutor(SimpleNamespace(submit=submit), None, "job", 1), job_clock()
    running.submit("key", print)
    now[0] += 32
    assert list(running.as_completed()) == [("key", "answer")] and round(job_clock() - started) == 2
