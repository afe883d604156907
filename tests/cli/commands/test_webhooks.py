"""`--notify` and `cutset webhooks`."""

from uuid import uuid4

import pytest

from tests.harness import until

pytestmark = pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)


def test_submit_and_a_schedule_notify_and_the_messages_can_be_listed(
    command, barbell, service, receiver, monkeypatch
):
    monkeypatch.setenv("CUTSET_URL", service.url)
    url, name = receiver.new_url(200, 410), uuid4().hex
    secret = command("webhooks secret", url).strip()
    command("submit -m leiden --notify", url, str(barbell))
    assert receiver.wait(url)[0].verified(secret)["type"] == "batch.succeeded"
    command(f"schedules create {name} --cron @yearly --graph barbell.csv -m leiden --notify", url)
    command(f"schedules run {name}")
    message = receiver.wait(url, 2)[1].headers["webhook-id"]
    until(lambda: "410 Gone" in command(f"webhooks list --schedule {name} --state failed"))
    command("webhooks retry", message)
    assert receiver.wait(url, 3)[2].verified(secret)["data"]["name"] == name
    command(f"schedules delete {name}")
    assert "CUTSET_NOTIFY_ROOTS" in command("webhooks secret", f"{receiver.origin}/elsewhere", fails=True)
