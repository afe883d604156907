"""Sharded jobs on real workers: the same answers as in one process, whichever worker dies."""

import io
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, partition
from cutset.core.communities import community_figures, community_links, community_members
from tests.generated_graphs import planted_rows, weighted_rows
from tests.harness import PATIENCE, only_on, refusal, until

SHARDS = {"shards": 2, "effort": "fast"}


def upload(service, rows, **options):
    file, columns = io.BytesIO(), zip(*rows, strict=True)
    pq.write_table(
        pa.table(dict(zip(("source", "target", "weight"), map(list, columns), strict=False))), file
    )
    return service.upload(file.getvalue(), "graph.parquet", **options)


def table(service, job, route="assignments"):
    response = service.http.get(f"/v1/jobs/{job['id']}/result/{route}", params={"format": "parquet"})
    return pq.read_table(io.BytesIO(response.content))


def scratch_is_gone(service):
    return until(lambda: not service.store.entries("checkpoints") and not service.store.entries("uploads"))


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("leiden", {"directed": True}),
        pytest.param("leiden", {"bipartite": True}, marks=pytest.mark.slow_on_s3),
        pytest.param("auto", {}, marks=pytest.mark.slow_on_s3),
    ],
    ids=str,
)
def test_a_sharded_result_answers_as_one_made_in_memory(service, method, kind):
    rows = [(f"v{source}", f"v{target}", weight) for source, target, weight in weighted_rows()]
    graph = Graph.from_edges(rows, **kind)
    expected = partition(graph, method, **SHARDS)
    job = service.run(upload(service, rows, **kind), method=method, params=SHARDS)
    summary, result = job["summary"], f"/v1/jobs/{job['id']}/result"
    assert table(service, job).equals(expected.to_arrow())
    assert (summary["modularity"], summary["cut"]) == pytest.approx((expected.modularity, expected.cut))
    assert summary["details"]["rounds"] == expected.summary.details["rounds"]
    assert summary["details"]["shards"] == 2 and summary["details"]["bytes_moved"] > 16 * len(rows)

    if method == "auto":
        assert table(service, job, "tables/scales").equals(expected.tables["scales"])
        asked = {"format": "parquet", "column": "confidence"}
        stored = pq.read_table(io.BytesIO(service.http.get(f"{result}/assignments", params=asked).content))
        assert np.array_equal(stored["confidence"], expected.columns["confidence"])

    listed = service.get(f"{result}/communities", page_size=10_000)["items"]
    for name, column in community_figures(graph, expected).to_pydict().items():
        assert [row[name] for row in listed] == pytest.approx(column)
    links = community_links(graph, expected).to_pylist()
    assert service.get(f"{result}/links", page_size=10_000)["items"] == links
    own = [link for link in links if 3 in (link["source"], link["target"])]
    assert service.get(f"{result}/links", community=3, page_size=10_000)["items"] == own
    members = [row for row in community_members(graph, expected).to_pylist() if row.pop("community") == 3]
    found = service.get(f"{result}/communities/3", page_size=10_000)
    assert [{name: row[name] for name in members[0]} for row in found["members"]] == members
    assert (found["central"], found["links"]) == (members[0]["vertex"], len(own))
    assert scratch_is_gone(service)


