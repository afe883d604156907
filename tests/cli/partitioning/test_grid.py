"""`--grid` in `run` and `submit`."""

import json

import pyarrow.parquet as pq
import pytest

from cutset.cli.options.job import parse_grid
from cutset.core import partition
from cutset.io import read_graph


def test_run_gives_each_point_its_own_job_and_file(command, barbell, tmp_path):
    check_points("run", command, barbell, tmp_path)


def test_submit_does_too(command, barbell, tmp_path, service):
    check_points(f"submit --url {service.url}", command, barbell, tmp_path)


def check_points(start, command, barbell, tmp_path):
    (tmp_path / "start.csv").write_text("vertex,community\n0,a\n1,a\n2,a\n")
    line = "barbell.csv -m leiden -p initial=start.csv --grid resolution=0.1,1,5 --grid seed=3,4"
    printed = [json.loads(row) for row in command(f"{start} {line} --json -o out").splitlines()]
    points = [(resolution, seed) for resolution in (0.1, 1, 5) for seed in (3, 4)]
    assert [(row["params"]["resolution"], row["seed"]) for row in printed] == points
    assert [row["communities"] for row in printed] == [1, 1, 2, 2, 6, 6]
    for resolution, seed in points:
        written = pq.read_table(tmp_path / f"out/barbell.leiden_resolution={resolution}_seed={seed}.parquet")
        expected = partition(read_graph(barbell), "leiden", resolution=resolution, seed=seed)
        assert written["community"].to_pylist() == expected.labels.tolist()


def test_the_table_names_each_point(command, barbell):
    header, *rows = command("run barbell.csv -m leiden --grid resolution=0.1,1,1").splitlines()
    assert header.split()[3:5] == ["METHOD", "COMMUNITIES"]
    assert [row.split()[3:6] for row in rows] == [
        ["leiden", "resolution=0.1", "1"],
        ["leiden", "resolution=1", "2"],
    ]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a=0.5, 1 ,null", [0.5, 1, None]),
        ("a=fast,best,", ["fast", "best"]),
        ("a=.5,1,", [".5", 1]),
        ("a=[1,2],[3,4]", [[1, 2], [3, 4]]),
    ],
)
def test_values_as_people_type_them(text, values):
    assert parse_grid([text]) == {"a": values}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--grid resolution=", "no values for 'resolution'"),
        ("--grid method=", "no values for 'method'"),
        ("--grid resolution=1,-1", "resolution=-1"),
        ("--grid resolution=1 --grid resolution=2", "given twice"),
        ("--grid resolution=1,2 -p resolution=3", "both the params and the grid"),
        ("--grid seed=1,x", "a seed must be a whole number"),
        ("--grid method=leiden -m auto", "not both"),
        ("--grid seed=1,2 -o one.csv", "must be a folder for 2 results"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(command, options, message):
    assert message in command(f"run absent.csv {options}", fails=True)
