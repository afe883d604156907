"""Each way of ending puts one message into the outbox, in the same commit, and counts in the metrics."""

from datetime import datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cutset.service.operations.backup import back_up, restore
from cutset.service.records.common import now
from cutset.service.records.queue import recover
from cutset.service.records.tables import graphs, jobs, possible_endings, schedules
from cutset.service.schedules.loop import ScheduleLoop
from tests.harness import only_on


def end(replica, state, *which):
    replica.execute(jobs.update().where(jobs.c.state == "queued", *which).values(state=state))


def fire(replica, schedule, missed=timedelta()):
    upcoming = datetime.fromisoformat(replica.http.get(f"/v1/schedules/{schedule}").json()["next_run_at"])
    ScheduleLoop(replica.backend, lambda _: upcoming + missed).step()


def totals(replica):
    families = text_string_to_metric_families(replica.http.get("/metrics").text)
    return {
        sample.name.removeprefix("cutset_schedule_"): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("name") == "nightly"
    }


def test_a_job_sends_each_time_that_it_ends_however_it_does(replica, receiver):
    graph, url = replica.graph(), receiver.new_url()
    job, silent = (replica.post("jobs", graph=graph, notify=notify)["id"] for notify in (url, None))
    assert replica.types() == []
    for one in (job, job, silent):
        replica.post(f"jobs/{one}/cancel")
    assert replica.types() == ["job.cancelled"]
    replica.post(f"jobs/{job}/retry")
    replica.execute(jobs.update().where(jobs.c.id == job).values(state="cancelling"))
    assert replica.types() == ["job.cancelled"]
    with replica.database.write() as connection:
        recover(connection, ())
    replica.post(f"jobs/{job}/retry")
    with pytest.raises(ZeroDivisionError), replica.database.write() as connection:
        connection.execute(jobs.update().values(state="succeeded"))
        raise ZeroDivisionError
    end(replica, "failed")
    assert replica.http.delete(f"/v1/jobs/{job}").status_code == 204
    assert replica.types() == replica.types(job=job) == ["job.cancelled", "job.cancelled", "job.failed"]


def test_a_batch_sends_once_when_its_last_job_ends(replica, receiver):
    graph, url = replica.graph(), receiver.new_url()
    spec = {"graphs": [graph], "grid": {"seed": [0, 1, 2]}}
    batch = replica.post("batches", **spec, notify=url, labels={"team": "a"})["id"]
    replica.post("batches", **spec)
    end(replica, "failed", jobs.c.seed == 0)
    end(replica, "succeeded", jobs.c.seed == 1)
    assert replica.types() == []
    replica.post(f"batches/{batch}/cancel")
    (webhook,) = replica.webhooks(batch=batch, label="team=a")
    assert webhook["message"]["data"]["figures"] == {"jobs": 3, "succeeded": 1, "failed": 1, "cancelled": 1}
    replica.post(f"batches/{batch}/retry")
    end(replica, "succeeded")
    replica.post(f"batches/{batch}/retry")
    assert replica.types() == ["batch.failed", "batch.succeeded"]

    replica.execute(graphs.update().values(state="failed", error="it is empty"))
    refused = replica.post("batches", **spec, notify=url)["id"]
    replica.post(f"batches/{refused}/retry")
    errors = [webhook["message"]["data"]["error"] for webhook in replica.webhooks(batch=refused)]
    assert (
        errors == ["3 of 3 jobs failed; the first: the graph 'graph.csv' failed to import: it is empty"] * 2
    )


def test_runs_send_and_their_totals_outlast_retention_and_the_replica(replica, open_replica, receiver):
    graph = replica.graph()
    spec = {"name": "nightly", "cron": "@daily", "graph": graph, "align": False, "keep_runs": 1}
    schedule = replica.post("schedules", **spec, method="leiden", notify=receiver.new_url())["id"]
    assert totals(replica) == {"last_success_timestamp_seconds": 0, "failures_total": 0, "skips_total": 0}
    for state in ("failed", "cancelled", "succeeded"):
        fire(replica, schedule)
        end(replica, state)
    replica.execute(graphs.update().values(state="failed", error="it is empty"))
    fire(replica, schedule)
    replica.http.delete(f"/v1/graphs/{graph}?cascade=true")
    fire(replica, schedule)
    told = [webhook["message"]["data"] for webhook in replica.webhooks(schedule="nightly")]
    assert [(run["state"], run["error_code"], run["job"] is None) for run in told] == [
        *((state, None, False) for state in ("failed", "cancelled", "succeeded")),
        ("failed", "import_failed", False),
        ("failed", "not_found", True),
    ]
    assert len(replica.webhooks()) == len({run["id"] for run in told}) == 5
    assert len(replica.http.get("/v1/schedules/nightly/runs").json()["items"]) < 5
    assert totals(open_replica()) == {
        "last_success_timestamp_seconds": pytest.approx(now().timestamp(), abs=300),
        "failures_total": 3,
        "skips_total": 0,
    }


