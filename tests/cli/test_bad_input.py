"""A command that is given bad input prints one line and writes nothing."""

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generate new.csv --z-out 20", "z_out"),
        ("generate new.csv --z-out 2 --mixing 0.1", "not both"),
        ("generate new.txt", ".parquet, .csv or .xlsx"),
        ("generate new.csv --labels new.csv", "both go"),
        ("generate new.csv --labels nowhere/labels.csv", "nowhere/labels.csv"),
        ("evaluate -m leidn", "did you mean"),
        ("evaluate -m leiden -p seed=1", "unknown leiden parameter"),
        ("evaluate --z-out 8:0", "--z-out"),
        ("evaluate --z-out nan", "--z-out"),
        ("evaluate --z-out 0:8:1e-9", "at most"),
        ("evaluate --plot e.gif", ".png"),
        ("score g.csv nothing.csv", "nothing.csv"),
        ("run g.csv --keep g.csv", "--keep"),
        ("dendrogram g.csv", "not a result"),
        ("dendrogram flat.zip -k 2", "no dendrogram"),
        ("dendrogram flat.zip --newick flat.zip", "different files"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(command, tmp_path, line, cause):
    command("generate g.csv")
    command("run g.csv --keep flat.zip")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in command(line, fails=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
