"""Every kind of object that `cutset.partition` takes gives the graph that it stands for."""

import io
import logging
import random
import subprocess
import sys

import anndata
import dask.dataframe
import duckdb
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
import scipy.sparse

import cutset
from cutset import Graph, InputError, as_graph
from cutset.core.methods.registry import METHODS
from cutset.io.inputs import INPUT_OPTIONS
from tests.io.read.writers import edges_of, undirected

PEER = nx.les_miserables_graph()
FRAME = nx.to_pandas_edgelist(PEER).rename(columns={"source": "From", "target": "To", "weight": "Weight"})
CATEGORIES = pl.from_pandas(FRAME).cast({"From": pl.Categorical, "To": pl.Enum(list(PEER))})


def as_anndata(peer):
    data = anndata.AnnData(obs=pd.DataFrame(index=pd.Index(list(peer), dtype=object)))
    data.obsp["connectivities"] = scipy.sparse.csr_matrix(nx.to_scipy_sparse_array(peer))
    return data


FORMS = {
    "networkx": lambda: PEER,
    "networkx view": lambda: nx.subgraph_view(PEER, filter_node=lambda node: True),
    "igraph": lambda: igraph.Graph.TupleList(PEER.edges(data="weight"), weights=True),
    "anndata": lambda: as_anndata(PEER),
    "labelled matrix": lambda: nx.to_pandas_adjacency(PEER, nonedge=np.nan).iloc[:, ::-1],
    "edges": lambda: list(PEER.edges(data="weight")),
    "edges with dicts": lambda: PEER.edges(data=True),
    "generator": lambda: iter(PEER.edges(data="weight")),
    "array of objects": FRAME.to_numpy,
    "records": lambda: FRAME.to_dict("records"),
    "array with fields": lambda: FRAME.to_records(index=False),
    "dict": lambda: FRAME.to_dict("list"),
    "pandas": lambda: FRAME.sample(frac=1, random_state=0),
    "pandas categories": lambda: FRAME.astype({"From": "category", "To": "category"}),
    "pandas with unused objects": lambda: FRAME.assign(note=[1, "a", *[{2}] * (len(FRAME) - 2)]),
    "pandas with unused arrays": lambda: FRAME.assign(vector=list(np.ones((len(FRAME), 4)))),
    "pandas with ends as index": lambda: FRAME.set_index(["From", "To"]),
    "pandas series": lambda: FRAME.groupby(["From", "To"])["Weight"].sum(),
    "polars": lambda: pl.from_pandas(FRAME),
    "polars categories": lambda: CATEGORIES,
    "polars lazy": CATEGORIES.lazy,
    "arrow": lambda: pa.table(FRAME),
    "arrow stream": lambda: pa.table(FRAME).to_reader(max_chunksize=7),
    "arrow dataset": lambda: pyarrow.dataset.dataset(pa.table(FRAME)),
    "duckdb": lambda: duckdb.from_df(FRAME),
    "dask": lambda: dask.dataframe.from_pandas(FRAME, npartitions=3),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_graph(form):
    with dask.config.set(scheduler="synchronous"):
        graph = as_graph(FORMS[form]())
    assert graph.ids.tolist() == sorted(PEER)
    assert edges_of(graph) == undirected(PEER.edges(data="weight"))


@pytest.mark.parametrize("form", ["networkx", "igraph", "anndata", "edges", "pandas"])
def test_weight_none_ignores_the_weights(form):
    assert edges_of(as_graph(FORMS[form](), weight=None)) == undirected(PEER.edges)


def test_the_constructors_take_tables_as_the_reader_does():
    expected = undirected(PEER.edges(data="weight"))
    assert edges_of(Graph.from_arrow(FRAME)) == edges_of(Graph.from_edges(FRAME)) == expected
    assert edges_of(Graph.from_scipy(as_anndata(PEER))) == expected
    assert Graph.from_arrow({"source": [], "target": []}, vertices=[2, 1, 2]).ids.tolist() == [1, 2]
    assert Graph.from_arrow({"source": [1], "target": [2]}, vertices=np.array([7])).ids.tolist() == [1, 2, 7]


def test_an_arrow_file_of_polars_categories_is_read(tmp_path):
    CATEGORIES.write_ipc(tmp_path / "edges.arrow")
    assert edges_of(as_graph(tmp_path / "edges.arrow")) == undirected(PEER.edges(data="weight"))


def outcome(caplog, source, name, options):
    caplog.clear()
    try:
        graph = as_graph(source, **options)
    except InputError as error:
        return str(error).replace(name, "")
    return graph.kind, edges_of(graph), [message.replace(name, "") for message in caplog.messages]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight": "amount", "directed": True},
        {"weight": "amount", "skip_bad_rows": True, "duplicates": "max"},
        {"where": "amount > 3 and kind = 'a'", "bipartite": True},
        {"time_column": "day", "window": "3d", "until": "2026-01-06", "max_degree": 4},
        {"source_column": "nobody"},
    ],
)
def test_a_table_means_what_its_parquet_file_does(caplog, tmp_path, options):
    caplog.set_level(logging.INFO, "cutset.io")
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(generator.integers(0, 9, 90), "D"),
            "caller": generator.integers(100, 120, 90),
            "callee": generator.integers(100, 120, 90).astype(float),
            "kind": generator.choice(["a", "b"], 90),
            "amount": [*generator.random(89) * 9, None],
        }
    )
    frame.to_parquet(path := tmp_path / "calls.parquet")
    assert outcome(caplog, frame, "the table", options) == outcome(caplog, path, str(path), options)


