"""Requests that schemathesis makes up from the OpenAPI document, valid and not, never get a 5xx."""

import json
import os
import subprocess
import sys

from tests.harness import PATIENCE, only_on, ring

EXAMPLES = 12
MUTATIONS = 40
# PostgreSQL refuses more values than SQLite does.
on_the_stricter_database = only_on("postgresql-s3" if "CUTSET_TEST_POSTGRES" in os.environ else "sqlite-disk")


def fuzz(service, folder, document, examples):
    options = {
        "--url": service.url,
        "--checks": "not_a_server_error",
        "--phases": "examples,fuzzing",
        "--mode": "all",
        "--max-examples": examples,
        "--seed": 1,
        "--generation-database": "none",
        "--max-redirects": 0,
        "--request-timeout": 120,
        "--suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", document, "--no-shrink"]
    command += [f"{name}={value}" for name, value in options.items()]
    run = subprocess.run(
        command, cwd=folder, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr


@on_the_stricter_database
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
    fuzz(service, tmp_path, f"{service.url}/openapi.json", EXAMPLES)
    assert f"/v1/schedules/{schedule['id']}/suspend 200" in service.log.read_text()
    assert '"level": "error"' not in service.log.read_text()


def record(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


def list_of(items, least=1, most=2):
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def describe_valid_requests(service, graph, job):
    """Return an OpenAPI document whose bodies name real records, and hold each method's own parameters.

    In the service's document these are any text and any object, so hardly a made-up body gets past admission.
    """
    own, number = service.get("/openapi.json")["components"]["schemas"], {"type": "integer"}
    lists = record(
        ("vertex", "community"),
        vertex={"const": [0, 1]},
        **dict.fromkeys(("community", "level_2", "stable_id", "next_stable_id"), list_of(number, 2)),
    )
    partition = {"anyOf": [{"const": job}, record(["0"], **{"0": number, "1": {"type": "string"}}), lists]}
    shared = {name: own["JobSpec"]["properties"][name] for name in ("seed", "priority", "retries", "force")}
    shared |= {"align_to": partition, "timeout": {"const": 0.5}}
    timing = ("concurrency_policy", "align", "warm_start", "starting_deadline_seconds", "keep_runs")
    schedule = {name: own["ScheduleSpec"]["properties"][name] for name in timing}
    bodies = {"jobs": [], "estimates": [], "batches": [], "schedules": []}
    for method in service.get("/v1/methods")["items"]:
        params = method["params"]["properties"] | ({"initial": partition} if method["takes_initial"] else {})
        if "pins" in params:
            params["pins"] = record(**{"0": number, "1": {"type": "string"}})
        # A body with many made-up parameters nearly always has two that rule each other out.
        few = {"maxProperties": 2}
        fields = shared | {"method": {"const": method["name"]}, "params": record(**params) | few}
        grid = record(**{name: list_of(values) for name, values in {**params, "seed": number}.items()}) | few
        needed, target = ["method", "timeout"], {"const": graph}
        bodies["jobs"].append(record([*needed, "graph"], **fields, graph=target))
        sized = {"anyOf": [target, own["SizeSpec"]]}
        bodies["estimates"].append(record([*needed, "graph"], **fields, graph=sized))
        bodies["batches"].append(record([*needed, "graphs"], **fields, graphs={"const": [graph]}, grid=grid))
        yearly = {"graph": target, "cron": {"const": "@yearly"}}
        bodies["schedules"].append(record([*needed, *yearly], **fields, **schedule, **yearly))

    def operation(forms):
        body = {"required": True, "content": {"application/json": {"schema": {"anyOf": forms}}}}
        return {"post": {"requestBody": body, "responses": {"default": {"description": "Any."}}}}

    paths = {f"/v1/{name}": operation(forms) for name, forms in bodies.items()}
    return {"openapi": "3.1.0", "info": {"title": "Valid requests", "version": "1"}, "paths": paths}


@on_the_stricter_database
def test_no_mutation_of_a_valid_request_is_a_server_error_or_fails_a_job_with_one(launcher, tmp_path):
    service = launcher.serve(workers=1, max_batch_size=8)
    graph = service.upload(ring(4, 4))
    document = describe_valid_requests(service, graph["id"], service.run(graph, method="leiden")["id"])
    (tmp_path / "valid.json").write_text(json.dumps(document))
    fuzz(service, tmp_path, "valid.json", MUTATIONS)
    made = {kind: service.get(f"/v1/{kind}", page_size=1000)["items"] for kind in ("batches", "schedules")}
    assert all(len(records) >= 3 for records in made.values())
    for schedule in made["schedules"]:
        assert service.http.post(f"/v1/schedules/{schedule['id']}/run").status_code < 500
    for job in service.get("/v1/jobs", page_size=1000, order="oldest")["items"]:
        ended = service.get(f"/v1/jobs/{job['id']}", wait=PATIENCE)
        assert ended["error_code"] not in ("internal_error", "worker_crashed", "out_of_memory"), ended
    for batch in made["batches"]:
        assert service.http.get(f"/v1/batches/{batch['id']}/results", params={"format": "parquet"}).is_success
    assert '"level": "error"' not in service.log.read_text()
