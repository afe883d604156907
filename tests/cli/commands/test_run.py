"""`cutset run`."""

import json

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from tests.support import cutset


def test_one_file_to_a_table_and_a_readable_summary(barbell, tmp_path):
    done = cutset("run", barbell, "--out", tmp_path / "out.csv")
    assert done.returncode == 0, done.stderr
    assert "modularity   0.357143" in done.stdout
    rows = (tmp_path / "out.csv").read_text().replace('"', "").split()
    assert rows == ["vertex,community", "0,0", "1,0", "2,0", "3,1", "4,1", "5,1"]


def test_a_bad_file_does_not_stop_the_others(barbell, tmp_path):
    (tmp_path / "bad.csv").write_text("source,target,weight\n0,1,2\n1,2,-1\n")
    inputs = [tmp_path / "bad.csv", tmp_path / "missing.csv", barbell]
    done = cutset(
        "run", *inputs, "-m", "annealing", "-p", "k=3", "--seed", 4, "--json", "--out", tmp_path / "out"
    )
    assert done.returncode == 1
    errors = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    assert "line 3" in errors[0] and "missing.csv" in errors[1]
    summary = json.loads(done.stdout)
    assert (summary["communities"], summary["seed"], summary["params"]["k"]) == (3, 4, 3)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["barbell.parquet"]
    assert pq.read_table(tmp_path / "out" / "barbell.parquet").column_names == ["vertex", "community"]


def test_an_initial_partition_from_a_file(barbell, tmp_path):
    (tmp_path / "start.csv").write_text("vertex,community\n0,a\n1,a\n77,b\n")
    arguments = "run", barbell, "-p", f"initial={tmp_path / 'start.csv'}", "--json"
    expected = {"initial_unknown": 1, "initial_missing": 4}
    assert json.loads(cutset(*arguments, "-m", "leiden").stdout)["details"] == expected
    assert json.loads(cutset(*arguments).stdout)["details"].items() >= expected.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "lieden"], "did you mean 'leiden'"),
        (["-p", "resolution"], "NAME=VALUE"),
        (["-p", "resolution=high"], "resolution='high'"),
        (["--out", "result.txt"], "--out must be a .parquet, .csv or .xlsx file"),
        (["--out", "barbell.csv"], "would overwrite the input"),
    ],
)
def test_a_bad_option_is_one_line(barbell, arguments, message):
    done = cutset("run", barbell, *arguments, cwd=barbell.parent)
    assert (done.returncode, done.stdout) == (1, "")
    assert len(done.stderr.splitlines()) == 1 and message in done.stderr
    assert list(barbell.parent.iterdir()) == [barbell]


@pytest.mark.parametrize("command", ["run", "submit"])
def test_the_vertex_table_is_not_overwritten(command, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("a,b\n")
    (nodes := tmp_path / "nodes.csv").write_text("id\na\nb\n")
    ran = CliRunner().invoke(
        build_app(), [command, str(edges), "--vertices", str(nodes), "--out", str(nodes)]
    )
    assert "would overwrite" in f"{ran.output}{ran.exception}"
    assert nodes.read_text() == "id\na\nb\n"


def test_a_run_shows_what_the_reader_warns_of(tmp_path):
    (path := tmp_path / "arcs.csv").write_text("source,target\n1,2\n2,1\n2,3\n")
    done = cutset("run", path)
    (warning,) = (line for line in done.stderr.splitlines() if "--directed" in line)
    assert warning.startswith(f"warning: {path}: read as undirected")
