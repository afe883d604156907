"""The code that each refusal and each failed record carries."""

import re
from pathlib import Path

import pytest

from cutset.client import Client, JobFailed, ServiceError
from cutset.core.errors import CutsetError
from cutset.service.http.problems import STATUSES
from tests.harness import refusal

DOCS = Path(__file__).parents[3] / "docs"


def subclasses(kind):
    return [kind, *(found for child in kind.__subclasses__() for found in subclasses(child))]


def test_the_docs_list_every_code_with_its_status():
    listed = dict(
        re.findall(r"(?m)^\| `(\w+)` \| (\d*) ?\|", (DOCS / "api.md").read_text().split("## Errors")[1])
    )
    for kind in set(subclasses(CutsetError)) - set(subclasses(ServiceError)):
        assert kind.code in listed, kind
        if "code" in vars(kind) and listed[kind.code]:
            assert int(listed[kind.code]) == next(
                STATUSES[base] for base in STATUSES if issubclass(kind, base)
            )


def test_a_refusal_has_a_code(service):
    graph = service.upload()["id"]
    for method, path, body, code in [
        ("GET", "/v1/jobs/none", None, "not_found"),
        ("GET", "/v1/nothing", None, "not_found"),
        ("PUT", "/v1/jobs", None, "method_not_allowed"),
        ("POST", "/v1/jobs", {}, "invalid_parameter"),
        ("POST", "/v1/jobs", {"graph": graph, "method": "lieden"}, "invalid_parameter"),
        ("POST", "/v1/graphs", [], "invalid_input"),
    ]:
        assert service.http.request(method, path, json=body).json()["code"] == code


def test_failed_records_and_the_clients_errors_have_codes(service):
    with Client(service.url) as client:
        bad = service.upload("source,target,weight\n0,1,-1\n")
        assert bad["error_code"] == "invalid_input"
        batch = client.wait_for_batch(client.submit_batch([bad["id"], service.upload()["id"]]).id)
        assert client.batch_results(batch.id)["error_code"].to_pylist() == ["import_failed", None]
        failed, succeeded = client.jobs(batch=batch.id, order="oldest")
        assert (failed.error_code, succeeded.error_code) == ("import_failed", None)
        schedule = client.create_schedule(cron="0 0 29 2 *", graph=bad["id"]).id
        assert client.run_schedule(schedule).error_code == "import_failed"
        client.delete_schedule(schedule)
        for call, kind, code in [
            (lambda: client.submit(bad["id"]), ServiceError, "import_failed"),
            (lambda: client.summary(failed.id), ServiceError, "conflict"),
            (
                lambda: client.add_graph({"source": [1], "target": [2], "weight": [-1]}),
                ServiceError,
                "invalid_input",
            ),
            (
                lambda: client.partition(client.graph(succeeded.graph), initial={"x": 1}),
                JobFailed,
                "invalid_input",
            ),
        ]:
            with pytest.raises(kind) as caught:
                call()
            assert caught.value.code == code


def test_a_mistyped_route_says_where_the_routes_are(service):
    assert "/docs lists" in refusal(service.http.get("/v1/job"), 404)
