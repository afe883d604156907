"""`--group-by` in `run` and `submit`."""

import json
import re

import pyarrow.parquet as pq
import pytest

from tests.service.batches.test_groups import csv, tables


@pytest.fixture(autouse=True)
def nights(tmp_path):
    (tmp_path / "monday.csv").write_text(csv({"a": 0, "b/c": 0}))
    (tmp_path / "tuesday.csv").write_text(csv({"a": 3, "new": 0}))
    (tmp_path / "bad.csv").write_text(csv({"a": 0}, "b,1,\n"))
    (tmp_path / "names.csv").write_text("id,name\n" + "".join(f"{n},n{n}\n" for n in range(20)))


def test_run_follows_its_own_dataset_from_the_first_night(command, tmp_path):
    for night in ("monday", "tuesday"):
        printed = command(f"run {night}.csv -m leiden --group-by tenant --align-to rings -o rings")
    assert [row.split()[0] for row in printed.splitlines()] == ["GROUP", "a", "new"]
    found = tables(tmp_path / "rings")
    assert found["assignments/tenant=a/part-0.parquet"]["stable_id"].to_pylist() == [1, 1, 1, 2, 2, 2]
    assert sorted(found["changes/tenant=a/part-0.parquet"]["kind"].to_pylist()) == ["born", "ended"]
    assert "communities/tenant=b%2Fc/part-0.parquet" in found


def test_submit_writes_the_same_files_as_run(command, service, tmp_path):
    line = "monday.csv -m leiden --group-by tenant --vertices names.csv --column name"
    submit = f"submit --url {service.url}"
    for start, name in (("run", "here"), (submit, "there")):
        command(f"{start} {line} -o {name}")
        printed = command(f"{start} {line} -o {name}.csv --json")
        assert [json.loads(row)["group"] for row in printed.splitlines()] == [
            {"tenant": "a"},
            {"tenant": "b/c"},
        ]
    assert tables(tmp_path / "here") == tables(tmp_path / "there") != {}
    assert (rows := (tmp_path / "here.csv").read_text()) == (tmp_path / "there.csv").read_text()
    assert rows.splitlines()[:2] == ["tenant,vertex,community,name", "a,0,0,n0"]
    batch = service.get(f"/v1/jobs/{json.loads(printed.splitlines()[0])['job']}")["batch"]
    command(f"{submit} tuesday.csv -m leiden --group-by tenant --align-to {batch} -o there")
    assert pq.read_table(tmp_path / "there/assignments/tenant=a")["stable_id"].to_pylist() == [
        1,
        1,
        1,
        2,
        2,
        2,
    ]
    compared = command(f"{submit} monday.csv -m leiden --grid resolution=9,1 --group-by tenant")
    assert len(re.findall(r"resolution=9 +6 ", compared)) == 2


def test_one_groups_failure_leaves_the_others_and_the_status_is_1(command, service, tmp_path):
    for start, name in (("run", "here"), (f"submit --url {service.url}", "there")):
        error = command(f"{start} bad.csv -m leiden --group-by tenant -o {name}", fails=True)
        assert "tenant='b': line 9: the row has no target" in error
        assert pq.read_table(tmp_path / name / "summary")["state"].to_pylist() == ["succeeded", "failed"]
        assert "did you mean 'tenant'" in command(f"{start} bad.csv --group-by tenants", fails=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run monday.csv tuesday.csv", "takes one table"),
        ("run monday.csv -m leiden -m auto -o out", "the results of one method"),
        ("run monday.csv --align-to misspelt -o out", "the folder of its dataset"),
        ("run . -o out", "would become part of the input"),
        ("submit monday.csv --align-to out", "an earlier batch by its id"),
        ("inspect monday.csv", "only one is wanted here"),
    ],
)
def test_what_does_not_go_with_groups_is_refused(command, line, cause):
    assert cause in command(f"{line} --group-by tenant", fails=True)
