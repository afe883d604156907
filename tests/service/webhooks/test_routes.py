"""`notify` on a running service, and what its records give away."""

import pytest

from cutset.service.records.tokens import create_token
from tests.harness import only_on, refusal, until


def test_a_job_a_batch_and_a_run_each_send_their_figures_and_working_links(service, receiver):
    graph, urls = service.upload(), [receiver.new_url() for _ in range(3)]
    job = service.run(graph, method="leiden", notify=urls[0], labels={"team": "a"})
    shared = {"method": "leiden", "notify": urls[1], "grid": {"seed": [1, 2]}}
    batch = service.finish(service.post("/v1/batches", {"graphs": [graph["id"]], **shared}))
    spec = {"cron": "@yearly", "graph": graph["id"], "method": "leiden", "notify": urls[2]}
    schedule = service.post("/v1/schedules", spec)["id"]
    run = service.post(f"/v1/schedules/{schedule}/run")
    secret = service.post("/v1/webhooks/secret", {"url": urls[0]})["secret"]
    messages = [request.verified(secret) for url in urls for request in receiver.wait(url)]
    assert [(message["type"], message["data"]["id"]) for message in messages] == [
        ("job.succeeded", job["id"]),
        ("batch.succeeded", batch["id"]),
        ("run.succeeded", run["id"]),
    ]
    of_job, of_batch, of_run = (message["data"] for message in messages)
    for figures in (of_job["figures"], of_run["figures"]):
        assert (figures["vertices"], figures["edges"], figures["communities"]) == (6, 7, 2)
        assert figures["modularity"] == pytest.approx(5 / 14)
    assert of_job["labels"] == {"team": "a"} and of_batch["figures"]["succeeded"] == 2
    assert (of_run["job"], of_run["schedule"], of_run["figures"]["alignment"]["born"]) == (
        run["job"],
        schedule,
        2,
    )
    for link in (*of_batch["links"].values(), *of_run["links"].values()):
        assert link.startswith(service.url) and service.http.get(link).is_success
    until(lambda: service.get("/v1/webhooks", schedule=schedule, state="delivered")["items"])
    assert [one["message"]["type"] for one in service.get("/v1/webhooks", job=run["job"])["items"]] == [
        "run.succeeded"
    ]
    assert not any(private in service.log.read_text() for private in (secret, *(url[-32:] for url in urls)))
    service.http.delete(f"/v1/schedules/{schedule}")


def test_a_run_whose_import_fails_says_why_and_a_receiver_that_fails_is_tried_again(
    service, receiver, outside
):
    url = receiver.new_url(503)
    spec = {"cron": "@yearly", "source": str(outside / "in" / "missing.csv"), "notify": url}
    schedule = service.post("/v1/schedules", spec)["id"]
    service.post(f"/v1/schedules/{schedule}/run")
    first, second = receiver.wait(url, 2)
    assert first.body == second.body and first.message["type"] == "run.failed"
    assert first.message["data"]["error_code"] == "import_failed" and "missing.csv" in first.message["text"]
    service.http.delete(f"/v1/schedules/{schedule}?cascade=true")


@only_on("sqlite-disk")
def test_a_url_outside_the_roots_is_refused_everywhere(replica, receiver):
    graph, notify = replica.graph(), {"notify": f"{receiver.origin}/elsewhere"}
    replica.post("schedules", name="nightly", cron="@daily", graph=graph)
    for method, path, body in (
        ("POST", "jobs", {"graph": graph, **notify}),
        ("POST", "batches", {"graphs": [graph], **notify}),
        ("POST", "schedules", {"cron": "@daily", "graph": graph, **notify}),
        ("PATCH", "schedules/nightly", notify),
        ("POST", "webhooks/secret", {"url": notify["notify"]}),
    ):
        assert "CUTSET_NOTIFY_ROOTS" in refusal(replica.http.request(method, f"/v1/{path}", json=body), 403)


@only_on("sqlite-disk")
def test_no_record_shows_a_urls_path_and_a_schedule_can_be_sent_back_as_it_was_read(replica, receiver):
    graph, url, shown = replica.graph(), receiver.new_url(), f"{receiver.origin}/…"
    created = [
        replica.post("jobs", graph=graph, notify=url),
        replica.post("batches", graphs=[graph], notify=url),
        replica.post("schedules", name="nightly", cron="@daily", graph=graph, notify=url),
        replica.http.patch("/v1/schedules/nightly", json={"notify": shown, "seed": 1}).json(),
    ]
    assert [record["notify"] for record in created] == [shown] * 4
    assert "whole URL" in refusal(replica.http.post("/v1/jobs", json={"graph": graph, "notify": shown}), 422)
    replica.post("schedules/nightly/run")
    replica.post("schedules/nightly/cancel")
    assert replica.send(replica.webhooks()[0]["id"])["url"] == shown and len(receiver.received[url]) == 1
    for path in (
        "v1/jobs",
        "v1/batches",
        "v1/schedules",
        "v1/schedules/nightly/runs",
        "v1/webhooks",
        "metrics",
    ):
        assert url[-32:] not in replica.http.get(path).text
    assert replica.http.patch("/v1/schedules/nightly", json={"notify": None}).json()["notify"] is None


@only_on("sqlite-disk")
def test_a_read_only_token_sees_the_messages_and_not_the_secret(replica, open_replica, receiver):
    message = replica.cancelled_job(url := receiver.new_url())
    with replica.database.write() as connection:
        token = create_token(connection, "viewer", "read-only", None)
    viewer = open_replica()
    viewer.http.headers["Authorization"] = f"Bearer {token}"
    assert viewer.types() == ["job.cancelled"]
    for path in ("secret", f"{message}/retry"):
        assert "read-only" in refusal(viewer.http.post(f"/v1/webhooks/{path}", json={"url": url}), 403)
