"""What the command says of a result's warnings and scale, and warm starts from result files."""

import json
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.cli.output.result_warnings import MAX_WARNINGS, WarningDigest
from cutset.core import Result, partition
from cutset.io import read_graph
from cutset.io.earlier_runs import read_earlier_run
from tests.cli.partitioning.test_folders_and_methods import run
from tests.harness import ring
from tests.support import as_csv, cutset, random_edges


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ring.csv").write_text(as_csv(ring()))
    (tmp_path / "random.csv").write_text(as_csv(random_edges()))


def warnings_in(done):
    return [line for line in done.stderr.splitlines() if line.startswith("warning:")]


def test_one_result_has_its_resolution_and_its_warning_goes_to_stderr():
    expected = partition(read_graph("random.csv"))
    (warning,) = expected.summary.warnings
    for arguments in ([], ["--json"]):
        done = run("random.csv", *arguments)
        assert done.exit_code == 0 and warnings_in(done) == [f"warning: random.csv: {warning}"]
    assert json.loads(done.stdout)["warnings"] == [warning]
    assert warning in expected._repr_html_()

    done, chosen = run("ring.csv"), partition(read_graph("ring.csv")).summary.details["resolution"]
    lines = dict(line.split(maxsplit=1) for line in done.stdout.splitlines()[1:])
    assert lines["method"].startswith("auto") and lines["communities"] == "40" and not warnings_in(done)
    assert lines["resolution"].startswith(f"{chosen:.4g}")


def test_a_table_says_which_results_are_not_significant():
    done = run("random.csv", "ring.csv", "-m", "auto", "-m", "leiden")
    head, *rows = (line.split() for line in done.stdout.split("\n\n")[0].splitlines())
    assert [row[head.index("SIGNIFICANT")] for row in rows] == ["false", "-", "true", "-"]
    assert [line.split(": ")[1] for line in warnings_in(done)] == ["random.csv with auto"]


def test_the_warnings_of_many_results_fill_at_most_a_screen(capsys):
    digest = WarningDigest()
    for number in range(1000):
        digest.add(f"g{number}", [f"It has {number} faults.\x1b", "It is random."])
    digest.print()
    output, errors = capsys.readouterr()
    lines = errors.splitlines()
    assert not output and len(lines) == MAX_WARNINGS + 1 and "\x1b" not in errors
    assert lines[0] == "warning: g0, g1, g2, g3, g4 and 995 more: It is random."
    assert lines[1].startswith("warning: g0: It has 0 faults.")
    assert lines[-1] == "warning: g9, g10, g11, g12, g13 and 986 more: further warnings, which --json lists"


@pytest.mark.parametrize(
    ("option", "name", "has_summary"),
    [("--out", "a.parquet", True), ("--keep", "a.zip", True), ("--out", "a.csv", False)],
)
def test_a_warm_start_keeps_the_scale_of_a_file_that_has_its_summary(option, name, has_summary):
    assert run("ring.csv", "-p", "resolution=3.25", option, name).exit_code == 0
    done = run("ring.csv", "-p", f"initial={name}", "--align-to", name, "--json")
    summary = json.loads(done.stdout)
    assert summary["params"]["previous_resolution"] == (3.25 if has_summary else None)
    assert summary["alignment"]["moved"] == 0


def test_the_same_result_gives_the_same_file(tmp_path):
    for name in ("a.parquet", "b.parquet"):
        run("ring.csv", "--out", name)
    assert (tmp_path / "a.parquet").read_bytes() == (tmp_path / "b.parquet").read_bytes()


def test_an_edited_file_or_a_zipped_table_is_only_a_table():
    run("ring.csv", "--out", "a.parquet")
    assert isinstance(read_earlier_run("a.parquet"), Result)
    rows = pq.read_table("a.parquet")
    pq.write_table(rows.set_column(1, "community", pa.array([None, *[0] * (len(rows) - 1)])), "gap.parquet")
    pq.write_table(rows.replace_schema_metadata({"cutset": '{"summary": 1}'}), "damaged.parquet")
    with ZipFile("labels.zip", "w") as archive:
        archive.writestr("labels.csv", "vertex,community\n0,0\n1,0\n")
    for name in ("gap.parquet", "damaged.parquet", "labels.zip"):
        assert isinstance(read_earlier_run(name), pa.Table)


def test_submit_and_fetch_warn(service):
    done = cutset("submit", "random.csv", "--json", "--url", service.url)
    summary = json.loads(done.stdout)
    assert warnings_in(done) == [f"warning: random.csv: {summary['warnings'][0]}"]
    assert warnings_in(cutset("jobs", "fetch", summary["job"], "--url", service.url)) == warnings_in(done)


def test_submit_keeps_the_scale_of_a_job_or_of_its_files(service):
    url = "--url", service.url
    done = cutset("submit", "ring.csv", "-p", "resolution=1.5", "--out", "a.parquet", "--json", *url)
    job = json.loads(done.stdout)["job"]
    cutset("jobs", "fetch", job, "--out", "b.parquet", "--column", "confidence", *url)
    assert pq.read_table("b.parquet").column_names == ["vertex", "community", "confidence"]
    for initial in ("a.parquet", "b.parquet", job):
        done = cutset("submit", "ring.csv", "-p", f"initial={initial}", "--json", *url)
        assert json.loads(done.stdout)["params"]["previous_resolution"] == 1.5


def test_a_table_has_the_quality_of_another_objective():
    done = run("ring.csv", "-m", "leiden", "-m", "leiden objective=cpm resolution=0.5")
    head, plain, cpm = done.stdout.splitlines()
    # Each of the 40 cliques has 15 pairs, with a weight of 1 less the resolution.
    assert [line[head.index("QUALITY") :].split()[0] for line in (plain, cpm)] == ["-", "300"]
