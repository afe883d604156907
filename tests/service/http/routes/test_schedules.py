"""Creating, changing and running schedules over HTTP."""

import json
from datetime import datetime, timedelta
from time import time
from uuid import uuid4

import pytest

from cutset.api.schedules import ScheduleSpec
from cutset.io import read_assignment
from cutset.workers.storage.roots import lies_within
from tests.harness import ENDLESS, only_on, refusal, ring, until
from tests.support import BARBELL, as_csv

EACH_SECOND = "* * * * * *"


def create(service, **spec):
    return f"/v1/schedules/{service.post('/v1/schedules', {'cron': '@yearly', **spec})['id']}"


def run_now(service, path, state="succeeded"):
    return service.finish({"id": service.post(f"{path}/run")["job"]}, state)


def test_each_run_reads_its_source_afresh_and_writes_its_output(service, outside):
    source, out = outside / "in" / f"{uuid4().hex}.csv", outside / "out" / uuid4().hex
    path = create(service, source=str(source), options={"directed": True}, output=f"{out}/{{date}}.csv")
    assert "no such file" in run_now(service, path, "failed")["error"]
    for edges, vertices in ((BARBELL, 6), (ring(3, 4), 12)):
        source.write_text(as_csv(edges))
        job = run_now(service, path)
        assert (job["summary"]["vertices"], job["summary"]["directed"]) == (vertices, True)
        assert read_assignment(max(out.iterdir())).num_rows == vertices
    runs = service.get(f"{path}/runs")["items"]
    assert [run["state"] for run in runs] == ["succeeded", "succeeded", "failed"]
    assert "no such file" in runs[-1]["reason"]
    assert service.get(path)["latest_job"] == job["id"] == runs[0]["job"]
    assert len(service.get("/v1/jobs", schedule=job["schedule"])["items"]) == 3
    assert service.http.delete(path, params={"cascade": True}).status_code == 204
    refusal(service.http.get(f"/v1/graphs/{job['graph']}"), 404)


def test_timed_runs_take_the_newest_graph_of_a_name(service):
    name = uuid4().hex
    service.upload(name=name)
    path = create(service, cron=EACH_SECOND, graph=name, name=name, keep_runs=1)
    first = until(lambda: service.get(path)["latest_job"])
    newer = service.upload(ring(3, 4), name=name)
    until(lambda: service.get("/v1/jobs", graph=newer["id"], state="succeeded")["items"])
    assert service.post(f"/v1/schedules/{name}/suspend")["next_run_at"] is None
    until(lambda: len(service.get("/v1/jobs", schedule=name)["items"]) == 1)
    refusal(service.http.get(f"/v1/jobs/{first}"), 404)
    (last,) = service.get("/v1/jobs", schedule=name)["items"]
    assert service.http.delete(path).status_code == 204
    assert len(service.labels(service.finish(last))) == 12


def test_run_now_follows_the_policy_and_is_safe_to_repeat(service):
    path = create(service, graph=service.upload(ring())["id"], **ENDLESS)
    key = {"Idempotency-Key": uuid4().hex}
    first, again = (service.http.post(f"{path}/run", headers=key).json() for _ in range(2))
    assert first["job"] == again["job"]
    assert first["job"] in refusal(service.http.post(f"{path}/run"), 409)
    changed = service.http.patch(path, json={"concurrency_policy": "replace"}).json()
    assert (changed["cron"], changed["method"]) == ("@yearly", "annealing")
    second = service.post(f"{path}/run")
    service.finish({"id": first["job"]}, "cancelled")
    service.cancel({"id": second["job"]})


