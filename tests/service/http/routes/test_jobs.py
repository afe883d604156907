"""Running, following and cancelling jobs over HTTP."""

import csv
import io
import json
from uuid import uuid4

import networkx as nx
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, partition
from cutset.core.methods.registry import METHODS
from cutset.io import read_assignment
from tests.harness import ENDLESS, refusal, ring, until
from tests.support import BARBELL

KARATE = list(nx.karate_club_graph().edges())


def in_process(edges, method="leiden", **options):
    result = partition(Graph.from_edges(edges), method, **options)
    return dict(zip(result.ids.tolist(), result.labels.tolist(), strict=True)), result.summary


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if "undirected" in method.takes])
def test_each_method_gives_the_labels_of_the_library(service, method):
    job = service.run(service.upload(KARATE, wait=0), method=method, seed=3)
    labels, summary = service.labels(job), service.get(f"/v1/jobs/{job['id']}/result")
    expected, expected_summary = in_process(KARATE, method, seed=3)
    assert labels == expected
    assert (summary["params"], summary["tasks"]) == (expected_summary.params, expected_summary.tasks)
    groups = nx.utils.groups(labels).values()
    assert summary["modularity"] == pytest.approx(nx.community.modularity(nx.Graph(KARATE), groups))


@pytest.mark.parametrize("method", ["annealing", "spectral-modularity"])
def test_a_lone_job_spreads_over_the_workers(service, method):
    edges = ring() if method == "annealing" else ring(64, 50)
    job = service.run(service.upload(edges), method=method)
    assert job["workers"] == 2 and job["summary"]["tasks"] > 2
    assert service.labels(job) == in_process(edges, method, threads=2)[0]


def test_a_short_job_runs_its_tasks_on_one_worker_with_the_same_labels(launcher):
    service, edges = launcher.serve(spread_from_seconds=10), ring(64, 50)
    job = service.run(service.upload(edges), method="fiedler")
    assert job["workers"] == 1 and job["summary"]["tasks"] > 2
    assert service.labels(job) == in_process(edges, "fiedler", threads=2)[0]


def test_a_large_graph_is_mapped_once_for_all_workers_and_forgotten_with_it(service):
    edges = ring(800, 20)
    graph = service.upload(edges)
    jobs = [service.submit(graph, seed=seed) for seed in range(3)]
    for seed, job in enumerate(jobs):
        assert service.labels(service.finish(job)) == in_process(edges, "auto", seed=seed)[0]
    cache = service.log.parent / "data" / "scratch" / "dask-scratch-space" / "graphs"
    assert len(list(cache.glob(f"{graph['id']}*/indices.npy"))) == 1
    service.http.delete(f"/v1/graphs/{graph['id']}", params={"cascade": True})
    until(lambda: not list(cache.glob(f"{graph['id']}*")))


def test_assignments_keep_ids_in_every_format(service, tmp_path):
    ids = ["007", "7", "=1+1", "<b>", "東京", str(2**63)]
    job = service.run(service.upload([(ids[u], ids[v]) for u, v in BARBELL]))
    path = f"/v1/jobs/{job['id']}/result/assignments"
    labels = service.labels(job)
    assert sorted(map(sorted, nx.utils.groups(labels).values())) == sorted([sorted(ids[:3]), sorted(ids[3:])])

    table = pq.read_table(io.BytesIO(service.http.get(path, params={"format": "parquet"}).content))
    assert table.to_pydict() == {"vertex": list(labels), "community": list(labels.values())}
    for exact, formula in ((False, "'=1+1"), (True, "=1+1")):
        response = service.http.get(path, params={"format": "csv", "exact": exact})
        assert formula in [row["vertex"] for row in csv.DictReader(io.StringIO(response.text))]
        (tmp_path / "out.csv").write_bytes(response.content)
        assert read_assignment(tmp_path / "out.csv")["vertex"].to_pylist() == list(labels)

    first = service.get(path, format="json", page_size=4)
    rest = service.get(path, format="json", page_size=4, page_token=first["next_page_token"])
    assert first["items"] + rest["items"] == table.to_pylist() and rest["next_page_token"] is None


@pytest.mark.parametrize(
    ("spec", "status", "cause"),
    [
        ({"method": "lieden"}, 422, "did you mean 'leiden'"),
        ({"params": {"resolutoin": 1}}, 422, "did you mean 'resolution'"),
        ({"params": {"resolution": -1}}, 422, "resolution"),
        ({"sede": 1}, 422, "did you mean 'seed'"),
        ({"seed": -1}, 422, "seed"),
        ({"seed": True}, 422, "seed"),
        ({"method": "annealing", "params": {"k": 7}}, 422, "6 vertices"),
        ({"params": {"initial": [1, 2]}}, 422, "initial must be"),
        ({"params": {"initial": {"\ud800": 1}}}, 422, ""),
        ({"params": {"initial": "job_absent"}}, 404, "job_absent"),
        ({"graph": "absent"}, 404, "absent"),
        ({"labels": {"a b": "c"}}, 422, "labels"),
        ({"output": "/elsewhere/a.csv"}, 403, "CUTSET_OUTPUT_ROOTS"),
    ],
)
def test_a_bad_job_is_refused_with_its_cause(service, spec, status, cause):
    graph = service.upload()
    body = json.dumps({"graph": graph["id"], **spec})
    response = service.http.post("/v1/jobs", content=body, headers={"content-type": "application/json"})
    assert cause in refusal(response, status)
    assert service.get("/v1/jobs", graph=graph["id"])["items"] == []


