import json

import networkx as nx

from tests.io.read.writers import saved
from tests.support import cutset


def test_the_inspect_and_export_commands(edges, tmp_path):
    done = cutset("inspect", edges, tmp_path / "missing.csv", "--json", "--directed")
    assert done.returncode == 1 and "missing.csv: No such file" in done.stderr
    assert (
        json.loads(done.stdout).items() >= {"vertices": 3, "directed": True, "source_column": "from"}.items()
    )
    assert json.loads(done.stdout)["first_rows"]["columns"][:2] == ["from", "to"]
    refused = saved(tmp_path, "refused.csv", "source,target\na\x1b,\n")
    shown = cutset("inspect", edges, refused).stdout
    assert "source = from, target = to" in shown
    assert shown.endswith("refused.csv\n  first rows   source  target\n               a\\x1b\n")
    labels, names = (
        saved(tmp_path, "p.txt", "1 x\n2 x\n10 y\n"),
        saved(tmp_path, "v.csv", "id,name\n10,Ten\n"),
    )
    assert cutset("export", edges, labels, "--vertices", names, "-o", tmp_path / "g.gexf").returncode == 0
    assert nx.read_gexf(tmp_path / "g.gexf").nodes["10"].items() >= {"label": "Ten", "community": "y"}.items()