@pytest.mark.parametrize(
    ("spec", "status", "cause"),
    [
        ({"cron": "daily"}, 422, "@daily"),
        ({"time_zone": "Paris"}, 422, "unknown time zone"),
        ({"timezone": "UTC"}, 422, "did you mean 'time_zone'"),
        ({"params": {"resolutoin": 1}}, 422, "did you mean 'resolution'"),
        ({"graph": None}, 422, "either `graph` or `source`"),
        ({"graph": "never uploaded"}, 404, "no graph"),
        ({"graph": None, "source": "/elsewhere/a.csv"}, 403, "CUTSET_SOURCE_ROOTS"),
        ({"output": "/elsewhere/a.csv"}, 403, "CUTSET_OUTPUT_ROOTS"),
        ({"output": "/a/{day}.csv"}, 422, "not {day}"),
        ({"graph": None, "source": "/a/b.csv", "output": "/a/b.csv"}, 422, "over the source"),
    ],
)
def test_a_schedule_that_could_never_run_is_refused(service, spec, status, cause):
    body = {"cron": "@daily", "graph": service.upload()["id"], **spec}
    assert cause in refusal(service.http.post("/v1/schedules", json=body), status)


@only_on("postgresql-s3")
def test_each_time_is_accounted_for_once_across_replicas_and_a_crash(launcher):
    first, second = launcher.serve(workers=1), launcher.serve(workers=1)
    path = create(first, cron=EACH_SECOND, graph=first.upload()["id"], concurrency_policy="allow")
    until(lambda: len(second.get(f"{path}/runs")["items"]) >= 3)
    first.kill()
    second.kill()
    # The latest missed time is run, so two must pass for one to be skipped.
    two_missed = time() + 2
    until(lambda: time() > two_missed)
    third = launcher.serve(workers=1)
    until(lambda: third.get(f"{path}/runs", state="skipped")["items"])
    third.post(f"{path}/suspend")
    runs = third.get(f"{path}/runs", order="oldest", page_size=1000)["items"]
    expected = datetime.fromisoformat(runs[0]["scheduled_at"])
    for run in runs:
        assert datetime.fromisoformat(run["scheduled_at"]) == expected
        expected += timedelta(seconds=run["fire_times"])
    started = {third.finish({"id": run["job"]})["id"] for run in runs if run["job"]}
    assert started == {job["id"] for job in third.get("/v1/jobs", page_size=1000)["items"]}


def test_awkward_values_in_any_field_are_stored_or_refused(service):
    graph = service.upload()["id"]
    path = create(service, graph=graph, suspend=True)
    values = [None, "", "\0", "\ud800", "9" * 500, 2**70, -1, 1e308, True, [], {"a": "\0"}, {"a": "\ud800"}]
    changes = [{name: value} for name in ScheduleSpec.model_fields if name != "suspend" for value in values]
    changes += [{"params": {"pins": [value]}} for value in ("\0", "\ud800")]
    for change in changes:
        headers = {"Content-Type": "application/json"}
        response = service.http.patch(path, content=json.dumps(change), headers=headers)
        assert response.status_code < 500, (change, response.text)
        assert service.http.get("/v1/schedules", params={"label": "a=b"}).status_code == 200, change
    assert service.get(path)["graph"] == graph
    service.http.delete(path)


def test_a_source_is_recognised_however_it_is_spelt(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    source = f"{tmp_path}/a.csv"
    for spelling in (f"file://{source}", f"{tmp_path}/./a.csv", f"{tmp_path}/link/a.csv"):
        assert lies_within(spelling, source)
    assert not lies_within(f"{source}.csv", source)


def test_a_schedule_outlives_the_job_that_it_began_from(service):
    first = service.run(graph := service.upload())
    spec = {"cron": "@yearly", "graph": graph["id"], "align_to": first["id"], "labels": {"stage": "old"}}
    assert service.http.post("/v1/schedules", json={**spec, "name": "a/b"}).status_code == 422
    schedule = service.post("/v1/schedules", spec)["id"]
    service.finish({"id": service.http.post(f"/v1/schedules/{schedule}/run").json()["job"]})
    assert service.http.delete(f"/v1/jobs/{first['id']}").is_success
    assert service.http.patch(f"/v1/schedules/{schedule}", json={"labels": {"stage": "new"}}).is_success
    assert service.get("/v1/schedules", label="stage=old")["items"] == []
    assert [item["id"] for item in service.get("/v1/schedules", label="stage=new")["items"]] == [schedule]
    assert service.http.delete(f"/v1/schedules/{schedule}").is_success
