"""Metrics, logs and the commands that look after records."""

import json
import logging
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from cutset.cli.main import app
from cutset.workers.cluster.logs import JsonFormatter, TextFormatter, about
from tests.harness import ENDLESS, ring, until


def scrape(service):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return {
        (sample.name, *(sample.labels[name] for name in sorted(sample.labels))): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.fixture
def command(service):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, arguments, env={"CUTSET_URL": service.url}, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return run


def test_metrics_follow_the_jobs(service):
    graph, before = service.upload(ring()), scrape(service)
    done, endless = service.run(graph), service.submit(graph, **ENDLESS)
    service.computing(endless)
    assert scrape(service)["cutset_jobs", "running"] == 1
    service.cancel(endless)
    service.http.get(f"/v1/{uuid4().hex}")
    cancelled = "cutset_attempts_total", "job", "cancelled"
    after = until(lambda: (now := scrape(service))[cancelled] > before[cancelled] and now)
    for series in (
        ("cutset_jobs", "succeeded"),
        ("cutset_jobs", "cancelled"),
        ("cutset_attempts_total", "job", "succeeded"),
        ("cutset_job_duration_seconds_count", "leiden"),
        ("cutset_http_request_duration_seconds_count", "POST", "/v1/jobs/{job_id}/cancel", "200"),
        ("cutset_http_request_duration_seconds_count", "GET", "other", "404"),
    ):
        assert after[series] - before.get(series, 0) == 1, series
    assert (after["cutset_workers",], after["cutset_dispatcher_leading",]) == (2, 1)
    assert done["id"] not in str(after)


def test_a_job_can_be_followed_through_the_log_by_its_id(service):
    job = service.run(service.upload())["id"]
    service.expect(f"{job} finished")
    lines = [json.loads(line) for line in service.log.read_text().splitlines() if job in line]
    assert {(line["job"], line["message"], line.get("attempt")) for line in lines} == {
        (job, f"POST /v1/jobs 201 /v1/jobs/{job}", None),
        (job, f"{job} started", 1),
        (job, f"{job} finished", 1),
    }


def test_a_message_stays_one_line_and_names_its_attempt():
    record = logging.makeLogRecord({"msg": "bad id %s", "args": ("a\nERROR \x1b[2J",), "levelname": "INFO"})
    with about("job_1.2"):
        structured, plain = JsonFormatter().format(record), TextFormatter().format(record)
    assert structured.isprintable() and plain.isprintable() and "job_1.2" in plain
    assert json.loads(structured).items() >= {"job": "job_1", "attempt": 2, "level": "info"}.items()


def test_commands_list_show_cancel_and_delete(service, command):
    name = uuid4().hex
    graph = service.upload(ring(), name=name)
    done = service.run(graph, labels={"owner": name})["id"]
    batch = service.post("/v1/batches", {"graphs": [name], "name": name, "grid": {"seed": [1, 2]}, **ENDLESS})
    header, row = command("jobs", "list", "--label", f"owner={name}").splitlines()
    assert header.split()[:2] == ["ID", "STATE"] and row.split()[:4] == [done, "succeeded", name, "leiden"]
    assert "newest 2" in command("jobs", "list", "--graph", name, "--limit", "2")
    assert command("graphs", "show", name, "--json") == [graph]
    assert "summary.communities" in command("jobs", "show", done)
    first, second = command("jobs", "list", "--batch", batch["id"], "--json")
    assert "cancel it" in command("batches", "delete", batch["id"], status=1)
    assert "no job 'job_0'" in command("jobs", "cancel", "job_0", first["id"], status=1)
    service.finish(first, "cancelled")
    command("batches", "cancel", batch["id"])
    service.finish(second, "cancelled")
    assert command("batches", "list", "--name", name, "--json")[0]["state"] == "cancelled"
    command("batches", "delete", batch["id"])
    assert done in command("graphs", "delete", name, status=1)
    command("jobs", "delete", done)
    command("graphs", "delete", name)
    assert command("graphs", "list", "--name", name, "--json") == []


def test_commands_drive_a_schedule(service, command):
    name = service.upload(ring(), name=uuid4().hex)["name"]
    options = "--cron", "@yearly", "--graph", name, "-p", "k=5", "--set", "priority=3", "--json"
    (created,) = command("schedules", "create", name, *options)
    assert (created["params"], created["priority"]) == ({"k": 5}, 3)
    assert command("schedules", "suspend", name, "--json")[0]["next_run_at"] is None
    (run,) = command("schedules", "run", name, "--json")
    assert service.finish({"id": run["job"]})["summary"]["communities"] == 5
    assert run["job"] in command("schedules", "history", name)
    command("schedules", "set", name, *(f"{key}={json.dumps(value)}" for key, value in ENDLESS.items()))
    (run,) = command("schedules", "run", name, "--json")
    command("schedules", "cancel", name)
    service.finish({"id": run["job"]}, "cancelled")
    assert command("schedules", "resume", name, "--json")[0]["next_run_at"] == created["next_run_at"]
    assert name in command("schedules", "list")
    command("schedules", "delete", name)
    assert name not in command("schedules", "list")
