import pytest

from cutset.core import InputError, ParameterError
from cutset.io import read_graph
from tests.io.read.writers import edges_of, undirected

ROWS = [("Zoë", "Bo", 1.5), ("Bo", "Cy", 2), ("Cy", "Zoë", 1250.25)]
CLEAN = "source,target,weight\nZoë,Bo,1.5\nBo,Cy,2\nCy,Zoë,1250.25\n"
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("\n", "\n# a note, with commas, too\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "|"),
        BODY.replace(",", " \t").replace("\n", "  # why\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", " ").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        CLEAN.replace("1250.25", '"1,250.25"'),
        "Who calls whom\nExported,2024-01-02\n\n" + CLEAN,
        "Calls from Zoë to Bo\n" + CLEAN.replace(",", " "),
        "Who calls whom,,\n" + BODY,
        "People,,Figures\ncaller,callee,Count\n" + BODY,
        "caller,callee,Edge Weight\n" + BODY,
        "#source,target,weight\n" + BODY,
        "% made by a script\n# FromNodeId\tToNodeId\tscore\n" + BODY.replace(",", "\t"),
        CLEAN.replace("Bo,Cy", "source,target,weight\nBo,Cy"),
        'WEIGHT, Note ,To,From\n1.5,"two\nlines",Bo,Zoë\n2,"a ""b""",Cy,Bo\n1250.25,,Zoë,Cy\n',
        ",src,dst,value\n0,Zoë,Bo,1.5\n1,Bo,Cy,2\n2,Cy,Zoë,1250.25\n",
        '"from" "to" "weight"\n"1" "Zoë" "Bo" 1.5\n"2" "Bo" "Cy" 2\n"3" "Cy" "Zoë" 1250.25\n',
        "protein1 protein2 fusion combined_score\nZoë Bo 0 1.5\nBo Cy 0 2\nCy Zoë 9 1250.25\n",
        "Zoë Bo {'weight': 1.5}\nBo Cy {'color': 'red', 'weight': 2}\nCy Zoë {'weight': 1250.25}\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_graph(import_text, text):
    assert edges_of(import_text(text)[0]) == undirected(ROWS)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("1 2\n2 -3\n", [-3, 1, 2]),
        ("7 007\n7 8\n", ["007", "7", "8"]),
        ("1 2\n2 +1\n", ["+1", "1", "2"]),
        ("0 1\n1 -0\n", ["-0", "0", "1"]),
        ("1 16\n1 0x10\n", ["0x10", "1", "16"]),
        (f"1 {2**63 - 1}\n1 {-(2**63)}\n", [-(2**63), 1, 2**63 - 1]),
        (f"1 2\n1 {2**63}\n", ["1", "2", str(2**63)]),
        ("a,b\n#ai,#ml\n# note\nb,c\n", ["#ai", "#ml", "a", "b", "c"]),
        ("#ai,#ml\nx,#ai\n", ["#ai", "#ml", "x"]),
        ("source,target\n#ai,#ml\n", ["#ai", "#ml"]),
        ("New York\tLos Angeles\nLos Angeles\tSan José\n", ["Los Angeles", "New York", "San José"]),
        ("New York,Los Angeles\nLos Angeles,San José\n", ["Los Angeles", "New York", "San José"]),
        ("x,y\n1,2\n2,3\n", [1, 2, 3]),
        ("node1,node2\nnode2,node3\n", ["node1", "node2", "node3"]),
        ("node1,node2\na,b\n", ["a", "b"]),
        ("node1,node2,start,end\na,b,1,2\n", ["a", "b"]),
        ("user,item,stars\nu,10,4\nv,11,5\n", ["10", "11", "u", "v"]),
        ("source,target,weight\nsource,target,2\n", ["source", "target"]),
        ("a,b\n", ["a", "b"]),
        ("1 2\t5\n2 3\t5\n", [1, 2, 3]),
    ],
)
def test_ids_come_back_as_they_went_in(import_text, text, ids):
    assert import_text(text)[0].ids.tolist() == ids


