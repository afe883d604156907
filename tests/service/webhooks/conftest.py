"""Replicas with no workers and no running loops, so that a test takes each step itself."""

from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from cutset.service.app import create_app
from cutset.service.records.common import now
from cutset.service.records.tables import webhooks
from cutset.service.settings import Settings
from cutset.service.webhooks.sender import WebhookSender
from tests.harness import until
from tests.support import BARBELL, as_csv


class Replica:
    def __init__(self, **settings):
        self.settings = Settings(**settings)
        app = create_app(self.settings)
        self.backend, self.database = app.state.backend, app.state.backend.database
        self.http = TestClient(app, base_url="http://127.0.0.1")
        self.sender = WebhookSender(self.backend)

    def close(self):
        self.http.close()
        self.backend.close()

    def post(self, path, **body):
        response = self.http.post(f"/v1/{path}", json=body or None)
        assert response.is_success, response.text
        return response.json()

    def graph(self):
        """Return a graph that stays importing."""
        return self.http.post("/v1/graphs?filename=graph.csv", content=as_csv(BARBELL)).json()["id"]

    def execute(self, statement):
        with self.database.write() as connection:
            connection.execute(statement)

    def webhooks(self, **filters):
        return self.http.get("/v1/webhooks", params={"order": "oldest", **filters}).json()["items"]

    def types(self, **filters):
        return [webhook["message"]["type"] for webhook in self.webhooks(**filters)]

    def cancelled_job(self, url, graph=None):
        """End a job, and return the id of its message."""
        job = self.post("jobs", graph=graph or self.graph(), notify=url)["id"]
        self.post(f"jobs/{job}/cancel")
        return self.webhooks(job=job)[0]["id"]

    def send(self, message):
        """Make the attempts that are due, and return a message's record once they are over."""
        self.sender.step()
        until(lambda: self.sender.step() or not self.sender._under_way)
        return self.http.get(f"/v1/webhooks/{message}").json()

    def let_time_pass(self):
        pending = webhooks.update().where(webhooks.c.state == "pending")
        self.execute(pending.values(next_attempt_at=now() - timedelta(seconds=1)))


@pytest.fixture
def open_replica(settings, receiver):
    with ExitStack() as stack:
        roots = {"notify_roots": receiver.root, "source_roots": "/sources"}
        yield lambda **more: stack.enter_context(closing(Replica(**settings | roots | more)))


@pytest.fixture
def replica(open_replica):
    return open_replica()
