"""`objective=cpm`, as users ask for it."""

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, ParameterError, partition
from cutset.core.objectives.cpm import ConstantPotts
from cutset.core.objectives.modularity import Modularity
from cutset.core.objectives.objective import GraphTotals
from cutset.core.results.summary import Summary
from tests.support import groups, karate, networkx_modularity

RING = nx.ring_of_cliques(30, 5)
CLIQUES = {frozenset(range(start, start + 5)) for start in range(0, 150, 5)}


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_the_quality_is_the_weight_inside_less_the_resolution_for_each_pair(search, kind):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(30, size=(150, 2)), random.integers(1, 9, 150)])
    graph = Graph.from_edges(rows, directed=kind == "directed", bipartite=kind == "bipartite")
    result = search(graph, objective="cpm", resolution=1.5)
    peer = nx.from_scipy_sparse_array(
        graph.to_scipy(), create_using=nx.DiGraph if graph.directed else nx.Graph
    )
    members = [np.flatnonzero(result.labels == label) for label in range(result.summary.communities)]
    expected = sum(peer.subgraph(own).size("weight") - 1.5 * len(own) * (len(own) - 1) / 2 for own in members)
    assert (result.summary.objective, result.summary.quality) == ("cpm", pytest.approx(expected))
    assert expected > 0
    assert all(nx.is_connected(peer.subgraph(own).to_undirected()) for own in members)


@pytest.mark.parametrize("factor", [1e-14, 1e9])
def test_a_common_factor_on_the_weights_and_the_resolution_changes_nothing(search, factor):
    plain = search(karate(), objective="cpm", resolution=0.23)
    scaled = search(Graph.from_scipy(karate().to_scipy() * factor), objective="cpm", resolution=0.23 * factor)
    assert scaled.summary.quality / factor == pytest.approx(plain.summary.quality)


def test_small_dense_groups_are_found_whole_among_many_lone_vertices(search):
    graph = Graph.from_edges(nx.gnp_random_graph(60, 0.4, seed=1).edges, vertices=range(5000))
    assert np.bincount(search(graph, objective="cpm", resolution=0.1).labels).max() == 60


def test_a_resolution_that_no_edge_outweighs_gets_a_warning(search):
    assert "try a lower one" in search(karate(), objective="cpm").summary.warnings[0]
    assert not search(karate(), objective="cpm", resolution=0.5).summary.warnings


def test_constraints_are_met():
    graph, options = Graph.from_networkx(RING), {"objective": "cpm", "resolution": 0.3}
    assert groups(partition(graph, "leiden", k=30, **options)) == CLIQUES
    assert (
        np.bincount(partition(graph, "leiden", min_size=10, max_size=10, **options).labels).tolist()
        == [10] * 15
    )
    labels = partition(graph, "leiden", pins={0: "a", 77: "a", 1: "b"}, **options).labels
    assert labels[0] == labels[77] != labels[1]


def test_a_lower_level_splits_a_community_at_its_own_density():
    result = partition(Graph.from_networkx(RING), "leiden", objective="cpm", resolution=0.01, levels=2)
    assert result.summary.communities < 20
    assert result.summary.details["level_2_communities"] == 30


@pytest.mark.parametrize(("method", "options"), [("annealing", {"restarts": 2}), ("ensemble", {"rounds": 5})])
def test_traces_and_details_are_named_after_the_objective(method, options):
    result = partition(karate(), method, objective="cpm", resolution=0.2, **options)
    trace = result.tables["trace"]
    assert not [name for name in (*trace.column_names, *result.summary.details) if "modularity" in name]
    assert max(trace["best_cpm"].to_pylist()) == pytest.approx(result.summary.quality)


@pytest.mark.parametrize(
    ("method", "options"),
    [("leiden", {"resolution": 2}), ("spectral-modularity", {"resolution": 0.5}), ("fiedler", {})],
)
def test_under_modularity_the_quality_is_q_at_the_resolution_of_the_run(method, options):
    peer = nx.Graph(nx.karate_club_graph().edges)
    result = partition(Graph.from_networkx(peer), method, **options)
    assert result.summary.objective == "modularity"
    assert result.summary.quality == pytest.approx(networkx_modularity(peer, result, **options))


def test_a_summary_that_was_stored_without_an_objective_opens():
    stored = partition(karate(), "leiden").summary.model_dump(exclude={"objective", "quality", "signed"})
    summary = Summary.model_validate(stored)
    assert (summary.objective, summary.quality, summary.signed) == ("modularity", None, False)


def test_the_natural_resolution_is_the_density_in_the_unit_of_the_graph():
    totals = GraphTotals.of(Graph.from_edges((*edge, 7) for edge in RING.edges))
    assert ConstantPotts().natural_resolution(totals) == pytest.approx(7 * nx.density(RING))
    assert Modularity(3).natural_resolution(totals) == 1


def test_an_unknown_objective_is_refused_with_the_choices():
    with pytest.raises(ParameterError, match="'modularity' or 'cpm'"):
        partition(karate(), "leiden", objective="potts")
