import pytest

from cutset.core import InputError
from cutset.io.read.sources import source
from tests.io.read.writers import GRAPHML, edges_of, undirected

PATH = "".join(f"{number},{number + 1}\n" for number in range(100))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)


@pytest.mark.parametrize("mark", ["NA", "#N/A", "\\N", "NULL", "nan", "None", "-", "#REF!"])
def test_a_mark_among_integers_is_a_missing_end(import_text, mark):
    with pytest.raises(
        InputError, match=r"line 102: the row has no target: .* missing value \(2 such lines\)"
    ):
        import_text(f"source,target\n{PATH}1,{mark}\n{PATH}7,{mark}\n")
    with pytest.raises(InputError, match="line 3: the row has no target"):
        import_text(f"user,item\nann,1\nbo,{mark}\nbo,2\ncy,1\n")


def test_among_text_only_an_error_cell_or_a_null_is_missing(import_text):
    graph, report = import_text(f"source,target\n1,NA\n{PATH}NA,ZA\nZA,1\n")
    assert "NA" in graph.ids.tolist() and "'NA' is read as a vertex" in report.warnings[0]
    for mark in ("#N/A", "\\N"):
        with pytest.raises(InputError, match="line 1: the row has no source"):
            import_text(f"{mark},a\na,b\nb,c\n")


def test_a_declared_vertex_may_have_any_id(read_file):
    text = GRAPHML.format("", '<node id="#N/A"/><edge source="a" target="#N/A"/>')
    assert edges_of(read_file("graph.graphml", text)) == undirected([("a", "#N/A")])


def test_a_whole_number_is_one_vertex_however_it_is_written(import_text):
    graph, report = import_text(f"from,to\n{PATH}1e+05,1.5e+07\n{PATH}100000,3\n")
    assert graph.ids.tolist() == [*range(101), 100_000, 15_000_000] and "1e+05" in report.notes[0]
    assert edges_of(import_text("from,to\n1,2.0\n2,3.0\n")[0]) == undirected([(1, 2), (2, 3)])
    assert import_text("from,to\n1.0,2.0\n2.0,3.0\n")[0].ids.tolist() == ["1.0", "2.0", "3.0"]
    assert import_text("from,to\n1e+05,a\n100000,a\n")[0].order == 3


@pytest.mark.parametrize("rounded", ["4.47912E+11", "1.23457e+06"])
def test_an_id_that_was_rounded_is_refused(import_text, rounded):
    with pytest.raises(InputError, match=r"line 3: the target .* has lost digits"):
        import_text(f"from,to\n1,2\n2,{rounded}\n")


@pytest.mark.parametrize("options", [{"skip_bad_rows": True}, {"where": "from is not null"}])
@pytest.mark.parametrize(("bipartite", "other"), [(True, "d"), (True, "7"), (True, "7.0"), (False, "7.0")])
def test_floats_that_a_missing_id_caused_are_integers_once_its_row_is_left_out(
    import_text, options, bipartite, other
):
    rows = f"from,to\n11.0,{other}\n,{other}\n12.0,{other}\n"
    graph, _ = import_text(rows, bipartite=bipartite, **options)
    clean, _ = import_text(rows.replace(f"\n,{other}", "").replace(".0", ""), bipartite=bipartite)
    assert graph.ids.tolist() == clean.ids.tolist() and 11 in graph.ids.tolist()
