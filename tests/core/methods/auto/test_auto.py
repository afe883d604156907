"""`auto` against planted groups, and beside `leiden`."""

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import adjusted_rand_score

from cutset.core import Graph, partition
from cutset.core.comparison import fraction_correct
from cutset.core.lfr import LFRModel
from cutset.core.planted import PlantedModel
from tests.generated_graphs import GRAPHS, weighted_rows
from tests.support import FACTION, groups, karate

SMALL_GROUPS = PlantedModel(vertices=4000, groups=200, degree=14, z_out=6)
"""Far below modularity's resolution limit."""


def blobs(seed=0):
    """Return the nearest-neighbour graph of one large blob and seven small ones, and each point's blob."""
    truth = np.repeat(np.arange(8), [4000, *[150] * 7])
    points = np.random.default_rng(seed).normal(size=(len(truth), 3))
    points[:, 0] += 7.5 * truth
    nearest = KDTree(points).query(points, 11)[1][:, 1:].ravel()
    rows = np.column_stack([np.repeat(np.arange(len(truth)), 10), nearest])
    return Graph.from_edges(rows, duplicates="max"), truth


def test_it_is_the_default():
    assert partition(karate()).summary.method == "auto"


@pytest.mark.parametrize("seed", range(5))
def test_karate_splits_into_its_factions(seed):
    result = partition(karate(), seed=seed)
    assert len(result.communities()) == 2 and result.summary.details["significant"] is True
    assert min(len(FACTION ^ set(members)) for members in result.communities()) <= 1


@pytest.mark.parametrize("options", [{}, {"effort": "fast"}, {"objective": "cpm"}, {"shards": 3}])
def test_groups_below_the_resolution_limit_are_kept_apart(options):
    graph, truth = SMALL_GROUPS.sample(0)
    assert ami(truth, partition(graph, "leiden").labels) < 0.85
    assert ami(truth, partition(graph, **options).labels) > 0.97


@pytest.mark.parametrize("kind", ["directed", "bipartite", "weighted"])
def test_small_groups_in_each_kind_of_graph(kind):
    graph, truth = SMALL_GROUPS.sample(1)
    rows, random = np.column_stack(graph.to_scipy().nonzero()), np.random.default_rng(0)
    if kind == "bipartite":
        graph, truth = Graph.from_scipy(graph.to_scipy(), bipartite=True), np.tile(truth, 2)
    else:
        rows = random.permuted(rows[rows[:, 0] < rows[:, 1]], axis=1)
        weights = random.integers(1, 4, len(rows)) if kind == "weighted" else np.ones(len(rows), int)
        graph = Graph.from_edges(np.column_stack([rows, weights]), directed=kind == "directed")
    assert ami(truth, partition(graph).labels) > 0.95


def test_a_ring_of_cliques_is_its_cliques():
    result = partition(Graph.from_networkx(nx.ring_of_cliques(200, 5)))
    assert groups(result) == {frozenset(range(first, first + 5)) for first in range(0, 1000, 5)}


@pytest.mark.parametrize("options", [{}, {"k": 8}, {"shards": 3}])
def test_a_large_blob_is_not_cut_into_tiles(options):
    graph, truth = blobs()
    assert adjusted_rand_score(truth, partition(graph, "leiden", **options).labels) < 0.6
    result = partition(graph, **options)
    assert adjusted_rand_score(truth, result.labels) > 0.99 and result.summary.details["resolution"] < 1


def test_two_large_groups_in_a_sparse_graph():
    graph, truth = PlantedModel(vertices=2000, groups=2, degree=10, z_out=2).sample(0)
    assert fraction_correct(truth, partition(graph, "leiden").labels) < 0.6
    assert fraction_correct(truth, partition(graph).labels) > 0.94


def test_the_128_vertex_benchmark_at_its_hardest():
    samples = [PlantedModel(z_out=8).sample(seed) for seed in range(60)]
    ours, leidens = (
        np.mean([fraction_correct(truth, partition(graph, method).labels) for graph, truth in samples])
        for method in ("auto", "leiden")
    )
    assert ours > 0.83 and ours > leidens + 0.04


