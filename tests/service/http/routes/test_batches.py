"""Batches over HTTP: their jobs, their order and their results."""

import csv
import io
from uuid import uuid4

import pyarrow.parquet as pq
import pytest

from cutset.client import Client, ServiceError
from tests.harness import ENDLESS, refusal, ring, until
from tests.support import BARBELL, as_csv, cutset


def test_a_batch_is_graphs_times_methods_times_the_grid(service):
    good, bad = service.upload(name="=good", wait=0), service.upload("a,b,-1\n", wait=0)
    spec = {
        "graphs": [good["id"], bad["id"]],
        "methods": ["leiden", {"method": "annealing", "params": {"restarts": 2}}],
        "grid": {"resolution": [0.1, 1, 5]},
    }
    batch = service.finish(service.post("/v1/batches", spec), "failed")
    assert (batch["jobs"], batch["counts"]["succeeded"], batch["counts"]["failed"], batch["done"]) == (
        12,
        6,
        6,
        1,
    )

    path = f"/v1/batches/{batch['id']}/results"
    rows = service.get(path)["items"]
    assert [(row["method"], row["resolution"], row["communities"]) for row in rows[:6]] == [
        (method, *point) for method in ("leiden", "annealing") for point in ((0.1, 1), (1, 2), (5, 6))
    ]
    assert rows[1]["modularity"] == pytest.approx(5 / 14)
    assert all("failed to import" in row["error"] for row in rows[6:])
    assert (
        pq.read_table(io.BytesIO(service.http.get(path, params={"format": "parquet"}).content)).to_pylist()
        == rows
    )
    text = service.http.get(path, params={"format": "csv"}).text
    assert next(csv.DictReader(io.StringIO(text)))["graph_name"] == "'=good"

    assert service.post(f"/v1/batches/{batch['id']}/retry")["counts"] == batch["counts"]
    assert batch in service.get("/v1/batches", state="failed")["items"]
    assert service.http.delete(f"/v1/batches/{batch['id']}").status_code == 204
    assert service.get("/v1/jobs", batch=batch["id"])["items"] == []
    assert not [name for name in service.files() if rows[0]["job"] in name]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"grid": {"resolution": [1, -1]}}, "resolution=-1"),
        ({"grid": {"resolution": []}}, "grid.resolution"),
        ({"grid": {"seed": ["a"]}}, "seed"),
        ({"grid": {"resolution": [1]}, "params": {"resolution": 2}}, "both"),
        ({"grid": {name: list(range(1000)) for name in "abc"}}, "1,000,000,000 jobs"),
        ({"methods": ["leiden", "louvain"]}, "louvain"),
        ({"methods": [{"metod": "leiden"}]}, "methods.0: unknown field 'metod'"),
        ({"methods": ["leiden"], "method": "leiden"}, "not both"),
    ],
)
def test_a_malformed_batch_records_nothing(service, spec, cause):
    graph = service.upload()
    assert cause in refusal(service.http.post("/v1/batches", json={"graphs": [graph["id"]], **spec}), 422)
    assert service.get("/v1/jobs", graph=graph["id"])["items"] == []


def test_priority_and_turns_decide_the_order(service):
    graph, small = service.upload(ring()), service.upload()
    blockers = [service.computing(service.submit(graph, **ENDLESS)) for _ in range(2)]
    batch = service.post("/v1/batches", {"graphs": [small["id"]], "grid": {"seed": list(range(200))}})
    low, lone, high = (service.submit(small, priority=priority) for priority in (-1, 0, 1))
    service.cancel(blockers[0])
    low, lone, high = map(service.finish, (low, lone, high))
    service.cancel(blockers[1])

    members = service.get("/v1/jobs", batch=service.finish(batch)["id"], page_size=1000)["items"]
    starts = sorted(job["started_at"] for job in members)
    assert high["started_at"] < min(starts[0], lone["started_at"])
    assert lone["started_at"] < starts[-1] < low["started_at"]
    assert len(set(starts)) < len(starts) / 4, "small jobs share tasks"


def test_a_cancelled_batch_can_be_taken_up_again(service):
    graph = service.upload(ring())
    spec = {"graphs": [graph["id"]], **ENDLESS, "grid": {"seed": [1, 2, 3]}}
    headers = {"Idempotency-Key": uuid4().hex}
    batch, again = (service.http.post("/v1/batches", json=spec, headers=headers).json() for _ in range(2))
    path = f"/v1/batches/{batch['id']}"
    assert again["id"] == batch["id"]
    for _ in range(2):
        until(lambda: service.get(path)["counts"]["running"] == 2)
        refusal(service.http.delete(path), 409)
        service.post(f"{path}/cancel")
        assert service.finish(batch, "cancelled")["counts"]["cancelled"] == 3
        assert service.post(f"{path}/retry")["counts"]["queued"] == 3
    service.post(f"{path}/cancel")
    service.finish(batch, "cancelled")


def test_the_client_raises_the_service_s_own_words(service, tmp_path):
    (tmp_path / "b.csv").write_text(as_csv(BARBELL))
    with Client(service.url) as client:
        (graph,) = client.upload([tmp_path / "b.csv"])
        job = client.wait(client.submit(graph.id, seed=1).id)
        assert client.assignments(job.id).to_pydict() == {
            "vertex": [*range(6)],
            "community": [0, 0, 0, 1, 1, 1],
        }
        with pytest.raises(ServiceError, match="did you mean 'leiden'") as raised:
            client.submit(graph.id, method="lieden")
    assert raised.value.status == 422


def test_results_are_fetched_by_job(service, tmp_path):
    job = service.run(service.upload())["id"]
    done = cutset("jobs", "fetch", "job_0", job, "--out", tmp_path, "--url", service.url)
    assert done.returncode == 1 and "there is no job 'job_0'" in done.stderr and "0.357143" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == [f"{job}.parquet"]
    assert pq.read_table(tmp_path / f"{job}.parquet")["community"].to_pylist() == [0, 0, 0, 1, 1, 1]
