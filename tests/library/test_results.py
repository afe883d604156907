"""Results on their way back to a program's own objects, and partitions on their way in."""

import duckdb
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cutset
from cutset import InputError
from tests.library.test_inputs import FRAME, PEER, as_anndata


@pytest.fixture(scope="module")
def result():
    return cutset.partition(PEER, "leiden")


def test_keywords_go_to_the_reader_or_the_method():
    found = cutset.partition(FRAME, "leiden", where="Weight > 2", resolution=2)
    kept = nx.Graph(edge for edge in PEER.edges(data=True) if edge[2]["weight"] > 2)
    assert found.summary.params["resolution"] == 2
    assert found.modularity == pytest.approx(nx.community.modularity(kept, found.communities()))
    same = cutset.partition(FRAME, "leiden", options={"where": "Weight > 2"}, resolution=2)
    assert same.to_dict() == found.to_dict()


def test_a_drawn_seed_is_reported_and_repeats_the_run():
    runs = [cutset.partition(nx.cycle_graph(60), "leiden", seed=None) for _ in range(3)]
    assert len({run.summary.seed for run in runs}) > 1
    assert (
        cutset.partition(nx.cycle_graph(60), "leiden", seed=runs[0].summary.seed).to_dict()
        == runs[0].to_dict()
    )


def test_every_way_out_has_the_same_labels(result):
    expected = {vertex: label for label, members in enumerate(result.communities()) for vertex in members}
    assert result.to_dict() == expected
    assert result.to_pandas().set_index("vertex")["community"].to_dict() == expected
    assert dict(pl.DataFrame(result).rows()) == expected
    assert dict(duckdb.from_arrow(result).fetchall()) == expected
    assert result.labels_for(pd.Series(["Valjean", "nobody"])).tolist() == [expected["Valjean"], -1]


def test_labels_are_written_in_each_objects_own_order(result):
    expected = [result.to_dict()[node] for node in PEER]
    peer, data = PEER.copy(), as_anndata(PEER)
    other = igraph.Graph.from_networkx(PEER, vertex_attr_hashable="name")
    peer.add_node("new", club=3)
    for target in (peer, other, data):
        result.write_to(target, "club")
    assert [club for _, club in peer.nodes(data="club")] == [*expected, None]
    assert other.vs["club"] == expected
    assert data.obs["club"].dtype == "category" and data.obs["club"].tolist() == list(map(str, expected))
    for target, message in [(nx.path_graph(3), "no vertex in common"), (FRAME, "not to a pandas.DataFrame")]:
        with pytest.raises(InputError, match=message):
            result.write_to(target)


def test_ids_that_arrow_cannot_hold_come_back():
    peer = nx.Graph([((0, 1), "x"), (2, 0.5), (("row", 1), ("column", 1))])
    found = cutset.partition(peer, "leiden")
    assert set(found.to_dict()) == set(found.to_pandas()["vertex"]) == set(peer)
    for form in (found.to_dict(), found.to_pandas(), found.communities(), pd.Series(found.to_dict())):
        assert cutset.score(peer, form).modularity == pytest.approx(2 / 3)
    pairs = cutset.partition([(("row", 1), ("column", 1))], "leiden")
    assert cutset.compare(pairs, pairs.to_dict()).vertices == 2


def test_every_form_of_a_partition_scores_the_same(result, tmp_path):
    labels, frame = result.to_dict(), result.to_pandas()
    frame.to_csv(tmp_path / "labels.csv", index=False)
    other = igraph.Graph.from_networkx(PEER, vertex_attr_hashable="name")
    forms = [
        result,
        labels,
        labels.items(),
        list(labels.items()),
        {name: [label] for name, label in labels.items()},
        {name: frozenset(group) for group in result.communities() for name in group},
        dict(enumerate(result.communities())),
        list(map(tuple, result.communities())),
        pd.Series(labels),
        pd.Series(labels).astype(str).astype("category"),
        frame.set_axis(["id", "cluster"], axis=1),
        frame.set_index("vertex"),
        frame.to_dict("list"),
        pl.DataFrame(result).cast({"vertex": pl.Categorical}).lazy(),
        dict(enumerate(map(set, result.communities()))).values(),
        igraph.VertexClustering(other, [labels[name] for name in other.vs["name"]]),
        tmp_path / "labels.csv",
    ]
    expected = nx.community.modularity(PEER, result.communities())
    for form in forms:
        assert cutset.score(PEER, form).modularity == pytest.approx(expected)
        assert cutset.compare(result, form).nmi == pytest.approx(1)


def test_an_attribute_is_a_partition():
    peer = nx.karate_club_graph()
    clubs = nx.utils.groups(dict(peer.nodes(data="club"))).values()
    assert cutset.score(peer, "club").modularity == pytest.approx(nx.community.modularity(peer, clubs))
    assert cutset.compare(peer.nodes(data="club"), clubs).nmi == pytest.approx(1)
    with pytest.raises(InputError, match=r"neither a file nor a vertex attribute \(known: club\)"):
        cutset.score(peer, "clubs")


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_missing_label_is_no_community_in_any_form(missing):
    labels = [0, 0, missing, missing]
    numbers = np.array([0, 0, np.nan, np.nan])
    forms = [labels, numbers, dict(enumerate(labels)), pd.Series(labels)]
    for form in [*forms, pa.table({"vertex": range(4), "community": numbers})]:
        scores = cutset.score([(0, 1), (2, 3)], form)
        assert (scores.modularity, scores.missing) == (0.125, 2)


@pytest.mark.parametrize("targets", [[0, 1, 2, 3], ["0", "1", "x", "y"]])
def test_a_bipartite_result_is_a_partition_in_each_of_its_forms(targets):
    graph = cutset.as_graph({"source": [0, 0, 1, 1], "target": targets}, bipartite=True)
    found = cutset.partition(graph, "leiden")
    for form in (found.communities(), found.to_dict(), found.to_pandas(), pd.Series(found.to_dict())):
        assert cutset.score(graph, form).modularity == found.modularity == 0.5
        assert cutset.compare(form, found).vertices == 6
    assert found.labels_for([("row", 1), ("column", targets[1])]).tolist() == [1, 0]


def test_labels_whose_order_is_in_doubt_are_refused():
    peer = nx.Graph([(3, 1), (2, 4)])
    with pytest.raises(InputError, match="own order"):
        cutset.score(peer, [0, 0, 1, 1])
    with pytest.raises(InputError, match="own order"):
        cutset.partition(np.eye(4), "leiden", ids="dcba", initial=np.array([0, 0, 1, 1]))
    with pytest.raises(InputError, match=r"a networkx\.Graph is not a partition"):
        cutset.score(peer, peer)
    with pytest.raises(InputError, match="only counts its rows"):
        cutset.score(peer, pd.Series([0, 1, 0, 1]))
    assert cutset.score(nx.Graph([(1, 2), (3, 4)]), [0, 0, 1, 1]).modularity == 0.5


@pytest.mark.parametrize("given", ["Valjean", 7, FRAME, nx.to_scipy_sparse_array(PEER)])
def test_labels_are_not_looked_up_for_what_lists_no_ids(result, given):
    with pytest.raises(InputError, match="expected a list of ids"):
        result.labels_for(given)
