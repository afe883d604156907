"""The front door of the library: checking a request, stopping, and the executor."""

import subprocess
import sys
import threading

import pyarrow as pa
import pytest

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.core.errors import LimitError, Stopped
from cutset.core.executor import Context, Stop, ThreadExecutor
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible
from cutset.core.methods.registry import METHODS
from tests.support import BARBELL, karate


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "lieden"}, "unknown method 'lieden': did you mean 'leiden'"),
        ({"resolutoin": 2}, "did you mean 'resolution'"),
        ({"resolution": -1}, "resolution=-1: Input should be greater than or equal to 0"),
        ({"resolution": float("nan")}, "resolution=nan"),
        ({"effort": "high"}, "effort='high': Input should be 'fast' or 'standard'"),
        ({"method": "annealing", "k": True}, "k=True: expected a number"),
        ({"method": "annealing", "k": 2.5}, "k=2.5"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"threads": 0}, "threads must be a whole number"),
        ({"method": "spectral-modularity", "initial": {0: 0}}, "does not take an initial partition"),
    ],
)
def test_a_bad_request_names_its_cause(arguments, message):
    with pytest.raises(ParameterError, match=message):
        partition(karate(), **arguments)


def test_a_vertex_in_two_communities_is_refused():
    with pytest.raises(InputError, match="puts 1 in two communities"):
        partition(karate(), initial=pa.table({"vertex": [1, 2, 1], "community": [0, 0, 1]}))


def test_the_summary_has_what_it_takes_to_repeat_the_run():
    first = partition(karate(), "annealing", seed=5, sweeps=3, restarts=2)
    summary = first.summary
    assert summary.params == {
        "resolution": 1.0,
        "objective": "modularity",
        "k": None,
        "restarts": 2,
        "sweeps": 3,
    }
    again = partition(karate(), summary.method, seed=summary.seed, **summary.params)
    assert again.labels.tolist() == first.labels.tolist()


def test_a_job_too_large_is_refused_with_a_method_that_fits():
    method = METHODS["annealing"]
    with pytest.raises(LimitError, match=r"GB of memory, and there is 0\.60 GB; auto with its defaults"):
        check_feasible(method, GraphSize(10**6, 10**7), method.resolve({}), memory_bytes=6e8, any_graph=False)
    with pytest.raises(LimitError, match="days on one core"):
        partition(karate(), "annealing", sweeps=10**7, restarts=10**4)


def test_a_stop_ends_kernels_that_would_run_for_hours():
    stop = Stop()
    threading.Timer(0.3, stop.set).start()
    graph = Graph.from_edges((vertex, vertex + 1) for vertex in range(20_000))
    with pytest.raises(Stopped):
        partition(graph, "annealing", sweeps=10**7, force=True, stop=stop)


def test_a_refused_job_leaves_the_stop_unset():
    stop = Stop()
    with pytest.raises(ParameterError):
        partition(karate(), k=2, max_size=1, stop=stop)
    assert partition(karate(), stop=stop).summary.communities == 2


def test_a_list_of_communities_is_a_partition():
    best = partition(karate(), "annealing")
    for initial in (best.communities(), list(map(set, best.communities()))):
        assert partition(karate(), "leiden", initial=initial).labels.tolist() == best.labels.tolist()
    with pytest.raises(InputError, match="in two communities"):
        partition(karate(), initial=[{1, 2}, {2, 3}])


def test_a_failed_task_stops_the_others():
    def task(context, fail):
        if fail:
            raise KeyError("broken")
        while True:
            context.stop.check()

    with pytest.raises(KeyError), ThreadExecutor(Context(Graph.from_edges(BARBELL)), 2) as executor:
        executor.submit("waits", task, False)
        executor.submit("fails", task, True)
        list(executor.as_completed())


def test_a_stop_that_comes_while_a_failed_job_winds_down_is_kept():
    stop, started = Stop(), threading.Event()

    def task(context):
        started.set()
        while not context.stop.flag[0]:
            pass
        stop.set()

    with pytest.raises(KeyError), ThreadExecutor(Context(Graph.from_edges(BARBELL), stop), 1) as executor:
        executor.submit("waits", task)
        started.wait()
        raise KeyError("broken")
    with pytest.raises(Stopped):
        stop.check()


def test_listing_the_methods_does_not_import_numba():
    script = "import sys; from cutset.core.methods.registry import METHODS; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
