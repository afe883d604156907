"""What a release stored must open: its data folder, its backup, and a result that its command kept.

Each archive here was written by `write_fixture.py` with the commit that it is named after, and holds the
answers that this release gave. Never write an archive again with newer code: add one for the next release.
"""

import json
import re
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness import Launcher, Process, only_on, refusal
from tests.released.answers import ask, differences, outcome, parquet_columns
from tests.support import cutset

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def recorded(unpacked):
    return json.loads((unpacked / "answers.json").read_text())


@pytest.fixture(scope="module")
def upgraded(unpacked, recorded, tmp_path_factory):
    """Today's service on a copy of the release's data folder."""
    folder = tmp_path_factory.mktemp("upgraded")
    data = shutil.copytree(unpacked / "data", folder / "data")
    # Idempotency keys last a week, and the archive is older.
    with closing(sqlite3.connect(data / "cutset.db")) as database, database:
        database.execute("UPDATE idempotency_keys SET created_at = datetime('now')")
    with Launcher(folder, {"data": data}) as launcher:
        yield serve(launcher, recorded)


def serve(launcher, recorded):
    service = launcher.serve(workers=1)
    service.http.headers.update(bearer(recorded, "read-write"))
    return service


def bearer(recorded, token):
    return {"Authorization": f"Bearer {recorded['tokens'][token]}"}


def assert_same(given, expected):
    found = list(differences(given, expected))
    assert not found, "\n".join(found[:40])


def check_unfinished_jobs(service, recorded):
    for name, (job, expected) in recorded["unfinished"].items():
        assert_same({name: outcome(service.http, job)}, {name: expected})


def check_queries(service, queries):
    given = {str(request): ask(service.http, *request) for request, _ in queries}
    assert_same(given, {str(request): answer for request, answer in queries})


def check_next_run(service, recorded):
    before = service.get("/v1/schedules/nightly")["latest_job"]
    job = service.post("/v1/schedules/nightly/run")["job"]
    assert_same(outcome(service.http, job), recorded["next run"])
    record = service.job({"id": job})
    assert record["initial_job"] == record["align_to_job"] == before
    history = service.get("/v1/schedules/nightly/runs", state="succeeded")["items"]
    timeline = service.get("/v1/schedules/nightly/timeline/1")["items"]
    assert [entry["job"] for entry in timeline] == [entry["job"] for entry in history]
    assert timeline[0]["job"] == job and all(entry["figures"] for entry in timeline)
    resumed = service.post("/v1/schedules/nightly/resume")
    assert resumed["next_run_at"] and (resumed["latest_job"], resumed["max_vertex_loss"]) == (job, 0.9)


def test_jobs_that_were_queued_or_running_finish_with_the_same_labels(upgraded, recorded):
    check_unfinished_jobs(upgraded, recorded)


def test_records_and_queries_are_the_same_and_the_schedule_then_goes_on(upgraded, recorded):
    check_queries(upgraded, recorded["queries"])
    check_next_run(upgraded, recorded)


def test_new_jobs_use_the_old_graphs_and_results(upgraded, recorded):
    for spec, expected in recorded["new jobs"]:
        job = upgraded.post("/v1/jobs", spec)
        assert_same({str(spec): outcome(upgraded.http, job["id"])}, {str(spec): expected})


def test_what_named_no_method_keeps_the_default_of_its_release(upgraded, recorded):
    defaults, schedule = recorded["defaults"], "/v1/schedules/unnamed method"
    upgraded.finish(upgraded.post(f"/v1/batches/{defaults['cancelled batch']}/retry"))
    (retried,) = upgraded.get("/v1/jobs", batch=defaults["cancelled batch"])["items"]
    records = [
        retried,
        upgraded.finish({"id": recorded["unfinished"]["queued with no method"][0]}),
        upgraded.get(schedule),
        upgraded.http.patch(schedule, json={"keep_runs": 5, "params": {"resolution": 2}}).json(),
        upgraded.post(f"{schedule}/resume"),
        upgraded.finish({"id": upgraded.post(f"{schedule}/run")["job"]})["summary"],
    ]
    assert [record["method"] for record in records] == [defaults["method"]] * len(records)


def test_a_request_that_is_repeated_after_the_upgrade_creates_nothing(upgraded, recorded):
    for route, request, created in recorded["defaults"]["requests with keys"]:
        assert upgraded.http.post(f"/v1/{route}", **request).json().get("id") == created, request
        other = {"json": request["json"] | {"seed": 9}} if "json" in request else {"content": "1,2\n"}
        assert "different request" in refusal(upgraded.http.post(f"/v1/{route}", **request | other), 422)


def test_tokens_keep_their_access(upgraded, recorded):
    http = upgraded.http
    assert http.get("/v1/graphs", headers=bearer(recorded, "read-only")).status_code == 200
    refusal(http.delete("/v1/graphs/broken", headers=bearer(recorded, "read-only")), 403)
    refusal(http.get("/v1/graphs", headers=bearer(recorded, "revoked")), 401)


@only_on("sqlite-disk")
def test_the_backup_restores_whole(unpacked, recorded, launcher, settings, tmp_path):
    arguments = "cutset.cli", "restore", unpacked / "backup", "--keep-tokens"
    restore = Process(tmp_path / "restore.log", *arguments, settings=settings)
    assert restore.process.wait() == 0, restore.log.read_text()
    service = serve(launcher, recorded)
    check_unfinished_jobs(service, recorded)
    # These read every record and stored table. The other queries derive their answers from the same files.
    stored = re.compile(r"^/v1/\w+\?|format=(parquet|graphml)|/schedules/")
    check_queries(service, [query for query in recorded["queries"] if stored.search(query[0][1])])
    check_next_run(service, recorded)


def test_a_kept_result_is_cut_again(unpacked, recorded, tmp_path):
    shutil.copy(unpacked / "kept.zip", tmp_path)
    outputs = "--out", "cut.parquet", "--newick", "tree.nwk"
    done = cutset("dendrogram", "kept.zip", "-k", 4, *outputs, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    given = {
        "summary": json.loads(done.stdout),
        "assignments": parquet_columns((tmp_path / "cut.parquet").read_bytes()),
        "newick": (tmp_path / "tree.nwk").read_text(),
    }
    assert_same(given, recorded["kept"])


def test_the_comparison_allows_only_new_fields_and_round_off():
    expected = {"items": [{"id": "7", "share": 0.3, "error": None}]}
    assert_same({"items": [{"id": "7", "share": 0.1 + 0.2, "error": None, "code": 1}]}, expected)
    (item,) = expected["items"]
    for items in (
        [],
        [item, item],
        [item | {"id": 7}],
        [item | {"share": 0.3001}],
        [{"id": "7", "share": 0.3}],
    ):
        assert list(differences({"items": items}, expected))