@pytest.mark.slow_on_s3
def test_a_series_of_sharded_runs_starts_from_and_follows_the_last(service, outside):
    rows = planted_rows()
    nights = [rows[(rows >= 20).all(axis=1)], rows[(rows < 1480).all(axis=1)]]
    # The last night's ids are text, and so sort in another order.
    # The night before that is a bad one, from which the communities return.
    nights.append(rows[::4000])
    nights = [*(night.tolist() for night in nights), [*rows.astype(str).tolist(), ["new", "7"]]]
    given = {str(vertex): vertex % 5 for vertex in range(0, 1600, 2)}
    earlier, named = given, given
    for night in nights:
        output = outside / "out" / "night.parquet"
        job = service.run(
            upload(service, night),
            method="leiden",
            params={**SHARDS, "initial": named},
            align_to=named,
            output=str(output),
        )
        expected = partition(Graph.from_edges(night), "leiden", **SHARDS, initial=earlier, align_to=earlier)
        assert table(service, job).equals(expected.to_arrow()) and pq.read_table(output).equals(
            expected.to_arrow()
        )
        for name in ("changes", "moved"):
            assert table(service, job, f"tables/{name}").to_pylist() == expected.tables[name].to_pylist()
        order = [("absent_runs", "ascending"), ("vertex", "ascending")]
        assert table(service, job, "tables/dormant").sort_by(order) == expected.tables["dormant"].sort_by(
            order
        )
        assert job["summary"]["alignment"] == expected.summary.alignment.model_dump()
        for name in ("initial_unknown", "initial_missing"):
            assert job["summary"]["details"][name] == expected.summary.details[name]
        earlier, named = expected, job["id"]
    assert job["summary"]["alignment"]["returned"] > 1
    listed = service.get(f"/v1/jobs/{job['id']}/result/communities")["items"]
    assert [row["stable_id"] for row in listed] == community_figures(Graph.from_edges(night), expected)[
        "stable_id"
    ].to_pylist()
    stray = service.submit(upload(service, nights[0]), params={**SHARDS, "initial": {"nobody": 1}})
    assert "no id in the initial partition" in service.finish(stray, "failed")["error"]
    assert scratch_is_gone(service)


@pytest.mark.slow_on_s3
def test_a_graph_with_no_links_has_an_index(service):
    job = service.run(upload(service, [(0, 1), (2, 3)]), method="leiden", params=SHARDS)
    assert service.get(f"/v1/jobs/{job['id']}/result/links")["items"] == []
    assert service.get(f"/v1/jobs/{job['id']}/result/communities")["total"] == 2


def test_a_killed_worker_costs_a_task_and_a_cancel_leaves_nothing(launcher):
    launcher.scheduler()
    nodes, service = [launcher.worker(), launcher.worker()], launcher.serve()
    until(lambda: "cutset_workers 2" in service.http.get("/metrics").text)
    rows, params = planted_rows(6000, 60), {"shards": 4}
    graph, expected = upload(service, rows.tolist()), partition(Graph.from_edges(rows), "leiden", **params)

    job = service.submit(graph, method="leiden", params=params)
    until(lambda: "level" in service.job(job)["progress"]["phase"])
    # Once stopped, the worker is sure to be handed a task that it never finishes.
    (victim,) = nodes[0].worker_processes()
    victim.suspend()
    until(lambda: stalled(service))
    victim.kill()
    job = service.finish(job)
    assert job["attempt"] == 1 and table(service, job).equals(expected.to_arrow())
    assert job["summary"]["details"]["rounds"] == expected.summary.details["rounds"]
    assert scratch_is_gone(service)

    job = service.submit(graph, params={"shards": 64})
    until(lambda: service.store.entries("checkpoints"))
    service.cancel(job)
    assert scratch_is_gone(service)


def stalled(service):
    """Tell whether no scratch file has come or gone for a while."""
    filesystem, path = service.store.locate("checkpoints")
    before = filesystem.find(path)
    time.sleep(0.5)
    return before and filesystem.find(path) == before


@only_on("sqlite-disk")
def test_the_dispatcher_shards_what_does_not_fit_and_refuses_the_rest(launcher):
    service = launcher.serve(worker_memory="520MB")
    random = np.random.default_rng(0)
    source = random.integers(1_500_000, size=1_500_000)
    file = io.BytesIO()
    pq.write_table(pa.table({"source": 2 * source, "target": 2 * source + 1}), file)
    graph = service.upload(file.getvalue(), "pairs.parquet", wait=PATIENCE)
    planned = service.post("/v1/estimates", {"graph": graph["id"]})
    job = service.run(graph)
    assert planned["fits"] and job["summary"]["params"]["shards"] == planned["params"]["shards"] > 1
    assert job["summary"]["communities"] == len(np.unique(source))
    for spec in ({"params": {"k": 5}}, {"method": "spectral-modularity"}):
        detail = refusal(service.http.post("/v1/jobs", json={"graph": graph["id"], **spec}), 422)
        assert "GB of memory" in detail and "auto with its defaults would fit" in detail
    result = f"/v1/jobs/{job['id']}/result"
    assert "GB of memory" in refusal(service.http.get(f"{result}/plots/adjacency"), 422)
    assert service.get(f"{result}/communities")["items"][0]["size"] == 2
    assert "killing worker" not in service.log.read_text()
