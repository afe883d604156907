"""Each community's density, sides, names and attributes, against plain Python and SciPy's exact test."""

import pickle
from collections import Counter
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import hypergeom

from cutset.core import Graph, ParameterError, explanations, partition
from cutset.core.communities import community_figures, community_members
from tests.harness import ring


def with_attributes(graph, **columns):
    vertices = graph.vertices
    for name, values in columns.items():
        vertices = vertices.append_column(name, values if isinstance(values, pa.Array) else pa.array(values))
    return replace(graph, vertices=vertices)


def described_ring(seed=0, cliques=12, size=10):
    """Cliques whose members mostly share a topic and a grade, with gaps, noise and amounts."""
    random, graph = np.random.default_rng(seed), Graph.from_edges(ring(cliques, size))
    clique, order = graph.ids // size, graph.order

    def mostly(values, share):
        mixed = np.where(random.random(order) < share, values, random.permutation(values))
        return pa.array(mixed, mask=random.random(order) < 0.1)

    return with_attributes(
        graph,
        name=[None if vertex % 7 == 0 else f"Person {vertex}" for vertex in range(order)],
        topic=mostly(np.array([f"t{number}" for number in clique]), 0.7),
        grade=mostly(clique % 3, 0.8),
        noise=random.choice(["x", "y", "z"], order),
        amount=np.where(random.random(order) < 0.2, np.nan, random.normal(size=order)),
    )


def explained(graph, **params):
    return community_figures(graph, partition(graph, "leiden", **params), explain=True).to_pylist()


@pytest.mark.parametrize("seed", range(4))
def test_explanations_agree_with_counting(seed):
    graph = described_ring(seed)
    result, people = partition(graph, "leiden"), graph.vertices.to_pylist()
    members = community_members(graph, result).to_pylist()
    rows = community_figures(graph, result, explain=True).to_pylist()
    for row, part in zip(rows, result.communities(), strict=True):
        first = [one for one in members if one["community"] == row["community"]][:3]
        assert row["central_names"] == [one["name"] or str(one["vertex"]) for one in first]
        assert row["density"] == row["internal_weight"] / len(part)
        numbers = {
            name: [people[vertex][name] for vertex in part if people[vertex][name] is not None]
            for name in ("grade", "amount")
        }
        for entry, (name, values) in zip(row["numeric"], numbers.items(), strict=True):
            count = np.count_nonzero(~np.isnan(values))
            assert list(entry.values()) == pytest.approx([name, count, np.nansum(values), np.nanmean(values)])
        listed = {(entry["attribute"], entry["value"]): entry for entry in row["distinctive"]}
        for name in ("topic", "grade", "noise"):
            everywhere = Counter(one[name] for one in people if one[name] is not None)
            here = Counter(people[vertex][name] for vertex in part if people[vertex][name] is not None)
            for value, count in here.items():
                share = count / here.total()
                elsewhere = (everywhere[value] - count) / (everywhere.total() - here.total())
                chance = hypergeom.sf(count - 1, everywhere.total(), everywhere[value], here.total())
                chance *= sum(total > 1 for total in everywhere.values())
                if entry := listed.pop((name, str(value)), None):
                    assert list(entry.values())[2:] == pytest.approx([count, share, elsewhere])
                    assert chance <= 0.05
                else:
                    assert chance > 0.048 or share - elsewhere < 0.1
        gaps = [entry["share"] - entry["share_elsewhere"] for entry in row["distinctive"]]
        assert not listed and gaps == sorted(gaps, reverse=True)
    assert sum(bool(row["distinctive"]) for row in rows) >= 10


def test_an_unrelated_attribute_seldom_sets_a_community_apart():
    random, graph = np.random.default_rng(0), Graph.from_edges(ring(400, 8))
    for values in (2, 10, 1000):
        rows = explained(
            with_attributes(graph, noise=random.integers(values, size=graph.order)), resolution=40
        )
        assert len(rows) == 400 and sum(bool(row["distinctive"]) for row in rows) <= 0.05 * len(rows)


