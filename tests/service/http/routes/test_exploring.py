"""Search, neighbours, maps and cuts over HTTP, and the files that a result is downloaded as."""

import csv
import io
from email.message import Message
from itertools import combinations
from math import dist, hypot
from uuid import uuid4

import networkx as nx
import pyarrow as pa
import pytest
from openpyxl import load_workbook

from tests.harness import ENDLESS, refusal, ring
from tests.service.http.routes.test_explanations import upload

IDS = ["José", "007", "9223372036854775807", "@alice", "+4915112345678", "C", "C++", "Arya-Stark"]


def result_of(service, graph, method="leiden", **spec):
    return f"/v1/jobs/{service.run(graph, method=method, **spec)['id']}/result"


@pytest.fixture(scope="module")
def people(service, outside):
    edges = [*combinations(IDS[:4], 2), *combinations(IDS[4:], 2), (IDS[0], IDS[4])]
    graph = upload(service, edges, pa.table({"id": IDS[1:3], "name": ["dailykos.com", "Mary Ålund"]}))
    output = outside / "out" / f"{uuid4().hex}.xlsx"
    return result_of(service, graph, output=str(output), output_columns=["name"]), output


def test_search_finds_parts_of_ids_and_names(service, people):
    def found(text, **params):
        return [row["vertex"] for row in service.get(f"{people[0]}/search", q=text, **params)["items"]]

    assert found("ARY") == ["Arya-Stark", IDS[2]] and found("stark") == found("arya stark") == ["Arya-Stark"]
    assert found("jose") == ["José"] and found("+49 151") == [IDS[4]] and found("alund") == [IDS[2]]
    assert found("C++", limit=2) == ["C++", "C"] and found("?") == found("nobody") == []
    assert service.get(f"{people[0]}/search", q="DailyKos.com") == {
        "items": [{"vertex": "007", "community": 1, "name": "dailykos.com"}],
        "more": False,
    }
    assert service.get(f"{people[0]}/search", q="a", limit=1)["more"]
    assert "level" in refusal(service.http.get(f"{people[0]}/search?q=a&level=2"), 422)


def test_every_download_keeps_the_ids(service, people):
    result, output = people

    def file(route, **params):
        return io.BytesIO(service.http.get(f"{result}/{route}", params=params).content)

    for workbook in (file("assignments", format="xlsx", column="name"), output):
        header, *rows = load_workbook(workbook).active.values
        assert header == ("vertex", "community", "name") and ("007", 1, "dailykos.com") in rows
        assert [row[0] for row in rows] == sorted(IDS)
    text = file("assignments", format="csv", exact=True, bom=True).read().decode()
    assert [row["\ufeffvertex"] for row in csv.DictReader(io.StringIO(text))] == sorted(IDS)
    assert {*nx.read_graphml(file("export"))} == {*nx.read_gexf(file("export", format="gexf"))} == {*IDS}


@pytest.mark.parametrize(
    ("name", "plain", "own"),
    [("email.txt.gz", "email", None), ('../Zoë "东京"; x=\u202e.csv', "Zoe-x", "Zoë-东京-x")],
)
def test_a_download_is_named_after_its_graph(service, name, plain, own):
    header = Message()
    response = service.http.get(f"{result_of(service, service.upload(name=name))}/assignments?format=csv")
    header["Content-Disposition"] = response.headers["content-disposition"]
    names = [value for _, value in header.get_params(header="Content-Disposition")[1:]]
    assert names[0] == f"{plain}-communities.csv"
    assert [name[2].encode("latin-1").decode() for name in names[1:]] == [f"{own}-communities.csv"] * bool(
        own
    )


def test_neighbours_are_paged_and_added_up(service, people):
    route = f"{people[0]}/neighbours"
    first = service.get(route, id="José", page_size=3)
    rest = service.get(route, id="José", page_token=first["next_page_token"])
    assert [row["vertex"] for row in first["items"] + rest["items"]] == [IDS[4], *IDS[1:4]]
    assert (first["total"], first["vertex"]["degree"], first["items"][1]["name"]) == (4, 4, "dailykos.com")
    assert [(row["community"], row["edges"]) for row in first["communities"]] == [(1, 3), (0, 1)]
    assert service.get(route, id="José", page_token=99)["items"] == []
    assert "'jose'" in refusal(service.http.get(route, params={"id": "jose"}), 404)


