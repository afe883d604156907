import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform

from cutset.core import Graph, partition
from cutset.core.dendrogram import Dendrogram
from cutset.core.errors import LimitError, Stopped
from cutset.core.executor import Stop
from cutset.core.methods.hierarchy.agglomerative import cosine
from cutset.core.planted import planted_partition
from tests.support import FACTION, groups, karate

LINKAGES = ["average", "single", "complete"]
SIMILARITIES = ["cosine", "correlation", "euclidean"]
COMBINE = {"average": np.mean, "single": np.min, "complete": np.max}


def tree_of(matrix, **params):
    return Dendrogram.of(partition(Graph.from_scipy(matrix), "hierarchical", **params)).linkage()


def assert_greedy(tree, distances, how):
    """Each merge joins a nearest pair of groups, at their distance. Ties may break either way."""
    members = {leaf: [leaf] for leaf in range(len(distances))}
    for step, (one, other, height, _) in enumerate(tree):
        apart = {
            (a, b): COMBINE[how](distances[np.ix_(members[a], members[b])])
            for a in members
            for b in members
            if a < b
        }
        assert height == pytest.approx(apart[one, other], abs=1e-9)
        assert height == pytest.approx(min(apart.values()), abs=1e-9)
        members[len(distances) + step] = members.pop(one) + members.pop(other)


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("how", LINKAGES)
@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_the_tree_is_scipys_where_nothing_ties(similarity, how, include_self):
    for seed, (order, density) in enumerate([(30, 0.5), (120, 0.1), (400, 0.04)]):
        random = np.random.default_rng(seed)
        upper = np.triu(random.uniform(1, 9, (order, order)) * (random.random((order, order)) < density), 1)
        matrix = upper + upper.T
        matrix[0, 0] = 2.5
        rows = matrix + include_self * upper[upper > 0].mean() * np.eye(order)
        expected = linkage(pdist(rows, similarity), how)
        found = tree_of(matrix, similarity=similarity, linkage=how, include_self=include_self)
        assert found[:, 2] == pytest.approx(expected[:, 2], abs=1e-9)
        assert np.allclose(cophenet(found), cophenet(expected), atol=1e-9)


@pytest.mark.parametrize("how", LINKAGES)
@pytest.mark.parametrize(
    "network",
    [
        nx.grid_2d_graph(4, 4),
        nx.star_graph(4),
        nx.star_graph(12),
        nx.complete_bipartite_graph(3, 9),
        nx.barabasi_albert_graph(22, 1, seed=1),
        nx.disjoint_union(nx.wheel_graph(9), nx.path_graph(5)),
    ],
)
@pytest.mark.parametrize("include_self", [True, False])
def test_ties_and_twins_still_merge_a_nearest_pair(network, how, include_self, monkeypatch):
    monkeypatch.setattr(cosine, "MANY_TWINS", 2)
    matrix = nx.to_numpy_array(network)
    distances = squareform(pdist(matrix + include_self * np.eye(len(matrix)), "cosine"))
    assert_greedy(tree_of(matrix, linkage=how, include_self=include_self), distances, how)


def test_complete_linkage_gives_the_same_tree_with_little_room(monkeypatch):
    matrix = planted_partition(3).graph.to_scipy()
    roomy = tree_of(matrix, linkage="complete")
    monkeypatch.setattr(cosine, "cache_entries", lambda edges: 3000)
    assert tree_of(matrix, linkage="complete") == pytest.approx(roomy)


def test_karate_splits_into_its_factions():
    assert frozenset(FACTION) in groups(partition(karate(), "hierarchical", k=2))


@pytest.mark.parametrize("how", LINKAGES)
def test_a_hub_does_not_make_the_work_quadratic(how):
    leaf = np.arange(1, 300_001)
    result = partition(Graph.from_edges(np.column_stack([0 * leaf, leaf])), "hierarchical", linkage=how)
    heights = result.tables["merges"]["height"].to_numpy()
    assert np.allclose(heights[:-1], 0.5)
    assert heights[-1] == pytest.approx(1 - 2 / np.sqrt(2 * 300_001))


def test_hubs_that_would_take_days_are_refused(monkeypatch):
    monkeypatch.setattr(cosine, "MAX_PRODUCTS", 1e5)
    with pytest.raises(LimitError, match="hubs"):
        partition(Graph.from_networkx(nx.wheel_graph(1000)), "hierarchical")


def test_a_dense_matrix_that_cannot_fit_is_refused():
    graph = Graph.from_edges(np.arange(2_000_000).reshape(-1, 2))
    with pytest.raises(LimitError, match="GB of memory"):
        partition(graph, "hierarchical", similarity="euclidean")


@pytest.mark.parametrize("how", LINKAGES)
@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_constant_and_empty_rows_have_finite_heights(similarity, how):
    for matrix in (np.ones((5, 5)) - np.eye(5), np.zeros((3, 3)), np.diag([1.0, 0, 0])):
        for include_self in (True, False):
            tree = tree_of(matrix, similarity=similarity, linkage=how, include_self=include_self)
            assert np.isfinite(tree).all()


@pytest.mark.parametrize("params", [{"linkage": how} for how in LINKAGES] + [{"similarity": "euclidean"}])
def test_it_stops_when_asked(params):
    graph, _ = planted_partition(4, vertices=1000)
    stop = Stop()
    with pytest.raises(Stopped):
        partition(graph, "hierarchical", stop=stop, progress=lambda _, done: done and stop.set(), **params)
