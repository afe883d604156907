import networkx as nx
import pytest

from cutset.core import InputError
from cutset.io import read_graph


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('/* made by hand */\n// today\nstrict digraph "my graph"\n{\n a -> b;\n}\n', "DOT"),
        ("graph{a--b}", "DOT"),
        ("1 Ann Lee\n2 Bo\n3 Cy\n#\n1 2 knows\n2 3\n", "TGF"),
        ("# a\nb 3\nc 2\n# b\nc 4\n", "LGL"),
        ("# a\nb\n# c\nd\n", "LGL"),
        ("(mclheader\nmcltype matrix\n", "MCL"),
        ("<NUMBER OF ZONES> 24\n<END OF METADATA>\n~ init term\n1 2 ;\n", "TNTP"),
        ('<?xml version="1.0"?>\n<graph xmlns="http://www.cs.rpi.edu/XGMML"/>', "XGMML"),
        ("*Node data\nID\na\n*Tie data\nfrom to\na a\n", "VNA"),
        ("LEDA.GRAPH\nstring\nint\n", "LEDA"),
    ],
)
def test_other_formats_are_refused_by_name_whatever_they_are_called(read_file, text, name):
    with pytest.raises(InputError, match=f"this is .*{name}.*, which Cutset does not read; "):
        read_file("graph.txt", text)


@pytest.mark.parametrize("name", ["graph.adjlist", "graph.txt"])
def test_multiline_adjacency_lists_are_refused(name, tmp_path):
    for graph in (nx.karate_club_graph(), nx.DiGraph({"a": [], "b": ["a"]})):
        nx.write_multiline_adjlist(graph, tmp_path / name)
        with pytest.raises(InputError, match="multiline adjacency list"):
            read_graph(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "# edges\n1 2\n1 3\n# more\n2 3\n",
        "1 2\n2 3\n#\n3 1\n",
        "graph tree {}\ntree path {}\npath graph {}\n",
        "p q 1 5\nq a 1 6\na p 1 7\n",
        "dl n\nn x\nx dl\n",
    ],
)
def test_edge_lists_that_resemble_other_formats_are_read(read_file, text):
    assert read_file("graph.txt", text).size.edges == 3
