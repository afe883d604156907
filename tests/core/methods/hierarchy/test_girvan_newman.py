import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, partition
from cutset.core.comparison import fraction_correct
from cutset.core.errors import LimitError, Stopped
from cutset.core.executor import Context, Stop, ThreadExecutor
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible
from cutset.core.methods.hierarchy.girvan_newman import driver, edge_removal
from cutset.core.methods.hierarchy.girvan_newman.edge_removal import BetweennessSearch, Sampling
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import whole_graph
from cutset.core.methods.hierarchy.params import GirvanNewmanParams
from cutset.core.methods.registry import find_method
from cutset.core.planted import planted_partition
from tests.support import groups, karate


def weighted(network, seed):
    random = np.random.default_rng(seed)
    for _, _, data in network.edges(data=True):
        data["weight"] = random.uniform(0.2, 3)
    return network


def removals(graph, threads=1):
    """Each removed edge, in order, and its betweenness over its weight."""
    with ThreadExecutor(Context(graph), threads) as executor:
        found = driver.remove_all(executor, GirvanNewmanParams(), 0)
    whole = whole_graph(graph, "add")
    (edges, scores), _ = driver.in_global_order(whole, found)
    ends = zip(graph.ids[whole.source[edges]], graph.ids[whole.target[edges]], strict=True)
    return list(zip(ends, scores, strict=True))


NETWORKS = {
    "random": lambda: nx.gnm_random_graph(40, 130, seed=1),
    "weighted": lambda: weighted(nx.gnm_random_graph(40, 130, seed=2), 2),
    "sparse": lambda: nx.gnm_random_graph(90, 100, seed=3),
    "grid": lambda: nx.convert_node_labels_to_integers(nx.grid_2d_graph(7, 8)),
    "cycle": lambda: nx.cycle_graph(61),
    "tree": lambda: weighted(nx.random_labeled_tree(70, seed=4), 4),
    "star": lambda: weighted(nx.star_graph(60), 5),
    "components": lambda: nx.disjoint_union_all(
        [nx.gnm_random_graph(20, 60, seed=6), nx.complete_graph(11), nx.path_graph(9), nx.cycle_graph(5)]
    ),
}


@pytest.mark.parametrize("route", ["updating", "afresh", "blocks of sources"])
@pytest.mark.parametrize("name", NETWORKS)
def test_each_removal_has_the_highest_betweenness_in_networkx(name, route, monkeypatch):
    if route != "updating":
        monkeypatch.setattr(edge_removal, "TABLE_VERTICES", 0)
    if route == "blocks of sources":
        monkeypatch.setattr(driver, "BLOCK_WORK", 500)
        monkeypatch.setattr(driver, "TASK_EDGES", 5)
    network = NETWORKS[name]()
    heaviest = max(weight for *_, weight in network.edges(data="weight", default=1))
    for (one, other), score in removals(Graph.from_networkx(network), threads=2):
        expected = {
            tuple(sorted(edge)): value * heaviest / network.edges[edge].get("weight", 1)
            for edge, value in nx.edge_betweenness_centrality(network, normalized=False).items()
        }
        top = max(expected.values())
        assert score == pytest.approx(top, rel=1e-9)
        assert (one, other) == min(edge for edge, value in expected.items() if value > top * (1 - 1e-9))
        network.remove_edge(one, other)
    assert not network.edges


def test_karate():
    result = partition(karate(), "girvan-newman")
    assert (result.summary.communities, round(result.modularity, 6)) == (5, 0.401298)
    assert np.bincount(partition(karate(), "girvan-newman", k=2).labels).tolist() == [19, 15]


def test_weight_is_a_strength_not_a_length():
    result = partition(Graph.from_edges([(0, 1, 10), (1, 2, 1), (2, 3, 10), (3, 0, 1)]), "girvan-newman")
    assert groups(result) == {frozenset({0, 1}), frozenset({2, 3})}
    assert result.modularity == pytest.approx(9 / 22)


