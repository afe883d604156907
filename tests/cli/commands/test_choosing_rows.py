"""The options that choose rows, through the commands and the service."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pyarrow.csv

from tests.io.read.sources.lake_tables import put

CHOICE = "--time-column ts --window 2d --until 2026-12-04 --skip-bad-rows --max-degree 2 --unweighted"
CONDITIONS = ["--where", "amount > 0", "--where", "kind != 'a b'"]


def write_events(folder):
    for day in range(1, 5):
        sources = [10 * day + step for step in range(7)]
        rows = {
            "source": sources,
            "target": [sources[1], 0, 0, 0, None, 1, 2],
            "amount": [1, 1, 1, 1, 1, -1, 1],
            "kind": ["x"] * 6 + ["a b"],
            "ts": [f"2026-12-0{day} 12:00"] * 7,
        }
        put(folder / "events", {f"day={day}/0.parquet": rows})


def test_inspect_counts_what_is_left_out(command, tmp_path):
    write_events(tmp_path)
    report = json.loads(command(f"inspect events --json {CHOICE}", *CONDITIONS))
    assert (report["edges"], report["bad_rows"], report["hubs"], report["hub_rows"]) == (2, 2, 1, 6)
    assert "bad rows: 2, hubs: 1, rows of hubs: 6" in command(f"inspect events {CHOICE}", *CONDITIONS)


def test_run_and_submit_choose_the_same_rows(command, service, tmp_path):
    write_events(tmp_path)
    for line in ("run events", "run events/*/*.parquet", f"submit events/day=* --url {service.url}"):
        command(f"{line} -m leiden --out out.csv {CHOICE}", *CONDITIONS)
        assert pyarrow.csv.read_csv("out.csv")["vertex"].to_pylist() == [20, 21, 22, 23, 30, 31, 32, 33]
        (tmp_path / "out.csv").unlink()


def test_a_globs_result_is_named_for_its_folder_and_is_never_one_of_its_files(command, tmp_path):
    put(tmp_path, {f"calls/{name}.csv": "source,target\n1,2\n" for name in "ab"})
    assert "would become part of the input" in command("run calls/*.csv --out calls/a.csv", fails=True)
    command("run calls/*.csv -m leiden --out results")
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["calls.parquet"]


def test_a_schedule_reads_the_window_before_each_run(command, service, outside):
    now, name = datetime.now(UTC), uuid4().hex
    times = [now + timedelta(days=days) for days in (-31, -29, -1, 1)]
    put(outside / "in" / name, {"0.parquet": {"source": [1, 2, 3, 4], "target": [2, 3, 4, 5], "ts": times}})
    reading = f"--source {outside}/in/{name}/*.parquet --time-column ts --window 30d"
    command(f"schedules create {name} --cron @yearly -m leiden {reading} --url {service.url}")
    job = service.finish({"id": service.post(f"/v1/schedules/{name}/run")["job"]})
    report = service.get(f"/v1/graphs/{job['graph']}")["report"]
    assert (report["rows"], report["filtered_rows"]) == (2, 2)
