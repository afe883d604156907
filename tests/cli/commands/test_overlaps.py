"""LFR graphs in `generate` and `evaluate`, and their overlaps found again by `run` and `score`."""

import json
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from cutset.core.lfr import LFRModel
from cutset.io import read_assignment, read_graph


def rows(path):
    return {(row["vertex"], row["community"]) for row in pyarrow.csv.read_csv(path).to_pylist()}


def test_generate_writes_the_graph_of_the_library(command):
    options = {"vertices": 600, "degree": 12, "max_degree": 30, "degree_exponent": 3, "size_exponent": 2}
    options |= {"min_size": 15, "max_size": 60, "mixing": 0.2, "overlapping": 30, "communities_each": 3}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    printed = json.loads(command(f"generate g.csv --model lfr {flags} --seed 4 --memberships m.csv --json"))
    (graph, labels), memberships = LFRModel(**options).sample_with_memberships(4)
    assert not (read_graph("g.csv").to_scipy() != graph.to_scipy()).nnz
    assert read_assignment("g.labels.csv")["community"].to_pylist() == labels.tolist()
    assert pyarrow.csv.read_csv("m.csv").equals(memberships)
    assert (printed["groups"], printed["mixing"]) == (len(memberships["community"].unique()), 0.2)


def test_score_and_run_find_the_planted_overlaps(command):
    command("generate g.csv --model lfr --mixing 0.1 --overlapping 50 --memberships true.csv")
    command("score g.csv g.labels.csv --memberships found.csv")
    assert len(rows("found.csv") ^ rows("true.csv")) <= 3
    command("run g.csv -m leiden -m annealing --out all --table memberships")
    for method in ("leiden", "annealing"):
        assert len(pq.read_table(f"all/g.{method}.memberships.parquet")) == pytest.approx(1050, abs=8)


def test_any_table_is_written_beside_the_result(command, barbell):
    command("run barbell.csv -m annealing --out a.csv --table trace")
    assert "sweep" in pyarrow.csv.read_csv("a.trace.csv").column_names
    error = command("run barbell.csv -m leiden --out b.csv --table membership", fails=True)
    assert "did you mean 'memberships'" in error and Path("b.csv").exists()
    command("run barbell.csv -m hierarchical --keep kept.zip")
    assert "need the graph" in command("dendrogram kept.zip --out c.csv --table memberships", fails=True)


def test_evaluate_scores_lfr_graphs_by_ami_against_the_mixing(command):
    output = command("evaluate --model lfr --mixing 0.1,0.9 --graphs 2 -m leiden --out e.csv --plot e.svg")
    title, header, *lines = output.splitlines()
    assert title.startswith("Adjusted mutual information") and header.split() == ["mixing", "leiden"]
    written = pyarrow.csv.read_csv("e.csv").to_pylist()
    assert [line.split() for line in lines] == [[f"{row['mixing']}", f"{row['ami']:.3f}"] for row in written]
    assert "LFR" in Path("e.svg").read_text()
    output = command("evaluate --mixing 0.125 --graphs 1 -m leiden --score ami")
    assert output.startswith("Adjusted") and output.split()[-2:] == ["0.125", "1.000"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate g.csv --max-degree 30", "--max-degree is only for --model lfr"),
        ("generate g.csv --model lfr --groups 3", "--groups is only for --model planted"),
        ("generate g.csv --model lfr --directed", "--directed is only for --model planted"),
        ("generate g.csv --model lfr --z-out 3", "takes --mixing"),
        ("generate g.csv --model lfr --max-degree 500", "raise max_size"),
        ("generate g.csv --memberships g.labels.csv", "a file of their own"),
        ("evaluate --mixing 0.1 --z-out 1", "not both"),
        ("evaluate --model lfr --mixing x", "--mixing takes values"),
        ("run barbell.csv --table memberships", "--out"),
        ("run barbell.csv --out a.csv --table ../x", "a table's name"),
        ("run a.memberships.csv --out a.csv --table memberships", "overwrite the input"),
        ("score barbell.csv a.memberships.csv --memberships barbell.csv", "overwrite the input"),
    ],
)
def test_bad_options_are_refused_with_the_cause(command, barbell, line, cause):
    Path("a.memberships.csv").write_text(barbell.read_text())
    assert cause in command(line, fails=True)
