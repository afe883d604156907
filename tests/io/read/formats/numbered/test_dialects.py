import pytest

from cutset.core import InputError
from cutset.core.errors import LimitError
from tests.io.read.writers import MTX_BANNER, edges_of, undirected

PATH = undirected([("a", "b", 2), ("b", "c", 3)])
NUMBERED_PATH = undirected([(1, 2), (2, 3)])


@pytest.mark.parametrize(
    "text",
    [
        "c FILE: x\nc\np edge 4 2\ne 1 2\nc between\ne 2 3\n",
        "p col 4 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n",
        "p edge 4 4\ne 1 2\ne 2 3\n",
        "p tw 4 2\n1 2\n2 3\n",
        "c long\n" * 3000 + "p edge 4 2\ne 1 2\ne 2 3\n",
    ],
    ids=["comments", "both ways", "counted twice", "PACE", "long comment"],
)
def test_dimacs_edges(read_file, text):
    graph = read_file("g.col", text)
    assert (graph.order, edges_of(graph)) == (4, NUMBERED_PATH)


def test_dimacs_arcs_and_weights(read_file):
    assert edges_of(read_file("g.txt", "p max 3 2\nn 1 s\nn 3 t\na 1 2 5\na 2 3 4\n")) == {
        (1, 2): 5,
        (2, 3): 4,
    }
    flow = "p min 2 1\nn 1 4\nn 2 -4\na 1 2 0 9 3\n"
    assert edges_of(read_file("g.txt", flow)) == {(1, 2): 1}
    assert edges_of(read_file("g.txt", flow, weight_column="capacity")) == {(1, 2): 9}
    assert read_file("g.txt", "p edge 2 1\nn 2 7\ne 1 2\n").vertices["weight"].to_pylist() == [1, 7]


@pytest.mark.parametrize(
    "text",
    [
        "dl n=3\nlabels:\na,b\nc\ndata:\n0 2 0 2\n0 3 0 3 0\n",
        "DL N 3 FORMAT = FULLMATRIX DIAGONAL ABSENT\nLABELS:\na b c\nDATA:\n2 0\n2 3\n0 3\n",
        "dl n=3 format=lowerhalf\nlabels:\na b c\ndata:\n0\n2 0\n0 3 0\n",
        "dl n=3 format=lh diagonal=absent labels embedded data:\na b c\na\nb 2\nc 0 3\n",
        "dl n=3\nlabels:\na b c\nformat = upperhalf\ndiagonal = absent\ndata:\n2 0\n3\n",
        "dl n=3 format=upperhalf\nrow labels embedded\ndata:\na 0 2 0\nb 0 3\nc 0\n",
        "dl n=3\nlabels embedded\ndata:\nC B A\na 0 2 0\nb 3 0 2\nc 0 3 0\n",
        "dl\nformat=edgelist1\nn=3\nlabels embedded:\ndata:\na b 2\nb A 2\n'b','c',3\nc b 3\n",
        'DL N=3 FORMAT=EL1\nROW LABELS:\n"a"\n"b"\n"c"\nDATA:\n1 2 2\n2 1 2\n2 3 3\n3 2 3\n!\n',
    ],
)
def test_ucinet_layouts(read_file, text):
    assert edges_of(read_file("g.dat", text)) == PATH


def test_ucinet_lists_of_partners_and_labels_with_spaces(read_file):
    arcs = {("Ann Lee", "Bo"): 1, ("Ann Lee", "data"): 1, ("data", "Bo"): 1}
    for layout, data in [("nodelist1", "1 2 3\n3 2"), ("nodelist1b", "2 2 3\n0\n1 2")]:
        text = f'dl n=3 format={layout}\nlabels:\nAnn Lee, Bo, "data"\ndata:\n{data}'
        assert edges_of(read_file("g.dl", text)) == arcs


@pytest.mark.parametrize(
    "text",
    [
        "dl nr=2, nc=2\nrow labels:\na b\ncolumn labels:\nx y\ndata:\n1 1\n0 1\n",
        "dl nr=2 nc=2 labels embedded\ndata:\nx y\na 1 1\nb 0 1\n",
        "dl nr=2 nc=2 format=edgelist2\nrow labels embedded\ncol labels embedded\ndata:\na x\na y\nb y\n",
        "dl nr=2 nc=2 format=nodelist2\nrow labels:\na b\ncol labels:\nx y\ndata:\n1 1 2\n2 2\n",
    ],
)
def test_ucinet_with_two_modes(read_file, text):
    graph = read_file("g.dl", text)
    assert (graph.row_vertices, edges_of(graph)) == (2, undirected(["ax", "ay", "by"]))


