"""When the backend takes a call, and what it costs a program that does not use it."""

import os
import pickle
import subprocess
import sys

import networkx as nx
import pytest

from cutset.networkx_backend.interface import should_run

UNCHANGED_PROGRAM = """
import sys
import networkx as nx

loaded = lambda: {name for name in sys.modules if name.startswith("cutset")}
assert loaded() == {"cutset", "cutset.networkx_backend"} and "numpy" not in sys.modules
G = nx.karate_club_graph()
nx.community.modularity(G, nx.community.louvain_communities(G))
next(nx.community.girvan_newman(G)), nx.community.kernighan_lin_bisection(G), nx.spectral_bisection(G)
assert "cutset.core" not in loaded()
assert len(nx.community.louvain_communities(nx.ring_of_cliques(50, 20))) == 50
assert "cutset.core" in loaded()
"""


def test_cutset_is_loaded_only_for_a_graph_that_gains_by_it():
    variables = os.environ | {"NETWORKX_BACKEND_PRIORITY": "cutset"}
    subprocess.run([sys.executable, "-W", "error", "-c", UNCHANGED_PROGRAM], env=variables, check=True)


def test_the_size_that_counts_is_the_edges():
    assert should_run("girvan_newman", [nx.path_graph(501)], {}) is True
    assert should_run("girvan_newman", [], {"G": nx.path_graph(501, nx.DiGraph)}) is True
    assert "fewer than 500" in should_run("girvan_newman", [nx.path_graph(500)], {})
    assert "most_valuable_edge" in should_run("girvan_newman", [nx.path_graph(501), max], {})
    assert should_run("leiden_communities", [nx.Graph()], {}) is True


@pytest.mark.filterwarnings("error")
def test_a_weight_that_is_changed_in_place_is_seen():
    graph = nx.cycle_graph(4)
    for heavy, expected in [((0, 1), [{0, 1}, {2, 3}]), ((1, 2), [{0, 3}, {1, 2}])]:
        for *edge, data in graph.edges(data=True):
            data["weight"] = 10 if len({*edge} & {*heavy}) != 1 else 1
        assert sorted(nx.community.louvain_communities(graph, backend="cutset"), key=min) == expected
    assert b"cutset" not in pickle.dumps(graph)


def test_a_declined_call_goes_to_networkx_with_its_arguments_unused():
    graph = nx.complete_graph(460)
    graph[0][1]["weight"] = -3
    halves = [range(200), range(200, 460)]
    with pytest.raises(NotImplementedError) as declined:
        nx.community.modularity(graph, halves, backend="cutset")
    assert "the edge 0–1" in str(declined.value.__cause__)
    expected = nx.community.modularity(graph, halves)
    with nx.config.backend_priority(algos=["cutset"]):
        assert nx.community.modularity(graph, iter(halves)) == expected
