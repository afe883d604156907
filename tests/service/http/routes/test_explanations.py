"""Explanations and attributes over HTTP, for results made whole and in shards."""

import io
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, partition
from cutset.core.communities import community_figures
from tests.core.test_explanations import described_ring, with_attributes
from tests.harness import PATIENCE, refusal, ring
from tests.support import as_csv


def upload(service, edges, vertices, **options):
    pq.write_table(vertices, file := io.BytesIO())
    files = {"file": ("edges.csv", as_csv(edges)), "vertices": ("vertices.parquet", file.getvalue())}
    response = service.http.post("/v1/graphs", params={"wait": PATIENCE, **options}, files=files)
    assert response.status_code == 201, response.text
    return response.json()


@pytest.mark.parametrize("params", [{}, {"shards": 2, "effort": "fast"}], ids=str)
def test_a_result_explains_itself_and_its_output_has_attributes(service, outside, params):
    graph, path = described_ring(), outside / "out" / f"{uuid4().hex}.parquet"
    spec = {"method": "leiden", "params": params, "output": str(path), "output_columns": ["topic", "name"]}
    job = service.run(upload(service, ring(12, 10), graph.vertices), **spec)
    route, result = f"/v1/jobs/{job['id']}/result", partition(graph, "leiden", **params)
    rows = result.to_arrow(["topic", "name"]).to_pylist()
    assert pq.read_table(path).to_pylist() == rows
    assert (
        service.get(f"{route}/assignments", column=["topic", "name"], page_token=100)["items"] == rows[100:]
    )
    assert service.get(f"{route}/contents")["attributes"] == graph.vertices.column_names[1:]
    figures = community_figures(graph, result, explain=True).to_pylist()
    listed = service.get(f"{route}/communities", explain=True)["items"]
    assert [{name: row[name] for name in figures[0]} for row in listed] == figures
    assert service.get(f"{route}/communities/5", explain=True)["distinctive"] == figures[5]["distinctive"]
    assert service.get(f"{route}/communities", max_density=4)["total"] == 0
    assert "bipartite" in refusal(service.http.get(f"{route}/communities?min_row_vertices=1"), 422)
    assert "'topic'" in refusal(service.http.get(f"{route}/communities/0?column=topik"), 422)


def test_attributes_of_any_type_are_served_or_refused_by_name(service):
    odd = {"raw": b"\xff", "tags": ["a"], "ratio": float("nan"), "note": "=1+1"}
    graph = with_attributes(Graph.from_edges(ring(2, 6)), **{name: [odd[name]] * 12 for name in odd})
    graph = with_attributes(graph, seen=pa.array([0] * 12, pa.timestamp("s", "UTC")))
    job = service.run(upload(service, ring(2, 6), graph.vertices), method="leiden")
    route, columns = f"/v1/jobs/{job['id']}/result", [*odd, "seen"]
    expected = ["_w==", ["a"], None, "=1+1", "1970-01-01T00:00:00Z"]
    for row in (
        service.get(f"{route}/vertices", id=3, column=columns)["items"][0],
        service.get(f"{route}/communities/0", column=columns, explain=True)["members"][0],
    ):
        assert [row[name] for name in columns] == expected
    assert "0,0,'=1+1\n" in service.http.get(f"{route}/assignments?format=csv&column=note").text
    for name in ("raw", "tags"):
        assert name in refusal(service.http.get(f"{route}/assignments?format=csv&column={name}"), 422)