def test_a_vertex_table_may_be_a_frame():
    people = pd.DataFrame({"Name": ["Ada", "Bo", "Cy"]}, index=pd.Index([1, 2, 3], name="id"))
    graph = as_graph({"source": [1], "target": [2]}, vertices=people)
    assert graph.vertices.to_pydict() == {"vertex": [1, 2, 3], "name": ["Ada", "Bo", "Cy"]}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    "pool", [range(9), [8, -3, 2**40, 5, 0], [(0, 1), "x", 2, frozenset("ab"), 2**70, 0.5]]
)
def test_networkx_and_igraph_agree_with_their_own_matrices(kind, pool):
    generator, peer = random.Random(0), kind()
    peer.add_nodes_from(pool)
    for _ in range(25):
        data = generator.choice([{}, {"w": generator.randrange(1, 9)}, {"weight": 5}])
        peer.add_edge(generator.choice(pool[1:]), generator.choice(pool[1:]), **data)
    graph = as_graph(peer, weight="w")
    assert set(graph.ids) == set(pool) and graph.directed == peer.is_directed()
    expected = nx.to_numpy_array(peer, graph.ids.tolist(), weight="w")
    assert (graph.to_scipy().toarray() == expected).all()
    other = igraph.Graph.from_networkx(peer, vertex_attr_hashable="name")
    assert (as_graph(other, weight="w").to_scipy().toarray() == expected).all()


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    "unknown",
    [
        ("igraph.__igraph_version__", "1.0.0-12-gabcdef"),
        ("igraph._igraph.INTEGER_SIZE", 32),
        ("igraph.Graph._raw_pointer", lambda graph: 8),
    ],
)
def test_igraphs_memory_is_read_only_in_a_known_build(monkeypatch, directed, unknown):
    peer = igraph.Graph([(4, 1), (1, 4), (2, 2), (0, 3), (3, 1)], directed=directed)
    peer.add_edges([(0, 2), (4, 0)])
    peer.delete_edges([3])
    peer.es["weight"] = [1, 2, 4, 8, 16, None]
    with monkeypatch.context() as patch:
        patch.setattr(peer, "get_edgelist", None)
        from_memory = edges_of(as_graph(peer))
    monkeypatch.setattr(*unknown)
    monkeypatch.setattr("cutset.core.graph.foreign.igraph_edges._Start.from_address", None)
    assert edges_of(as_graph(peer)) == from_memory and sum(from_memory.values()) == 32


def test_direction_is_overridden_as_in_a_file():
    assert edges_of(as_graph(nx.Graph([(0, 1), (1, 1)]), directed=True)) == {(0, 1): 1, (1, 0): 1, (1, 1): 1}
    assert edges_of(as_graph(nx.DiGraph([(0, 1), (1, 0)]), directed=False)) == undirected([(0, 1, 2)])