@pytest.mark.parametrize(("layout", "data"), [("fm", "0 1 0 0\n0 0 5 0"), ("el1", "1 2\n!\n2 1 5")])
def test_ucinet_relations_must_be_chosen(read_file, layout, data):
    text = f"DL N=2 NM=2 FORMAT={layout}\nLEVEL LABELS:\nMET\nHOURS\nDATA:\n{data}"
    with pytest.raises(InputError, match="2 relations, 'MET', 'HOURS'; set --weight-column"):
        read_file("g.dl", text)
    assert edges_of(read_file("g.dl", text, weight_column="hours")) == {(2, 1): 5}


@pytest.mark.parametrize(
    "text",
    [
        '# Infomap\n*Vertices\n#id name\n1 "a"\n2 "b"\n3 "c"\n*Links\n1 2 2\n2 3 3\n',
        '*Vertices 3\n0 "a"\n1 "b"\n2 "c"\n*Edges\n0 1 2\n1 2 3\n',
        '*Vertices\n70 "c"\n5 "a"\n9 "b"\n*Edges\n5 9 2\n9 70 3\n',
    ],
)
def test_pajek_as_infomap_has_it(read_file, text):
    assert edges_of(read_file("g.txt", text)) == PATH


def test_pajek_bipartite_section_and_unlisted_vertices(read_file):
    graph = read_file("g.net", "*Vertices 3\n*Bipartite 3\n1 3\n3 2\n")
    assert (graph.row_vertices, edges_of(graph)) == (2, undirected([(1, 3), (2, 3)]))
    assert edges_of(read_file("g.net", "*Vertices\n*Edges\n1 2\n2 3\n")) == NUMBERED_PATH


def test_matrix_market_size_in_a_comment(read_file):
    arcs = {(2, 2): 1, (1, 3): 4}
    assert edges_of(read_file("m.mtx", MTX_BANNER + "% 3 3 2\n2 2 1\n1 3 4\n")) == arcs
    for comment in ("3 3 2", "3 3 3", "2024 1 2"):
        assert edges_of(read_file("m.mtx", MTX_BANNER + f"% {comment}\n3 3 2\n2 2 1\n1 3 4\n")) == arcs


def test_metis_with_repeated_weighted_edges(read_file):
    assert edges_of(read_file("g.graph", "2 2 1\n2 5 2 1\n1 1 1 5\n")) == undirected([(1, 2, 6)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p edge 3 5\ne 1 2\n", "declares 5 edges, but there are 1: the file may be cut short"),
        ("p edge 3 1\ne 0 2\n", "line 2: expected a vertex number from 1 to 3"),
        ("p edge 3 1\ne 1 2\nz 1\n", "line 3: expected an edge"),
        ("*Vertices\n2 b\n*Matrix\n1\n", "line 3: a matrix needs the number"),
        ("p cnf 3 1\n-1 2 0\n", "a Boolean formula"),
        ("dl n=2\ndata:\n0 1 1\n", "calls for 4 values, but the data has 3"),
        ("dl n=2\ndata:\n0 1\nx 0\n", "line 4: the weight 'x'"),
        ("dl n=2 format=blockmatrix\ndata:\n", "'blockmatrix' in the header"),
        ("dl n=2\ndatafile other.dat\n", "no DATA"),
        ("dl n=2 format=el1\nlabels:\na b\ndata:\na z\n", "line 5: 'z' is not among the 2 labels"),
        ("dl n=2 format=el1\ndata:\n1 2\n!\n2 1\n", "more matrices follow"),
        ("dl n=2 labels embedded data:\na c\na 0 1\nb 1 0\n", "differ only in part"),
        ('*Vertices 3\n0 "a"\n*Edges\n0 1\n', "line 2: expected a number from 1 to 3"),
        ('*Vertices 2\n0 "a"\n1 "b"\n*Edges\n0 2\n', "line 5: expected the number of a vertex"),
    ],
)
def test_a_damaged_file_is_refused(read_file, text, message):
    with pytest.raises(InputError, match=message):
        read_file("g.txt", text)


@pytest.mark.parametrize("text", [f"p edge {10**12} 1\ne 1 2\n", f"dl n={10**12} format=el1 data:\n1 2\n"])
def test_a_huge_declared_count_is_refused(read_file, text):
    with pytest.raises(LimitError, match="1,000,000,000,000 vertices"):
        read_file("g.txt", text)
