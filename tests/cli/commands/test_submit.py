"""`cutset submit`, against a real service."""

import json

import networkx as nx
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.core import partition
from cutset.io import read_assignment, read_graph
from tests.io.read.writers import saved
from tests.support import BARBELL, as_csv, cutset


def test_submit_takes_a_folder_and_gives_what_run_gives(service, tmp_path):
    folder = tmp_path / "graphs"
    folder.mkdir()
    for seed in range(5):
        (folder / f'g "{seed}";é.csv').write_text(as_csv(nx.gnm_random_graph(40, 120, seed=seed).edges()))
    (folder / "bad.csv").write_text("a,b,1\nb,c,-1\n")
    arguments = "--url", service.url, "--seed", 4, "-p", "resolution=1.2", "--out", tmp_path / "out", "--json"
    done = cutset("submit", folder, tmp_path / "absent.csv", *arguments)
    errors = [line for line in done.stderr.splitlines() if line.startswith("error:")]
    assert done.returncode == 1 and len(errors) == 2 and "absent.csv" in errors[0] and "line 2" in errors[1]
    summaries = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(summaries) == len(list((tmp_path / "out").iterdir())) == 5
    for summary in summaries:
        expected = partition(read_graph(summary["file"]), seed=4, resolution=1.2)
        assert summary["modularity"] == expected.modularity
        assert pq.read_table(summary["out"]).equals(expected.to_arrow())


def test_submit_sends_vertices_and_an_initial_partition(service, tmp_path):
    (tmp_path / "b.csv").write_text(as_csv(BARBELL))
    (tmp_path / "people.csv").write_text("id\n" + "".join(f"{vertex}\n" for vertex in range(7)))
    (tmp_path / "start.csv").write_text("vertex,community\n0,a\n1,a\n2,a\n")
    arguments = (
        "--vertices",
        "people.csv",
        "-p",
        "initial=start.csv",
        "--out",
        "labels.csv",
        "--url",
        service.url,
    )
    done = cutset("submit", "b.csv", *arguments, cwd=tmp_path)
    assert done.returncode == 0 and "0.357143" in done.stdout, done.stderr
    assert read_assignment(tmp_path / "labels.csv").num_rows == 7


def test_submit_compares_methods_and_scores_them_against_known_labels(service, tmp_path):
    (tmp_path / "bad.csv").write_text("a,b,1\nb,c,-1\n")
    (tmp_path / "good.csv").write_text(as_csv(BARBELL))
    (tmp_path / "good.labels.txt").write_text("".join(f"{vertex} {vertex // 3}\n" for vertex in range(6)))
    methods = "-m", "leiden k=6", "-m", f"leiden initial={tmp_path / 'good.labels.txt'}"
    done = cutset("submit", tmp_path, *methods, "--name", "trial", "--url", service.url, "--json")
    assert done.returncode == 1 and done.stderr.count("error: bad.csv") == 1
    alone, started = map(json.loads, done.stdout.splitlines())
    assert (alone["communities"], started["nmi"]) == (6, pytest.approx(1))
    assert started["details"]["initial_missing"] == 0
    batch = service.get(f"/v1/batches/{service.job({'id': alone['job']})['batch']}")
    assert (batch["name"], batch["jobs"]) == ("trial", 4) and batch["id"] in done.stderr


def test_a_damaged_folder_does_not_stop_the_other_files(service, tmp_path):
    (damaged := tmp_path / "damaged").mkdir()
    saved(damaged, "part-0.parquet", "not Parquet")
    sound = saved(tmp_path, "sound.csv", as_csv(BARBELL))
    done = cutset("submit", damaged, sound, "--url", service.url, "--json", "--out", tmp_path / "out")
    assert done.returncode == 1 and done.stderr.startswith(f"error: {damaged}")
    assert json.loads(done.stdout)["modularity"] == pytest.approx(5 / 14)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["sound.parquet"]


TRIANGLE = [(0, 1), (1, 2), (0, 2)]

SQUARE = [(u, v) for u in range(10, 14) for v in range(10, u)]


@pytest.mark.parametrize("command", ["run", "submit"])
def test_the_commands_align_and_write_further_columns(service, tmp_path, monkeypatch, command):
    def cutset(edges, *arguments):
        (tmp_path / "graph.csv").write_text(as_csv(edges))
        ran = CliRunner().invoke(
            build_app(), [command, "graph.csv", "--json", *arguments], env={"CUTSET_URL": service.url}
        )
        assert ran.exit_code == 0, (ran.output, ran.exception)
        return json.loads(ran.stdout)

    monkeypatch.chdir(tmp_path)
    first = cutset(BARBELL, "--out", "last.csv")
    cutset(TRIANGLE, "--align-to", first.get("job", "last.csv"), "--out", "last.csv")
    following = (
        "-p",
        "initial=last.csv",
        "--align-to",
        "last.csv",
        "--out",
        "last.csv",
        "--changes",
        "changes.json",
    )
    summary = cutset(TRIANGLE + SQUARE, *following)
    assert (tmp_path / "last.csv").read_text().splitlines()[::7] == [
        "vertex,community,stable_id,next_stable_id",
        "13,0,2,3",
    ]
    assert json.loads((tmp_path / "changes.json").read_text()) == {
        "alignment": summary["alignment"],
        "changes": [{"kind": "born", "before": [], "after": [2], "size": 4}],
        "moved": [],
    }
    for arguments, more in [
        (["-m", "fiedler"], []),
        (["-m", "fiedler", "--column", "vector"], ["vector"]),
        (["-p", "levels=2"], ["level_2"]),
    ]:
        cutset(BARBELL, *arguments, "--out", "out.parquet")
        assert pq.read_schema(tmp_path / "out.parquet").names == ["vertex", "community", *more]
    arguments = [command, "graph.csv", "--column", "typo", "--out", "kept.parquet"]
    ran = CliRunner().invoke(build_app(), arguments, env={"CUTSET_URL": service.url})
    assert ran.exit_code == 1 and "unknown column 'typo'" in ran.stderr
    assert len(pq.read_table(tmp_path / "kept.parquet")) == 6


def test_submit_prints_and_writes_what_run_does(service, tmp_path):
    (tmp_path / "bad.csv").write_text("a,b,1\nb,c,-1\n")
    (tmp_path / "good.csv").write_text(as_csv(BARBELL))
    (tmp_path / "good.labels.txt").write_text("".join(f"{vertex} {vertex // 3}\n" for vertex in range(6)))
    arguments = ["bad.csv", "good.csv", "good.labels.txt", "-m", "leiden", "-m", "coclustering", "--json"]
    outcomes = []
    for command, *more in (["run"], ["submit", "--url", service.url]):
        done = cutset(command, *arguments, "--out", command, *more, cwd=tmp_path)
        errors = [line for line in done.stderr.splitlines() if line.startswith("error:")]
        figures = [json.loads(done.stdout)[name] for name in ("file", "modularity", "nmi")]
        written = {path.name: pq.read_table(path) for path in (tmp_path / command).iterdir()}
        outcomes.append((done.returncode, errors, figures, written))
    assert outcomes[0] == outcomes[1]
    status, errors, _, written = outcomes[0]
    assert (status, len(errors), list(written)) == (1, 2, ["good.leiden.parquet"])
