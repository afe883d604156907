"""`cutset plot` with no service."""

import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.core import CutsetError
from cutset.plots import KINDS
from tests.support import BARBELL


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("".join(f"v{u},v{v}\n" for u, v in BARBELL))
    return lambda line: CliRunner().invoke(build_app(), line.split(), catch_exceptions=False)


def test_it_runs_the_method_and_draws(run, tmp_path):
    assert run("plot eigenvector edges.csv -m fiedler -p k=2 -o a.svg").exit_code == 0
    assert "fiedler · 6 vertices · 2 communities · Q = 0.3571" in (tmp_path / "a.svg").read_text()


def test_it_draws_a_kept_result_without_the_graph(run, tmp_path):
    run("run edges.csv -m girvan-newman --keep kept.zip")
    run("plot dendrogram --result kept.zip -o a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_it_draws_a_supplied_partition(run, tmp_path):
    (tmp_path / "mine.csv").write_text("vertex,community\n" + "".join(f"v{v},{v // 2}\n" for v in range(6)))
    run("plot graph edges.csv --result mine.csv -o a.svg")
    assert "supplied · 6 vertices · 3 communities" in (tmp_path / "a.svg").read_text()


def test_it_sweeps(run, tmp_path):
    run(
        "plot sweep edges.csv -o a.svg --grid resolution=0.5,1,9 "
        "--grid method=leiden,kernighan-lin --grid seed=1,2"
    )
    drawn = (tmp_path / "a.svg").read_text()
    assert all(words in drawn for words in ("Sweep over resolution", "12 runs", ">kernighan-lin<"))


def test_the_help_names_every_picture(run):
    assert all(kind in run("plot --help").output for kind in KINDS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plot sizs edges.csv -o a.svg", "did you mean 'sizes'"),
        ("plot sizes edges.csv -o a.jpg", "must end in"),
        ("plot sizes edges.csv -o missing/a.svg", "not a folder"),
        ("plot sizes -o a.svg", "give a graph file"),
        ("plot dendrogram edges.csv -o a.svg", "girvan-newman or hierarchical"),
        ("plot sweep edges.csv -o a.svg", "needs values"),
        ("plot sweep edges.csv --grid resolution -o a.svg", "NAME=VALUE"),
        ("plot sweep edges.csv --grid resolution=1,-1 -o a.svg", "resolution=-1"),
        ("plot sweep edges.csv --grid method=leiden,7 -o a.svg", "unknown method '7'"),
        ("plot sizes edges.csv --grid k=1,2 -o a.svg", "for a sweep"),
        ("plot sizes edges.csv --result mine.csv -m fiedler -o a.svg", "finished result"),
        ("plot sizes --result mine.csv -o a.svg", "graph file too"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(run, tmp_path, line, words):
    with pytest.raises(CutsetError, match=words):
        run(line)
    assert [path.name for path in tmp_path.iterdir()] == ["edges.csv"]
