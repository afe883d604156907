"""The index of edges against networkx."""

from collections import Counter

import fsspec
import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.graph_source import MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.io.store import edge_index
from cutset.io.store.result_index import ResultFolder
from cutset.io.stored_graph import GraphFiles
from tests.io.store.test_index import write_index


@pytest.mark.parametrize("directed", [False, True])
def test_neighbours_and_weights_are_the_graphs_in_any_blocks(monkeypatch, tmp_path, directed):
    monkeypatch.setattr(edge_index, "_held_edges", lambda size: 16)
    monkeypatch.setattr(edge_index, "VERTICES_PER_GROUP", 9)
    network, chance = nx.gnm_random_graph(30, 70, seed=1, directed=directed), np.random.default_rng(1)
    network.add_edges_from([(3, 3), *((0, other) for other in range(1, 30))])
    network.add_node(30)
    nx.set_edge_attributes(network, {edge: chance.integers(1, 4) for edge in network.edges}, "weight")
    graph = Graph.from_networkx(network)
    result = partition(graph, "leiden")
    index, place = write_index(graph, result, tmp_path), (fsspec.filesystem("file"), str(tmp_path))
    stages = GraphStages(InlineExecutor(Context(graph)), MemoryScratch(), MemoryGraphSource(graph), 1)
    create, vertices = lambda name: (tmp_path / name).open("wb"), lambda: GraphFiles(*place).vertices
    edge_index.write_edge_index(stages, ResultFolder(*place, create, vertices))
    edges = edge_index.EdgeIndex(*place)

    def ends(vertex):
        out = [(other, weight, "out") for _, other, weight in network.edges(vertex, "weight")]
        into = network.in_edges(vertex, "weight") if directed else ()
        return out + [(other, weight, "in") for other, _, weight in into if other != vertex]

    for vertex in network:
        member, community = edges.member_at(vertex)
        assert community == result.labels[vertex]
        rows = edges.neighbours(edges.edges_of(member), index).to_pylist()
        found = [(row["vertex"], row["weight"], row.get("direction", "out")) for row in rows]
        assert sorted(found) == sorted(ends(vertex))
        ranks = [(weight, len(ends(other))) for other, weight, _ in found]
        assert ranks == sorted(ranks, reverse=True)
        assert [row["community"] for row in rows] == [result.labels[other] for other, *_ in found]
        weights = Counter()
        for row in rows:
            weights[row["community"]] += row["weight"]
        totals = edges.community_totals(edges.edges_of(member), 2)["weight"].to_pylist()
        assert totals == [weight for _, weight in weights.most_common(2)]

    row = index.community(1)
    members = index.members(row, 0, 5)["vertex"].to_pylist()
    expected = nx.to_numpy_array(network, members)
    np.fill_diagonal(expected, 0)
    expected = expected + expected.T if directed else expected
    assert np.array_equal(edges.weights_among(row["first_member"], len(members), 99), expected)