PATH = [(1, 2), (2, 3)]
NAMED = [("a", "b"), ("b", "c")]
WEIGHTED = [(1, 2, 4), (2, 3, 5)]


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (",user,friend\n0,1,2\n1,2,3\n", PATH),
        ('"","userId","movieId","rating"\n"1",1,2,4\n"2",2,3,5\n', PATH),
        ("Donor,Candidate,Amount\na,b,4\nb,c,5\n", NAMED),
        ("created_by,assigned_to,priority\na,b,4\nb,c,5\n", NAMED),
        ("createdAt,caller,callee\n7,a,b\n8,b,c\n", NAMED),
        ("0,1,2\n0.0,1.0,0.0\n1.0,0.0,1.0\n0.0,1.0,0.0\n", [(0, 1), (1, 2)]),
        ("#node1\tnode2\tfusion\tcombined_score\n1\t2\t0\t4\n2\t3\t9\t5\n", WEIGHTED),
        ("# node1 node2 year weight\n1 2 1999 4\n2 3 2001 5\n", WEIGHTED),
        ("#\tSource\tTarget\n1\t1\t2\n2\t2\t3\n", PATH),
        ("a|1,b|2\nb|2,c|3\n", [("a|1", "b|2"), ("b|2", "c|3")]),
        ("1 -- 2\n2 -- 3\n", PATH),
        ("1 - 2 4\n2 - 3 5\n", WEIGHTED),
        ("1082040961 1 2\n1082155839 2 3\n", PATH),
        ("1.10,1.1,1\n1.1,1.2,2\n1.2,1.3,3\n", [("1.10", "1.1", 1), ("1.1", "1.2", 2), ("1.2", "1.3", 3)]),
        ("(0, 0) (0, 1) {}\n", [("(0, 0)", "(0, 1)")]),
        ("0 1 2\n0 2 3\n0 3 1\n0 4 4\n", [(0, 1, 2), (0, 2, 3), (0, 3, 1), (0, 4, 4)]),
        ("1,\t2\n2,\t3\n", PATH),
        ("a|b|1,5\nb|c|2,5\n", [("a", "b", 1.5), ("b", "c", 2.5)]),
        ("1 2 {'Weight': 4}\n2 3 {'Weight': 5}\n", WEIGHTED),
        ("0,1\na,b\nb,c\n", NAMED),
        ("(1, 2)\n(2, 3)\n", PATH),
        ("('a', 'b'),\n('b', 'c')\n", NAMED),
        ("\ufefffrom,to\n1,2\n\ufefffrom,to\n2,3\n", PATH),
        ("\ufeffuser,friend\n1,2\n\ufeffuser,friend\n2,3\n", PATH),
    ],
)
def test_what_surrounds_the_edges_is_not_read_as_ids(import_text, text, edges):
    assert edges_of(import_text(text)[0]) == undirected(edges)


@pytest.mark.parametrize(
    ("text", "arcs"),
    [
        ("1 <- 2\n3 <- 2\n", {(2, 1): 1, (2, 3): 1}),
        ("1 ← b 3\n2 <-- b 4\n", {("b", "1"): 3, ("b", "2"): 4}),
        ("a -> b\nc <- b\na <=> d\n", {("a", "b"): 1, ("b", "c"): 1, ("a", "d"): 1, ("d", "a"): 1}),
    ],
)
def test_an_arrow_may_point_backward(import_text, text, arcs):
    assert edges_of(import_text(text)[0]) == arcs


