"""Folders with more than graphs in them, and several methods side by side."""

import json
from itertools import count

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.cli.partitioning.input_files import find_graphs
from cutset.core import InputError, partition
from tests.support import BARBELL, as_csv, karate

EDGES = as_csv(BARBELL)
TRIANGLES = "".join(f"{vertex} {vertex // 3}\n" for vertex in range(6))


def run(*arguments):
    return CliRunner().invoke(build_app(), ["run", *map(str, arguments)])


def fill(folder, names):
    for name in names.split():
        (folder / name).write_text(TRIANGLES if "labels" in name or "truth" in name else EDGES)


def test_labels_and_prose_in_a_folder_are_not_graphs(tmp_path, capsys):
    fill(tmp_path, "mail.graph mail-eu.txt.gz mail-eu.labels.txt v1.2.csv v1.2_truth.tsv lost-labels.txt")
    fill(tmp_path, "README notes.md labels.csv relabels.csv .hidden")
    graphs, labels = find_graphs([tmp_path])
    assert [path.name for path in graphs] == [
        "labels.csv",
        "mail-eu.txt.gz",
        "mail.graph",
        "relabels.csv",
        "v1.2.csv",
    ]
    assert {graph.name: file.name for graph, file in labels.items()} == {
        "mail-eu.txt.gz": "mail-eu.labels.txt",
        "v1.2.csv": "v1.2_truth.tsv",
    }
    assert "passed over README, lost-labels.txt, notes.md;" in capsys.readouterr().err


def test_a_graph_gets_the_labels_that_name_it_most_closely(tmp_path, capsys):
    fill(tmp_path, "lfr.csv lfr.labels.txt lfr.2.csv lfr.2.labels.txt")
    graphs, labels = find_graphs([tmp_path])
    assert [(graph.name, labels[graph].name) for graph in graphs] == [
        ("lfr.2.csv", "lfr.2.labels.txt"),
        ("lfr.csv", "lfr.labels.txt"),
    ]
    assert "lfr.labels.txt is taken as the known labels of lfr.csv," in capsys.readouterr().err


def test_a_file_named_alone_is_a_graph_whatever_it_is_called(tmp_path):
    fill(tmp_path, "music-labels.csv README")
    assert find_graphs([tmp_path / "music-labels.csv"]) == ([tmp_path / "music-labels.csv"], {})
    with pytest.raises(InputError, match="no graph files"):
        find_graphs([tmp_path])


def test_methods_are_compared_in_a_table_and_each_result_has_a_file(tmp_path):
    fill(tmp_path, "a.csv a.labels.txt b.csv")
    done = run(tmp_path, "-m", "leiden k=1", "-m", "leiden", "-m", "coclustering", "--out", tmp_path / "out")
    assert done.exit_code == 1 and "a.csv with coclustering: coclustering needs a bipartite" in done.stderr
    table, ranking = ([line.split() for line in part.splitlines()] for part in done.stdout.split("\n\n"))
    assert [row[:-1] for row in table[1:]] == [
        ["a.csv", "6", "7", "leiden", "k=1", "1", "0", "0", "0", "0"],
        ["a.csv", "6", "7", "leiden", "2", "0.357143", "1", "1", "1"],
        ["b.csv", "6", "7", "leiden", "k=1", "1", "0", "0", "-", "-"],
        ["b.csv", "6", "7", "leiden", "2", "0.357143", "1", "-", "-"],
    ]
    assert "(AMI over the 1 with labels)" in done.stdout
    assert [row[:-1] for row in ranking[2:]] == [
        ["leiden", "1", "0.357143", "2"],
        ["leiden", "k=1", "0", "0", "0"],
    ]
    written = {
        path.name: pq.read_table(path)["community"].to_pylist() for path in (tmp_path / "out").iterdir()
    }
    assert written.keys() == {f"{graph}.leiden{own}.parquet" for graph in "ab" for own in ("", "_k=1")}
    assert written["b.leiden_k=1.parquet"] == [0] * 6


def test_several_methods_cannot_share_one_file(tmp_path):
    fill(tmp_path, "a.csv")
    done = run(tmp_path / "a.csv", "-m", "leiden", "-m", "annealing", "--out", tmp_path / "out.csv")
    assert "must be a folder for 2 results" in str(done.exception)


@pytest.mark.parametrize(
    "line",
    [
        "run parts --out parts",
        "run parts --out parts/part-0.parquet",
        "run parts --out parts/day=1/out.csv",
        "run parts -m hierarchical --keep parts/tree.zip",
        "run parts --align-to a.labels.txt --changes parts/changes.json",
        "submit parts --out parts",
        "export parts --out parts/graph.gexf",
        "plot sizes parts --out parts/sizes.svg",
    ],
)
def test_nothing_is_written_into_a_partitioned_table(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "cutset.cli.options.connection.ServiceOptions.connect", lambda _: pytest.fail("it went on")
    )
    fill(tmp_path, "a.labels.txt")
    (tmp_path / "parts").mkdir()
    pq.write_table(edges := pa.table({"source": [0, 1], "target": [1, 2]}), "parts/part-0.parquet")
    assert "would become part of the input parts" in str(
        CliRunner().invoke(build_app(), line.split()).exception
    )
    assert [path.name for path in (tmp_path / "parts").iterdir()] == ["part-0.parquet"]
    assert pq.read_table("parts/part-0.parquet") == edges


def test_labels_of_one_side_are_compared_with_that_side(tmp_path):
    (tmp_path / "terms.csv").write_text("source,target\n1,1\n1,2\n2,1\n2,2\n3,3\n4,3\n")
    (tmp_path / "terms.labels.txt").write_text("1 a\n2 a\n3 b\n4 b\n")
    assert json.loads(run(tmp_path, "--bipartite", "--json").stdout)["nmi"] == pytest.approx(1)


def test_labels_that_do_not_fit_cost_no_result(tmp_path):
    fill(tmp_path, "a.csv")
    (tmp_path / "a.labels.txt").write_text("x 0\ny 1\n")
    done = run(tmp_path, "--json")
    assert done.exit_code == 0 and "no vertex in common" in done.stderr
    assert json.loads(done.stdout)["modularity"] == pytest.approx(
        nx.community.modularity(nx.Graph(BARBELL), [{0, 1, 2}, {3, 4, 5}])
    )


def test_no_moment_is_counted_in_two_phases(monkeypatch):
    clock = count()
    for module in ("run", "methods.bisection.driver"):
        monkeypatch.setattr(f"cutset.core.{module}.job_clock", lambda: float(next(clock)))
    timings = partition(karate(), "spectral-modularity").summary.timings
    assert {"split", "partition"} <= timings.keys() and sum(timings.values()) < next(clock)
