import pickle
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binom, false_discovery_control

from cutset.core import Graph, InputError, partition
from cutset.core.communities import at_level, community_members
from cutset.core.dendrogram import recut
from cutset.core.lfr import LFRModel
from cutset.core.memberships import chance, memberships, rounds
from cutset.core.methods.registry import METHODS
from cutset.io.write.result_archive import load_archive, save_archive
from tests.overlapping_graphs import overlapping_blocks

KINDS = ["plain", "ring", "hubs", "weighted", "directed", "bipartite"]
BOW_TIE = [*combinations("abcde", 2), *combinations("efghi", 2)]


def pairs(table):
    return set(zip(table["vertex"].to_pylist(), table["community"].to_pylist(), strict=True))


def further_f1(table, labels, truth):
    """The F1 of the memberships beyond each vertex's own."""
    own = set(enumerate(labels.tolist()))
    found, wanted = pairs(table) - own, truth - own
    return 2 * len(found & wanted) / (len(found) + len(wanted))


def assert_same(one, other):
    assert one.drop_columns("share").equals(other.drop_columns("share"))
    assert one["share"].to_numpy() == pytest.approx(other["share"].to_numpy())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("groups", "mixing"), [(2, 0.1), (5, 0.2), (60, 0.3)])
def test_planted_overlaps_are_found_and_none_are_invented(kind, groups, mixing):
    graph, labels, truth = overlapping_blocks(4800, groups, 30, mixing, 0.1, kind=kind)
    assert further_f1(memberships(graph, labels), labels, truth) >= 0.9
    graph, labels, _ = overlapping_blocks(4800, groups, 30, mixing, 0, kind=kind)
    assert len(memberships(graph, labels)) - graph.order <= 3


@pytest.mark.parametrize("options", [{"mixing": 0.3}, {"mixing": 0.1, "communities_each": 3}], ids=str)
def test_the_overlaps_of_an_lfr_graph_are_found(options):
    (graph, labels), truth = LFRModel(vertices=5000, overlapping=500, **options).sample_with_memberships()
    assert further_f1(memberships(graph, labels), labels, pairs(truth)) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_a_random_graph_has_next_to_no_further_memberships(seed):
    for network in (nx.gnm_random_graph(500, 4000, seed), nx.barabasi_albert_graph(500, 6, seed)):
        assert len(partition(Graph.from_networkx(network), "leiden").tables["memberships"]) <= 503


@pytest.mark.parametrize("directed", [False, True])
def test_shares_are_parts_of_the_weighted_degree(directed):
    graph, labels, _ = overlapping_blocks(300, 6, 20, 0.1, 0.2, kind="weighted")
    network = nx.from_scipy_sparse_array(graph.to_scipy(), create_using=nx.DiGraph if directed else nx.Graph)
    network.add_edge(0, 0, weight=2.5)
    table = memberships(Graph.from_networkx(network), labels)
    assert len(table) > 330
    ends = [end for edge in network.edges(data="weight") for end in (edge, (edge[1], edge[0], edge[2]))]
    for vertex, community, share in zip(*table.to_pydict().values(), strict=True):
        weight = sum(weight for one, other, weight in ends if one == vertex and labels[other] == community)
        assert share == pytest.approx(weight / network.degree(vertex, "weight"))