@pytest.mark.parametrize("samples", [None, 10])
def test_the_tree_does_not_depend_on_how_the_work_is_shared(samples, monkeypatch):
    graph, _ = planted_partition(0.3, vertices=200, groups=8, degree=6)
    alone = partition(graph, "girvan-newman", samples=samples, threads=1)
    monkeypatch.setattr(driver, "TASK_EDGES", 10)
    shared = partition(graph, "girvan-newman", samples=samples, threads=3)
    assert shared.summary.tasks > alone.summary.tasks
    assert shared.tables == alone.tables


def test_sampled_betweenness_is_unbiased():
    network = nx.barabasi_albert_graph(40, 2, seed=0)
    network.add_edges_from([(3, 40), (40, 41), (40, 42), (7, 43)])
    subgraph = whole_graph(Graph.from_networkx(network), "add")
    searches = [BetweennessSearch(subgraph, Sampling(20, seed)) for seed in range(1000)]
    mean = np.mean([search.betweenness(Stop()) for search in searches], axis=0)
    exact = nx.edge_betweenness_centrality(network, normalized=False)
    core = searches[0].core
    edges = zip(subgraph.source[core], subgraph.target[core], strict=True)
    assert mean == pytest.approx([exact[edge] for edge in edges], rel=0.1)


def test_samples_recover_clear_groups():
    graph, truth = planted_partition(2)
    assert fraction_correct(partition(graph, "girvan-newman", samples=24).labels, truth) > 0.95


def test_large_trees_and_many_small_components():
    vertex = np.arange(1, 30_000)
    path = partition(Graph.from_edges(np.column_stack([vertex - 1, vertex])), "girvan-newman", k=4)
    assert np.bincount(path.labels).tolist() == [7500] * 4
    star = partition(Graph.from_edges(np.column_stack([0 * vertex, vertex])), "girvan-newman")
    assert star.summary.communities == 1
    corner = np.arange(30_000)
    triangles = Graph.from_edges(np.column_stack([corner, corner - corner % 3 + (corner + 1) % 3]))
    assert partition(triangles, "girvan-newman").labels.tolist() == (corner // 3).tolist()


def test_a_count_of_paths_that_overflows_is_an_error():
    diamonds = [(3 * i + a, 3 * i + b) for i in range(1100) for a, b in [(0, 1), (0, 2), (1, 3), (2, 3)]]
    with pytest.raises(LimitError, match="shortest paths"):
        partition(Graph.from_edges(diamonds), "girvan-newman")


def test_a_million_edges_are_refused_with_the_estimate_and_a_better_choice():
    method = find_method("girvan-newman")
    for vertices in (10_000, 100_000, 1_000_000):
        with pytest.raises(LimitError, match=r"days.*auto"):
            check_feasible(method, GraphSize(vertices, 10**6), method.resolve({}), memory_bytes=1e12)


def test_a_million_edges_are_accepted_as_a_forest_or_as_small_components():
    method = find_method("girvan-newman")
    tree = GraphSize(10**6 + 1, 10**6, components=1, largest_component=10**6 + 1)
    cliques = GraphSize(500_000, 10**6, components=100_000, largest_component=5)
    for size in (tree, cliques):
        check_feasible(method, size, method.resolve({}), memory_bytes=1e9)
    # As few edges as a tree has, but nearly all of the vertices are isolated.
    dense = GraphSize(10**6 + 1, 10**6, components=950_002, largest_component=50_000)
    with pytest.raises(LimitError, match="days"):
        check_feasible(method, dense, method.resolve({}), memory_bytes=1e12)


def test_a_long_job_stops_when_asked():
    graph, _ = planted_partition(4, vertices=1500)
    stop = Stop()
    with pytest.raises(Stopped):
        partition(graph, "girvan-newman", stop=stop, progress=lambda _, done: done and stop.set())
