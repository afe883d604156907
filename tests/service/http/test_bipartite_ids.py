"""Each side of a bipartite graph keeps its own type of id, through HTTP and the client."""

import io

import pyarrow.parquet as pq

from cutset.client import Client
from cutset.core import Graph, partition
from tests.support import ACCOUNTS_AND_DEVICES

IDS = [2, 7, 10, 11, "7", "a", "b"]


def test_integer_accounts_stay_integers_beside_devices_in_text(service):
    graph = service.upload(ACCOUNTS_AND_DEVICES, bipartite=True)
    earlier = {"vertex": ["2", "7", "10", "11"], "community": ["0", "1", "1", "1"], "side": ["row"] * 4}
    job = service.run(graph, method="leiden", align_to=earlier)
    path = f"/v1/jobs/{job['id']}/result"

    def ids(route, key="vertex", **params):
        return [row[key] for row in service.get(f"{path}/{route}", **params)["items"]]

    assert ids("assignments") == ids("tables/memberships") == IDS
    assert ids("vertices", id=7) == [7, "7"]
    assert ids("tables/moved") and all(isinstance(vertex, int) for vertex in ids("tables/moved"))
    assert ids("communities", "central") == [2, "b"]
    community = service.get(f"{path}/communities/0")
    assert community["central"] == 2 and {row["vertex"] for row in community["members"]} == {2, 7, "7", "a"}
    sharded = service.run(graph, method="leiden", params={"shards": 2})
    assert list(service.labels(sharded)) == IDS
    file = pq.read_table(io.BytesIO(service.http.get(f"{path}/assignments?format=parquet").content))
    assert file["row_id"].to_pylist() == [2, 7, 10, 11, None, None, None]

    with Client(service.url) as client:
        assert client.result(job["id"]).ids.tolist() == IDS
        part = client.submit(client.subgraph(job["id"], 1), method="leiden")
        assert client.result(client.wait(part.id).id).ids.tolist() == [10, 11, "b"]
        local = Graph.from_edges(ACCOUNTS_AND_DEVICES, bipartite=True, vertices=[3])
        remote = client.partition(local, "leiden")
        assert client.assignments(remote.job_id) == partition(local, "leiden").to_arrow()
        assert client.result(remote.job_id).ids.tolist() == [2, 3, *IDS[1:]]
