"""`split_above`, the table `hierarchy`, and the library's queries at each level."""

import random

import networkx as nx
import numpy as np
import pytest

from cutset.core import Graph, ParameterError, partition
from cutset.core.communities import (
    at_level,
    community_figures,
    community_links,
    community_members,
    community_subgraph,
)
from cutset.core.methods.leiden import nested_levels
from tests.support import karate


def levels_of(result):
    """Return each level's communities as sets of positions, in the order of their numbers."""
    columns = [result.labels, *(result.columns[name] for name in result.columns if name.startswith("level_"))]
    return [
        [set(np.flatnonzero(labels == label).tolist()) for label in range(labels.max() + 1)]
        for labels in columns
    ]


def check_hierarchy(graph, result, limit, whole_levels=1):
    network, levels = nx.from_scipy_sparse_array(graph.to_scipy() > 0), levels_of(result)
    assert max(map(len, levels[-1])) <= limit
    assert len(levels) == whole_levels or max(map(len, levels[-2])) > limit
    rows = []
    for level, parts in enumerate(levels, 1):
        assert list(map(len, parts)) == sorted(map(len, parts), reverse=True)
        for number, part in enumerate(parts):
            parent, repeated = None, False
            if level > 1:
                ((parent, whole),) = (pair for pair in enumerate(levels[level - 2]) if part <= pair[1])
                repeated = part == whole
                assert repeated == (len(whole) <= limit) or (level <= whole_levels and not repeated)
                assert repeated or nx.is_connected(network.subgraph(part))
            rows.append((level, number, parent, len(part), part in levels[-1], repeated))
    assert [tuple(row.values()) for row in result.tables["hierarchy"].to_pylist()] == rows


