"""The metrics and the log."""

import json
import logging
from uuid import uuid4

from prometheus_client.parser import text_string_to_metric_families

from cutset.workers.logs import JsonFormatter, TextFormatter, about
from tests.harness import ENDLESS, ring, until


def scrape(service):
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return {
        (sample.name, *(sample.labels[name] for name in sorted(sample.labels))): sample.value
        for family in families
        for sample in family.samples
    }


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
        ("cutset_job_duration_seconds_count", "auto"),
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
