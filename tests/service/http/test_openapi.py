"""Requests that schemathesis makes up from the OpenAPI document, valid and not, never get a 5xx."""

import os
import subprocess
import sys

from tests.harness import only_on, ring

EXAMPLES = 12


# PostgreSQL refuses more values than SQLite does.
@only_on("postgresql-s3" if "CUTSET_TEST_POSTGRES" in os.environ else "sqlite-disk")
def test_no_request_is_a_server_error(launcher, tmp_path):
    # It has no source or output roots, so no made-up URI is ever opened.
    service = launcher.serve(workers=1, max_batch_size=20, log_level="debug")
    graph = service.upload(ring(4, 4))
    job = service.run(graph, method="hierarchical")
    batch = service.finish(service.post("/v1/batches", {"graphs": [graph["id"]]}))
    schedule = service.post("/v1/schedules", {"cron": "@yearly", "graph": graph["id"]})
    service.finish({"id": service.post(f"/v1/schedules/{schedule['id']}/run")["job"]})
    known = {"graph": graph, "job_id": job, "batch_id": batch, "schedule": schedule}
    # Real ids take requests past the 404s. No request may wait, and only made-up ids are deleted.
    ids = "".join(f'"path.{name}" = "{record["id"]}", ' for name, record in known.items())
    (tmp_path / "schemathesis.toml").write_text(
        f'[[operations]]\nexclude-method = "DELETE"\nparameters = {{ {ids}"query.wait" = 0 }}\n'
    )
    options = {
        "--checks": "not_a_server_error",
        "--phases": "examples,fuzzing",
        "--mode": "all",
        "--max-examples": EXAMPLES,
        "--seed": 1,
        "--generation-database": "none",
        "--max-redirects": 0,
        "--request-timeout": 120,
        "--suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--no-shrink"]
    command += [f"{name}={value}" for name, value in options.items()]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert f"/v1/schedules/{schedule['id']}/suspend 200" in service.log.read_text()
    assert '"level": "error"' not in service.log.read_text()
