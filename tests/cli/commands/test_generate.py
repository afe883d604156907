"""`cutset generate`, and `score` and `compare` on what it writes."""

import json

import pytest

from cutset.core.planted import PlantedModel
from cutset.io import read_assignment, read_graph


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("degree", [0, 1, 16])
def test_a_generated_file_reads_back_as_the_same_graph(command, suffix, directed, degree):
    command(f"generate g.{suffix} --degree {degree} --mixing 0.25 --seed 5" + " --directed" * directed)
    graph, truth = PlantedModel(degree=degree, z_out=degree / 4, directed=directed).sample(5)
    read = read_graph(f"g.{suffix}")
    assert read.size == graph.size
    assert not (read.to_scipy() != graph.to_scipy()).nnz
    assert read_assignment(f"g.labels.{suffix}")["community"].to_pylist() == truth.tolist()


def test_generate_run_score_and_compare(command):
    command("generate g.csv --z-out 2")
    summary = json.loads(command("run g.csv --out found.parquet --json"))
    scores = json.loads(command("score g.csv found.parquet --json"))
    assert (scores["modularity"], scores["cut"]) == pytest.approx((summary["modularity"], summary["cut"]))
    assert json.loads(command("compare found.parquet g.labels.csv --json"))["fraction_correct"] == 1
    assert "balance           1\n" in command("score g.csv g.labels.csv")
