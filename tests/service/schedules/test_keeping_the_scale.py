"""`auto` as the service's default, and how one run hands its scale on to the next."""

import csv
from uuid import uuid4

import pytest

from cutset.client import Client
from cutset.core import Graph, partition
from tests.harness import refusal, ring
from tests.support import random_edges


def test_auto_is_the_default_of_every_request(service):
    graph = service.upload(ring())["id"]
    batch = service.finish(service.post("/v1/batches", {"graphs": [graph]}))
    schedule = service.post("/v1/schedules", {"graph": graph, "cron": "@yearly", "suspend": True})
    records = [
        service.run({"id": graph}),
        service.post("/v1/estimates", {"graph": graph}),
        *service.get("/v1/jobs", batch=batch["id"])["items"],
        schedule,
    ]
    assert [record["method"] for record in records] == ["auto"] * 4
    service.http.delete(f"/v1/schedules/{schedule['id']}")


@pytest.mark.parametrize("warm_start", [False, True])
def test_each_run_follows_the_latest_and_its_parameters_repeat_it(service, warm_start):
    name = uuid4().hex
    route, jobs = f"/v1/schedules/{name}", []
    service.upload(ring(), name=name)
    spec = {"name": name, "graph": name, "cron": "@yearly", "suspend": True, "warm_start": warm_start}
    service.post("/v1/schedules", spec)
    for edges in (ring(), ring(41), random_edges()):
        service.upload(edges, name=name)
        jobs.append(job := service.finish({"id": service.post(f"{route}/run")["job"]}))
        initial = service.labels(jobs[-2]) if job["initial_job"] else None
        again = partition(Graph.from_edges(edges), initial=initial, **job["params"])
        assert service.labels(job) == dict(zip(again.ids.tolist(), again.labels.tolist(), strict=True))
    chosen = [job["summary"]["details"]["resolution"] for job in jobs]
    assert [job["params"]["previous_resolution"] for job in jobs] == [None, *chosen[:2]]
    assert chosen[0] == chosen[1]
    runs, timeline = (
        service.get(f"{route}/{part}", order="oldest")["items"] for part in ("runs", "timeline/0")
    )
    for entries in (runs, timeline):
        assert [entry["resolution"] for entry in entries] == chosen
        assert [entry["significant"] for entry in entries] == [True, True, False]
    assert [run["warnings"] for run in runs] == [[], [], jobs[2]["summary"]["warnings"]]

    service.http.patch(route, json={"method": "leiden", "params": {"resolution": 2}})
    service.finish({"id": service.post(f"{route}/run")["job"]})
    assert {"resolution": 2, "significant": None}.items() <= service.get(route)["last_run"].items()
    service.http.delete(route)


def test_a_warm_start_follows_a_job_or_a_summary_unless_told_otherwise(service):
    graph = service.upload(ring())
    first = service.run(graph, params={"resolution": 3.25})
    lists = {"vertex": [0, 1], "community": [0, 0]}
    for params, expected in (
        ({"initial": first["id"]}, 3.25),
        ({"initial": first["id"], "previous_resolution": 5}, 5),
        ({"initial": {**lists, "summary": first["summary"]}}, 3.25),
        ({"initial": {"summary": 0, "1": 0}}, None),
    ):
        assert service.run(graph, params=params)["params"]["previous_resolution"] == expected
    details = ({"resolution": value, "significant": True} for value in (-1, "high", [1]))
    for summary in ({}, *(first["summary"] | {"details": each} for each in details)):
        spec = {"graph": graph["id"], "params": {"initial": {**lists, "summary": summary}}}
        refusal(service.http.post("/v1/jobs", json=spec), 422)


def test_the_client_sends_the_summary_of_a_local_result(service):
    graph = Graph.from_edges(ring())
    earlier = partition(graph, resolution=3.25)
    with Client(service.url) as client:
        remote = client.partition(graph, initial=earlier, progress=False)
    local = partition(graph, initial=earlier)
    assert remote.summary.params == local.summary.params and (remote.labels == local.labels).all()
    assert remote.summary.params["previous_resolution"] == 3.25


@pytest.mark.slow_on_s3
def test_an_output_has_the_columns_that_are_asked_for(service, outside):
    graph, name = service.upload(ring()), uuid4().hex
    path = outside / "out" / f"{name}.csv"
    spec = {"output": str(path), "output_columns": ["confidence"]}

    def check(job):
        assert service.finish(job)["output_columns"] == ["confidence"]
        rows = list(csv.DictReader(path.read_text().splitlines()))
        assert len(rows) == 240 and all(0 <= float(row["confidence"]) <= 1 for row in rows)
        path.unlink()

    check(service.submit(graph, **spec))
    check(service.submit(graph, params={"shards": 2, "effort": "fast"}, **spec))
    service.post("/v1/schedules", {"name": name, "graph": graph["id"], "cron": "@yearly", **spec})
    check({"id": service.post(f"/v1/schedules/{name}/run")["job"]})
    service.http.delete(f"/v1/schedules/{name}")
    assert "confidence" in service.finish(service.submit(graph, method="leiden", **spec), "failed")["error"]
    alone = {"graph": graph["id"], "output_columns": ["all"]}
    assert "there is none" in refusal(service.http.post("/v1/jobs", json=alone), 422)


def test_a_batch_s_table_has_what_auto_chose(service):
    graphs = [service.upload(edges)["id"] for edges in (ring(), random_edges())]
    batch = service.finish(service.post("/v1/batches", {"graphs": graphs, "methods": ["auto", "leiden"]}))
    rows = service.get(f"/v1/batches/{batch['id']}/results")["items"]
    assert [row["significant"] for row in rows] == [True, None, False, None]
    assert [row["resolution"] for row in rows] == [None, 1, None, 1]
    for row in rows:
        summary = service.get(f"/v1/jobs/{row['job']}/result")
        assert row["chosen_resolution"] == summary["details"].get("resolution")
        assert row["warnings"] == next(iter(summary["warnings"]), None)
