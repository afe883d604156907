"""Making, using and revoking tokens."""

import json
from contextlib import closing
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.core.errors import CutsetError
from cutset.service.app import create_app
from cutset.service.records.database import Database
from cutset.service.records.tokens import all_tokens, create_token
from cutset.service.settings import Settings
from tests.harness import only_on, refusal


@pytest.fixture
def token(settings):
    """Run `cutset token`, and return what it prints."""

    def run(*arguments):
        variables = {"CUTSET_DATA": settings["data"], "CUTSET_DATABASE_URL": settings.get("database_url")}
        return (
            CliRunner()
            .invoke(build_app(), ["token", *arguments], env=variables, catch_exceptions=False)
            .stdout.strip()
        )

    return run


@pytest.fixture
def connect(settings):
    """Build the app, with no socket and no workers, and return a client of it."""
    apps = []

    def build(**more):
        apps.append(create_app(Settings(**settings, **more)))
        return TestClient(apps[-1], base_url="http://127.0.0.1")

    yield build
    for built in apps:
        built.state.backend.close()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_tokens_hold_from_when_they_are_made_until_they_are_revoked(connect, token, settings):
    http = connect()
    assert http.get("/v1/jobs").status_code == 200
    secret = token("create", "ci")
    assert "needs a token" in refusal(http.get("/v1/jobs"), 401)
    assert "not valid" in refusal(http.get("/v1/jobs", headers=bearer(secret[:-1])), 401)
    assert http.post("/v1/graphs?filename=a.csv", content="1,2\n", headers=bearer(secret)).status_code == 201
    with pytest.raises(CutsetError, match="already a token named 'ci'"):
        token("create", "ci")
    token("revoke", "ci")
    assert "revoked" in refusal(http.get("/v1/jobs", headers=bearer(secret)), 401)
    refusal(http.get("/v1/jobs"), 401)
    assert json.loads(token("list", "--json"))["state"] == "revoked"
    with closing(Database.open(Settings(**settings))) as database, database.read() as connection:
        assert secret.removeprefix("cutset_") not in str(all_tokens(connection))


@only_on("sqlite-disk")
def test_a_read_only_token_changes_nothing_even_as_the_services_own(connect, token):
    secret = token("create", "viewer", "--read-only")
    http = connect(token=secret)
    http.headers.update(bearer(secret))
    assert http.get("/v1/jobs").status_code == 200
    assert http.post("/v1/estimates", json={"graph": {"vertices": 9, "edges": 9}}).status_code == 200
    writes = [
        (method, path)
        for path, methods in http.get("/openapi.json").json()["paths"].items()
        for method in methods
        if method != "get" and not path.endswith(("/estimates", "/comparisons", "/vertices"))
    ]
    assert len(writes) > 15
    for method, path in writes:
        assert "read-only" in refusal(http.request(method, path), 403)


@only_on("sqlite-disk")
def test_a_token_expires(connect, settings):
    with closing(Database.open(Settings(**settings))) as database, database.write() as connection:
        secret = create_token(connection, "old", "read-write", datetime.now(UTC))
    assert "expired" in refusal(connect().get("/v1/jobs", headers=bearer(secret)), 401)


@only_on("sqlite-disk")
def test_any_address_but_loopback_needs_a_token(connect, token):
    with pytest.raises(CutsetError, match="holds no service"):
        token("list")
    with pytest.raises(CutsetError, match="cutset token create"):
        connect(host="service.invalid")
    secret = token("create", "ci")
    assert connect(host="service.invalid").get("/v1/jobs", headers=bearer(secret)).status_code == 200
