import random

import pytest

from cutset.io.read.sources import source
from tests.io.read.writers import edges_of, undirected

SNAP = "# Directed graph (each unordered pair of nodes is saved once): toy.txt\n# FromNodeId\tToNodeId\n"


@pytest.mark.parametrize("seed", range(20))
def test_a_snap_graph_is_directed_unless_every_arc_has_its_reverse(import_text, monkeypatch, seed):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    generator = random.Random(seed)
    ids = [*range(30), *["x"] * (seed % 2)]
    edges = {frozenset(generator.sample(ids, 2)) for _ in range(60)}
    arcs = sorted((arc for u, v in edges for arc in ((u, v), (v, u))), key=str)
    generator.shuffle(arcs)
    graph, _ = import_text(SNAP + "".join(f"{u}\t{v}\n" for u, v in arcs))
    assert not graph.directed and (graph.size.edges, graph.size.weighted) == (len(edges), False)
    graph, _ = import_text(SNAP + "".join(f"{u}\t{v}\n" for u, v in arcs[1:]))
    assert graph.directed and graph.size.edges == len(arcs) - 1


def test_a_cycle_and_unequal_weights_are_directed(import_text):
    assert import_text(SNAP + "1\t2\n2\t3\n3\t1\n")[0].directed
    assert import_text("# Directed graph\na b 1\nb a 2\n")[0].directed
    assert not import_text(SNAP + "1\t2\n", directed=False)[0].directed
    assert not import_text("# Undirected graph\n1 2\n")[0].directed


def test_neo4j_id_spaces_say_whether_a_graph_is_bipartite(import_text):
    graph, _ = import_text(":START_ID(Person),role,:END_ID(Person)\n1,boss,2\n")
    assert edges_of(graph) == undirected([(1, 2)])
    assert import_text("who:START_ID(Person),:END_ID(Film)\n1,1\n2,1\n")[0].row_vertices == 2
