"""`cutset dendrogram`."""

import json

import numpy as np
import pyarrow.csv
import pytest
from scipy.cluster.hierarchy import is_valid_linkage

from cutset.core import partition
from cutset.io import read_assignment, read_graph


def test_a_kept_tree_is_recut_and_exported_without_the_graph(command, tmp_path):
    command("generate g.csv")
    expected = partition(read_graph("g.csv"), "hierarchical", k=9)
    command("run g.csv -m hierarchical --keep tree.zip")
    (tmp_path / "g.csv").unlink()
    line = "dendrogram tree.zip -k 9 --out cut.csv --newick t.nwk --linkage t.json --levels levels.csv --json"
    assert json.loads(command(line))["modularity"] == pytest.approx(expected.modularity)
    assert read_assignment("cut.csv")["community"].to_pylist() == expected.labels.tolist()
    exported = json.loads((tmp_path / "t.json").read_text())
    assert exported["leaves"] == list(range(128))
    assert is_valid_linkage(np.array(exported["linkage"]))
    assert (tmp_path / "t.nwk").read_text().count("(") == 127
    assert pyarrow.csv.read_csv("levels.csv")["cut"][8].as_py() == expected.cut
