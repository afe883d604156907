"""The tutorial's nightly job, over three nights on PostgreSQL and S3, with a restart in the middle."""

import shutil

import duckdb
import polars as pl

from cutset.client import Client
from cutset.workers.storage.store import locate
from examples import events
from tests.harness import only_on, until

NIGHTS = ["2026-11-04", "2026-11-05", "2026-11-06"]


@only_on("postgresql-s3")
def test_three_nights_from_events_to_a_table_of_rings(launcher, settings, receiver, tmp_path):
    root, url = f"{settings['storage_url']}-lake", receiver.new_url(500)
    s3, lake = locate(root, settings["storage_options"])
    tenants = {
        "007": events.tenant(800, 6, 1),
        "a/b": events.tenant(1200, 8, 2),
        "late": events.tenant(600, 4, 3),
    }
    # One tenant has no events until the last day.
    events.write_events(tmp_path / "events", {name: tenants[name] for name in ("007", "a/b")}, range(4), 4)
    events.write_events(tmp_path / "events", tenants, [4], 8)
    s3.put(str(tmp_path / "events"), f"{lake}/events", recursive=True)
    allowed = {"source_roots": root, "output_roots": root, "notify_roots": receiver.root, "workers": 1}

    def dataset():
        shutil.rmtree(tmp_path / "rings", ignore_errors=True)
        s3.get(f"{lake}/rings", str(tmp_path / "rings"), recursive=True)
        return {file: file.read_bytes() for file in (tmp_path / "rings").rglob("*.parquet")}

    service = launcher.serve(**allowed)
    with Client(service.url) as client:
        client.create_schedule(
            name="rings",
            cron="30 2 * * *",
            suspend=True,
            notify=url,
            group_by="tenant",
            source=f"{root}/events",
            output=f"{root}/rings",
            options={"source_column": "account", "target_column": "device", "bipartite": True}
            | {
                "time_column": "day",
                "window": "3d",
                "where": "amount > 0",
                "max_degree": 200,
                "duplicates": "max",
            },
            method="leiden",
            params={"objective": "cpm", "resolution": 0.01},
        )
        secret = service.post("/v1/webhooks/secret", {"url": url})["secret"]
        runs = client.backfill("rings", NIGHTS[0], NIGHTS[2])
        assert client.wait_for_run(runs[0]).state == "succeeded"
        until(lambda: any(run.batch for run in client.runs("rings") if run.id == runs[1].id))
    service.kill()

    with Client((service := launcher.serve(**allowed)).url) as client:
        assert [client.wait_for_run(run).state for run in runs] == ["succeeded"] * 3
        # A message whose attempt was cut off by the kill is not due again for a while.
        for pending in service.get("/v1/webhooks", state="pending")["items"]:
            service.post(f"/v1/webhooks/{pending['id']}/retry")
        until(lambda: len(service.get("/v1/webhooks", state="delivered")["items"]) == 3)
        messages = [received.verified(secret) for received in receiver.wait(url, 4)]
        assert {message["type"] for message in messages} == {"run.succeeded"}
        found = {m["data"]["scheduled_at"][:10]: m["data"]["figures"]["jobs"] for m in messages}
        assert found == dict(zip(NIGHTS, [2, 2, 3], strict=True))

        before = dataset()
        rows = duckdb.sql(
            "select run_date::text, tenant, stable_id, list(row_id) "
            f"from '{tmp_path}/rings/assignments/*/*/*.parquet' where side = 'row' group by all"
        ).fetchall()
        ids = {}
        for night, name in [
            *((night, name) for night in NIGHTS for name in ("007", "a/b")),
            (NIGHTS[2], "late"),
        ]:
            communities = {id: set(accounts) for *key, id, accounts in rows if key == [night, name]}
            assert events.recovered(tenants[name].rings, communities.values()) >= 0.8
            ring = max(tenants[name].rings, key=len)
            ids.setdefault(name, set()).add(max(communities, key=lambda id: len(communities[id] & ring)))
        assert all(len(own) == 1 for own in ids.values())
        figures = pl.scan_parquet(tmp_path / "rings/communities").filter(tenant="late").collect()
        densest = figures.top_k(4, by="density")["row_vertices"]
        assert sorted(densest) == sorted(
            len(max(communities.values(), key=lambda c: len(c & r))) for r in tenants["late"].rings
        )

        timeline = list(client.timeline("rings", *ids["007"], group="007"))
        assert [entry.scheduled_at.date().isoformat() for entry in timeline] == NIGHTS[::-1]
        latest = service.http.get("/v1/schedules/rings/result", params={"group": "007"})
        assert latest.headers["Content-Location"] == f"/v1/jobs/{timeline[0].job}/result"
        assert 'cutset_schedule_failures_total{name="rings"' in client.metrics()

        (rerun,) = client.backfill("rings", NIGHTS[1])
        assert client.wait_for_run(rerun).state == "succeeded"
        changed = {file for file, content in dataset().items() if before[file] != content}
        assert changed and all(f"run_date={NIGHTS[1]}" in file.parts for file in changed)
        assert client.schedule("rings", group="007").latest_job == timeline[0].job
