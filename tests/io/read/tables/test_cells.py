import random

import pytest

from cutset.core import Graph, InputError
from cutset.io.read.sources import source
from tests.io.read.writers import edges_of


@pytest.mark.parametrize("delimiter", [",", " ", "  ", "\t", ";"])
def test_many_blocks_give_the_graph_of_their_rows(import_text, monkeypatch, delimiter):
    monkeypatch.setattr(source, "BLOCK_BYTES", 200)
    monkeypatch.setattr(source, "HEAD_BYTES", 1000)
    generator = random.Random(delimiter)
    rows = [
        (str(generator.randrange(60)), str(generator.randrange(60)), generator.randrange(1, 9))
        for _ in range(500)
    ]
    rows[400] = ("é", "07", 2)
    lines = [
        delimiter.join(map(str, row)) + generator.choice(["\n"] * 60 + ["\n\n", "\n# x\n"]) for row in rows
    ]
    assert edges_of(import_text("".join(lines))[0]) == edges_of(Graph.from_edges(rows))
    for bad in (300, 450):
        lines[bad] = delimiter.join(["1", "2", "-3\n"])
    with pytest.raises(InputError, match=rf"line {''.join(lines[:300]).count(chr(10)) + 1}: .*2 such lines"):
        import_text("".join(lines))
