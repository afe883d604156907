"""`cutset communities`, `members`, `links` and `lookup`, and attributes as columns, on files and jobs."""

import json
from dataclasses import fields
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from cutset.api.queries import CommunityListQuery
from cutset.cli.commands.queries.commands import CommunityOptions
from cutset.client import Client
from cutset.core import partition
from cutset.core.communities import community_figures, community_links, community_members
from cutset.io import read_graph
from tests.core.test_explanations import described_ring
from tests.harness import ring
from tests.support import as_csv

READ = "--vertices people.parquet"
LOCAL = f"--graph edges.csv {READ}"


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "edges.csv").write_text(as_csv(ring(12, 10)))
    pq.write_table(described_ring().vertices, tmp_path / "people.parquet")
    return read_graph(tmp_path / "edges.csv", vertices=tmp_path / "people.parquet")


@pytest.fixture
def rows(command):
    return lambda line: [json.loads(row) for row in command(f"{line} --json").splitlines()]


def test_the_command_has_every_option_of_the_list():
    others = {"level", "page_size", "page_token", "explain", "k"}
    assert {field.name for field in fields(CommunityOptions)} == {*CommunityListQuery.model_fields} - others


def test_a_job_and_each_kind_of_file_answer_as_the_library(service, command, rows, graph, monkeypatch):
    monkeypatch.setenv("CUTSET_URL", service.url)
    monkeypatch.setattr("cutset.api.queries.query.MAX_PAGE_SIZE", 4)
    run = f"edges.csv {READ} -m leiden -p resolution=0.05 -p split_above=10 --column topic --column name"
    command(f"run {run} --out local.csv --keep kept.zip")
    job = rows(f"submit {run} --out remote.parquet")[0]["job"]
    result = partition(graph, "leiden", resolution=0.05, split_above=10)
    expected = result.to_arrow(["topic", "name"])
    assert pq.read_table("remote.parquet").to_pylist() == expected.to_pylist()
    command(f"jobs fetch {job} --column topic --column name --out fetched.csv")
    assert Path("fetched.csv").read_text() == Path("local.csv").read_text()
    with Client(service.url) as client:
        fetched = client.result(job)
        assert all("topic" in member.model_extra for member in client.members(job, 0, columns="topic"))
        assert next(client.communities(job, explain=True)).central_names
        assert client.community(job, 0, level=2, explain=True).numeric[1].attribute == "amount"
    assert fetched.to_arrow(["topic", "name"]) == expected

    figures = community_figures(graph, result, level=2, explain=True).to_pylist()
    members = community_members(graph, result, level=2, columns="topic").to_pylist()
    members = [row for row in members if row.pop("community") == 3]
    for source in (job, *(f"{file} {LOCAL}" for file in ("local.csv", "remote.parquet", "kept.zip"))):
        listed = rows(f"communities {source} --level 2 --sort density --min-density 4.5 --limit 0")
        assert [{name: row[name] for name in figures[0]} for row in listed] == figures
        assert rows(f"members {source} 3 --level 2 --column topic --limit 6") == members[:6]
        assert rows(f"links {source}") == community_links(graph, result).to_pylist()
        assert (
            rows(f"lookup {source} 17 2 --column topic --column name") == expected.take([17, 2]).to_pylist()
        )
        assert "no community 99" in command(f"members {source} 99", fails=True)
        assert "no vertex 'x'" in command(f"lookup {source} 2 x", fails=True)
        assert "bipartite" in command(f"communities {source} --sort row-vertices", fails=True)
    assert "did you mean 'topic'" in command(f"submit edges.csv {READ} --column topik -o x.csv", fails=True)
    assert Path("x.csv").read_text().startswith("vertex,community\n")


def test_the_table_describes_each_community(command, graph):
    command(f"run edges.csv {READ} -m leiden --out labels.csv")
    header, first, _ = command(f"communities labels.csv {LOCAL} --limit 2").splitlines()
    assert header.split()[:4] == ["COMMUNITY", "SIZE", "DENSITY", "CONDUCTANCE"] and "SUM OF AMOUNT" in header
    assert "0, Person 1, Person 2" in first and "topic=t0 (" in first


def test_each_side_keeps_its_type_of_id(command, rows):
    Path("logins.csv").write_text("source,target\n1,phone\n2,phone\n3,phone\n7,a\n7,b\n")
    command("run logins.csv --bipartite -m leiden --out labels.csv")
    local = "labels.csv --graph logins.csv --bipartite"
    listed = rows(f"communities {local} --sort column_vertices")
    assert [(row["central"], row["row_vertices"]) for row in listed] == [(7, 1), ("phone", 3)]
    assert [row["community"] for row in rows(f"communities {local} --min-row-vertices 2")] == [0]
    assert [row["vertex"] for row in rows(f"members {local} 0")] == ["phone", 1, 2, 3]
    assert [row["vertex"] for row in rows(f"lookup {local} 7 a x --skip-unknown")] == [7, "a"]
    assert "has a column side" in command("links labels.csv --graph logins.csv", fails=True)


def test_a_file_that_is_not_a_result_of_the_graph_is_refused(command, barbell):
    command("run barbell.csv -m leiden --out labels.parquet")
    command("run barbell.csv -m leiden --out labels.csv")
    header, *lines = Path("labels.csv").read_text().splitlines()
    Path("short.csv").write_text("\n".join([header, *lines[1:]]) + "\n")
    Path("named.csv").write_text("\n".join([header, *(f"{line}x" for line in lines)]) + "\n")
    Path("shifted.csv").write_text("\n".join([header, *(line.replace(",0", ",2") for line in lines)]) + "\n")
    for line, cause in {
        "labels.csv": "--graph",
        "missing.csv --graph barbell.csv": "neither a job's id nor a file",
        "job_00 --graph barbell.csv": "not a job",
        "labels.parquet --graph barbell.csv --directed": "was undirected",
        "short.csv --graph barbell.csv": "in common",
        "named.csv --graph barbell.csv": "whole number",
        "shifted.csv --graph barbell.csv": "by falling size",
        "labels.csv --graph barbell.csv --level 2": "only level 1",
        "labels.csv --graph barbell.csv --sort width": "--sort: ",
    }.items():
        assert cause in command(f"communities {line}", fails=True)


def test_search_and_neighbours_answer_alike_on_a_job_and_a_workbook(
    service, command, rows, graph, monkeypatch
):
    monkeypatch.setenv("CUTSET_URL", service.url)
    job = rows(f"submit edges.csv {READ} -m leiden --out labels.xlsx")[0]["job"]
    for result in (job, f"labels.xlsx {LOCAL}"):
        assert [row["vertex"] for row in rows(f"search {result} 11 --limit 3")] == [11, 110, 111]
        found = rows(f"neighbours {result} 0 --limit 0")
        assert sorted(row["vertex"] for row in found) == [*range(1, 10), 11]
        assert len({row["community"] for row in found}) == 2