@only_on("sqlite-disk")
def test_skipped_runs_are_all_counted_and_reported_once_an_hour(replica, receiver):
    spec = {"name": "nightly", "cron": "@daily", "graph": replica.graph(), "notify": receiver.new_url()}
    schedule = replica.post("schedules", **spec)["id"]
    fire(replica, schedule, missed=timedelta(days=5))
    for _ in range(3):
        fire(replica, schedule)
    replica.execute(schedules.update().values(skip_reported_at=now() - timedelta(minutes=61)))
    fire(replica, schedule)
    missed, forbidden = (webhook["message"] for webhook in replica.webhooks())
    assert (missed["type"], missed["data"]["figures"]) == ("run.skipped", {"fire_times": 5})
    assert "was skipped: the earlier run" in forbidden["text"]
    assert totals(replica)["skips_total"] == 9


def test_the_runs_of_a_backfill_cost_nothing_while_they_wait_and_send_once_tried(replica, receiver):
    graph = replica.graph()
    replica.post("schedules", name="nightly", cron="@yearly", graph=graph, notify=receiver.new_url())
    runs = replica.post("schedules/nightly/backfill", **{"from": "2020-01-01", "to": "2023-01-01"})["items"]
    with replica.database.read() as connection:
        assert connection.execute(possible_endings.select()).all() == []
    ScheduleLoop(replica.backend).step()
    end(replica, "cancelled")
    replica.http.delete(f"/v1/graphs/{graph}?cascade=true")
    ScheduleLoop(replica.backend).step()
    replica.post("schedules/nightly/cancel")
    told = [webhook["message"]["data"] for webhook in replica.webhooks()]
    assert [(run["id"], run["state"]) for run in told] == [
        (runs[0]["id"], "cancelled"),
        (runs[1]["id"], "failed"),
    ]


def test_a_restored_service_has_its_outbox_and_secrets_and_repeats_nothing(open_replica, receiver, tmp_path):
    local = {"database_url": None, "storage_url": None, "storage_options": {}}
    source, url = open_replica(data=tmp_path / "source", **local), receiver.new_url()
    source.post("schedules", name="nightly", cron="@daily", graph=source.graph(), notify=url)
    source.post("schedules/nightly/run")
    end(source, "failed")
    source.cancelled_job(url)
    secret = source.post("webhooks/secret", url=url)
    back_up(source.settings, tmp_path / "backup")
    target = open_replica()
    restore(target.settings, tmp_path / "backup")
    assert target.post("webhooks/secret", url=url) == secret
    assert target.webhooks() == source.webhooks() and target.types() == ["run.failed", "job.cancelled"]
    assert totals(target)["failures_total"] == 1


@only_on("sqlite-disk")
def test_links_begin_with_the_public_url_and_names_stay_text_in_a_chat(open_replica, receiver):
    replica = open_replica(public_url="https://example.org/cutset/", path_prefix="/cutset")
    spec = {"graphs": [replica.graph()], "name": "<!channel> & co", "notify": receiver.new_url()}
    batch = replica.post("batches", **spec)["id"]
    replica.post(f"batches/{batch}/cancel")
    message, page = replica.webhooks()[0]["message"], f"https://example.org/cutset/#/batches/{batch}"
    assert message["text"] == f"The batch &lt;!channel&gt; &amp; co was cancelled: jobs 1 {page}"
    assert message["data"]["name"] == spec["name"]
    assert message["data"]["links"]["results"] == f"https://example.org/cutset/v1/batches/{batch}/results"