def test_an_initial_partition_is_a_mapping_or_an_earlier_job(service):
    graph = service.upload(KARATE)
    start = {vertex: vertex % 3 for vertex in range(1, 40)}
    expected, summary = in_process(KARATE, "auto", initial=start)
    for initial in (start, {"vertex": list(start), "community": list(start.values())}):
        first = service.run(graph, params={"initial": initial})
        assert (service.labels(first), first["summary"]["details"]) == (expected, summary.details)
    for method, initial in (("leiden", first["id"]), ("annealing", {"job": first["id"]})):
        second = service.run(graph, method=method, params={"initial": initial})
        assert second["initial_job"] == first["id"]
        assert service.labels(second) == in_process(KARATE, method, initial=expected)[0]


def test_a_result_can_also_go_to_an_output_uri(service, outside):
    target = outside / "out" / uuid4().hex / "labels.parquet"
    job = service.run(service.upload(), output=str(target))
    assert pq.read_table(target)["community"].to_pylist() == list(service.labels(job).values())
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("restarts", [1, 4])
def test_cancelling_frees_the_workers(service, restarts):
    graph = service.upload(ring())
    spec = {**ENDLESS, "params": {**ENDLESS["params"], "restarts": restarts}}
    running = [service.computing(service.submit(graph, **spec)) for _ in range(2 if restarts == 1 else 1)]
    path = f"/v1/jobs/{running[0]['id']}"
    assert "it is running" in refusal(service.http.get(f"{path}/result"), 409)
    assert "cancel it" in refusal(service.http.delete(path), 409)
    refusal(service.http.post(f"{path}/retry"), 409)
    assert service.get(path, wait=0.2)["state"] == "running"
    if restarts == 1:
        queued = service.submit(graph)
        assert service.post(f"/v1/jobs/{queued['id']}/cancel")["state"] == "cancelled"
    for job in running:
        service.cancel(job)
    assert service.run(graph, method="annealing")["workers"] == 2
    assert not [name for name in service.files() if running[0]["id"] in name]
    if restarts == 1:
        assert service.finish(service.post(f"/v1/jobs/{queued['id']}/retry"))["id"] == queued["id"]


def test_an_estimate_takes_the_components_from_the_import(service):
    path = [(vertex, vertex + 1) for vertex in range(40_000)]
    for wait in (0, 30):
        job = service.run(service.upload(path, wait=wait), method="girvan-newman", params={"k": 2})
        assert job["summary"]["cut"] == 1


def test_a_timeout_fails_the_job(service):
    job = service.finish(service.submit(service.upload(ring()), **ENDLESS, timeout=0.5), "failed")
    assert job["error"] == "it ran past its timeout of 0.5 s"


def test_events_follow_a_job_to_its_end(service):
    job = service.submit(service.upload(ring()), **ENDLESS)
    seen = []
    with service.http.stream("GET", f"/v1/jobs/{job['id']}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        for line in response.iter_lines():
            if line.startswith("data:"):
                seen.append(json.loads(line.removeprefix("data:"))["state"])
                if seen[-1] == "running":
                    service.post(f"/v1/jobs/{job['id']}/cancel")
    assert "running" in seen and seen[-1] == "cancelled"
    refusal(service.http.get("/v1/jobs/absent/events"), 404)


def test_a_repeated_request_creates_one_job(service):
    graph, headers = service.upload(), {"Idempotency-Key": uuid4().hex}
    first, second, other = (
        service.http.post("/v1/jobs", json={"graph": graph["id"], "seed": seed}, headers=headers)
        for seed in (1, 1, 2)
    )
    assert first.headers["location"] == second.headers["location"] == f"/v1/jobs/{first.json()['id']}"
    refusal(other, 422)
    assert len(service.get("/v1/jobs", graph=graph["id"])["items"]) == 1
    service.finish(first.json())


def test_a_name_means_the_newest_graph(service):
    name = f"night/{uuid4().hex}?'"
    service.upload(name=name)
    newest = service.upload(KARATE, name=name)
    job = service.finish(service.post("/v1/jobs", {"graph": name, "labels": {"night": "a=b"}}))
    assert (job["graph"], job["summary"]["vertices"]) == (newest["id"], 34)
    assert service.get("/v1/jobs", graph=name, label="night=a=b", state="succeeded")["items"] == [job]
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert not [name for name in service.files() if job["id"] in name]


def test_methods_and_estimates_come_from_the_registry(service):
    assert [method["name"] for method in service.get("/v1/methods")["items"]] == list(METHODS)
    assert service.get("/v1/methods/leiden")["params"]["properties"]["resolution"]["default"] == 1
    small = service.post("/v1/estimates", {"graph": service.upload()["id"]})
    huge = service.post("/v1/estimates", {"graph": {"vertices": 10**10, "edges": 10**12}})
    assert small["fits"] and 0 < small["memory_bytes"] < small["available_bytes"] < huge["memory_bytes"]
    assert not huge["fits"] and "GB of memory" in huge["refusal"]


def test_an_unwritable_output_fails_its_job_at_once(service, outside):
    (blocker := outside / "out" / uuid4().hex).touch()
    job = service.finish(service.submit(service.upload(), output=f"{blocker}/a.csv"), "failed")
    assert job["error"].startswith(f"cannot write the output {blocker}/a.csv")
    assert "tried" not in job["error"]
