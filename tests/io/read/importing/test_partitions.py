import pytest

from cutset.core import Graph, InputError
from cutset.core.comparison import compare
from cutset.core.metrics import score
from cutset.io import read_assignment
from tests.io.read.writers import saved
from tests.support import BARBELL

TREE = "".join(f'{1 + vertex // 4}:1:{vertex} 0.1 "a b" {vertex}\n' for vertex in range(1, 7))
BY_POSITION = [
    "0\n0\n0\n1\n1\n1\n",
    "% note\r\n*Partition p\r\n*Vertices 6\r\n 1\r\n 1\r\n 1\r\n 2\r\n 2\r\n 2",
]
BY_NUMBER = [
    "# v2\n# node_id module flow\n4 1 0.2\n5 1 0.2\n6 1 0.1\n3 2 0.2\n2 2 0.2\n1 2 0.1\n",
    "# path flow name node_id\n" + TREE + "*Links undirected\n1 2 0.05\n",
]
BY_ID = [
    '"1"\t"2"\t"3"\n"4"\t"5"\t"6"\n',
    "1\t2\t3\n4\t5\t6\n",
    "vertex,community\n1.0,0\n2.0,0\n3.0,0\n4.0,1\n5.0,1\n6.0,1\n",
]


@pytest.mark.parametrize(
    "text",
    ["1 0\n2 0\n3 7\n", "# labels\n1\t0\n2\t0\n3\t7\n", "Id,Label,modularity_class\n1,a,0\n2,b,0\n3,c,7\n"],
)
def test_other_partitions_are_read(tmp_path, text):
    assert read_assignment(saved(tmp_path, "p.txt", text)).to_pydict() == {
        "vertex": [1, 2, 3],
        "community": [0, 0, 7],
    }


@pytest.mark.parametrize("text", [*BY_POSITION, *BY_NUMBER, *BY_ID])
def test_partitions_from_other_programs(tmp_path, text):
    partition = read_assignment(saved(tmp_path, "p.txt", text))
    graph = Graph.from_edges([(u + 1, v + 1) for u, v in BARBELL])
    assert score(graph, partition).modularity == pytest.approx(5 / 14)
    agreement = compare(partition, {vertex: vertex // 4 for vertex in range(1, 7)})
    assert (agreement.vertices, agreement.nmi) == (6, 1)


@pytest.mark.parametrize("text", [*BY_POSITION, *BY_NUMBER])
def test_numbers_find_vertices_that_go_by_their_labels(tmp_path, read_file, text):
    vertices = "".join(f'{number} "{label}"\n' for number, label in enumerate("615243", 1))
    edges = "".join(f"{u + 1} {v + 1}\n" for u, v in BARBELL)
    graph = read_file("g.net", f"*Vertices 6\n{vertices}*Edges\n{edges}")
    assert score(graph, read_assignment(saved(tmp_path, "p.clu", text))).modularity == pytest.approx(5 / 14)


def test_a_label_on_each_line_follows_the_graphs_own_numbers(tmp_path):
    partition = read_assignment(saved(tmp_path, "g.part.2", BY_POSITION[0]))
    assert score(Graph.from_edges(BARBELL), partition).modularity == pytest.approx(5 / 14)
    assert compare({vertex: vertex // 3 for vertex in range(6)}, partition).nmi == 1
    for edges, message in [([(1, 9)], "each of 6 vertices in order"), ([("a", "b")], "only names")]:
        with pytest.raises(InputError, match=message):
            score(Graph.from_edges(edges), partition)


def test_mcl_names_may_hold_spaces(tmp_path):
    partition = read_assignment(saved(tmp_path, "out.mci.I20", "Ann Lee\tBo\tCy\nDi\tEd\nFlo\n"))
    assert partition["vertex"].to_pylist() == ["Ann Lee", "Bo", "Cy", "Di", "Ed", "Flo"]
    assert partition["community"].to_pylist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*Vertices 3\n1\n1\n", "declares 3 vertices, but has 2 labels"),
        ("4\n5\n6\n", "one list of ids"),
        ("1\tAnn\t0.5\n2\tBo\t0.7\n", "needs the columns"),
        ("name\tmail\ttown\nAnn\ta@x\tOslo\nBo\tb@x\tRome\n", "needs the columns"),
    ],
)
def test_a_damaged_partition_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_assignment(saved(tmp_path, "p.clu", text))


def test_a_result_with_an_attribute_keeps_its_ids_whole(tmp_path):
    text = "vertex,community,Home Cité\n a,0,x\n# c,1,y\nb,1,z\n"
    assert read_assignment(saved(tmp_path, "p.csv", text))["vertex"].to_pylist() == [" a", "# c", "b"]
    resaved = "vertex,community,Cité\na,0,x\nb,1,y\n".encode("cp1252")
    assert read_assignment(saved(tmp_path, "p.csv", resaved))["vertex"].to_pylist() == ["a", "b"]
