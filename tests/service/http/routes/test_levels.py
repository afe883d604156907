"""Queries, pictures and stable ids at lower levels: over HTTP, in the client and in the command."""

import json
from itertools import combinations
from pathlib import Path
from uuid import uuid4

import networkx as nx
import pytest

from cutset.client import Client
from cutset.core import Graph, partition
from cutset.core.communities import community_figures, community_links, community_members
from tests.harness import refusal
from tests.support import as_csv, cutset

EDGES = list(nx.les_miserables_graph().edges)
SPLIT = {"method": "leiden", "params": {"split_above": 4}}


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


def test_the_client_gets_the_answers_of_the_library_at_every_level(service, client):
    graph, earlier = Graph.from_edges(EDGES), {"Valjean": 5}
    job = service.run(service.upload(EDGES), **SPLIT, align_to=earlier)["id"]
    result = partition(graph, "leiden", split_above=4, align_to=earlier)
    fetched = client.result(job)
    assert fetched.to_arrow().equals(result.to_arrow()) and fetched.tables == result.tables
    for level in (3, 1, 2):
        figures = community_figures(graph, result, level=level).to_pylist()
        listed = [row.model_dump() for row in client.communities(job, level=level)]
        assert [{name: row[name] for name in figures[0]} for row in listed] == list(
            map(pytest.approx, figures)
        )
        links = [link.model_dump() for link in client.links(job, level=level)]
        assert links == community_links(graph, result, level=level).to_pylist()
        assert len(list(client.links(job, 1, level=level))) == listed[1]["links"]
        members = [
            row
            for row in community_members(graph, result, level=level).to_pylist()
            if row.pop("community") == 1
        ]
        assert [member.model_dump() for member in client.members(job, 1, level=level)] == members
        names = [member["vertex"] for member in members]
        for found in (client.vertex(job, names[0], level=level), *client.vertices(job, names, level=level)):
            assert (found.community, found.stable_id) == (1, listed[1]["stable_id"])
        assert client.community(job, 1, level=level).size == len(names)
        (found,) = client.communities(job, level=level, stable_id=listed[1]["stable_id"])
        subgraph = client.subgraph(job, 1, level=level)
        assert (found.community, subgraph.parent.level) == (1, level)
        assert set(service.labels(service.run({"id": subgraph.id}, method="leiden"))) == set(names)
    parts = list(client.communities(job, level=2, parent=0))
    assert {part.parent for part in parts} == {0} and sum(part.size for part in parts) == client.community(
        job, 0
    ).size
    assert "sizes" in client.plots(job) and client.plot(job, "sizes", level=2) != client.plot(job, "sizes")


def test_a_level_or_a_community_that_is_not_there_is_refused(service):
    job = service.run(service.upload(EDGES), method="leiden", params={"levels": 2})
    result, count = f"/v1/jobs/{job['id']}/result", job["summary"]["details"]["level_2_communities"]
    for path in (
        "communities?",
        "communities/0?",
        "links?",
        "vertices?id=Valjean&",
        "plots?",
        "plots/graph?",
    ):
        assert "the result has levels 1 to 2" in refusal(service.http.get(f"{result}/{path}level=3"), 422)
        assert "level" in refusal(service.http.get(f"{result}/{path}level=0"), 422)
    assert "no level 3" in refusal(service.http.post(f"{result}/communities/0/subgraph?level=3"), 422)
    for method, path in (("GET", f"{count}"), ("POST", f"{count}/subgraph")):
        missing = service.http.request(method, f"{result}/communities/{path}?level=2")
        assert f"level 2 has {count}" in refusal(missing, 404)
    assert "no parents" in refusal(service.http.get(f"{result}/communities?parent=0"), 422)
    assert "no stable ids" in refusal(service.http.get(f"{result}/communities?level=2&stable_id=0"), 422)
    given = {"vertex": ["Valjean"], "community": [0], "stable_id": [0]}
    for bad in ({"level_2_stable_id": [-1]}, {"level_2": [0, 1]}, {"level_two": [0]}):
        refusal(service.http.post("/v1/jobs", json={"graph": job["graph"], "align_to": given | bad}), 422)


@pytest.mark.parametrize("service", ["sqlite-disk"], indirect=True)
@pytest.mark.parametrize(("command", "suffix"), [("run", "csv"), ("submit", "csv"), ("submit", "parquet")])
def test_the_commands_carry_every_level_through_a_file(service, tmp_path, command, suffix):
    def run(edges, *options):
        (tmp_path / "edges.csv").write_text(as_csv(edges))
        where = ["--url", service.url] * (command == "submit")
        arguments = ["edges.csv", "-m", "leiden split_above=4", "--out", last, *options, *where]
        assert (done := cutset(command, *arguments, cwd=tmp_path)).returncode == 0, done.stderr

    last, expected = f"last.{suffix}", partition(Graph.from_edges(EDGES), "leiden", split_above=4)
    run(EDGES)
    for edges in (EDGES[20:], EDGES[40:]):
        run(edges, "-p", f"initial={last}", "--align-to", last, "--changes", "changes.json")
        expected = partition(
            Graph.from_edges(edges), "leiden", split_above=4, initial=expected, align_to=expected
        )
    report = json.loads(Path(tmp_path, "changes.json").read_text())
    names = expected.tables.keys() - {"hierarchy", "dormant"}
    assert {name: report[name] for name in names} == {
        name: expected.tables[name].to_pylist() for name in names
    }
    assert report["level_2_alignment"] == expected.summary.level_alignments[0].model_dump()
    drawn = [
        cutset("plot", "sizes", "edges.csv", "--result", last, "--level", level, "-o", "a.svg", cwd=tmp_path)
        for level in (2, 9)
    ]
    assert drawn[0].returncode == 0 and "there is no level 9" in drawn[1].stderr


def test_a_schedule_follows_a_community_of_a_lower_level(service, client):
    def cliques(*groups):
        return [pair for group in groups for pair in combinations(group, 2)]

    # At resolution 0, the top level is the components. On the last night, none of them is too large.
    name, apart = uuid4().hex, cliques(range(20, 23))
    nights = [
        [*cliques(range(5), range(5, 9)), (0, 8), *apart],
        [*cliques(range(4), range(4, 9)), (0, 8), *apart],
        [*cliques(range(4)), *apart],
    ]
    service.upload(nights[0], name=name)
    spec = {"method": "leiden", "params": {"split_above": 5, "resolution": 0}, "suspend": True}
    service.post("/v1/schedules", {"name": name, "cron": "@daily", "graph": name, **spec})
    for edges in nights[:2]:
        service.upload(edges, name=name)
        job = service.finish({"id": service.post(f"/v1/schedules/{name}/run")["job"]})["id"]
    followed = cutset(
        "schedules", "follow", name, "--vertex", 8, "--level", 2, "--json", "--url", service.url
    )
    stable_id = client.vertex(job, 8, level=2).stable_id
    assert f"the stable id {stable_id}." in followed.stderr and followed.returncode == 0
    service.upload(nights[2], name=name)
    service.finish({"id": service.post(f"/v1/schedules/{name}/run")["job"]})

    def sizes(stable_id):
        entries = client.timeline(name, stable_id, level=2, order="oldest")
        return [(entry.figures and entry.figures.size, entry.moved_in) for entry in entries]

    assert sizes(stable_id) == [(4, 0), (5, 1), (None, 0)]
    assert sizes(client.vertex(job, 20, level=2).stable_id) == [(3, 0)] * 3
    service.http.delete(f"/v1/schedules/{name}")
