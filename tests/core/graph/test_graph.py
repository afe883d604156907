import random
from collections import defaultdict

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse

from cutset.core import Graph, InputError
from cutset.core.graph import edges
from cutset.core.graph.ids import Numbering, number_ids
from tests.io.read.writers import edges_of, undirected
from tests.support import BARBELL

RULES = {"sum": sum, "max": max, "mean": lambda weights: sum(weights) / len(weights)}


def arrays(graph):
    return [array.tobytes() for array in (*graph.adjacency, graph.loops)]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("weighted", [False, True])
def test_merging_agrees_with_a_dictionary_in_any_order(monkeypatch, directed, rule, weighted):
    generator = random.Random(1)
    rows = [
        (generator.randrange(12), generator.randrange(12), generator.random())[: 2 + weighted]
        for _ in range(300)
    ]
    weights = defaultdict(list)
    for row in rows:
        weights[row[:2] if directed else frozenset(row[:2])].append(row[2] if weighted else 1)
    graph = Graph.from_edges(np.array(rows), directed=directed, duplicates=rule)
    assert edges_of(graph) == pytest.approx({pair: RULES[rule](values) for pair, values in weights.items()})
    assert graph.merging.merged == len(rows) - len(weights)
    generator.shuffle(rows)
    monkeypatch.setattr(edges, "_FEW_EDGES", 0)
    assert arrays(Graph.from_edges(rows, directed=directed, duplicates=rule)) == arrays(graph)


def test_a_table_listed_both_ways_counts_each_edge_once():
    both = [*BARBELL, *((v, u) for u, v in BARBELL), (0, 0)]
    assert edges_of(Graph.from_edges(both)) == undirected([*BARBELL, (0, 0)])
    assert edges_of(Graph.from_edges(both, duplicates="sum"))[frozenset((0, 1))] == 2
    assert edges_of(Graph.from_edges(both[1:]))[frozenset((1, 2))] == 2
    assert edges_of(Graph.from_edges([(0, 1, 1), (1, 0, 2)])) == undirected([(0, 1, 3)])
    with pytest.raises(InputError, match="0–1 is repeated"):
        Graph.from_edges(both, duplicates="error")


@pytest.mark.parametrize(
    "pool",
    [
        range(5, 30),
        range(0, 90, 3),
        [-(2**63), -1, 0, 2**63 - 1],
        [0, 2**40, 7],
        np.array([3, 2**63, 2**64 - 1], np.uint64),
        np.array([0, 127, 5], np.int8),
        np.array(["b", "a", "é", "10", "9"], object),
    ],
)
def test_ids_are_numbered_in_sorted_order(pool):
    columns = np.random.default_rng(1).choice(np.array(pool), (2, 400))
    ids, positions = number_ids([pa.chunked_array(np.split(column, 4)) for column in columns] + [[]])
    assert ids.to_pylist() == sorted(set(columns.ravel().tolist()))
    assert [ids.take(part).to_pylist() for part in positions] == [*columns.tolist(), []]


@pytest.mark.parametrize("bound", [0, 2**30])
def test_one_chunk_of_text_makes_every_id_text(monkeypatch, bound):
    monkeypatch.setattr("cutset.core.graph.ids._MAX_BUFFERED_TEXT_BYTES", bound)
    monkeypatch.setattr("cutset.core.graph.text_codes._BATCH", 64)
    generator, numbering, cells = random.Random(1), Numbering(2), ([], [])
    for chunk in range(60):
        values = [generator.randrange(10 ** generator.randrange(1, 6)) for _ in range(200)]
        values = ["é" * (value % 13) + str(value) for value in values] if chunk % 3 == 2 else values
        numbering.add(chunk % 2, pa.array([*values[:3], *values])[3:])
        cells[chunk % 2].extend(map(str, values))
    ids, positions = numbering.finish()
    assert ids.to_pylist() == sorted({*cells[0], *cells[1]})
    assert tuple(ids.take(part).to_pylist() for part in positions) == cells


def test_constructors_agree():
    peer = nx.les_miserables_graph()
    graph = Graph.from_networkx(peer)
    assert edges_of(graph) == undirected(peer.edges(data="weight"))
    matrix = nx.to_scipy_sparse_array(peer, sorted(peer))
    assert arrays(Graph.from_scipy(matrix)) == arrays(graph)
    table = dict(zip("uvw", zip(*peer.edges(data="weight"), strict=True), strict=True))
    assert arrays(Graph.from_arrow(table, source_column="u", target_column="v", weight_column="w")) == arrays(
        graph
    )


def test_a_matrix_decides_the_kind():
    assert Graph.from_scipy(np.array([[0, 1], [0, 0]])).kind == "directed"
    assert edges_of(Graph.from_scipy(np.array([[0, 1], [2, 0]]), directed=False)) == undirected([(0, 1, 3)])
    graph = Graph.from_scipy(scipy.sparse.csr_array(np.ones((1, 2))))
    assert graph.keys.to_pydict() == {"vertex": [0, 0, 1], "side": ["row", "column", "column"]}


def test_any_hashable_is_an_id():
    graph = Graph.from_edges([((0, 1), "x"), ("x", 2)], vertices=[frozenset("ab")])
    assert set(graph.ids) == {(0, 1), "x", 2, frozenset("ab")}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "empty"),
        ([(0, 1, -1), (1, 2, float("nan"))], "row 1: the weight is negative.*2 of 2"),
        ([(0, 1, 1e308), (1, 2, 1e308)], "too large"),
        ([(0, None)], "row 1"),
        ([(1, "1")], "both written '1'"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        Graph.from_edges(rows)


@pytest.mark.parametrize("seed", range(12))
def test_sparse_rows_give_the_graph_that_any_other_layout_does(seed):
    random = np.random.default_rng(seed)
    dense = np.triu(random.integers(0, 2 + seed % 2, (7, 7)), seed % 3 > 0).astype(np.float32)
    dense = dense + dense.T if seed % 4 else dense
    shuffled = random.permutation(7)
    # Choosing columns leaves each row's entries out of order.
    rows = scipy.sparse.csr_array(dense)[shuffled][:, shuffled]
    if seed > 8:
        rows.data[0] = 0
    before = rows.indices.copy()
    graph, expected = Graph.from_scipy(rows), Graph.from_scipy(rows.toarray())
    assert arrays(graph) == arrays(expected) and graph.size == expected.size
    assert np.array_equal(rows.indices, before)
