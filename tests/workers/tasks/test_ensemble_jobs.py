"""`ensemble` on a cluster: the same answer as on threads, and its confidence in every output."""

import io

import networkx as nx
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, partition

EDGES = list(nx.gnm_random_graph(2000, 50_000, seed=1).edges)


def test_a_timed_job_spreads_and_its_rounds_repeat_it_on_threads(service):
    job = service.run(service.upload(EDGES), method="ensemble", params={"time_limit": 2}, seed=2)
    details = job["summary"]["details"]
    assert details["stopped_by"] == "time_limit"
    expected = partition(Graph.from_edges(EDGES), "ensemble", rounds=details["rounds"], seed=2)
    assert service.labels(job) == dict(zip(expected.ids, expected.labels, strict=True))


def test_confidence_and_the_trace_are_served(service):
    job = service.run(service.upload(EDGES), method="ensemble", params={"rounds": 24})
    assert job["workers"] == 2
    expected = partition(Graph.from_edges(EDGES), "ensemble", rounds=24)
    result = f"/v1/jobs/{job['id']}/result"
    for name, read in (("parquet", pq.read_table), ("csv", csv.read_csv)):
        reply = service.http.get(f"{result}/assignments", params={"format": name, "column": "confidence"})
        assert read(io.BytesIO(reply.content)).to_pydict() == expected.to_arrow("confidence").to_pydict()
    (found,) = service.get(f"{result}/vertices", id=7, column="confidence")["items"]
    assert found["confidence"] == pytest.approx(expected.columns["confidence"][7])
    trace = service.http.get(f"{result}/tables/trace", params={"format": "parquet"})
    assert pq.read_table(io.BytesIO(trace.content))["modularity"] == expected.tables["trace"]["modularity"]
    kinds = {item["kind"] for item in service.get(f"{result}/plots")["items"]}
    assert "ensemble" in kinds and "annealing" not in kinds


def test_an_unknown_confidence_is_null(service):
    job = service.run(service.upload(), method="ensemble", params={"rounds": 1})
    result = f"/v1/jobs/{job['id']}/result"
    assert service.get(f"{result}/vertices", id=0, column="all")["items"][0]["confidence"] is None
    rows = service.get(f"{result}/assignments", format="json", column="confidence")["items"]
    assert [row["confidence"] for row in rows] == [None] * 6
