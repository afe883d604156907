"""`max_degree`, against networkx."""

import networkx as nx
import numpy as np
import pytest

from cutset.core.errors import InputError
from cutset.io import ReadOptions, import_graph
from cutset.io.read import draft
from tests.io.read.test_sharded import same_both_ways
from tests.io.read.writers import edges_of, saved


@pytest.mark.parametrize("seed", range(6))
def test_hubs_are_those_with_too_many_distinct_neighbours(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(draft, "_BLOCK_ROWS", 16)
    monkeypatch.setattr(draft.Draft, "spare_pairs", 20)
    random, directed = np.random.default_rng(seed), bool(seed % 2)
    rows = np.column_stack([random.geometric(0.06, (200, 2)), random.integers(3, size=200)]).tolist() * 2
    kinds = ["Directed", "Undirected" if seed == 5 else "Directed"] if directed else ["Undirected"] * 2
    lines = [f"{u},{v},{weight},{kinds[u % 2]}\n" for u, v, weight in rows]
    path = saved(tmp_path, "t.csv", "source,target,weight,type\n" + "".join(lines))
    hubs = {v for v, degree in nx.Graph([(u, v) for u, v, w in rows if w and u != v]).degree if degree > 5}
    whole, _ = import_graph(path)
    graph, report = import_graph(path, ReadOptions(max_degree=5))
    assert edges_of(graph) == {ends: w for ends, w in edges_of(whole).items() if hubs.isdisjoint(ends)}
    assert set(graph.ids.tolist()) == set(whole.ids.tolist()) - hubs
    assert (report.hubs, report.hub_rows) == (len(hubs), sum(not hubs.isdisjoint(row[:2]) for row in rows))
    assert same_both_ways(path, max_degree=5).hubs == len(hubs) > 0


def test_sides_and_attributes_stay_with_their_vertices(tmp_path):
    path = saved(tmp_path, "t.csv", "source,target\n1,hub\n2,hub\n3,hub\n1,a\n2,a\n9,a2\n9,b\n9,c\n")
    vertices = saved(tmp_path, "v.csv", "id,name\n3,three\n9,nine\nb,bee\n")
    graph, report = import_graph(path, ReadOptions(bipartite=True, max_degree=2), vertices=vertices)
    assert graph.ids.tolist() == [1, 2, 3, "a", "a2", "b", "c"]
    assert graph.vertices["name"].to_pylist() == [None, None, "three", None, None, "bee", None]
    assert (report.row_vertices, report.hubs, report.edges) == (3, 2, 2)
    assert same_both_ways(path, vertices, bipartite=True, max_degree=2).hubs == 2


def test_any_format_can_lose_its_hubs_but_not_all_its_edges(read_file):
    star = "*Vertices 5\n*Edges\n1 2\n1 3\n1 4\n"
    assert edges_of(read_file("g.net", star + "4 5\n", max_degree=2)) == {frozenset((4, 5)): 1}
    with pytest.raises(InputError, match="no row is left"):
        read_file("g.net", star, max_degree=2)
