"""Odd requests and failures at the service's edges."""

from io import BytesIO
from uuid import uuid4

import httpx
import pytest
from typer.testing import CliRunner

from cutset.api.batches import BatchSpec
from cutset.api.jobs import JobSettings
from cutset.cli.main import app
from cutset.client.transport import Transport
from cutset.core.errors import LimitError
from cutset.service.dispatch import admission
from cutset.workers.storage.roots import lies_within


def test_align_to_names_a_job_as_initial_does():
    job = "job_" + "a" * 20
    plan = admission.plan_job(JobSettings(align_to={"job": job}))
    assert (plan.align_to_job, plan.align_to) == (job, None)


def test_pins_count_towards_the_size_of_a_batch(monkeypatch):
    monkeypatch.setattr(admission, "MAX_INITIAL_ROWS", 3)
    pins = [{"vertex": vertex, "community": 0} for vertex in "ab"]
    with pytest.raises(LimitError, match="pins"):
        admission.plan_batch(BatchSpec(graphs=["g", "h"], params={"pins": pins}), max_batch_size=9)


def test_a_source_is_recognised_however_it_is_spelt(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    source = f"{tmp_path}/a.csv"
    for spelling in (f"file://{source}", f"{tmp_path}/./a.csv", f"{tmp_path}/link/a.csv"):
        assert lies_within(spelling, source)
    assert not lies_within(f"{source}.csv", source)


@pytest.mark.parametrize("command", ["run", "submit"])
def test_the_vertex_table_is_not_overwritten(command, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("a,b\n")
    (nodes := tmp_path / "nodes.csv").write_text("id\na\nb\n")
    ran = CliRunner().invoke(app, [command, str(edges), "--vertices", str(nodes), "--out", str(nodes)])
    assert "would overwrite" in f"{ran.output}{ran.exception}"
    assert nodes.read_text() == "id\na\nb\n"


def test_a_download_that_is_cut_short_starts_again():
    def broken():
        yield b"a longer beginning"
        raise httpx.ReadError("reset")

    bodies = iter([broken(), b"whole"])
    mock = httpx.MockTransport(lambda _: httpx.Response(200, content=next(bodies)))
    transport = Transport("http://127.0.0.1", None, 5)
    transport._http = httpx.Client(base_url=transport.url, transport=mock)
    transport.download("/", file := BytesIO())
    assert file.getvalue() == b"whole"


def test_a_nul_in_an_import_report_does_not_stop_the_queue(service):
    graph = service.upload('{"source": "a", "target": "b", "x\\u0000": "y"}\n', "odd.jsonl")
    assert graph["state"] == "ready"
    assert service.run(graph)["state"] == "succeeded"


def test_an_unwritable_output_fails_its_job_at_once(service, outside):
    (blocker := outside / "out" / uuid4().hex).touch()
    job = service.finish(service.submit(service.upload(), output=f"{blocker}/a.csv"), "failed")
    assert job["error"].startswith(f"cannot write the output {blocker}/a.csv")
    assert "tried" not in job["error"]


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