def test_attributes_come_along_in_the_order_of_the_ids():
    peer = nx.Graph([("b", "a")])
    peer.add_node("b", age=3, mixed=1, pos=(0, 1), group={"a", "b"}, side="left", weight=2)
    peer.add_node("a", mixed="x", pos=np.array([2.0, 3.0]), weight=4)
    assert as_graph(peer).vertices.to_pydict() == {
        "vertex": ["a", "b"],
        "age": [None, 3],
        "mixed": ["x", "1"],
        "pos": [[2, 3], [0, 1]],
        "side_attribute": [None, "left"],
        "weight": [4, 2],
    }
    assert as_graph(peer, attributes=["age"], weight=None).vertices.column_names == ["vertex", "age"]
    data = as_anndata(peer)
    data.obs["type"], data.obsm["X_umap"] = pd.Categorical(["T", None]), np.eye(2)
    expected = {"vertex": ["a", "b"], "X_umap": [[0, 1], [1, 0]], "type": [None, "T"]}
    assert as_graph(data).vertices.to_pydict() == expected


def test_repeated_names_are_an_attribute_and_not_the_ids():
    graph = as_graph(igraph.Graph([(0, 2)], vertex_attrs={"name": ["x", "x", "a"]}))
    assert graph.vertices.to_pydict() == {"vertex": [0, 1, 2], "name": ["x", "x", "a"]}


def test_a_graph_is_bipartite_only_if_asked():
    peer = nx.davis_southern_women_graph()
    assert as_graph(peer).kind == "undirected"
    other = igraph.Graph.from_networkx(peer, vertex_attr_hashable="name")
    other.vs["type"] = other.vs["bipartite"]
    for given in (peer, other):
        graph = as_graph(given, bipartite=True)
        assert graph.ids.tolist() == [*sorted(peer.graph["top"]), *sorted(peer.graph["bottom"])]
        assert graph.vertices["bipartite"].to_pylist() == [0] * 18 + [1] * 14
        assert (graph.to_scipy().toarray() == nx.to_numpy_array(peer, graph.ids.tolist())).all()


def test_a_matrix_takes_ids():
    matrix = np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]])
    assert edges_of(as_graph(matrix, ids=["c", "a", "b"])) == undirected([("c", "a", 2), ("a", "b", 3)])
    graph = Graph.from_scipy(matrix[:2], ids=([9, 4], ["z", "x", "y"]))
    assert graph.ids.tolist() == [4, 9, "x", "y", "z"]
    assert graph.to_scipy().toarray()[:2, 2:].tolist() == [[0, 3, 2], [2, 0, 0]]
    visits = pd.DataFrame({"user": ["a", "a", "b"], "page": [1, 1, 2]})
    graph = as_graph(pd.crosstab(visits["user"], visits["page"]))
    assert graph.ids.tolist() == ["a", "b", 1, 2]
    assert graph.to_scipy().toarray()[:2, 2:].tolist() == [[2, 0], [0, 1]]


def test_a_narrow_array_is_edges_and_a_square_one_a_matrix():
    assert edges_of(as_graph(np.array([[5, 6], [6, 7], [7, 8]]))) == undirected([(5, 6), (6, 7), (7, 8)])
    assert edges_of(as_graph(1 - np.eye(3))) == undirected([(0, 1), (1, 2), (0, 2)])


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (7, {}, "expected a path, .* not a int"),
        ({0: [1, 2]}, {}, "not a dict"),
        ({"a": ["b", "c"], "b": ["a", "c"], "c": ["a", "b"]}, {}, "lists each key's neighbours"),
        ({"a": ["b", "c"], "b": ["c"]}, {}, "cannot be read as a table"),
        (["a.csv", "b.csv"], {}, "row 1: expected"),
        ([(0, 1), (2, float("nan"))], {}, "row 2: expected"),
        ([(0, 1), ([2], 3)], {}, "row 2: expected"),
        (np.array([[1, 2], [2, 3]]) + np.tri(2), {}, "could be a matrix or 2 edges"),
        (np.array([[0, 1, 2, 3], [1, 2, 3, 0]]), {}, "transpose"),
        (np.eye(4), {"ids": "abc"}, "4 rows, but there are 3 ids"),
        (np.eye(4), {"ids": "abca"}, "'a' is listed twice"),
        (np.eye(4), {"weight": "w"}, "does not apply to a numpy.ndarray"),
        (PEER, {"weight": "wieght"}, "did you mean 'weight'"),
        (PEER, {"where": "weight > 1"}, "'where' does not apply to a networkx.Graph"),
        (PEER, {"bipartite": True}, "attribute 'bipartite' to be 0 or 1"),
        (nx.Graph([("a", "b", {"weight": -1})]), {}, "the edge 'a'–'b': the weight is negative"),
        (anndata.AnnData(np.eye(3)), {}, "run scanpy.pp.neighbors"),
        (FRAME.assign(To=None), {}, "row 1: the row has no target"),
    ],
)
def test_what_is_no_graph_is_refused_with_the_cause(given, options, message):
    with pytest.raises(InputError, match=message):
        as_graph(given, **options)