def test_an_id_on_both_sides_needs_its_side(service):
    result = result_of(service, service.upload([(1, 1), (1, 2), (3, 1)], bipartite=True))
    assert "both a row and a column" in refusal(service.http.get(f"{result}/neighbours?id=1"), 422)
    rows = service.get(f"{result}/neighbours", id=1, side="column")["items"]
    assert [(row["vertex"], row["side"]) for row in rows] == [(1, "row"), (3, "row")]
    assert [row["side"] for row in service.get(f"{result}/search", q=1)["items"]] == ["row", "column"]


def test_maps_show_a_bounded_part_without_overlaps(service):
    graph = service.upload(ring())
    result = result_of(service, graph, params={"resolution": 0.2, "split_above": 6})
    top, parts = service.get(f"{result}/map"), service.get(f"{result}/map", level=2, parent=1)
    links = {
        (link["source"], link["target"]): link["weight"] for link in service.get(f"{result}/links")["items"]
    }
    assert {(line["source"], line["target"]): line["weight"] for line in top["lines"]} == links
    assert sum(part["size"] for part in parts["items"]) == top["items"][1]["size"]
    assert len(parts["lines"]) == parts["total"] - 1
    members = service.get(f"{result}/communities/1/map", limit=12)
    ids = [member["vertex"] for member in members["items"]]
    drawn = {frozenset((ids[line["source"]], ids[line["target"]])) for line in members["lines"]}
    assert drawn == {*map(frozenset, nx.Graph(ring()).subgraph(ids).edges)}
    assert (len(ids), members["total"], len(members["linked"])) == (12, top["items"][1]["size"], 2)
    for discs in (top["items"], parts["items"], members["items"]):
        assert all(hypot(disc["x"], disc["y"]) + disc["radius"] < 1.001 for disc in discs)
        for one, other in combinations(discs, 2):
            assert dist((one["x"], one["y"]), (other["x"], other["y"])) > one["radius"] + other["radius"]
    assert service.get(f"{result}/map", level=2, parent=999) == {"items": [], "lines": [], "total": 0}
    assert "keeps no dendrogram" in refusal(service.http.get(f"{result}/map?k=2"), 422)


def test_every_query_follows_a_cut_of_the_dendrogram(service):
    before = service.files()
    job = service.run(graph := service.upload(ring(4, 4)), method="hierarchical")
    result = f"/v1/jobs/{job['id']}/result"
    again = result_of(service, graph, "hierarchical", params={"k": 3})
    for route in ("communities", "links", "map", "communities/2", "search?q=1", "neighbours?id=0"):
        cut = service.http.get(f"{result}/{route}{'&' if '?' in route else '?'}k=3")
        assert cut.json() == service.http.get(f"{again}/{route}").json()
    assert service.get(f"{result}/communities")["total"] == 4
    assert "16 vertices" in refusal(service.http.get(f"{result}/communities?k=17"), 422)
    service.http.delete(f"/v1/graphs/{graph['id']}?cascade=true")
    assert service.files() <= before


def test_a_graph_with_no_edges_can_be_explored(service):
    result = result_of(service, service.upload("*Vertices 3\n*Edges\n", "lone.net"))
    assert [len(service.get(f"{result}/{route}")["items"]) for route in ("map", "communities/2/map")] == [
        3,
        1,
    ]
    lone = service.get(f"{result}/neighbours", id=3)
    assert (lone["items"], lone["communities"], lone["vertex"]["community"]) == ([], [], 2)


def test_an_output_too_long_for_excel_fails_its_job_before_the_method_runs(service, outside):
    graph = service.upload(f"*Vertices {2**20}\n*Edges\n1 2\n", "long.net")
    job = service.submit(graph, **ENDLESS, output=str(outside / "out" / "long.xlsx"))
    assert "holds 1,048,575 rows" in service.finish(job, "failed")["error"]
