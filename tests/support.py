"""Small graphs with known answers, and independent ways to check a result."""

import subprocess
import sys

import networkx as nx
import pytest

from cutset.core import Graph

BARBELL = [(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (4, 5), (3, 5)]
"""Two triangles joined by an edge. The triangles are its best partition, with Q = 5/14."""

ACCOUNTS_AND_DEVICES = [(2, "7"), (2, "a"), (7, "7"), (7, "a"), (10, "b"), (11, "b")]
"""A bipartite graph of two components, whose sides have ids of different types."""

FACTION = {1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 14, 17, 18, 20, 22}
"""The smaller faction of Zachary's karate club, with vertices from 1."""

without_warnings = pytest.mark.filterwarnings("error", "default::pytest.PytestUnraisableExceptionWarning")
"""Fail a test that warns, but not for an earlier test's garbage that is collected while it runs."""


def karate():
    """Zachary's karate club, unweighted, with vertices from 1."""
    return Graph.from_edges((u + 1, v + 1) for u, v in nx.karate_club_graph().edges())


def random_edges():
    """The edges of a random graph, which has no communities to find."""
    return list(nx.gnm_random_graph(300, 1500, seed=1).edges())


def as_csv(edges):
    return "source,target\n" + "".join(f"{source},{target}\n" for source, target in edges)


def groups(result):
    return {frozenset(members) for members in result.communities()}


def networkx_modularity(graph, result, resolution=1):
    return nx.community.modularity(graph, result.communities(), resolution=resolution)


def cutset(*arguments, **options):
    """Run the command as a process of its own."""
    command = [sys.executable, "-m", "cutset.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)
