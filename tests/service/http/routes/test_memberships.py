"""The table `memberships` over HTTP, in the client and in the commands that use a service."""

import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from cutset.client import Client, ServiceError
from cutset.core import Graph, InputError, partition
from cutset.core.dendrogram import recut
from cutset.core.lfr import LFRModel
from cutset.core.memberships import rounds
from cutset.workers.memory import usable_bytes
from tests.harness import PATIENCE, only_on, refusal, until
from tests.overlapping_graphs import overlapping_blocks
from tests.support import as_csv, cutset

SHARDS = {"shards": 2, "effort": "fast"}


def rows_of(kind="plain"):
    graph = overlapping_blocks(400, 8, 20, 0.1, 0.1, kind=kind)[0]
    arcs = graph.to_scipy().tocoo()
    rows = zip(arcs.row.tolist(), arcs.col.tolist(), arcs.data.tolist(), strict=True)
    return [(f"v{one}", f"v{other}", weight) for one, other, weight in rows if graph.directed or one < other]


def assert_same(table, expected):
    assert table.drop_columns("share").to_pylist() == expected.drop_columns("share").to_pylist()
    assert table["share"].to_numpy() == pytest.approx(expected["share"].to_numpy())


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("weighted", {}),
        ("directed", {}),
        ("bipartite", {}),
        ("weighted", SHARDS),
        pytest.param("directed", SHARDS, marks=pytest.mark.slow_on_s3),
        pytest.param("bipartite", SHARDS, marks=pytest.mark.slow_on_s3),
    ],
    ids=str,
)
def test_every_format_has_what_the_library_gives(service, kind, params):
    rows, options = rows_of(kind), {} if kind == "weighted" else {kind: True}
    expected = partition(Graph.from_edges(rows, **options), "leiden", **params).tables["memberships"]
    text = "source,target,weight\n" + "".join(f"{one},{other},{weight!r}\n" for one, other, weight in rows)
    job = service.run(service.upload(text, **options), method="leiden", params=params)
    result = f"/v1/jobs/{job['id']}/result"
    route = f"{result}/tables/memberships"
    assert service.get(f"{result}/contents") == {
        "attributes": [],
        "columns": [],
        "tables": [],
        "tables_on_request": ["memberships"],
    }
    # The first requests arrive together, before the table is there.
    with ThreadPoolExecutor(3) as threads:
        parquet, csv, page = threads.map(
            lambda format: service.http.get(route, params={"format": format, "page_size": 410}),
            ["parquet", "csv", "json"],
        )
    table = pq.read_table(io.BytesIO(parquet.content))
    assert len(table) > 420 and table.schema == expected.schema
    assert_same(table, expected)
    assert_same(pyarrow.csv.read_csv(io.BytesIO(csv.content)), expected)
    rest = service.get(route, page_token=page.json()["next_page_token"])
    assert page.json()["items"] + rest["items"] == table.to_pylist()
    asked = [row for row in table.to_pylist() if row["vertex"] in ("v7", "v399")]
    assert service.get(route, id=["v7", "v399", "nobody"])["items"] == asked
    assert until(lambda: not service.store.entries("uploads"))


def test_the_table_is_written_on_request_and_kept(service):
    job = service.run(service.upload(as_csv([row[:2] for row in rows_of()])), method="annealing")
    route = f"/v1/jobs/{job['id']}/result/tables"

    def files():
        filesystem, path = service.store.locate("results")
        filesystem.invalidate_cache()
        return filesystem.glob(f"{path}/{job['id']}.*/*memberships*", detail=True)

    assert not files()
    first, written = service.get(f"{route}/memberships"), files()
    assert service.get(f"{route}/memberships") == first and files() == written and len(written) == 1
    assert "memberships" in refusal(service.http.get(f"{route}/level_2_memberships"), 404)
    assert "table of vertices" in refusal(service.http.get(f"{route}/trace", params={"id": 1}), 422)


@pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)
def test_a_result_of_the_client_fetches_the_table_even_after_the_client_is_closed(service):
    graph = Graph.from_edges(rows_of())
    local = partition(graph, "leiden", resolution=0.2, levels=2)
    with Client(service.url) as client:
        remote = client.partition(graph, method="leiden", resolution=0.2, levels=2)
        tree = client.partition(graph, method="hierarchical")
        assert set(client.table(remote.job_id, "memberships", ids=["v3"])["vertex"].to_pylist()) == {"v3"}
        with pytest.raises(InputError, match="list of one or more"):
            client.table(remote.job_id, "memberships", ids=[])
        client.delete_job(tree.job_id)
    for name in ("memberships", "level_2_memberships"):
        assert_same(remote.tables[name], local.tables[name])
    assert pickle.loads(pickle.dumps(remote)).job_id == remote.job_id
    with pytest.raises(InputError, match="not the labels of"):
        recut(tree, 3).tables["memberships"]
    with pytest.raises(ServiceError, match=tree.job_id):
        tree.tables["memberships"]


@pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)
def test_submit_and_fetch_write_the_table_that_run_writes(service, tmp_path):
    (tmp_path / "g.csv").write_text(as_csv([row[:2] for row in rows_of()]))
    common, url = ("--table", "memberships", "--json", "--out"), ("--url", service.url)
    assert cutset("run", "g.csv", "-m", "leiden", *common, "a.csv", cwd=tmp_path).returncode == 0
    done = cutset("submit", "g.csv", "-m", "leiden", *common, "b.csv", *url, cwd=tmp_path)
    cutset("jobs", "fetch", json.loads(done.stdout)["job"], *common, "c.csv", *url, cwd=tmp_path)
    assert len({(tmp_path / f"{name}.memberships.csv").read_text() for name in "abc"}) == 1


@only_on("sqlite-disk")
def test_memberships_that_fit_no_worker_are_found_in_shards(launcher):
    service = launcher.serve(worker_memory="520MB")
    graph = LFRModel(vertices=140_000, overlapping=1000).sample().graph
    arcs, file = graph.to_scipy().tocoo(), io.BytesIO()
    upper = arcs.row < arcs.col
    pq.write_table(pyarrow.table({"source": arcs.row[upper], "target": arcs.col[upper]}), file)
    stored = service.upload(file.getvalue(), "lfr.parquet", wait=PATIENCE)
    job = service.run(stored, method="leiden", params={"effort": "fast"})
    assert job["summary"]["params"]["shards"] in (None, 1)
    assert rounds.bytes_in_one_process(graph.size, 1) > usable_bytes(520e6)
    with Client(service.url) as client:
        table = client.table(job["id"], "memberships")
    assert_same(table, partition(graph, "leiden", effort="fast").tables["memberships"])
    assert "killing worker" not in service.log.read_text()