def test_dense_rings_in_a_random_graph():
    reference, random = nx.gnm_random_graph(8000, 24_000, seed=0), np.random.default_rng(0)
    rings = random.permutation(8000)[:450].reshape(30, 15).tolist()
    for ring in rings:
        reference.add_edges_from(pair for pair in nx.complete_graph(ring).edges if random.random() < 0.7)
    found = groups(partition(Graph.from_networkx(reference)))
    overlaps = [max(len(one & set(ring)) / len(one | set(ring)) for one in found) for ring in rings]
    # Vertices of the background that have few ties may hang on to a ring.
    assert min(overlaps) > 0.6 and np.mean(overlaps) > 0.85


def test_confidence_is_the_share_that_is_right():
    right, confidence = [], []
    for seed in range(3):
        graph, truth = LFRModel(vertices=4000, degree=10, mixing=0.55).sample(seed)
        result = partition(graph)
        commonest = [np.bincount(truth[result.labels == one]).argmax() for one in np.unique(result.labels)]
        right.append(np.array(commonest)[result.labels] == truth)
        confidence.append(result.columns["confidence"])
    right, confidence = np.concatenate(right), np.concatenate(confidence)
    assert confidence.min() >= 0 and confidence.max() == 1
    for low, high in (0, 0.6), (0.6, 0.95), (0.95, 1):
        chosen = (confidence > low) & (confidence <= high)
        assert chosen.sum() > 20 and right[chosen].mean() == pytest.approx(confidence[chosen].mean(), abs=0.1)


def test_a_vertex_that_is_tied_equally_to_two_cliques_is_half_sure():
    reference = nx.disjoint_union(nx.complete_graph(12), nx.complete_graph(12))
    reference.add_edges_from((24, other) for other in (0, 1, 2, 12, 13, 14))
    confidence = partition(Graph.from_networkx(reference)).columns["confidence"]
    assert confidence[:24].min() > 0.99 and confidence[24] == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize("name", GRAPHS)
def test_communities_are_connected_and_the_scales_name_the_choice(name):
    graph = GRAPHS[name]()
    result, reference = partition(graph), nx.from_scipy_sparse_array(graph.to_scipy())
    for label in range(min(result.summary.communities, 50)):
        assert nx.is_connected(reference.subgraph(np.flatnonzero(result.labels == label).tolist()))
    scales = result.tables["scales"].to_pylist()
    resolutions = [scale["resolution"] for scale in scales]
    assert resolutions == sorted(set(resolutions))
    assert [one["resolution"] for one in scales if one["chosen"]] == [result.summary.details["resolution"]]


@pytest.mark.parametrize(("name", "count"), [("star", 1), ("pairs", 2000), ("triangles", 1000)])
def test_plain_shapes(name, count):
    assert partition(GRAPHS[name]()).summary.communities == count


def test_a_tiny_graph_is_not_left_whole_for_lack_of_evidence():
    for reference in nx.graph_atlas_g()[3:400]:
        graph = Graph.from_networkx(reference)
        if reference.size() and partition(graph, "leiden").modularity > 0.1:
            assert partition(graph).modularity > 0.05, list(reference.edges)


@pytest.mark.parametrize("name", ["planted", "weighted", "directed", "bipartite", "expander"])
@pytest.mark.parametrize(
    "options", [{}, {"shards": 3}, {"objective": "cpm"}, {"max_size": 40}, {"levels": 2}]
)
def test_a_given_resolution_gives_the_labels_of_leiden(name, options):
    graph, options = GRAPHS[name](), {"resolution": 0.05 if "objective" in options else 2, **options}
    ours, leidens = (partition(graph, method, seed=3, **options) for method in ("auto", "leiden"))
    assert np.array_equal(ours.labels, leidens.labels)
    assert all(np.array_equal(ours.columns[column], values) for column, values in leidens.columns.items())
    assert ours.tables["scales"]["resolution"].to_pylist() == [options["resolution"]]


@pytest.mark.parametrize("k", [1, 2, 3, 4, 9, 34])
def test_k_is_met(k):
    assert partition(karate(), k=k).summary.communities == k


def test_size_limits_and_pins_are_met():
    graph = GRAPHS["planted"]()
    sizes = np.bincount(partition(graph, min_size=10, max_size=30).labels)
    assert sizes.min() >= 10 and sizes.max() <= 30
    labels = partition(karate(), pins={1: "a", 34: "a", 2: "b"}).labels
    assert labels[0] == labels[33] != labels[1]


