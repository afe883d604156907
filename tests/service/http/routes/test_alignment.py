"""Warm starts and alignment of jobs, and the latest result of a schedule."""

from uuid import uuid4

from cutset.api.jobs import JobSpec
from cutset.service import admission
from tests.harness import ENDLESS, refusal, ring
from tests.support import BARBELL

TRIANGLE = [(0, 1), (1, 2), (0, 2)]

SQUARE = [(u, v) for u in range(10, 14) for v in range(10, u)]


def stable_ids(service, result):
    return {row["vertex"]: row["stable_id"] for row in service.get(f"{result}/assignments")["items"]}


def test_a_job_follows_an_earlier_job_or_a_partition(service):
    first = service.run(service.upload())
    graph = service.upload([*BARBELL, *SQUARE])
    job = service.run(graph, params={"initial": first["id"]}, align_to=first["id"])
    result = f"/v1/jobs/{job['id']}/result"
    assert job["align_to_job"] == first["id"] and job["summary"]["alignment"]["added"] == 4
    assert service.get(f"{result}/vertices", id=3)["items"] == [{"vertex": 3, "community": 2, "stable_id": 1}]
    assert service.get(f"{result}/tables/changes")["items"] == [
        {"kind": "born", "before": [], "after": [2], "size": 4}
    ]
    assert [row["community"] for row in service.get(f"{result}/communities", stable_id=2)["items"]] == [0]
    assert service.get(f"{result}/communities/0")["members"][0]["stable_id"] == 2

    given = {
        "vertex": [0, 1, 2],
        "community": [0, 0, 0],
        "stable_id": [7, 7, 7],
        "next_stable_id": [20, 20, 20],
    }
    job = service.run(graph, method="annealing", align_to=given)
    assert set(stable_ids(service, f"/v1/jobs/{job['id']}/result").values()) == {7, 20, 21}
    for bad, status, cause in [
        ("lost", 404, "job 'lost'"),
        ({}, 422, "align_to must be"),
        (given | {"stable_id": [-1] * 3}, 422, "stable_id must be"),
        (given | {"stable_id": [10**30] * 3}, 422, "align_to"),
    ]:
        assert cause in refusal(
            service.http.post("/v1/jobs", json={"graph": graph["id"], "align_to": bad}), status
        )


def test_a_result_cannot_be_deleted_from_under_a_job_aligned_to_it(service):
    first = service.run(service.upload())
    second = service.submit(service.upload(ring()), **ENDLESS, align_to=first["id"])
    assert "is aligned to" in refusal(service.http.delete(f"/v1/jobs/{first['id']}"), 409)
    service.cancel(second)
    assert service.http.delete(f"/v1/jobs/{first['id']}").status_code == 204
    assert first["id"] in refusal(service.http.post(f"/v1/jobs/{second['id']}/retry"), 409)


def test_a_schedule_keeps_its_ids_and_its_latest_result_has_one_url(service):
    name = uuid4().hex
    service.upload(name=name)
    service.post(
        "/v1/schedules", {"name": name, "cron": "@daily", "graph": name, "suspend": True, "warm_start": True}
    )
    latest = f"/v1/schedules/{name}/result"
    assert "none of its runs" in refusal(service.http.get(latest), 409)
    assert "'lost'" in refusal(service.http.get("/v1/schedules/lost/result/communities"), 404)
    tags, seen = [], []
    for edges in (BARBELL, TRIANGLE, TRIANGLE + SQUARE):
        service.upload(edges, name=name)
        job = service.finish({"id": service.post(f"/v1/schedules/{name}/run")["job"]})
        response = service.http.get(latest, headers={"If-None-Match": ", ".join(tags)})
        assert response.json() == job["summary"]
        assert response.headers["content-location"] == f"/v1/jobs/{job['id']}/result"
        assert job["initial_job"] == job["align_to_job"]
        tags.append(response.headers["etag"])
        seen.append(set(stable_ids(service, latest).values()))
    assert seen == [{0, 1}, {0}, {0, 2}]
    assert service.http.get(latest, headers={"If-None-Match": tags[-1]}).status_code == 304
    assert service.post(f"{latest}/vertices", {"ids": [0]})["items"] == [
        {"vertex": 0, "community": 1, "stable_id": 0}
    ]
    service.http.patch(f"/v1/schedules/{name}", json={"align": False})
    assert (
        service.finish({"id": service.post(f"/v1/schedules/{name}/run")["job"]})["summary"]["alignment"]
        is None
    )
    service.http.delete(f"/v1/schedules/{name}")


def test_align_to_names_a_job_as_initial_does():
    job = "job_" + "a" * 20
    plan = admission.plan_job(JobSpec(graph="graph", align_to={"job": job}))
    assert (plan.align_to_job, plan.align_to) == (job, None)
