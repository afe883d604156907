"""The client against a real service: what it takes, what it returns, and that it covers the API."""

import re
from datetime import date, timedelta
from uuid import uuid4

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import cutset
from cutset.api.jobs import JobSettings
from cutset.api.schedules import ScheduleSpec
from cutset.client import Client, JobFailed, ServiceError
from cutset.client.jobs import JobFields
from cutset.client.schedules import ScheduleFields
from cutset.core import Graph, InputError, Result, partition
from cutset.core.communities import community_figures
from tests.harness import ENDLESS, ring
from tests.support import BARBELL, as_csv

pytestmark = pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


def assert_same(remote, local):
    assert isinstance(remote, Result)
    assert remote.to_arrow("all") == local.to_arrow("all")
    assert remote.communities() == local.communities()
    assert (remote.summary.edges, remote.modularity, remote.cut) == (
        local.summary.edges,
        local.modularity,
        local.cut,
    )
    assert remote.summary.modularity_form == local.summary.modularity_form
    assert remote.tables == local.tables


NETWORKS = {
    "weights": nx.karate_club_graph(),
    "tuples": nx.grid_2d_graph(4, 4),
    "arcs and an isolated vertex": nx.DiGraph({0: [1, 0], 1: [0, 2], 2: [], 7: []}),
    "awkward ids": nx.cycle_graph(["007", "7", "=1+1", " a ", "NA", "东京", "#b"]),
    "numbers as text": nx.path_graph(["1", "2", "10", "20"]),
    "no edges": nx.empty_graph(3),
    "text and no edges": nx.empty_graph(["1", "2"]),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_networkx_graph_gives_the_librarys_result(client, name):
    assert_same(
        client.partition(NETWORKS[name], seed=3), partition(Graph.from_networkx(NETWORKS[name]), seed=3)
    )


def test_paths_tables_and_matrices_give_the_librarys_result(client, tmp_path):
    local = partition(Graph.from_edges(BARBELL))
    frame = pd.DataFrame(BARBELL, columns=["source", "target"], index=range(70, 0, -10))
    (path := tmp_path / "b.csv").write_text(as_csv(BARBELL))
    square = Graph.from_edges(BARBELL).to_scipy()
    for given in (path, str(path), frame, pa.table(frame).select([0, 1]), square, client.add_graph(path)):
        assert_same(client.partition(given), local)
    wide = csr_array([[1, 2, 0, 0], [0, 0, 0, 0], [0, 0, 0, 3]])
    assert_same(client.partition(wide), partition(Graph.from_scipy(wide)))
    assert client.partition(frame, options={"directed": True}).summary.directed
    lazy = pl.from_pandas(frame).with_columns(kind=pl.lit("a", pl.Categorical)).lazy()
    for given in (BARBELL, igraph.Graph(BARBELL), square.toarray(), frame.assign(note=[1, *"abcdef"])):
        assert_same(client.partition(given, "leiden"), partition(Graph.from_edges(BARBELL), "leiden"))
    assert client.partition(lazy, "leiden", where="kind = 'a'", vertices=[9]).summary.vertices == 7
    assert client.partition(lazy, "leiden", where="kind = 'a' and source > 0").summary.edges == 5
    with pytest.raises(InputError, match="not a int"):
        client.partition(7)
    with pytest.raises(InputError, match="does not apply"):
        client.partition(NETWORKS["weights"], options={"where": "weight > 1"})


def test_attributes_go_to_the_service_and_a_drawn_seed_comes_back(client):
    peer = nx.karate_club_graph()
    nx.set_node_attributes(peer, nx.circular_layout(peer), "pos")
    result = client.partition(peer, "leiden", seed=None, weight=None)
    local = cutset.partition(peer, "leiden", seed=client.job(result.job_id).seed, weight=None)
    assert_same(result, local)
    assert result.to_pandas("club").equals(local.to_pandas("club"))
    assert b"Officer  (17)" in client.plot(result.job_id, "graph", positions="pos", colours="club")
    with pytest.raises(ServiceError, match="did you mean 'club'") as refusal:
        client.plot(result.job_id, "sizes", names="clubs")
    assert refusal.value.status == 422


@pytest.mark.parametrize("weight", [None, "heavy"])
def test_attributes_serve_and_hinder_a_job_as_in_the_library(client, weight):
    peer = nx.karate_club_graph()
    nx.set_node_attributes(peer, {0: 2, 1: weight}, "weight")
    remote, local = (run(peer, "leiden", initial="club") for run in (client.partition, cutset.partition))
    assert_same(remote, local)
    with pytest.raises(ServiceError, match="weight"):
        client.partition(peer, "balanced")


def test_rows_are_chosen_from_an_upload_and_from_a_glob(client, outside):
    events = pd.DataFrame(
        {"source": range(6), "target": range(1, 7), "day": pd.date_range("2026-12-01", periods=6)}
    )
    (folder := outside / "in" / uuid4().hex).mkdir()
    events[:3].to_csv(folder / "a.csv", index=False)
    events[3:].to_csv(folder / "b.csv", index=False)
    choice = {
        "time_column": "day",
        "window": timedelta(4),
        "until": date(2026, 12, 6),
        "where": ["source != 2"],
    }
    for graph in (client.add_graph(events, **choice), client.import_graph(f"{folder}/*.csv", **choice)):
        assert (graph.edges, graph.report.filtered_rows) == (3, 3)


def test_columns_tables_and_stable_ids_arrive(client):
    graph = Graph.from_networkx(nx.grid_2d_graph(5, 4))
    for method, params in [("fiedler", {}), ("hierarchical", {"k": np.int64(3)}), ("leiden", {"levels": 2})]:
        assert_same(client.partition(graph, method, **params), partition(graph, method, **params))
    local, remote = partition(graph, resolution=3), client.partition(graph, resolution=3)
    expected = partition(graph, initial=local, align_to=local)
    for earlier in (
        remote,
        remote.job_id,
        local,
        local.labels,
        dict(zip(local.ids, local.labels, strict=True)),
    ):
        assert_same(client.partition(graph, initial=earlier, align_to=earlier), expected)
    assert client.vertex(remote.job_id, (0, 0)).community == local.labels[0]


def test_failures_are_raised_with_the_services_words(client):
    with pytest.raises(ServiceError, match="negative"):
        client.partition({"source": [1], "target": [2], "weight": [-1.0]})
    with pytest.raises(JobFailed, match="no id in the initial partition") as caught:
        client.partition(NETWORKS["weights"], initial={"nobody": 1})
    assert caught.value.job.state == "failed"


def test_an_interrupted_wait_cancels_its_job(client):
    def interrupt(phase, done):
        if phase not in ("uploading", "importing"):
            raise KeyboardInterrupt

    labels = {"test": uuid4().hex}
    with pytest.raises(KeyboardInterrupt):
        client.partition(
            Graph.from_edges(ring()),
            "annealing",
            force=True,
            labels=labels,
            progress=interrupt,
            **ENDLESS["params"],
        )
    (job,) = client.jobs(labels=labels)
    assert client.wait(job.id).state == "cancelled"


def test_the_typed_keywords_are_the_apis_fields(service):
    assert JobFields.__annotations__.keys() == JobSettings.model_fields.keys()
    assert ScheduleFields.__annotations__.keys() == ScheduleSpec.model_fields.keys()


def test_every_operation_has_a_method(client, service, outside, receiver, tmp_path):
    """A new route fails this until the client has a method for it, used in one of the tours below."""
    requests = []
    client.transport._http.event_hooks["request"].append(requests.append)
    (path := outside / "in" / f"{uuid4().hex}.csv").write_text(as_csv(BARBELL))
    graph = client.import_graph(str(path), labels={"tour": path.stem})
    assert list(client.graphs(labels={"tour": path.stem})) == [graph] == [client.graph(path.name)]
    assert client.upload([path])[0].name == path.name
    client.export_graph(graph.id, tmp_path / "graph.graphml")
    assert nx.read_graphml(tmp_path / "graph.graphml").size() == 7
    for tour in (tour_of_the_service, tour_of_jobs, tour_of_results, tour_of_batches, tour_of_schedules):
        tour(client, graph, tmp_path)
    tour_of_webhooks(client, graph, receiver)
    client.delete_graph(graph.id, cascade=True)
    missing = [
        f"{method.upper()} {template}"
        for template, methods in service.get("/openapi.json")["paths"].items()
        for method in methods
        if not any(
            request.method == method.upper()
            and re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), request.url.path)
            for request in requests
        )
    ]
    assert not missing