def test_every_type_of_attribute_is_described_or_passed_over():
    graph = Graph.from_edges(ring(2, 6))
    pairs = {
        "text": ("a", "b"),
        "flag": ("yes", None),
        "truth": (True, False),
        "day": (date(2026, 1, 2), date(2026, 1, 3)),
        "price": (Decimal("9.99"), Decimal("1.00")),
        "ratio": (0.5, np.inf),
        "nothing": (None, None),
        "tags": (["a"], ["b"]),
        "raw": (b"\xff", b"\xfe"),
        "seen": (datetime(2026, 1, 2), datetime(2026, 1, 3)),
        "id": (1, 2),
    }
    found = {}
    for name, (one, other) in pairs.items():
        first, _ = explained(with_attributes(graph, **{name: [one] * 6 + [other] * 6}))
        found[name] = [entry["value"] for entry in first["distinctive"]] + [
            round(entry["sum"], 2) for entry in first["numeric"]
        ]
    assert {name: values for name, values in found.items() if values} == {
        "text": ["a"],
        "flag": ["yes"],
        "truth": ["true"],
        "day": ["2026-01-02"],
        "price": ["9.99", 59.94],
        "ratio": ["0.5", 3],
    }


def test_what_everyone_has_or_identifies_a_vertex_sets_nothing_apart(monkeypatch):
    graph = Graph.from_edges(ring(3, 6))
    graph = with_attributes(graph, same=["x"] * 18, own=[f"v{vertex}" for vertex in range(18)])
    assert [row["distinctive"] for row in explained(graph)] == [[]] * 3
    graph = with_attributes(graph, **{f"a{number}": graph.ids // 6 for number in range(7)})
    assert [entry["attribute"] for entry in explained(graph)[0]["distinctive"]] == [f"a{n}" for n in range(5)]
    assert explained(graph, resolution=0)[0]["distinctive"] == []
    monkeypatch.setattr(explanations, "MAX_VALUES", 2)
    assert explained(graph)[0]["distinctive"] == []


def test_a_value_that_defines_a_community_needs_no_test():
    graph = Graph.from_edges([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)])
    rows = explained(with_attributes(graph, team=list("aaabbb"), floor=[1, 1, 2, 2, 2, 3]))
    assert [[entry["value"] for entry in row["distinctive"]] for row in rows] == [["a"], ["b"]]


def test_the_sides_of_a_bipartite_graph_are_counted():
    edges = [(account, "phone") for account in range(3)] + [(7, device) for device in "ab"]
    rows = explained(Graph.from_edges(edges, bipartite=True))
    assert [(row["row_vertices"], row["column_vertices"], row["density"]) for row in rows] == [
        (3, 1, 3 / 4),
        (1, 2, 2 / 3),
    ]
    assert rows[0]["central_names"] == ["phone", "0", "1"]
    assert "row_vertices" not in explained(Graph.from_edges([(0, 1)]))[0]


def test_attributes_are_columns_by_name_and_never_take_a_name_of_the_result():
    graph = Graph.from_edges(ring(3, 6))
    clashing = ["community", "original_community", "confidence", "Stable ID", "level_2", "degree", "all"]
    graph = with_attributes(graph, topic=graph.ids % 2, **{name: [name] * 18 for name in clashing})
    result = partition(graph, "auto")
    assert result.to_arrow("all").column_names == ["vertex", "community", "confidence"]
    rows = result.to_arrow(["topic", "all", "topic"])
    assert rows.column_names[2:] == ["confidence", "topic"] and rows["topic"] == graph.vertices["topic"]
    offered = result.to_arrow(list(result.attributes)).to_pylist()[0]
    assert offered["original_original_community"] == "community"
    assert all(offered[f"original_{name}"] == name for name in clashing[2:])
    members = community_members(graph, pickle.loads(pickle.dumps(result)), columns="topic").to_pylist()
    assert all(row["topic"] == row["vertex"] % 2 for row in members)
    with pytest.raises(ParameterError, match="did you mean 'topic'"):
        result.to_arrow("topik")
