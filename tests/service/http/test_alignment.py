"""Warm starts, alignment, subgraphs and a schedule's latest result, over HTTP and from the commands."""

import json
from uuid import uuid4

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from cutset.cli.main import app
from tests.harness import ENDLESS, refusal, ring
from tests.support import BARBELL, as_csv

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


def test_a_community_becomes_a_graph_to_cluster_further(service):
    job = service.run(service.upload([*BARBELL, *SQUARE]), params={"resolution": 0.1})
    path = f"/v1/jobs/{job['id']}/result/communities"
    graph, again = (
        service.http.post(f"{path}/0/subgraph?wait=60", headers={"Idempotency-Key": job["id"]}).json()
        for _ in range(2)
    )
    assert graph == again and graph["parent"] == {"job": job["id"], "community": 0}
    assert (graph["state"], graph["vertices"], graph["edges"]) == ("ready", 6, 7)
    assert "community 2" in refusal(service.http.post(f"{path}/2/subgraph"), 404)
    service.http.delete(f"/v1/graphs/{job['graph']}?cascade=true")
    assert service.run(graph)["summary"]["modularity"] == pytest.approx(5 / 14)


@pytest.mark.parametrize("command", ["run", "submit"])
def test_the_commands_align_and_write_further_columns(service, tmp_path, monkeypatch, command):
    def cutset(edges, *arguments):
        (tmp_path / "graph.csv").write_text(as_csv(edges))
        ran = CliRunner().invoke(
            app, [command, "graph.csv", "--json", *arguments], env={"CUTSET_URL": service.url}
        )
        assert ran.exit_code == 0, (ran.output, ran.exception)
        return json.loads(ran.stdout)

    monkeypatch.chdir(tmp_path)
    first = cutset(BARBELL, "--out", "last.csv")
    cutset(TRIANGLE, "--align-to", first.get("job", "last.csv"), "--out", "last.csv")
    following = (
        "-p",
        "initial=last.csv",
        "--align-to",
        "last.csv",
        "--out",
        "last.csv",
        "--changes",
        "changes.json",
    )
    summary = cutset(TRIANGLE + SQUARE, *following)
    assert (tmp_path / "last.csv").read_text().splitlines()[::7] == [
        "vertex,community,stable_id,next_stable_id",
        "13,0,2,3",
    ]
    assert json.loads((tmp_path / "changes.json").read_text()) == {
        "alignment": summary["alignment"],
        "changes": [{"kind": "born", "before": [], "after": [2], "size": 4}],
        "moved": [],
    }
    for arguments, more in [
        (["-m", "fiedler"], []),
        (["-m", "fiedler", "--column", "vector"], ["vector"]),
        (["-p", "levels=2"], ["level_2"]),
    ]:
        cutset(BARBELL, *arguments, "--out", "out.parquet")
        assert pq.read_schema(tmp_path / "out.parquet").names == ["vertex", "community", *more]
    arguments = [command, "graph.csv", "--column", "typo", "--out", "kept.parquet"]
    ran = CliRunner().invoke(app, arguments, env={"CUTSET_URL": service.url})
    assert ran.exit_code == 1 and "unknown column 'typo'" in ran.stderr
    assert len(pq.read_table(tmp_path / "kept.parquet")) == 6
