"""Each community's figures, members, links and subgraph, against networkx."""

from dataclasses import replace

import fsspec
import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.core.communities import community_figures, community_links, community_members, community_subgraph
from cutset.io import StoredAssignments, save_result
from cutset.io.store import parquet_file
from tests.support import BARBELL


def random_network(seed, directed):
    random = np.random.default_rng(seed)
    network = nx.gnm_random_graph(60, 110, seed=seed, directed=directed)
    network.add_edges_from([(3, 3), (9, 9)])
    network.add_node(60)
    for *_, data in network.edges(data=True):
        data["weight"] = random.uniform(0.1, 5)
    return network


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_figure_agrees_with_networkx(seed, directed):
    network = random_network(seed, directed)
    graph = Graph.from_networkx(network)
    result = partition(graph, seed=seed)
    parts = [set(members) for members in result.communities()]
    quality = nx.community.modularity(network, parts)
    rows = community_figures(graph, result).to_pylist()
    for row, part in zip(rows, parts, strict=True):
        rest, volume = set(network) - part, nx.volume(network, part, "weight")
        assert (row["size"], row["volume"]) == pytest.approx((len(part), volume))
        assert row["internal_weight"] == pytest.approx(network.subgraph(part).size("weight"))
        assert row["cut"] == pytest.approx(nx.cut_size(network, part, rest, "weight"))
        assert row["conductance"] == (
            pytest.approx(nx.conductance(network, part, rest, "weight")) if volume else None
        )
        total, arriving = network.size("weight"), network.in_degree if directed else network.degree
        expected = volume * sum(dict(arriving(part, "weight")).values()) / (1 if directed else 4)
        term = row["internal_weight"] / total - expected / total**2
        assert (row["modularity"], row["modularity_share"]) == pytest.approx((term, term / quality))
    assert sum(row["modularity"] for row in rows) == pytest.approx(quality)

    members = community_members(graph, result).to_pylist()
    assert members == sorted(
        members, key=lambda row: (row["community"], -row["internal_degree"], row["vertex"])
    )
    assert sorted(row["vertex"] for row in members) == sorted(network)
    for row in members:
        within = network.subgraph(parts[row["community"]]).degree(row["vertex"], "weight")
        assert (row["internal_degree"], row["degree"]) == pytest.approx(
            (within, network.degree(row["vertex"], "weight"))
        )

    links = community_links(graph, result).to_pylist()
    assert [link["weight"] for link in links] == sorted((link["weight"] for link in links), reverse=True)
    assert sum(link["weight"] for link in links) == pytest.approx(result.cut)
    for link in links:
        between = list(nx.edge_boundary(network, parts[link["source"]], parts[link["target"]], data="weight"))
        assert (link["edges"], link["weight"]) == pytest.approx(
            (len(between), sum(edge[2] for edge in between))
        )

    for number, part in enumerate(parts):
        piece = community_subgraph(graph, result, number)
        assert piece.ids.tolist() == sorted(part)
        np.testing.assert_array_equal(piece.to_scipy().toarray(), nx.to_numpy_array(network, sorted(part)))


def test_figures_without_edges_or_without_modularity_are_null():
    empty = Graph.from_edges([], vertices=["a", "b"])
    row = community_figures(empty, partition(empty)).to_pylist()[0]
    assert (row["cut"], row["conductance"], row["modularity"], row["modularity_share"]) == (
        0,
        None,
        None,
        None,
    )
    assert len(community_links(empty, partition(empty))) == 0
    clique = Graph.from_edges((u, v, 0.1) for u, v in nx.complete_graph(7).edges)
    assert community_figures(clique, partition(clique))["modularity_share"].to_pylist() == [None]


def test_a_bipartite_community_keeps_its_sides_even_if_it_has_only_one():
    graph = Graph.from_scipy(np.array([[1, 2, 0], [0, 0, 0]]))
    result = partition(graph)
    for number, members in enumerate(result.communities()):
        assert partition(community_subgraph(graph, result, number), k=1).communities() == [members]


def test_another_graph_or_an_unknown_community_is_refused():
    graph = Graph.from_edges(BARBELL)
    with pytest.raises(InputError, match="another graph"):
        community_figures(Graph.from_edges([(0, 1)]), partition(graph))
    with pytest.raises(InputError, match="no community 2"):
        community_subgraph(graph, partition(graph), 2)


def test_levels_are_shown_and_other_columns_are_asked_for():
    result = partition(Graph.from_edges(BARBELL))
    assert result.to_arrow().column_names == ["vertex", "community"]
    result = replace(result, columns={"vector": np.zeros(6), "level_2": np.arange(6)})
    assert result.to_arrow().column_names == ["vertex", "community", "level_2"]
    assert result.to_arrow("all") == result.to_arrow(["vector"])
    with pytest.raises(ParameterError, match="did you mean 'vector'"):
        result.to_arrow("vectors")


def test_a_notebook_shows_ids_as_text():
    shown = partition(Graph.from_edges([("<script>", "a&b"), ("$x$", "东京")]))._repr_html_()
    assert "<script>" not in shown
    assert "&lt;script&gt;, a&amp;b" in shown and "$x$, 东京" in shown and "0.500000" in shown


@pytest.mark.parametrize(
    "table",
    [
        {"source": list(range(-9, 9)), "target": list(range(-8, 10))},
        {"source": np.arange(9, dtype=np.uint64), "target": np.arange(9, dtype=np.uint64) + np.uint64(2**63)},
        {
            "source": [" ", "007", "7", "é", "x" * 5000, "𝄞"],
            "target": ["a", "B", "\uffff", "x" * 5001, "z", "\0"],
        },
        {"source": [1, 2, 3, 10, 20, 100], "target": ["1", "a", "2", "b", "10", "c"]},
    ],
)
@pytest.mark.parametrize("bipartite", [False, True])
def test_every_id_is_found_across_row_groups(monkeypatch, tmp_path, table, bipartite):
    monkeypatch.setattr(parquet_file, "VERTICES_PER_GROUP", 3)
    result = partition(Graph.from_arrow(table, bipartite=bipartite))
    save_result(result, *(place := (fsspec.filesystem("file"), str(tmp_path))))
    rows, expected = StoredAssignments(*place), result.to_arrow().to_pylist()
    for vertex in {row["vertex"] for row in expected}:
        assert rows.find([str(vertex)]).to_pylist() == [row for row in expected if row["vertex"] == vertex]
    assert rows.find(str(row["vertex"]) for row in expected).to_pylist() == expected
    assert len(rows.find(["01", "+1", "1.0", "-0", "9" * 20, "9" * 5000, "\ud800", "nobody"])) == 0