def test_the_core_names_the_function_that_converts():
    with pytest.raises(InputError, match=r"not a networkx.Graph: cutset.partition takes"):
        cutset.core.partition(PEER)


def test_no_method_has_a_parameter_named_like_a_reading_option():
    assert not INPUT_OPTIONS & {name for method in METHODS.values() for name in method.params.model_fields}


def test_no_other_library_is_needed():
    script = """
import sys
class Absent:
    def find_spec(self, name, path=None, target=None):
        if name in ("anndata", "dask", "duckdb", "igraph", "networkx", "pandas", "polars"):
            assert name == "pandas", name  # Arrow looks for it.
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import cutset
for given in ([(0, 1), (2, 3)], {"source": [0, 2], "target": [1, 3]}):
    assert cutset.score(given, {0: 0, 1: 0, 2: 1, 3: 1}).modularity == 0.5
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_the_keys_of_a_multigraphs_edges_are_not_weights(kind):
    assert edges_of(as_graph(kind([(0, 1), (0, 1), (1, 2)]).edges)) == undirected([(0, 1, 2), (1, 2, 1)])


def test_a_matrix_in_a_frame_is_never_read_as_edges(tmp_path):
    club = nx.karate_club_graph()
    matrix = nx.to_pandas_adjacency(club)
    read_back = pd.read_csv(io.StringIO(matrix.to_csv()), index_col=0)
    assert edges_of(as_graph(read_back.iloc[::-1])) == undirected(club.edges(data="weight"))
    nx.to_pandas_adjacency(PEER).to_parquet(path := tmp_path / "matrix.parquet")
    for given in (pd.read_csv(io.StringIO(matrix.to_csv())), pl.from_pandas(read_back), path):
        with pytest.raises(InputError, match="square matrix"):
            as_graph(given)
    counts = pd.DataFrame([[0, 1, 2], [2, 0, 1]], ["a", "b"], ["x", "y", "z"])
    with pytest.raises(InputError, match="could be a matrix"):
        as_graph(counts)
    assert as_graph(counts.rename_axis(index="row", columns="column")).size.edges == 4
    assert as_graph(counts, source_column="x", target_column="y").size.edges == 2
    assert as_graph(counts.set_axis(["source", "target", "weight"], axis=1)).size.edges == 2


def test_a_masked_entry_is_no_edge():
    masked = np.ma.masked_equal([[0, 1, 9], [1, 0, 9], [9, 9, 0]], 9)
    assert edges_of(as_graph(masked)) == undirected([(0, 1)])


@pytest.mark.parametrize("ids", [{"a", "b"}, {"b": 1, "a": 0}, 2])
def test_ids_without_an_order_are_refused(ids):
    with pytest.raises(InputError, match="rows in order"):
        as_graph(np.eye(2), ids=ids)


def test_an_argument_of_the_wrong_type_is_named():
    with pytest.raises(InputError, match="unknown method 2"):
        cutset.partition(PEER, 2)
    with pytest.raises(InputError, match="attributes must be"):
        as_graph(PEER, attributes=None)
    with pytest.raises(InputError, match="grid must map"):
        cutset.partition_many(PEER, grid=[0.5, 1])
