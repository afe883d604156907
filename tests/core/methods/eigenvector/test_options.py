"""What the eigenvector methods make of their vectors: thresholds, strategies, k and refinement."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag

from cutset.core import Graph, ParameterError, partition
from cutset.core.comparison import fraction_correct
from cutset.core.methods.registry import METHODS
from cutset.core.metrics import modularity
from cutset.core.planted import directed_blocks, planted_partition
from tests.support import BARBELL, karate, without_warnings

SQUARE = ["fiedler", "markov", "adjacency"]
STRATEGIES = ["recursive", "sorted", "embedding"]
SPLITS = ["sign", "median", "gap", "sweep", 0.05]


def chain_of_cliques(count, size=6):
    graph = nx.disjoint_union_all([nx.complete_graph(size)] * count)
    graph.add_edges_from((start - 1, start) for start in range(size, count * size, size))
    return graph


@pytest.mark.parametrize(
    ("method", "given", "expected"),
    [
        ("fiedler", {}, (None, "sweep", True)),
        ("fiedler", {"split": "sign"}, (None, "sign", False)),
        ("fiedler", {"split": "0"}, (None, 0.0, False)),
        ("markov", {"split": 0.1, "refine": "true"}, (None, 0.1, True)),
        ("markov", {"strategy": "sorted"}, (None, "gap", True)),
        ("adjacency", {"which": "second-smallest"}, (2, "sign", False)),
    ],
)
def test_defaults_follow_the_other_options_and_resolve_to_themselves(method, given, expected):
    params = METHODS[method].resolve(given)
    assert (params.k, params.split, params.refine) == expected
    assert METHODS[method].resolve(params.model_dump(mode="json")) == params


@pytest.mark.parametrize("given", [{"split": "middle"}, {"split": True}, {"epsilon": -1}, {"strategy": 1}])
def test_a_bad_option_is_named(given):
    with pytest.raises(ParameterError, match=next(iter(given))):
        partition(karate(), "markov", **given)


def test_coclustering_needs_two_sides():
    with pytest.raises(ParameterError, match="bipartite"):
        partition(karate(), "coclustering")


@pytest.mark.parametrize("strategy", ["recursive", "sorted"])
@pytest.mark.parametrize("split", SPLITS)
def test_each_threshold_is_what_it_says(strategy, split):
    graph = karate()
    result = partition(graph, "fiedler", k=2, split=split, strategy=strategy)
    vector = result.columns["vector"]
    values = np.sort(vector)
    threshold = {
        "sign": 0,
        "median": values[16],
        "gap": values[np.diff(values).argmax()],
        "sweep": max(values, key=lambda value: modularity(graph, vector > value)),
    }.get(split, split)
    assert fraction_correct(result.labels, vector > threshold) == 1
    assert np.array_equal(vector[np.argsort(result.columns["order"])], values)


def test_sorted_cuts_at_the_largest_jumps():
    result = partition(karate(), "fiedler", k=5, strategy="sorted", refine=False)
    order = np.argsort(result.columns["order"])
    jumps = np.diff(result.columns["vector"][order])
    assert set(np.flatnonzero(np.diff(result.labels[order]))) == set(np.argsort(jumps)[-4:])


@pytest.mark.parametrize("method", ["fiedler", "markov"])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("k", [None, 4])
def test_every_strategy_finds_a_chain_of_cliques_in_block_order(method, strategy, k):
    result = partition(Graph.from_networkx(chain_of_cliques(4)), method, k=k, strategy=strategy, refine=False)
    assert fraction_correct(result.labels, np.arange(24) // 6) == 1
    assert np.count_nonzero(np.diff(result.labels[np.argsort(result.columns["order"])])) == 3


@pytest.mark.parametrize("method", SQUARE)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_two_triangles_are_found(method, strategy):
    for edges in (BARBELL, [*BARBELL, (0, 0)], [edge for edge in BARBELL if edge != (2, 3)]):
        result = partition(Graph.from_edges(edges, vertices=[6]), method, strategy=strategy)
        assert result.communities() == [[0, 1, 2], [3, 4, 5], [6]]


@pytest.mark.parametrize("method", SQUARE)
def test_embedding_reads_k_from_the_gap(method):
    graph, labels = planted_partition(2, vertices=300, groups=5)
    assert fraction_correct(partition(graph, method, strategy="embedding", refine=False).labels, labels) == 1


@pytest.mark.parametrize("method", SQUARE)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_k_splits_the_giant_and_shares_out_the_small_components(method, strategy):
    graph = Graph.from_networkx(nx.disjoint_union_all([chain_of_cliques(2, 10), *[nx.path_graph(2)] * 6]))
    result = partition(graph, method, k=2, strategy=strategy, refine=False)
    assert fraction_correct(result.labels[:20], np.arange(20) // 10) == 1
    assert (result.cut, np.bincount(result.labels).tolist()) == (1, [16, 16])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_split_that_gains_little_still_comes_before_a_small_component(strategy):
    giant = nx.complete_graph(40)
    giant.add_edges_from([(0, 40), (40, 41), (41, 42), (42, 40)])
    graph = Graph.from_networkx(nx.disjoint_union(giant, nx.complete_graph(5)))
    result = partition(graph, "markov", k=2, strategy=strategy, split="gap")
    assert result.communities() == [list(range(40)), list(range(40, 48))]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_k_goes_to_the_split_that_gains_most_not_to_the_heaviest_component(strategy):
    graph = Graph.from_networkx(nx.disjoint_union(nx.complete_graph(10), chain_of_cliques(2)))
    result = partition(graph, "markov", k=3, strategy=strategy, refine=False)
    assert result.communities() == [list(range(10)), list(range(10, 16)), list(range(16, 22))]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_smallest_eigenvector_finds_groups_that_avoid_themselves(strategy):
    graph = nx.disjoint_union(nx.complete_bipartite_graph(9, 12), nx.path_graph(2))
    graph.add_edge(0, 1)
    result = partition(Graph.from_networkx(graph), "adjacency", which="smallest", strategy=strategy)
    assert fraction_correct(result.labels[:21], np.arange(21) < 9) == 1


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_refinement_is_reported(strategy):
    graph = planted_partition(7).graph
    plain, refined = (partition(graph, "markov", k=4, strategy=strategy, refine=on) for on in (False, True))
    details = refined.summary.details
    assert details["modularity_before_refinement"] == pytest.approx(plain.modularity)
    assert refined.modularity > plain.modularity
    assert details["moved"] >= round(128 * (1 - fraction_correct(plain.labels, refined.labels))) > 0


@pytest.mark.parametrize(("blocks", "mixing", "seed"), list(product([2, 4], [0.1, 0.3], range(3))))
def test_markov_recovers_directed_blocks(blocks, mixing, seed):
    graph, labels = directed_blocks(mixing, groups=blocks, seed=seed)
    assert fraction_correct(partition(graph, "markov", k=blocks).labels, labels) >= 0.95
    assert fraction_correct(partition(graph, "markov", k=blocks, refine=False).labels, labels) >= 0.9


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_coclustering_labels_rows_and_columns_together(strategy):
    rates = block_diag(*[np.ones((30, 20))] * 3) + 0.02 * np.kron(np.eye(3, k=1), np.ones((30, 20)))
    graph = Graph.from_scipy(np.random.default_rng(0).poisson(rates))
    result = partition(graph, "coclustering", k=3, strategy=strategy)
    assert fraction_correct(result.labels, np.r_[np.arange(90) // 30, np.arange(60) // 20]) == 1


def random_graph(seed):
    """Return 20 vertices and 5 to 40 weighted rows, loops among them: undirected, directed or bipartite."""
    random = np.random.default_rng(seed)
    ends = random.integers(20, size=(random.integers(5, 41), 2)).tolist()
    rows = [(u, v, random.choice([0.1, 1, 1, 3])) for u, v in ends]
    return Graph.from_edges(rows, vertices=range(20), directed=seed % 3 == 1, bipartite=seed % 3 == 2)


def random_options(seed, graph):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    options = {"k": pick(None, None, 1, 2, 3, 7, graph.order), "strategy": pick("auto", *STRATEGIES)}
    options |= {"split": pick(None, 9.0, *SPLITS), "refine": pick(None, True, False)}
    method = pick(*SQUARE, *["coclustering"] * (graph.kind == "bipartite"))
    if method == "adjacency":
        which = pick("second-largest", "second-smallest", "smallest")
        options |= {"which": which, "symmetrize": pick("add", "mutual")}
    elif method != "coclustering":
        options |= {"symmetrize": pick("add", "mutual", "none"), "epsilon": pick(None, 0, 0.5)}
    return method, options | ({"normalized": pick(True, False)} if method == "fiedler" else {})


@without_warnings
@pytest.mark.parametrize("seed", range(100))
def test_every_option_finishes_with_exactly_k_parts_on_any_number_of_threads(seed):
    graph = random_graph(seed)
    for draw in range(6):
        method, options = random_options(6 * seed + draw, graph)
        result = partition(graph, method, threads=1, **options)
        assert result.summary.communities == (result.summary.params["k"] or result.summary.communities)
        assert sorted(result.columns["order"]) == list(range(graph.order))
        assert np.isfinite(result.columns["vector"]).all()
        assert (result.summary.details["residual"] or 0) < 1e-6
        assert np.array_equal(partition(graph, method, threads=3, **options).labels, result.labels)


@pytest.mark.parametrize("method", SQUARE)
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("directed", [False, True])
def test_scaling_the_weights_changes_nothing(method, strategy, directed):
    table = nx.to_numpy_array(nx.grid_2d_graph(9, 9)) * np.random.default_rng(0).integers(1, 4, (81, 81))
    results = [
        partition(Graph.from_scipy(table * factor, directed), method, strategy=strategy)
        for factor in (1, 1e-12, 1e12)
    ]
    assert all(np.array_equal(result.labels, results[0].labels) for result in results)
