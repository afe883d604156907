from cutset.io.read.sources import source
from tests.io.read.writers import edges_of


def test_a_late_weight_settles_the_decimal_mark_of_earlier_ones(import_text, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 50)
    graph, _ = import_text("".join(f"{u};{u + 1};1.250\n" for u in range(30)) + "0;9;0,5\n")
    assert set(edges_of(graph).values()) == {1250, 0.5}