def test_labels_do_not_depend_on_threads():
    graph, _ = PlantedModel(vertices=30_000, groups=300, degree=14, z_out=8).sample(0)
    one, two = (partition(graph, seed=2, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.labels, two.labels)
    assert np.array_equal(one.columns["confidence"], two.columns["confidence"])


@pytest.mark.parametrize("factor", [1e-12, 0.25, 1e12])
def test_labels_do_not_depend_on_the_order_of_rows_or_the_unit_of_weight(factor):
    rows = weighted_rows()
    changed = [(target, source, weight * factor) for source, target, weight in reversed(rows)]
    one, other = (partition(Graph.from_edges(edges)) for edges in (rows, changed))
    assert np.array_equal(one.labels, other.labels) and one.summary.details == other.summary.details


def test_the_sampler_does_not_undo_a_split_along_a_few_heavy_signed_edges():
    shares = []
    for seed in range(20):
        random, ends = np.random.default_rng(seed), nx.gnm_random_graph(32, 90, seed).edges
        weights = random.choice([1, -1, 150, -150], len(ends), p=[0.6, 0.34, 0.03, 0.03])
        graph = Graph.from_edges(np.column_stack([list(ends), weights]), signed=True)
        shares.append(partition(graph).modularity / partition(graph, "leiden").modularity)
    assert np.mean(shares) > 0.85


def test_a_warm_start_keeps_its_scale_and_its_labels():
    graph, _ = SMALL_GROUPS.sample(0)
    first = partition(graph)
    second = partition(graph, seed=1, initial=first)
    assert second.summary.details["resolution"] == first.summary.details["resolution"]
    assert fraction_correct(first.labels, second.labels) > 0.995


def test_a_previous_scale_is_left_only_if_another_is_clearly_better():
    graph, truth = SMALL_GROUPS.sample(0)
    chosen = partition(graph).summary.details["resolution"]
    assert partition(graph, previous_resolution=1.2 * chosen).summary.details["resolution"] == 1.2 * chosen
    assert ami(truth, partition(graph, previous_resolution=0.5).labels) > 0.97


@pytest.mark.parametrize("weight", [2.0**-10, 1, 2.0**10])
def test_lower_levels_under_cpm_suit_any_unit_of_weight(weight):
    graph, truth = PlantedModel(vertices=120, groups=4, degree=12, z_out=1).sample(0)
    result = partition(Graph.from_scipy(graph.to_scipy() * weight), objective="cpm", k=1, split_above=40)
    assert ami(truth, result.columns["level_2"]) > 0.95


def test_a_scale_that_was_chosen_for_heavy_weights_is_a_valid_parameter():
    graph = Graph.from_scipy(karate().to_scipy() * 1e18)
    first = partition(graph, objective="cpm")
    chosen = first.summary.details["resolution"]
    again = partition(graph, objective="cpm", previous_resolution=chosen)
    assert chosen > 1e16 and again.summary.details["resolution"] == chosen


@pytest.mark.parametrize("objective", ["modularity", "cpm"])
def test_a_previous_scale_that_is_far_too_high_is_left(objective):
    graph = Graph.from_networkx(nx.ring_of_cliques(10, 5))
    assert partition(graph, objective=objective, previous_resolution=1e308).summary.communities == 10


@pytest.mark.parametrize("shards", [1, 2])
def test_only_a_resolution_that_the_user_set_is_advised_on(shards):
    clique, options = Graph.from_networkx(nx.complete_graph(8)), {"objective": "cpm", "shards": shards}
    assert "try a lower one" not in str(partition(clique, **options).summary.warnings)
    assert "try a lower one" in str(partition(clique, resolution=2, **options).summary.warnings)


def test_a_size_limit_that_does_not_bind_leaves_the_communities_connected():
    for seed in range(20):
        graph = Graph.from_networkx(nx.gnm_random_graph(300, 600, seed))
        free = partition(graph)
        limited = partition(graph, min_size=int(np.bincount(free.labels).min()))
        assert np.array_equal(limited.labels, free.labels)
