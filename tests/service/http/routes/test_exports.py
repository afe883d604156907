"""A graph or a result as GraphML or GEXF."""

import io

import networkx as nx
import pytest

from tests.harness import PATIENCE, refusal, until
from tests.support import BARBELL, as_csv


@pytest.mark.parametrize(("format", "reader"), [("graphml", nx.read_graphml), ("gexf", nx.read_gexf)])
def test_an_export_has_names_and_communities_and_leaves_nothing(service, format, reader):
    files = {"file": ("g.csv", as_csv(BARBELL)), "vertices": ("v.csv", "id,name\n0,<Zoë>\n")}
    graph = service.http.post("/v1/graphs", files=files, params={"wait": PATIENCE}).json()
    job = service.run(graph)
    before = service.files()
    for path, community in [(f"graphs/{graph['id']}", None), (f"jobs/{job['id']}/result", 1)]:
        peer = reader(io.BytesIO(service.http.get(f"/v1/{path}/export", params={"format": format}).content))
        assert (peer.size(), peer.nodes["0"]["label"], peer.nodes["5"].get("community")) == (
            7,
            "<Zoë>",
            community,
        )
    until(lambda: service.files() <= before)


def test_what_cannot_be_exported_is_a_problem(service):
    assert "nothing" in refusal(service.http.get("/v1/graphs/nothing/export"), 404)
    assert "failed" in refusal(service.http.get(f"/v1/graphs/{service.upload('a,b,-1')['id']}/export"), 409)
    graph = service.upload([("a\x01", "b")])
    assert "control character" in refusal(service.http.get(f"/v1/graphs/{graph['id']}/export"), 422)