def tour_of_the_service(client, graph, folder):
    assert client.is_alive() and client.readiness().ready and "cutset" in client.metrics()
    assert client.method("leiden") in client.methods() and client.access() == "read-write"
    preview = client.add_graph({"source": [1], "target": [2]}, preview=True, labels={"tour": graph.id})
    assert preview.first_rows.rows == [["1", "2"]]
    assert client.keep_graph(preview.id) in client.graphs(q=graph.id, created_after=preview.created_at)
    client.delete_graph(preview.id)
    assert client.estimate(graph).fits and not client.estimate({"vertices": 10**9, "edges": 10**13}).fits


def tour_of_jobs(client, graph, folder):
    endless = client.add_graph(Graph.from_edges(ring()))
    job = client.submit(endless, **ENDLESS, idempotency_key=endless.id, labels={"line": "a\u2028b"})
    assert client.submit(endless, **ENDLESS, idempotency_key=endless.id, labels=job.labels).id == job.id
    assert [listed.id for listed in client.jobs(graph=endless.id)] == [job.id]
    client.cancel(job.id)
    assert list(client.events(job.id))[-1].state == "cancelled"
    assert client.retry(job.id).state == "queued"
    assert client.wait(client.cancel(job.id).id).state == "cancelled"
    client.delete_job(job.id)