def test_arcs_are_read_from_arrows_types_and_transition_matrices(import_text):
    assert edges_of(import_text("1 -> 2\n2 -> 3\n")[0]) == {(1, 2): 1, (2, 3): 1}
    assert edges_of(import_text("from,to,type\n1,2,Directed\n2,3,Mutual\n")[0]) == {
        (1, 2): 1,
        (2, 3): 1,
        (3, 2): 1,
    }
    arcs = {(0, 0): 0.9, (0, 1): 0.1, (1, 1): 0.5, (1, 2): 0.5, (2, 0): 1}
    assert edges_of(import_text("0.9,0.1,0\n0,0.5,0.5\n1,0,0\n")[0]) == arcs


@pytest.mark.parametrize("key", ["capacity", "weight"])
def test_a_networkx_attribute_can_be_named_as_the_weight(import_text, key):
    graph, report = import_text(f"1 2 {{'{key}': 4}}\n2 3 {{'km': 1, '{key}': 5}}\n", weight_column=key)
    assert (edges_of(graph), report.weight_column) == (undirected(WEIGHTED), key)


def test_a_first_row_is_data_if_it_recurs_however_late(import_text):
    for body in (range(200), (f"v{number}" for number in range(200))):
        graph, report = import_text("x,y\n" + "".join(f"{end},{end}0\n" for end in body) + "y,5\n")
        assert (report.header, graph.size.edges) == (False, 202)


@pytest.mark.parametrize(
    ("text", "advice", "options", "edges"),
    [
        ("boss,worker\nann,bo\n", "--header or --no-header", {"header": True}, [("ann", "bo")]),
        ("a\tb\t1,250\nb\tc\t3\n", "--decimal", {"decimal": ","}, [("a", "b", 1.25), ("b", "c", 3)]),
        ("a;b;1.250\nb;c;3\n", "--decimal", {"decimal": ","}, [("a", "b", 1250), ("b", "c", 3)]),
        ("from,to,count,score\na,b,1,2\n", "--weight-column", {"weight_column": "Score"}, [("a", "b", 2)]),
        ("0 1 2\n1 0 3\n4 5 0\n", "--format", {"format": "edgelist"}, [(0, 1, 5)]),
        ("2 10\n" + "0 1\n" * 10, "--skip-lines", {"skip_lines": 1}, [(0, 1, 10)]),
        (",0,1\n0,5,6\n1,6,7\n2,7,8\n", "--format", {"format": "edgelist"}, [(5, 6), (6, 7), (7, 8)]),
        (",boss,aide\n0,5,6\n1,6,7\n", "--format", {"format": "edgelist"}, [(5, 6), (6, 7)]),
        (
            "a;1,x;2\nb;7,y;9\n",
            "--delimiter",
            {"delimiter": ",", "header": False},
            [("a;1", "x;2"), ("b;7", "y;9")],
        ),
        ("# from to\n1 5 6\n2 6 7\n", "--header", {"header": True}, [(5, 6), (6, 7)]),
        ("3 3\n0 1\n1 2\n2 0\n", "--skip-lines", {"skip_lines": 1}, [(0, 1), (1, 2), (0, 2)]),
        ("1 2 0\n1 3 70\n2 3 95\n", "times or weights", {"weighted": False}, [(1, 2), (1, 3), (2, 3)]),
        ("4.5 a b\n2.5 b c\n", "--weight-column 1", {"weight_column": 1}, [("a", "b", 4.5), ("b", "c", 2.5)]),
        ("3 2\n1 2 4\n2 3 5\n", "--skip-lines 1", {"skip_lines": 1}, WEIGHTED),
        ("3 3 3\n1 2 4\n2 3 5\n1 3 1\n", "--skip-lines", {"skip_lines": 1}, [*WEIGHTED, (1, 3)]),
        ("a pp b\nb pp c\n", "--target-column", {"target_column": 3}, [("a", "b"), ("b", "c")]),
        (
            "20 1 2\n40 2 3\n40 3 1\n60 1 4\n",
            "'2' and '3'",
            {"source_column": 2, "target_column": 3},
            [(1, 2), (2, 3), (1, 3), (1, 4)],
        ),
        ("id,a,b\n1,1,2\n2,2,3\n", "'a' and 'b'", {"source_column": 2, "target_column": 3}, PATH),
        ("a:b\nb:c\n", "--delimiter", {"delimiter": ":"}, [("a", "b"), ("b", "c")]),
    ],
)
def test_two_readings_are_refused_with_the_option_that_settles_them(
    import_text, text, advice, options, edges
):
    with pytest.raises(InputError, match=advice):
        import_text(text)
    assert edges_of(import_text(text, **options)[0]) == undirected(edges)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1\nb,c,-1\n\nc,d,\nd,e,NaN\n", r"line 2: the weight '-1' is negative.*\(3 such lines\)"),
        ("1 2 1\n2 3\n3 4 1\n4 5 1\n", r"line 2: the weight is empty.*\(1 such line\)"),
        ("source,target\na,b\nc\nd,\n", r"line 3: the row has no target \(2 such lines\)"),
        ("1\n1 2\n2 3\n", "line 1: the row has no target"),
        ("source,target,weight\na,b,1,5\nb,c,2\n", "line 2: the row has 4 cells"),
        ('source,target\na,b\n"c,d\ne,f\n', "line 3: a quotation mark"),
        ("target,weight\na,1\n", "an edge needs a source and a target"),
        ("source,target\n", "empty"),
        ("# nothing\n", "empty"),
        ("", "empty"),
        ("1 2\n2 3\0\0\0", "line 2 holds binary data"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "web page"),
    ],
)
def test_a_bad_table_is_refused_by_line_and_cause(import_text, text, message):
    with pytest.raises(InputError, match=message):
        import_text(text)


