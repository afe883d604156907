"""`cutset evaluate`."""

from xml.etree import ElementTree

import pyarrow.csv

from cutset.cli.commands.evaluate import parse_values


def test_evaluate_gives_a_table_a_file_and_a_plot(command):
    output = command(
        "evaluate --z-out 1,8 --graphs 2 --out e.csv --plot e.svg -m leiden -m", "hierarchical k=4"
    )
    header, easy, hard = (line.split() for line in output.splitlines()[1:])
    assert (header, easy) == (["z_out", "leiden", "hierarchical", "k=4"], ["1", "1.000", "1.000"])
    written = pyarrow.csv.read_csv("e.csv")["fraction_correct"].to_pylist()
    assert [f"{value:.3f}" for value in written[2:]] == hard[1:]
    assert ElementTree.parse("e.svg").getroot().tag.endswith("svg")


def test_ranges_include_their_last_value():
    assert parse_values("0:2,4:5:0.5,7") == [0, 1, 2, 4, 4.5, 5, 7]
    assert parse_values("0:0.3:0.1") == [0, 0.1, 0.2, 0.3]
