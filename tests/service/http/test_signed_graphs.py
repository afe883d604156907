"""Signed graphs and `objective=cpm` over HTTP, in the client and in the command."""

import json

import pytest

from cutset.client import Client
from cutset.core import Graph, partition
from tests.harness import PATIENCE, refusal
from tests.support import cutset

ROWS = [(one, other, 1 if one // 5 == other // 5 else -1) for one in range(10) for other in range(one)]
ROWS[0] = (1, 0, -1)
TEXT = "from,to,weight\n" + "".join(f"{one},{other},{weight}\n" for one, other, weight in ROWS)
GRAPH = Graph.from_edges(ROWS, signed=True)


def test_an_upload_needs_signed_and_then_only_some_methods_take_it(service):
    assert "unless signed is set" in service.upload(TEXT)["error"]
    graph = service.upload(TEXT, signed=True)
    assert graph["signed"] and graph["report"]["signed"]
    assert service.upload(signed=True)["signed"] is False
    response = service.http.post("/v1/jobs", json={"graph": graph["id"], "method": "fiedler"})
    assert "fiedler cannot take a signed graph" in refusal(response, 422)


@pytest.mark.parametrize(
    "params",
    [{}, {"objective": "cpm", "resolution": 0.1}, pytest.param({"shards": 2}, marks=pytest.mark.slow_on_s3)],
)
def test_a_job_gives_what_the_library_does(service, params):
    job = service.run(service.upload(TEXT, signed=True), method="leiden", params=params)
    expected = partition(GRAPH, "leiden", **params)
    assert service.labels(job) == {vertex: vertex // 5 for vertex in range(10)}
    with Client(service.url) as client:
        summary, first = client.summary(job["id"]), client.community(job["id"], 0)
    assert (summary.signed, summary.quality) == (True, pytest.approx(expected.summary.quality))
    assert (first.internal_weight, first.cut, first.conductance) == (8, -25, 0)


def test_the_client_sends_a_signed_graph_and_a_subgraph_stays_signed(service):
    with Client(service.url) as client:
        graph = client.add_graph(GRAPH)
        job = service.run({"id": graph.id}, method="leiden")
        parts = [client.subgraph(job["id"], community) for community in range(2)]
        assert [client.graph(part.id, wait=PATIENCE).signed for part in parts] == [True, False]


def test_the_command_names_the_option_and_reports_the_quality(tmp_path):
    path = tmp_path / "factions.csv"
    path.write_text(TEXT)
    assert "unless signed is set" in cutset("run", path).stderr
    options = ["--signed", "-m", "leiden", "-p", "objective=cpm", "-p", "resolution=0.5"]
    assert json.loads(cutset("run", path, *options, "--json").stdout)["quality"] == 18 - 0.5 * 20