def test_a_vertex_has_its_own_community_first_and_then_the_others_by_falling_share():
    cliques = [range(start, start + 10) for start in range(0, 50, 10)]
    edges = [edge for clique in cliques for edge in combinations(clique, 2)]
    edges += [(0, other) for other in (*range(10, 16), *range(20, 30), 40)]
    table = memberships(Graph.from_edges(edges, vertices=[50]), np.arange(51) // 10)
    assert table.slice(0, 3).to_pydict() == {
        "vertex": [0, 0, 0],
        "community": [0, 2, 1],
        "share": pytest.approx([9 / 26, 10 / 26, 6 / 26]),
    }
    assert table["vertex"].to_pylist()[3:] == list(range(1, 51))
    assert table.to_pylist()[-1] == {"vertex": 50, "community": 5, "share": 1}


def test_the_first_round_is_a_binomial_test(monkeypatch):
    seen = []
    monkeypatch.setattr(rounds, "weigh", lambda *given: seen.append(chance.weigh(*given)) or seen[-1])
    edges = [*combinations(range(8), 2), *combinations(range(8, 16), 2), (0, 8), (0, 9), (0, 10), (5, 15)]
    memberships(Graph.from_edges(edges), np.arange(16) // 8)
    # Of the 60 ends in each group, one is of a crossing edge other than the three that are tested.
    assert seen[0].p_value[0] == pytest.approx(binom.sf(2, 10, (1 + 1) / (60 + 1)))


@pytest.mark.parametrize("seed", range(5))
def test_the_cutoff_is_that_of_benjamini_and_hochberg(seed):
    random = np.random.default_rng(seed)
    values = np.append(random.random(5000), random.random(500) ** 8)
    cutoff = chance.choose_cutoff(chance.count_discoveries(values), len(values))
    exact = np.count_nonzero(false_discovery_control(values) <= chance.FALSE_DISCOVERY_RATE)
    assert 0.98 * exact <= np.count_nonzero(values <= cutoff) <= exact


@pytest.mark.parametrize("factor", [1e-200, 0.37, 1e6])
@pytest.mark.parametrize("kind", ["plain", "weighted"])
def test_a_common_factor_on_the_weights_changes_nothing(kind, factor):
    graph, labels, _ = overlapping_blocks(1000, 10, 15, 0.2, 0.2, kind=kind)
    scaled = Graph.from_scipy(graph.to_scipy() * factor)
    assert_same(memberships(scaled, labels), memberships(graph, labels))


def test_arcs_in_both_directions_are_one_tie():
    graph, labels, _ = overlapping_blocks(1000, 10, 15, 0.2, 0.2)
    arcs = Graph.from_scipy(graph.to_scipy(), directed=True)
    assert pairs(memberships(arcs, labels)) == pairs(memberships(graph, labels))


@pytest.mark.parametrize("kind", ["plain", "weighted"])
def test_negative_edges_are_no_ties(kind):
    graph, labels, _ = overlapping_blocks(500, 10, 15, 0.2, 0.2, kind=kind)
    positive = graph.to_scipy().toarray()
    enemies = (positive == 0) & ((labels[:, None] + labels) % 10 == 1)
    signed = Graph.from_scipy(positive - enemies, signed=True)
    assert_same(memberships(signed, labels), memberships(graph, labels))


def test_weights_alone_show_the_overlaps_of_a_complete_graph():
    labels = np.arange(120) // 30
    member = np.eye(4)[labels]
    member[[0, 40], [1, 3]] = 1
    noise = np.random.default_rng(0).uniform(0.5, 1.5, (120, 120))
    weights = np.triu(np.where(member @ member.T > 0, 5, 1) * noise, 1)
    found = pairs(memberships(Graph.from_scipy(weights, directed=False), labels))
    assert found - set(enumerate(labels)) == {(0, 1), (40, 3)}


def test_one_heavy_edge_or_many_slight_ones_are_no_membership():
    cliques = [
        (*edge, 1) for start in range(0, 200, 10) for edge in combinations(range(start, start + 10), 2)
    ]
    graph = Graph.from_edges([*cliques, (0, 10, 50), *((20, other, 1e-3) for other in range(30, 40))])
    assert len(memberships(graph, np.arange(200) // 10)) == 200


@pytest.mark.parametrize("kind", KINDS)
def test_the_number_of_pieces_changes_nothing(kind, monkeypatch):
    graph, labels, _ = overlapping_blocks(600, 6, 20, 0.2, 0.2, kind=kind)
    whole = memberships(graph, labels)
    monkeypatch.setattr(rounds, "PIECE_LOAD", 500)
    assert_same(memberships(graph, labels), whole)


@pytest.mark.parametrize("seed", range(40))
def test_every_vertex_of_any_small_graph_has_its_own_community(seed):
    random = np.random.default_rng(seed)
    order = random.integers(1, 15)
    matrix = random.integers(1, 4, (order, order)) * (random.random((order, order)) < random.random() - 0.1)
    graph = Graph.from_scipy(matrix, directed=seed % 3 == 0, bipartite=seed % 3 == 1)
    labels = random.integers(random.integers(1, 15), size=graph.order)
    rows = memberships(graph, labels).to_pandas()
    keys = graph.keys.column_names
    assert list(rows.columns) == ["vertex", "community", "share", *keys[1:]]
    assert rows.drop_duplicates(keys)["community"].tolist() == labels.tolist()
    assert rows["share"].min() >= 0 and rows.groupby(keys)["share"].sum().max() <= 1 + 1e-12


def test_a_supplied_partition_keeps_its_names():
    graph = Graph.from_edges([*BOW_TIE, ("i", "z")])
    table = memberships(graph, dict.fromkeys("abcde", "left") | dict.fromkeys("fghi", "007"))
    assert pairs(table) >= {("e", "left"), ("e", "007"), ("z", None)} and len(table) == 11
    with pytest.raises(InputError, match="no vertex of the graph"):
        memberships(graph, {"y": 1})


@pytest.mark.parametrize("method", [name for name in METHODS if "undirected" in METHODS[name].takes])
def test_the_result_of_every_method_has_the_table(method):
    graph = overlapping_blocks(100, 2, 20, 0.05, 0.1)[0]
    result = partition(graph, method)
    assert_same(result.tables["memberships"], memberships(graph, result))


def test_the_own_share_is_the_internal_part_of_the_degree():
    graph = Graph.from_networkx(nx.les_miserables_graph())
    result = partition(graph, "leiden")
    both = community_members(graph, result).join(result.tables["memberships"], ["vertex", "community"])
    assert both["share"].to_numpy() == pytest.approx(np.divide(both["internal_degree"], both["degree"]))


def test_the_table_is_computed_only_when_asked_for_and_only_once(tmp_path):
    calls, result = [], partition(Graph.from_edges(BOW_TIE), "leiden", align_to={"a": 3})
    result = replace(result, find_memberships=lambda labels: calls.append(labels) or pa.table({}))
    save_archive(result, tmp_path / "kept.zip")
    assert "memberships" in result.tables and list(dict(result.tables)) == ["changes", "moved", "dormant"]
    assert not calls
    assert result.tables["memberships"] is result.tables["memberships"] and len(calls) == 1
    assert result.tables.get("other") is None
    with pytest.raises(KeyError, match="did you mean 'memberships'"):
        result.tables["membership"]
    for saved in (load_archive(tmp_path / "kept.zip"), pickle.loads(pickle.dumps(result))):
        assert saved.tables == result.tables and "memberships" not in saved.tables
        with pytest.raises(InputError, match="need the graph"):
            saved.tables["memberships"]


def test_the_table_follows_the_labels_of_a_recut_and_of_a_level():
    graph = overlapping_blocks(200, 8, 12, 0.1, 0.1)[0]
    tree = partition(graph, "hierarchical", k=2)
    assert_same(tree.tables["memberships"], memberships(graph, tree))
    assert_same(recut(tree, 8).tables["memberships"], memberships(graph, recut(tree, 8)))
    nested = partition(graph, "leiden", resolution=0.2, levels=2)
    expected = memberships(graph, nested.columns["level_2"])
    assert_same(nested.tables["level_2_memberships"], expected)
    assert_same(at_level(graph, nested, 2).tables["memberships"], expected)
