"""Queries on a result over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import networkx as nx
import pytest
from fastapi import APIRouter
from fastapi.testclient import TestClient
from pydantic import BaseModel, Field

from cutset.api.queries import ResultQuery
from cutset.service.app import create_app
from cutset.service.http.routes.queries import add_query_route
from cutset.service.settings import Settings
from tests.harness import refusal, ring
from tests.support import as_csv

AWKWARD = ["<script>", "=1+1", "a/b?c", "$x$", "东京", "007"]


def result_of(service, graph, **spec):
    return f"/v1/jobs/{service.run(graph, **spec)['id']}/result"


def test_communities_members_and_links_agree_with_networkx(service):
    network = nx.les_miserables_graph()
    rows = "".join(f"{u},{v},{weight}\n" for u, v, weight in network.edges(data="weight"))
    job = service.run(service.upload(f"source,target,weight\n{rows}"))
    result, labels = f"/v1/jobs/{job['id']}/result", service.labels(job)
    # The first queries arrive together, before there is an index.
    with ThreadPoolExecutor(4) as threads:
        listed, *others = threads.map(lambda _: service.get(f"{result}/communities"), range(4))
    assert others == [listed] * 3 and listed["total"] == job["summary"]["communities"]
    parts = [{vertex for vertex in labels if labels[vertex] == number} for number in range(listed["total"])]
    assert sum(row["modularity"] for row in listed["items"]) == pytest.approx(
        nx.community.modularity(network, parts)
    )
    for row, part in zip(listed["items"], parts, strict=True):
        assert row["conductance"] == pytest.approx(nx.conductance(network, part, weight="weight"))
        assert (row["size"], row["cut"]) == (len(part), nx.cut_size(network, part, weight="weight"))
        ranked = sorted(network.subgraph(part).degree(weight="weight"), key=lambda pair: (-pair[1], pair[0]))
        page = service.get(f"{result}/communities/{row['community']}", page_size=4)
        rest = service.get(f"{result}/communities/{row['community']}", page_token=page["next_page_token"])
        members = page["members"] + rest["members"]
        assert [(member["vertex"], member["internal_degree"]) for member in members] == ranked
        assert (row["central"], rest["next_page_token"]) == (ranked[0][0], None)
        own = service.get(f"{result}/links", community=row["community"])
        assert (sum(link["weight"] for link in own["items"]), own["total"]) == (row["cut"], row["links"])
    for link in service.get(f"{result}/links")["items"]:
        assert link["weight"] == nx.cut_size(network, parts[link["source"]], parts[link["target"]], "weight")

    wanted = {"sort": "conductance", "order": "ascending", "min_size": 10, "page_size": 2}
    first = service.get(f"{result}/communities", **wanted)
    second = service.get(f"{result}/communities", **wanted, page_token=first["next_page_token"])
    large = sorted((row for row in listed["items"] if row["size"] >= 10), key=lambda row: row["conductance"])
    assert (first["items"] + second["items"], first["total"]) == (large[:4], len(large))


def test_awkward_ids_come_back_as_typed(service):
    edges = [(AWKWARD[u], AWKWARD[v]) for u, v in [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]]
    result = result_of(service, service.upload(edges))
    found = service.get(f"{result}/vertices", id=AWKWARD)
    assert found == service.post(f"{result}/vertices", {"ids": AWKWARD})
    assert [row["vertex"] for row in found["items"]] == AWKWARD
    members = service.get(f"{result}/communities/{found['items'][0]['community']}")["members"]
    assert [member["vertex"] for member in members] == AWKWARD[:3]
    assert "'7'" in refusal(service.http.get(f"{result}/vertices", params={"id": "7"}), 404)


def test_thousands_of_vertices_at_once(service):
    job = service.run(service.upload(ring(cliques=600)))
    labels, asked = service.labels(job), [*range(3599, -1, -1), 0]
    found = service.post(
        f"/v1/jobs/{job['id']}/result/vertices", {"ids": [*asked, "x"], "skip_unknown": True}
    )
    assert found == {"items": [{"vertex": v, "community": labels[v]} for v in asked], "unknown": ["x"]}


def test_sides_tell_equal_ids_apart(service):
    result = result_of(service, service.upload(as_csv([(1, 2), (1, 3), (2, 1)]), bipartite=True))
    assert service.get(f"{result}/vertices", id=1)["items"] == [
        {"vertex": 1, "community": 0, "side": "row"},
        {"vertex": 1, "community": 1, "side": "column"},
    ]
    assert [row["community"] for row in service.get(f"{result}/vertices", id=1, side="column")["items"]] == [
        1
    ]
    assert "no row '3'" in refusal(service.http.get(f"{result}/vertices?id=3&side=row"), 404)
    community = service.get(f"{result}/communities/0")
    assert community["members"][0] == {
        "vertex": 1,
        "side": "row",
        "internal_degree": 2,
        "degree": 2,
        "confidence": 1,
    }
    assert community["modularity"] == pytest.approx(2 / 3 - 4 / 9)


def test_what_is_unknown_is_named(service):
    result = result_of(service, service.upload())
    for path, name in [
        (f"{result}/vertices?id=0&id=nobody", "vertex 'nobody'"),
        (f"{result}/communities/2", "community 2"),
        (f"{result}/communities/-1", "community -1"),
        (f"{result}/communities/first", "community 'first'"),
        (f"{result}/links?community=9", "community 9"),
        (f"{result}/tables/trace", "table 'trace'"),
        ("/v1/jobs/lost/result/communities", "job 'lost'"),
        ("/v1/jobs/lost/result/vertices?id=1", "job 'lost'"),
    ]:
        assert name in refusal(service.http.get(path), 404)
    for query in ("vertices?id=0&side=row", "vertices", "communities?sort=colour", "communities?min_cut=nan"):
        refusal(service.http.get(f"{result}/{query}"), 422)
    for ids, status in [("[true]", 422), ("[1.5]", 422), ('["\\ud800"], "skip_unknown": true', 422)]:
        headers = {"Content-Type": "application/json"}
        refusal(service.http.post(f"{result}/vertices", content=f'{{"ids": {ids}}}', headers=headers), status)
    assert "min_size" in refusal(service.http.get(f"{result}/communities?minsize=1"), 422)


def test_results_carry_etags_until_they_are_deleted(service):
    result = result_of(service, service.upload())
    paths = [result + rest for rest in ("", "/assignments", "/assignments?format=csv", "/communities")]
    tags = [service.http.get(path).headers["etag"] for path in paths]
    assert len(set(tags)) == len(tags)
    for path, tag in zip(paths, tags, strict=True):
        again = service.http.get(path, headers={"If-None-Match": f'"other", W/{tag}'})
        assert (again.status_code, again.content, again.headers["etag"]) == (304, b"", tag)
    assert service.http.get(paths[0], headers={"If-None-Match": tags[1]}).status_code == 200
    service.http.delete(result.removesuffix("/result"))
    refusal(service.http.get(paths[0], headers={"If-None-Match": tags[0]}), 404)
    refusal(service.http.get(paths[3]), 404)


class Degree(BaseModel):
    edges: int
    community: int


class DegreeQuery(ResultQuery):
    operation = "get_degree"
    path = "/degree/{vertex}"
    answer = Degree

    vertex: int
    scale: int = Field(1, ge=1)

    def run(self, result):
        edges = sum(int((end == self.vertex).sum()) for block in result.graph.edges() for end in block[:2])
        (row,) = result.assignments.find([str(self.vertex)]).to_pylist()
        return Degree(edges=self.scale * edges, community=row["community"])


def test_a_new_query_needs_only_its_class_to_be_served(service):
    job = service.run(service.upload())["id"]
    app = create_app(Settings(**service.settings))
    add_query_route(router := APIRouter(prefix="/v1/jobs/{job_id}/result"), DegreeQuery)
    app.include_router(router)
    with closing(app.state.backend):
        http, route = TestClient(app, base_url="http://127.0.0.1"), f"/v1/jobs/{job}/result/degree"
        assert http.get(f"{route}/3?scale=2").json() == {"edges": 6, "community": 1}
        assert refusal(http.get(f"{route}/3?scale=0"), 422).startswith("scale: ")
        refusal(http.get("/v1/jobs/none/result/degree/3"), 404)