def tour_of_results(client, graph, folder):
    result = client.partition(graph, "hierarchical")
    job = result.job_id
    figures = community_figures(Graph.from_edges(BARBELL), result).to_pylist()
    assert [
        row.model_dump(include=figures[0].keys()) for row in client.communities(job, min_size=3)
    ] == figures
    assert [row.community for row in client.vertices(job, np.array([5, 0]))] == [
        1,
        client.vertex(job, 0).community,
    ]
    assert list(client.members(job, 1)) == client.community(job, 1).members
    assert [(link.source, link.target, link.weight) for link in client.links(job)] == [(0, 1, 1)]
    assert [row.vertex for row in client.search(job, "5")] == [5]
    assert [(row.vertex, row.community) for row in client.neighbours(job, 2)] == [(3, 1), (0, 0), (1, 0)]
    assert (client.community_map(job, k=3).total, len(client.member_map(job, 0).lines)) == (3, 3)
    client.export_assignments(job, folder / "labels.csv", k=6, bom=True)
    assert (folder / "labels.csv").read_text("utf-8-sig").startswith("vertex,community\n0,0\n1,1\n")
    assert client.subgraph(job, 1).edges == 3
    assert (
        client.summary(job, k=3).communities == len(client.assignments(job, k=3)["community"].unique()) == 3
    )
    assert client.compare(job, job).nmi == client.compare(job, dict(enumerate("aaabbb"))).nmi == 1
    assert "sizes" in client.plots(job) and b"<svg" in client.plot(job, "sizes")
    client.export_dendrogram(job, folder / "tree.nwk", "newick")
    client.export_result(job, folder / "result.gexf")
    assert (folder / "tree.nwk").read_text().count(",") == 5
    assert nx.read_gexf(folder / "result.gexf").nodes["5"]["community"] == 1


def tour_of_batches(client, graph, folder):
    batch = client.submit_batch([graph], name=graph.id, grid={"resolution": np.array([0.1, 1.0])})
    assert client.wait_for_batch(batch.id).state == "succeeded"
    assert (
        list(client.batches(name=graph.id))
        == [client.cancel_batch(batch.id)]
        == [client.retry_batch(batch.id)]
    )
    with pytest.raises(ServiceError, match="has failed with graph_shrank"):
        client.accept_batch(batch.id)
    assert client.batch_results(batch.id)["communities"].to_pylist() == [1, 2]
    assert all(rows == client.assignments(job) for job, rows in client.batch_assignments(batch.id))
    assert client.plot_sweep(batch.id, format="png").startswith(b"\x89PNG")
    client.delete_batch(batch.id)


def tour_of_webhooks(client, graph, receiver):
    job = client.submit(graph, method="leiden", notify=(url := receiver.new_url()))
    assert receiver.wait(url)[0].verified(client.webhook_secret(url))["data"]["id"] == job.id
    (sent,) = client.webhooks(job=job.id)
    assert client.retry_webhook(sent.id).message == client.webhook(sent.id).message == sent.message


def tour_of_schedules(client, graph, folder):
    schedule = client.create_schedule(cron="0 0 29 2 *", graph=graph.id).id
    assert client.change_schedule(schedule, name=schedule[1:]).name == schedule[1:]
    assert client.resume_schedule(schedule).next_run_at and client.suspend_schedule(schedule).suspend
    run = client.run_schedule(schedule)
    client.wait(run.job)
    assert client.latest_result(schedule).stable_ids.tolist() == [0, 0, 0, 1, 1, 1]
    assert [entry.id for entry in client.runs(schedule)] == [run.id]
    assert [entry.figures.size for entry in client.timeline(schedule, 1)] == [3]
    (past,) = client.backfill(schedule, "2020-02-29")
    assert client.wait_for_run(past).state == "succeeded"
    with pytest.raises(ServiceError, match="can be accepted"):
        client.accept(run.job)
    assert list(client.schedules(name=schedule[1:])) == [client.cancel_runs(schedule)]
    client.delete_schedule(schedule, cascade=True)
