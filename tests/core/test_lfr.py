import networkx as nx
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.sparse import csr_array
from scipy.stats import kstest, truncpareto

from cutset.core import InputError
from cutset.core.evaluation import Contender, evaluate
from cutset.core.lfr import LFRModel, power_laws


def degrees_and_leaving(graph, memberships):
    """Each vertex's degree, and its number of neighbours that share no community with it."""
    vertex, community = (column.to_numpy() for column in memberships.columns)
    member, arcs = csr_array((np.ones(len(vertex)), (vertex, community))), graph.to_scipy().tocoo()
    leaves = member[arcs.row].multiply(member[arcs.col]).sum(axis=1) == 0
    return np.bincount(arcs.row, minlength=graph.order), np.bincount(arcs.row, leaves, graph.order)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mixing": 0},
        {"mixing": 1},
        {"mixing": 0.1, "min_size": 10, "max_size": 50},
        {"mixing": 0.4, "min_size": 500, "max_size": 500},
        {"vertices": 10_000, "mixing": 0.6, "max_degree": 200, "max_size": 2000},
        {"degree": 6, "degree_exponent": 3, "size_exponent": 2},
        {"overlapping": 200},
        {"overlapping": 1000, "communities_each": 4},
        {"overlapping": 300, "min_size": 400, "max_size": 450, "mixing": 0.1},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_a_graph_has_the_degrees_sizes_and_mixing_that_were_asked_for(options, seed):
    model = LFRModel(**options)
    (graph, labels), memberships = model.sample_with_memberships(seed)
    degrees, leaving = degrees_and_leaving(graph, memberships)
    assert graph.order == model.vertices and not graph.size.weighted and not graph.loops.any()
    assert degrees.mean() == pytest.approx(model.degree, rel=0.03) and degrees.max() <= model.max_degree
    assert leaving.sum() / degrees.sum() == pytest.approx(model.mixing, abs=0.015)
    assert np.mean(np.abs(leaving - model.mixing * degrees) < 1) > 0.9
    sizes = np.bincount(memberships["community"])
    assert model.min_size <= sizes.min() and sizes.max() <= model.max_size
    groups = memberships.group_by("vertex", use_threads=False).aggregate([("community", "list")])
    groups = groups.sort_by("vertex")["community_list"].to_pylist()
    assert [own[0] for own in groups] == labels.tolist()
    assert sorted(len(set(own)) for own in groups) == (
        [1] * (model.vertices - model.overlapping) + [model.communities_each] * model.overlapping
    )


def test_degrees_and_sizes_follow_their_power_laws():
    model = LFRModel(vertices=100_000, max_degree=60, degree_exponent=2.5, size_exponent=1.5, max_size=300)
    graph, labels = model.sample()
    counts = np.bincount(np.diff(graph.adjacency.indptr))
    assert np.polyfit(np.log(np.arange(15, 60)), np.log(counts[15:60]), 1)[0] == pytest.approx(-2.5, abs=0.1)
    assert kstest(np.bincount(labels), truncpareto(0.5, 300 / 20, scale=20).cdf).statistic < 0.05


@pytest.mark.parametrize("exponent", [0, 1, 1.5, 2, 3])
def test_the_power_law_agrees_with_numerical_integration(exponent):
    def moment(power, upper):
        return quad(lambda x: x ** (power - exponent), 3, upper)[0]

    assert power_laws.mean(3, 80, exponent) == pytest.approx(moment(1, 80) / moment(0, 80))
    share = np.array([moment(0, 10) / moment(0, 80)])
    assert power_laws.quantiles(share, 3, 80, exponent) == pytest.approx([10])


def test_an_overlapping_vertex_divides_its_edges_equally():
    (graph, _), memberships = LFRModel(mixing=0, overlapping=50).sample_with_memberships()
    network, groups = nx.from_scipy_sparse_array(graph.to_scipy()), {}
    for row in memberships.to_pylist():
        groups.setdefault(row["vertex"], []).append(row["community"])
    shares = [
        np.mean([own[0] in groups[other] for other in network[vertex]])
        for vertex, own in groups.items()
        if len(own) == 2
    ]
    assert np.mean(shares) == pytest.approx(0.5, abs=0.03) and min(shares) > 0.3


def test_the_seed_decides_the_graph_and_the_ids_hide_the_groups():
    one, again, other = (LFRModel().sample(seed) for seed in (1, 1, 2))
    assert not (one.graph.to_scipy() != again.graph.to_scipy()).nnz and (one.labels == again.labels).all()
    assert (one.graph.to_scipy() != other.graph.to_scipy()).nnz
    assert np.mean(one.labels[1:] == one.labels[:-1]) < 0.2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mixing": 1.5}, "mixing must be a number from 0 to 1"),
        ({"mixing": float("nan")}, "mixing must be"),
        ({"degree": 60}, r"degree must be .* to 50 \(max_degree\)"),
        ({"vertices": 40}, "max_degree must be .* to 39"),
        ({"vertices": 1000.5}, "whole number"),
        ({"min_size": 200}, "min_size must be"),
        ({"degree_exponent": -2}, "degree_exponent"),
        ({"degree": 2}, "mean degree is at least 3.99"),
        ({"max_degree": 200}, "150 neighbours in its community"),
        ({"min_size": 300, "max_size": 320}, "cannot be divided"),
        ({"min_size": 600, "max_size": 1000}, "cannot be divided into 2 or more"),
        ({"overlapping": 10, "communities_each": 500}, "cannot be divided"),
        ({"overlapping": 1001}, "overlapping must be"),
        ({"min_size": 3, "size_exponent": 3}, "too small for the degrees"),
        ({"vertices": 10**12}, "at most"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        LFRModel(**options).sample()


@pytest.mark.parametrize("seed", range(200))
def test_any_small_settings_give_a_valid_graph_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    vertices = int(random.integers(2, 60))
    max_size, max_degree = int(random.integers(1, vertices + 1)), int(random.integers(1, vertices))
    try:
        model = LFRModel(
            vertices=vertices,
            max_degree=max_degree,
            degree=random.uniform(1, max_degree),
            max_size=max_size,
            min_size=int(random.integers(1, max_size + 1)),
            mixing=random.choice([0, 0.3, 0.8, 1]),
            overlapping=int(random.choice([0, 1, vertices])),
            communities_each=int(random.integers(2, 4)),
        )
        (graph, _), memberships = model.sample_with_memberships(seed)
    except InputError:
        return
    assert not graph.loops.any() and degrees_and_leaving(graph, memberships)[0].max() <= max_degree
    assert len(memberships.group_by(["vertex", "community"]).aggregate([])) == len(memberships)


def test_methods_are_evaluated_on_lfr_graphs():
    easy, hard = evaluate([Contender("leiden")], [LFRModel(mixing=0.1), LFRModel(mixing=0.9)], graphs=2)
    assert (easy.mixing, easy.z_out, hard.mixing) == (0.1, 2, 0.9)
    assert easy.ami > 0.99 and hard.ami < 0.05 < hard.nmi
