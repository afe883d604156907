"""Searching the lists, and graphs that are only previews."""

import unicodedata
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from uuid import uuid4

from cutset.service.backend import Backend
from cutset.service.operations.janitor import Janitor
from cutset.service.records.common import update_each
from cutset.service.records.tables import graphs
from cutset.service.settings import Settings
from tests.harness import refusal
from tests.service.records.test_queue import SMALL, Stage

NAMES = [
    "100%_a\\b",
    "100 xa",
    "[a-z]*?",
    "(x|y)+.^$",
    "ÉCOLE Σ",
    unicodedata.normalize("NFD", "José"),
    "东京",
]


def test_lists_are_searched_as_a_substring_test_would(service):
    own = uuid4().hex
    label = f"test={own}"
    made = [service.upload(name=name, label=label) for name in NAMES]

    def found(kind, field="name", **filters):
        return [
            item[field]
            for item in service.get(f"/v1/{kind}", label=label, order="oldest", **filters)["items"]
        ]

    def plain(text):
        return unicodedata.normalize("NFC", text).lower()

    for text in [*"%_\\[]*?^$.|(", "0%_A", "[a-z]", " école σ ", "JOSÉ", "京", "x|y", "nothing"]:
        assert found("graphs", q=text) == [name for name in NAMES if plain(text.strip()) in plain(name)], text
    assert found("graphs", q=made[1]["id"][-6:]) == NAMES[1:2]
    assert found("graphs", q=own[3:9].upper()) == NAMES

    third = datetime.fromisoformat(made[2]["created_at"])
    in_tokyo = third.astimezone(timezone(timedelta(hours=9))).isoformat()
    assert found("graphs", created_after=in_tokyo) == NAMES[2:]
    assert found("graphs", created_before=third.replace(tzinfo=None).isoformat()) == NAMES[:2]
    assert found("graphs", created_after="2001-01-01", created_before="2999-01-01") == NAMES
    for bad in ({"created_after": "May"}, {"created_before": "0001-01-01T00:00+09:00"}, {"q": "\0"}):
        assert next(iter(bad)) in refusal(service.http.get("/v1/graphs", params=bad), 422)

    spec = {"method": "leiden", "labels": {"test": own}}
    service.finish(
        service.post("/v1/batches", {"graphs": [made[4]["id"], made[0]["id"]], "name": "Été", **spec})
    )
    schedule = service.post(
        "/v1/schedules", {"graph": made[0]["id"], "cron": "@yearly", "name": f"Ö{own}", **spec}
    )
    assert found("jobs", "graph_name", q="éco") == [NAMES[4]]
    assert found("batches", q="éTÉ", method="leiden") == ["Été"]
    assert found("schedules", q="ö", method="leiden") == [schedule["name"]]
    assert found("graphs", method="leiden") == [NAMES[0], NAMES[4]]
    for kind in ("jobs", "graphs", "batches", "schedules"):
        assert found(kind, "id", method="annealing") == found(kind, "id", q="nothing") == []
    service.http.delete(f"/v1/schedules/{schedule['id']}")


def test_a_preview_is_hidden_until_a_job_uses_it(service):
    name, table = uuid4().hex, "from,to,note\na,b,\nb,,x\n"
    kept = service.upload(name=name)
    assert kept["first_rows"] is kept["expires_at"] is None
    refused = service.upload(table, name=name, preview=True)
    assert (refused["state"], refused["error_code"]) == ("failed", "invalid_input")
    assert refused["first_rows"]["columns"] == ["from", "to", "note"]

    preview = service.upload(table, name=name, preview=True, skip_bad_rows=True)
    assert (preview["edges"], preview["first_rows"]["rows"]) == (1, [["a", "b", ""], ["b", "", "x"]])
    assert service.get("/v1/graphs", name=name)["items"] == [kept] == [service.get(f"/v1/graphs/{name}")]
    schedule = service.http.post("/v1/schedules", json={"graph": preview["id"], "cron": "@yearly"})
    assert "keep it first" in refusal(schedule, 422)

    service.run(preview, method="leiden")
    assert service.get(f"/v1/graphs/{name}") == preview | {"first_rows": None, "expires_at": None}


def test_a_preview_that_nobody_kept_is_deleted(settings):
    with closing(Backend.open(Settings(**settings))) as backend:
        stage, now = Stage(backend), datetime.now(UTC)
        kept, fresh, stale = (stage.graph(SMALL) for _ in range(3))
        ends = {fresh: now + timedelta(hours=1), stale: now - timedelta(seconds=1)}
        stage.write(update_each, graphs, [(graph, {"expires_at": end}) for graph, end in ends.items()])
        Janitor(backend).step()
        with backend.database.read() as connection:
            assert {row.id for row in connection.execute(graphs.select())} == {kept, fresh}
