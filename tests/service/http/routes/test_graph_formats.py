"""Formats, reading options and partitioned sources mean the same on the service as in the library."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.io import ReadOptions, import_graph
from tests.harness import PATIENCE
from tests.io.read.writers import WRITERS, Sample, saved
from tests.support import BARBELL, as_csv, cutset

ODD = "junk\n1,5:ж:b\n2:b:c\n4:b:c\n".encode("koi8-r")

OPTIONS = {
    "format": "edgelist",
    "skip_lines": 1,
    "delimiter": ":",
    "decimal": ",",
    "encoding": "koi8-r",
    "source_column": "2",
    "target_column": "3",
    "weight_column": "1",
    "duplicates": "max",
}


def test_every_format_gives_the_report_that_the_library_does(service, tmp_path):
    for name, write in WRITERS.items():
        write(Sample(list(range(6)), [(u, v, 1.5) for u, v in BARBELL]), tmp_path / name)
        _, report = import_graph(tmp_path / name, filename=name)
        assert service.upload((tmp_path / name).read_bytes(), name)["report"] == report.model_dump()


def test_options_mean_the_same_over_http_and_in_submit(service, tmp_path):
    path = saved(tmp_path, "odd.txt", ODD)
    _, report = import_graph(path, ReadOptions(**OPTIONS, header=False, directed=True), filename="odd.txt")
    assert (
        service.upload(ODD, "odd.txt", **OPTIONS, header=False, directed=True)["report"]
        == report.model_dump()
    )
    flags = [part for name, value in OPTIONS.items() for part in (f"--{name.replace('_', '-')}", value)]
    vertices = ["--vertices", saved(tmp_path, "v.csv", "n,who\n1,b\n2,z\n"), "--vertex-column", "who"]
    arguments = [path, *flags, *vertices, "--no-header", "--directed", "--json"]
    remote, local = cutset("submit", *arguments, "--url", service.url), cutset("run", *arguments)
    for done in (remote, local):
        assert json.loads(done.stdout).items() >= {"vertices": 4, "edges": 2, "directed": True}.items()
        assert "the vertex table has no row for 2" in done.stderr


def test_run_and_submit_say_which_columns_they_chose(service, tmp_path):
    path = saved(tmp_path, "calls.csv", "ref,caller,callee\n" + "".join(f"7,n{u},n{v}\n" for u, v in BARBELL))
    for done in (cutset("submit", path, "--url", service.url), cutset("run", path)):
        assert "calls.csv: the columns used are source = caller, target = callee" in done.stderr


def test_a_partitioned_source_and_folder(service, outside):
    table = pa.table(
        {"from": [u for u, _ in BARBELL], "to": [v for _, v in BARBELL], "day": [1, 2] * 3 + [3]}
    )
    pq.write_to_dataset(table, folder := outside / "in" / "partitioned", partition_cols=["day"])
    graph = service.post(f"/v1/graphs?wait={PATIENCE}", {"source": str(folder), "directed": True})
    assert graph["report"].items() >= {"edges": 7, "directed": True, "ignored_columns": ["day"]}.items()
    done = cutset("submit", folder, "--url", service.url, "--json")
    assert json.loads(done.stdout)["modularity"] == pytest.approx(5 / 14)


def test_an_error_names_the_users_vertex_table(service):
    files = {"file": ("g.csv", as_csv(BARBELL)), "vertices": ("people.csv", "id\n1\n1\n")}
    graph = service.http.post("/v1/graphs", files=files, params={"wait": PATIENCE}).json()
    assert graph["error"].startswith("people.csv: ")
