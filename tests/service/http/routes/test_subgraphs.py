"""Making a new graph of a community."""

import pytest

from tests.harness import refusal
from tests.support import BARBELL

SQUARE = [(u, v) for u in range(10, 14) for v in range(10, u)]


def test_a_community_becomes_a_graph_to_cluster_further(service):
    job = service.run(service.upload([*BARBELL, *SQUARE]), params={"resolution": 0.1})
    path = f"/v1/jobs/{job['id']}/result/communities"
    graph, again = (
        service.http.post(f"{path}/0/subgraph?wait=60", headers={"Idempotency-Key": job["id"]}).json()
        for _ in range(2)
    )
    assert graph == again and graph["parent"] == {"job": job["id"], "community": 0}
    assert (graph["state"], graph["vertices"], graph["edges"]) == ("ready", 6, 7)
    assert "community 2" in refusal(service.http.post(f"{path}/2/subgraph"), 404)
    service.http.delete(f"/v1/graphs/{job['graph']}?cascade=true")
    assert service.run(graph)["summary"]["modularity"] == pytest.approx(5 / 14)
