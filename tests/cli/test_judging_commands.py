import json
import sys
from xml.etree import ElementTree

import numpy as np
import pyarrow.csv
import pytest
from scipy.cluster.hierarchy import is_valid_linkage

from cutset.cli.commands.evaluate import parse_values
from cutset.cli.main import run_command
from cutset.core import partition
from cutset.core.planted import PlantedModel
from cutset.io import read_assignment, read_graph


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder. Return its output, or its one line of error if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["cutset", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            run_command()
        output, errors = capsys.readouterr()
        assert bool(stop.value.code) == fails, errors
        return errors.splitlines()[-1] if fails else output

    return run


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


def test_a_kept_tree_is_recut_and_exported_without_the_graph(command, tmp_path):
    command("generate g.csv")
    expected = partition(read_graph("g.csv"), "hierarchical", k=9)
    command("run g.csv -m hierarchical --keep tree.zip")
    (tmp_path / "g.csv").unlink()
    line = "dendrogram tree.zip -k 9 --out cut.csv --newick t.nwk --linkage t.json --levels levels.csv --json"
    assert json.loads(command(line))["modularity"] == pytest.approx(expected.modularity)
    assert read_assignment("cut.csv")["community"].to_pylist() == expected.labels.tolist()
    exported = json.loads((tmp_path / "t.json").read_text())
    assert exported["leaves"] == list(range(128))
    assert is_valid_linkage(np.array(exported["linkage"]))
    assert (tmp_path / "t.nwk").read_text().count("(") == 127
    assert pyarrow.csv.read_csv("levels.csv")["cut"][8].as_py() == expected.cut


def test_evaluate_gives_a_table_a_file_and_a_plot(command):
    output = command(
        "evaluate --z-out 1,8 --graphs 2 --out e.csv --plot e.svg -m leiden -m", "hierarchical k=4"
    )
    header, easy, hard = (line.split() for line in output.splitlines()[1:])
    assert (header, easy) == (["z_out", "leiden", "hierarchical", "k=4"], ["1", "1.000", "1.000"])
    written = pyarrow.csv.read_csv("e.csv")["fraction_correct"].to_pylist()
    assert [f"{value:.3f}" for value in written[2:]] == hard[1:]
    assert ElementTree.parse("e.svg").getroot().tag.endswith("svg")


def test_ranges_include_their_last_value():
    assert parse_values("0:2,4:5:0.5,7") == [0, 1, 2, 4, 4.5, 5, 7]
    assert parse_values("0:0.3:0.1") == [0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate new.csv --z-out 20", "z_out"),
        ("generate new.csv --z-out 2 --mixing 0.1", "not both"),
        ("generate new.txt", ".parquet or .csv"),
        ("generate new.csv --labels new.csv", "both go"),
        ("generate new.csv --labels nowhere/labels.csv", "nowhere/labels.csv"),
        ("evaluate -m leidn", "did you mean"),
        ("evaluate -m leiden -p seed=1", "unknown leiden parameter"),
        ("evaluate --z-out 8:0", "--z-out"),
        ("evaluate --z-out nan", "--z-out"),
        ("evaluate --z-out 0:8:1e-9", "at most"),
        ("evaluate --plot e.gif", ".png"),
        ("score g.csv nothing.csv", "nothing.csv"),
        ("run g.csv --keep g.csv", "--keep"),
        ("dendrogram g.csv", "not a result"),
        ("dendrogram flat.zip -k 2", "no dendrogram"),
        ("dendrogram flat.zip --newick flat.zip", "different files"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(command, tmp_path, line, cause):
    command("generate g.csv")
    command("run g.csv --keep flat.zip")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in command(line, fails=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
