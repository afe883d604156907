"""`cutset.partition_many` on threads. tests/library/test_cluster.py has it on Dask."""

import pickle

import networkx as nx
import numpy as np
import pytest

import cutset
from cutset.core import InputError, ParameterError
from cutset.core.errors import Stopped
from cutset.core.executor import Stop
from tests.support import BARBELL, as_csv


def test_each_result_is_what_partition_gives():
    graphs = {("grid", size): nx.grid_2d_graph(size, 5) for size in (3, 9, 6)}
    grid = {"resolution": np.array([0.5, 2]), "seed": range(2)}
    results = cutset.partition_many(graphs, "leiden", grid=grid, effort="fast")
    assert [job.graph for job in results.jobs] == [key for key in graphs for _ in range(4)]
    for job, result in zip(results.jobs, results, strict=True):
        expected = cutset.partition(graphs[job.graph], "leiden", effort="fast", **job.point)
        assert result.to_dict() == expected.to_dict() and result.summary.params == expected.summary.params
    table = results.to_pandas()
    assert table[["resolution", "seed"]][:4].to_numpy().tolist() == [[0.5, 0], [0.5, 1], [2, 0], [2, 1]]
    assert table["modularity"].tolist() == [result.modularity for result in results]
    assert pickle.loads(pickle.dumps(results)).jobs == results.jobs


def test_one_failure_does_not_lose_the_others(tmp_path):
    (path := tmp_path / "barbell.csv").write_text(as_csv(BARBELL))
    graphs = iter([path, tmp_path / "absent.csv", [(0, 1, -1)], [(0, 1)], BARBELL])
    with pytest.warns(UserWarning, match=r"5 of 10 jobs failed, first graph '.*absent.csv' k=2"):
        results = cutset.partition_many(graphs, "leiden", grid={"k": [2, 3]})
    assert results.to_arrow()["communities"].to_pylist() == [2, 3, None, None, None, None, 2, None, 2, 3]
    assert isinstance(results[4], InputError) and results.failed[-1][0] == (3, {"k": 3})
    assert "more than the graph's 2 vertices" in results.to_arrow()["error"][7].as_py()


def test_a_job_that_fails_as_it_runs_spares_those_in_its_task():
    graphs = [BARBELL] * 30
    graphs[11] = [(0, 1)]
    with pytest.warns(UserWarning, match="1 of 30 jobs failed, first graph 11"):
        results = cutset.partition_many(graphs, "leiden", pins={0: "a", 5: "a"}, threads=1)
    assert [job.graph for job, _ in results.failed] == [11]


def test_one_graph_with_a_grid_of_methods():
    karate = nx.karate_club_graph()
    results = cutset.partition_many(karate, grid={"method": ["leiden", "auto"]}, weight=None, initial="club")
    assert results.to_arrow()["method"].to_pylist() == ["leiden", "auto"]
    assert results[0].to_dict() == cutset.partition(karate, "leiden", weight=None, initial="club").to_dict()
    assert "club" in results[0].attributes and len(results[0].tables["memberships"]) >= 34
    assert cutset.partition_many([]).to_arrow().num_rows == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"resolution": [1, -1]}}, "resolution=-1"),
        ({"grid": {"resolution": 1}}, "a list of values"),
        ({"grid": {"resolution": [1]}, "resolution": 2}, "both the params and the grid"),
        ({"threads": 0}, "threads must be"),
        ({"client": "tcp://127.0.0.1:1"}, r"must be a synchronous dask\.distributed\.Client"),
    ],
)
def test_what_is_wrong_for_every_graph_is_raised(options, message):
    with pytest.raises(ParameterError, match=message):
        cutset.partition_many(["absent.csv"], "leiden", **options)


def test_a_stop_ends_it():
    stop = Stop()

    def progress(phase, done):
        if phase == "partitioning":
            stop.set()

    with pytest.raises(Stopped):
        cutset.partition_many([BARBELL] * 50, "leiden", stop=stop, progress=progress)