def random_graph(chance, signs):
    order, kind = chance.randint(1, 80), chance.choice(["undirected", "directed", "bipartite"])
    weights = chance.choice([[1], [0.01, 1, 30]])
    edges = [
        (
            chance.randrange(order),
            int(order * chance.random() ** 3),
            chance.choice(weights) * chance.choice(signs),
        )
        for _ in range(chance.randint(1, 300))
    ]
    options = {"directed": kind == "directed", "bipartite": kind == "bipartite", "signed": -1 in signs}
    return Graph.from_edges(edges, vertices=range(order), duplicates="sum", **options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("signs", [(1,), (1, 1, -1)], ids=["unsigned", "signed"])
@pytest.mark.parametrize("objective", ["modularity", "cpm"])
def test_only_oversized_communities_are_split_until_none_is(objective, signs, seed):
    chance = random.Random(seed)
    for _ in range(25):
        graph, limit, levels = (
            random_graph(chance, signs),
            chance.choice([1, 2, 5, 12]),
            chance.choice([1, 1, 3]),
        )
        top = {
            "objective": objective,
            "resolution": chance.choice([0, 0.01, 0.3, 1, 2]),
            **chance.choice([{}, {}, {"k": 1}, {"max_size": 20}]),
        }
        result = partition(graph, "leiden", split_above=limit, levels=levels, **top)
        check_hierarchy(graph, result, limit, levels)
        assert result.labels.tolist() == partition(graph, "leiden", **top).labels.tolist()
        check_hierarchy(graph, partition(graph, "leiden", split_above=limit + 1, initial=result), limit + 1)


@pytest.mark.parametrize(
    ("network", "sizes"),
    [(nx.complete_graph(100), [10] * 10), (nx.star_graph(99), [10] + [1] * 90)],
    ids=["clique", "star"],
)
def test_what_modularity_leaves_whole_is_split_in_one_level(network, sizes):
    top, parts = levels_of(partition(Graph.from_networkx(network), "leiden", split_above=10))
    assert (len(top), list(map(len, parts))) == (1, sizes)


@pytest.mark.parametrize(("objective", "resolution"), [("modularity", 0), ("cpm", 0), ("cpm", 1e-4)])
def test_a_low_resolution_still_finds_the_real_parts(objective, resolution):
    ring = Graph.from_networkx(nx.ring_of_cliques(12, 5))
    top, parts = levels_of(
        partition(ring, "leiden", objective=objective, resolution=resolution, split_above=10)
    )
    assert len(top) == 1 and parts == [set(range(first, first + 5)) for first in range(0, 60, 5)]


@pytest.mark.parametrize("objective", ["modularity", "cpm"])
def test_the_default_method_splits_too(objective):
    chance = random.Random(0)
    for _ in range(25):
        graph, limit = random_graph(chance, chance.choice([(1,), (1, 1, -1)])), chance.choice([2, 5, 12])
        result = partition(graph, objective=objective, split_above=limit)
        check_hierarchy(graph, result, limit)
        assert result.labels.tolist() == partition(graph, objective=objective).labels.tolist()
        assert "confidence" in community_members(graph, result).column_names


def test_a_split_follows_the_signs():
    signs = [(u, v, 1 if u // 5 == v // 5 else -1) for u in range(20) for v in range(u)]
    _, parts = levels_of(partition(Graph.from_edges(signs, signed=True), "leiden", k=1, split_above=10))
    assert parts == [set(range(first, first + 5)) for first in range(0, 20, 5)]


def test_the_last_level_splits_whatever_is_left(monkeypatch):
    monkeypatch.setattr(nested_levels, "MAX_LEVELS", 2)
    graph = Graph.from_networkx(nx.path_graph(2000))
    result = partition(graph, "leiden", split_above=3)
    check_hierarchy(graph, result, 3)
    assert list(result.columns) == ["level_2"]


def test_small_communities_are_not_clustered_again(monkeypatch):
    orders, narrow = [], nested_levels.community_subgraphs
    monkeypatch.setattr(
        nested_levels, "community_subgraphs", lambda *given: orders.append(len(given[2])) or narrow(*given)
    )
    network = nx.disjoint_union_all([nx.barbell_graph(4, 0), *[nx.complete_graph(5)] * 200])
    result = partition(Graph.from_networkx(network), "leiden", split_above=5)
    assert orders == [8] and result.summary.details == {"level_2_communities": 202}


def test_levels_do_not_depend_on_the_threads():
    graph = Graph.from_networkx(nx.powerlaw_cluster_graph(12_000, 4, 0.5, seed=1))
    alone, together = (partition(graph, "leiden", split_above=20, threads=threads) for threads in (1, 3))
    assert alone.to_arrow().equals(together.to_arrow())


def test_a_warm_start_steadies_the_lower_levels():
    network = nx.powerlaw_cluster_graph(3000, 3, 0.5, seed=1)
    before = partition(Graph.from_networkx(network), "leiden", split_above=20)
    nx.double_edge_swap(network, nswap=20, seed=1)
    warm, top_only = (
        partition(Graph.from_networkx(network), "leiden", split_above=20, initial=start, align_to=before)
        for start in (before, before.labels)
    )
    assert warm.summary.level_alignments[0].kept > 0.95 * 3000 > top_only.summary.level_alignments[0].kept


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"split_above": 0}, "split_above=0"),
        ({"split_above": 5, "shards": 2}, "split_above needs the whole graph"),
    ],
)
def test_a_refusal_names_the_cause(params, message):
    with pytest.raises(ParameterError, match=message):
        partition(karate(), "leiden", **params)


def test_queries_at_each_level_agree_with_networkx():
    network = nx.convert_node_labels_to_integers(nx.les_miserables_graph())
    graph = Graph.from_networkx(network)
    result = partition(graph, "leiden", split_above=4)
    levels = levels_of(result)
    assert len(levels) > 2
    for level, parts in enumerate(levels, 1):
        flat = at_level(graph, result, level)
        assert list(map(set, flat.communities())) == parts and flat.summary.communities == len(parts)
        assert flat.modularity == pytest.approx(nx.community.modularity(network, parts))
        members = community_members(graph, result, level=level).to_pylist()
        for row, part in zip(community_figures(graph, result, level=level).to_pylist(), parts, strict=True):
            assert (row["size"], row["cut"]) == (len(part), nx.cut_size(network, part, weight="weight"))
            assert level == 1 or part <= levels[level - 2][row["parent"]]
            own = {
                member["vertex"]: member["internal_degree"]
                for member in members
                if member["community"] == row["community"]
            }
            assert own == dict(network.subgraph(part).degree(weight="weight"))
            assert set(community_subgraph(graph, result, row["community"], level=level).ids) == part
        for link in community_links(graph, result, level=level).to_pylist():
            assert link["weight"] == nx.cut_size(
                network, parts[link["source"]], parts[link["target"]], "weight"
            )
    for level in (0, len(levels) + 1, "2", True):
        with pytest.raises(ParameterError, match=f"the result has levels 1 to {len(levels)}"):
            community_figures(graph, result, level=level)
