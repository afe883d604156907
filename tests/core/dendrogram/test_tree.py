import re
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage

from cutset.core import Graph, InputError, partition
from cutset.core.comparison import nmi
from cutset.core.dendrogram import Dendrogram, recut
from cutset.core.results.tally import tally
from tests.support import BARBELL, karate

METHODS = ["girvan-newman", "hierarchical"]


def random_graph(kind, seed):
    """A sparse weighted graph with loops, several components and vertices with no edge."""
    random = np.random.default_rng(seed)
    shape = (14, 19) if kind == "bipartite" else (30, 30)
    density = random.choice([0.04, 0.1, 0.3])
    matrix = random.integers(1, 4, shape) * (random.random(shape) < density)
    matrix[3, :] = matrix[:, 3] = 0
    return Graph.from_scipy(matrix, directed=kind == "directed")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("method", METHODS)
def test_every_level_has_exactly_k_communities_and_their_true_scores(method, kind, seed):
    graph = random_graph(kind, seed)
    result = partition(graph, method)
    for k in range(1, graph.order + 1):
        level = recut(result, k)
        sums = tally(graph, level.labels)
        assert len(set(level.labels)) == level.summary.communities == k
        assert level.modularity == pytest.approx(sums.modularity(), abs=1e-12)
        assert level.cut == pytest.approx(sums.cut)
        if k <= len(Dendrogram.of(result).leaves):
            assert level.modularity <= result.modularity + 1e-12


@pytest.mark.parametrize("method", METHODS)
def test_a_recut_is_what_a_run_with_that_k_gives(method):
    again, run = recut(partition(karate(), method), 7), partition(karate(), method, k=7)
    assert again.labels.tolist() == run.labels.tolist()
    assert again.summary.params == run.summary.params


@pytest.mark.parametrize("side", ["row", "column"])
@pytest.mark.parametrize("seed", range(4))
def test_the_other_side_of_a_bipartite_graph_follows_its_heaviest_community(side, seed):
    graph = random_graph("bipartite", seed)
    tree = Dendrogram.of(partition(graph, "hierarchical", side=side))
    matrix = graph.to_scipy().toarray()
    followers = np.flatnonzero((graph.vertices["side"].to_numpy() != side) & matrix.any(axis=1))
    assert len(tree.linkage()) + 1 == len(tree.leaves) == graph.order - len(followers)
    for k in range(1, len(tree.leaves) + 1):
        labels = tree.labels(k)
        weights = matrix[followers] @ np.eye(k)[labels]
        assert (weights[np.arange(len(followers)), labels[followers]] == weights.max(axis=1)).all()


@pytest.mark.parametrize("method", METHODS)
def test_scipy_cuts_the_linkage_matrix_the_same_way(method):
    tree = Dendrogram.of(partition(random_graph("undirected", 1), method))
    matrix = tree.linkage()
    assert is_valid_linkage(matrix)
    assert is_monotonic(matrix)
    for step in np.flatnonzero(np.diff(matrix[:, 2]) > 0):
        theirs = fcluster(matrix, matrix[step, 2], "distance")
        assert nmi(theirs, tree.labels(len(matrix) - step)) == 1


@pytest.mark.parametrize("method", METHODS)
def test_the_resolution_chooses_the_level(method):
    graph = Graph.from_edges(BARBELL)
    assert [partition(graph, method, resolution=r).summary.communities for r in (0.1, 1, 5)] == [1, 2, 6]


@pytest.mark.parametrize("method", METHODS)
def test_components_are_freed_largest_first(method):
    graph = Graph.from_networkx(nx.disjoint_union_all(map(nx.complete_graph, [2, 5, 3, 1])))
    assert np.bincount(partition(graph, method, k=3).labels).tolist() == [5, 3, 3]


def test_newick_has_a_length_for_each_branch():
    tree = Dendrogram.of(partition(Graph.from_edges([("a", "b", 2), ("b", "c", 1)]), "girvan-newman"))
    assert tree.newick() == "('c':2,('a':1,'b':1):1);\n"
    assert Dendrogram.of(partition(Graph.from_edges([], vertices=[7]), "hierarchical")).newick() == "'7';\n"


def test_newick_keeps_ids_as_text():
    ids = ["007", "7", "it's", "a_b", "(x,y):1;", "[note]", "two words", "", "é"]
    result = partition(Graph.from_edges(pairwise(ids)), "hierarchical")
    quoted = r"'((?:[^']|'')*)'"
    text = Dendrogram.of(result).newick()
    assert sorted(name.replace("''", "'") for name in re.findall(quoted, text)) == sorted(ids)
    assert re.sub(quoted, "", text).count("(") == len(ids) - 1


def test_newick_tells_the_sides_apart():
    result = partition(Graph.from_edges([(1, 1)], bipartite=True), "girvan-newman")
    assert Dendrogram.of(result).newick() == "('row:1':1,'column:1':1);\n"


def test_a_deep_tree_needs_no_recursion():
    tree = Dendrogram.of(partition(Graph.from_edges([], vertices=range(20_000)), "hierarchical"))
    assert tree.newick().count("(") == 19_999
    assert tree.linkage()[:, 3].tolist() == list(range(2, 20_001))


def test_what_cannot_be_recut_is_refused():
    with pytest.raises(InputError, match="no dendrogram"):
        recut(partition(karate(), "leiden"), 2)
    for k in (0, 35, 2.5, True):
        with pytest.raises(InputError, match="from 1 to the graph's 34"):
            recut(partition(karate(), "hierarchical"), k)


def test_damaged_tables_are_refused():
    tree = Dendrogram.of(partition(karate(), "hierarchical"))
    for merges in (
        tree.merges[1:],
        tree.merges.take([0] * 33),
        tree.merges.set_column(0, "first", [[99] * 33]),
    ):
        with pytest.raises(InputError, match="damaged"):
            Dendrogram(tree.vertices, merges, tree.levels, tree.moves)
