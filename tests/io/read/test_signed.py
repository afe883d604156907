"""Negative weights in every format that has weights, in sharded imports, and in exports."""

import numpy as np
import pytest

from cutset.core import InputError, ParameterError
from cutset.io import ReadOptions, export_graph, import_graph, read_graph
from tests.io.read.test_registry import FILE_NAMES
from tests.io.read.test_sharded import same_both_ways
from tests.io.read.writers import WRITERS, Sample, edges_of, saved, undirected

ROWS = [(0, 1, 2.0), (0, 2, -1.0), (1, 2, 1.0), (2, 3, -3.0), (3, 4, 1.0), (3, 5, -1.0)]


@pytest.mark.parametrize("format", sorted(FILE_NAMES.keys() - {"sif", "adjlist"}))
def test_a_format_reads_negative_weights_only_under_signed(format, tmp_path):
    path = tmp_path / FILE_NAMES[format]
    WRITERS[path.name](Sample(list(range(6)), ROWS), path)
    with pytest.raises(InputError, match=r"negative.*unless signed is set"):
        read_graph(path)
    graph, report = import_graph(path, ReadOptions(signed=True))
    first = 1 if format in ("mtx", "metis", "dimacs") else 0
    assert edges_of(graph) == undirected(
        [(one + first, other + first, weight) for one, other, weight in ROWS]
    )
    assert report.signed


@pytest.mark.parametrize(
    "text",
    [
        "# FromNodeId\tToNodeId\tSign\n1\t2\t-1\n2\t3\t1\n",
        "1 2 {'weight': -1}\n2 3 {'weight': 1.0}\n",
        "from;to;weight\n1;2;-1,0\n2;3;+1,0\n",
        "from,to,weight\n1,2,\N{MINUS SIGN}1\n2,3,1\n",
    ],
)
def test_signs_are_read_as_people_write_them(text, tmp_path):
    graph = read_graph(saved(tmp_path, "edges.txt", text), signed=True)
    assert edges_of(graph) == undirected([(1, 2, -1.0), (2, 3, 1.0)])


def test_a_correlation_matrix_is_an_undirected_graph(tmp_path):
    path = saved(tmp_path, "r.csv", ",a,b,c\na,1,-0.5,0.2\nb,-0.5,1,-0.1\nc,0.2,-0.1,1\n")
    graph = read_graph(path, signed=True)
    assert graph.kind == "undirected"
    assert graph.to_scipy().toarray().tolist() == [[1, -0.5, 0.2], [-0.5, 1, -0.1], [0.2, -0.1, 1]]


def test_the_weights_of_vertices_stay_positive(tmp_path):
    edges, vertices = (
        saved(tmp_path, "e.csv", "a,b,-1\nb,c,1\n"),
        saved(tmp_path, "v.csv", "id,weight\na,-1\n"),
    )
    with pytest.raises(InputError, match=r"not negative \("):
        read_graph(edges, vertices=vertices, signed=True)


def test_weights_cannot_be_both_ignored_and_signed(edges):
    with pytest.raises(ParameterError, match="ignored and signed"):
        read_graph(edges, signed=True, weighted=False)


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}, {"duplicates": "mean"}])
def test_a_sharded_import_gives_the_same_signed_graph(options, tmp_path):
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(14, size=(300, 2)), random.integers(-1, 2, 300)])
    path = saved(tmp_path, "e.csv", "from,to,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in rows))
    report = same_both_ways(path, signed=True, **options)
    assert report.signed
    assert any("cancel" in note for note in report.notes)


@pytest.mark.parametrize("name", ["out.graphml", "out.gexf"])
def test_an_export_keeps_the_signs(name, tmp_path):
    graph = read_graph(saved(tmp_path, "e.csv", "from,to,weight\n1,2,-1.5\n2,3,1\n3,3,-2\n"), signed=True)
    export_graph(graph, None, tmp_path / name)
    assert edges_of(read_graph(tmp_path / name, signed=True)) == edges_of(graph)