def test_a_timestamp_is_not_a_weight(import_text):
    graph, report = import_text("1 2 1082040961\n2 3 1082155839\n")
    assert not graph.size.weighted and "--weight-column 3" in report.warnings[0]
    assert import_text("1 2 1000000000000\n2 3 2000000000000\n")[0].size.weighted
    _, report = import_text("from,to,timestamp,km\n1,2,5,7\n")
    assert (report.weight_column, report.ignored_columns) == (None, ["timestamp", "km"])
    assert "'km'" in report.warnings[0]


def test_every_choice_can_be_set(import_text, tmp_path):
    text = "junk,more junk\n1;5;a;b\n2;6;b;c\n".replace("a", "ж").encode("koi8-r")
    options = {"skip_lines": 1, "delimiter": "semicolon", "header": False, "encoding": "koi8-r"}
    graph, _ = import_text(text, source_column=4, target_column=3, weight_column=2, directed=True, **options)
    assert edges_of(graph) == {("b", "ж"): 5, ("c", "b"): 6}
    assert not import_text("a b -1\nb c 2\n", weighted=False)[0].size.weighted
    assert edges_of(import_text("from,to,km\na,b,7\n", weighted=True)[0]) == undirected([("a", "b", 7)])
    assert edges_of(import_text("from,to,x\na,b,c\n", source_column="to")[0]) == undirected([("a", "b")])
    with pytest.raises(ParameterError, match="did you mean 'weight'"):
        import_text(CLEAN, weight_column="wieght")
    with pytest.raises(ParameterError, match="did you mean 'directed'"):
        read_graph(tmp_path / "graph.txt", direct=True)


def test_direction_is_what_the_format_declares(import_text):
    assert import_text("% asym unweighted\n1 2\n")[0].directed
    assert not import_text("% asym unweighted\n1 2\n", directed=False)[0].directed
    graph, _ = import_text("% bip unweighted\n1 1 \n1 2 \n")
    assert (graph.ids.tolist(), graph.row_vertices) == ([1, 1, 2], 1)
    graph, _ = import_text("Source,Target,Type\na,b,Directed\nb,c,Undirected\n")
    assert edges_of(graph) == {("a", "b"): 1, ("b", "c"): 1, ("c", "b"): 1}
