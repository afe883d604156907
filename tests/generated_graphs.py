"""Graphs of the kinds that a sharded run must handle."""

import networkx as nx
import numpy as np

from cutset.core import Graph
from cutset.core.planted import PlantedModel


def planted_rows(vertices=1500, groups=30, seed=0):
    matrix = PlantedModel(vertices=vertices, groups=groups, degree=12, z_out=3).sample(seed).graph.to_scipy()
    source, target = matrix.nonzero()
    rows = np.column_stack([source, target])[source < target]
    return np.random.default_rng(seed).permuted(rows, axis=1)


def weighted_rows(seed=0):
    """Return rows with loops, repeats, reverse rows and weights."""
    random, rows = np.random.default_rng(seed), planted_rows(seed=seed)
    rows = np.vstack([rows, rows[:500, ::-1], rows[:200, :1].repeat(2, axis=1)])
    return [(int(u), int(v), int(random.integers(1, 40)) / 8) for u, v in rows]


def _shuffled(graph):
    names = np.random.default_rng(0).permutation(len(graph)).tolist()
    return Graph.from_networkx(nx.relabel_nodes(graph, dict(zip(graph, names, strict=True))))


GRAPHS = {
    "planted": lambda: Graph.from_edges(planted_rows()),
    "weighted": lambda: Graph.from_edges(weighted_rows(), vertices=range(1600)),
    "directed": lambda: Graph.from_edges(weighted_rows(), directed=True),
    "bipartite": lambda: Graph.from_edges(planted_rows(), bipartite=True),
    "grid": lambda: Graph.from_networkx(nx.convert_node_labels_to_integers(nx.grid_2d_graph(50, 50))),
    "path": lambda: _shuffled(nx.path_graph(3000)),
    "expander": lambda: Graph.from_networkx(nx.random_regular_graph(8, 2000, seed=0)),
    "hubs": lambda: Graph.from_networkx(nx.barabasi_albert_graph(3000, 3, seed=0)),
    "star": lambda: _shuffled(nx.star_graph(2000)),
    "pairs": lambda: _shuffled(nx.Graph((2 * pair, 2 * pair + 1) for pair in range(2000))),
    "triangles": lambda: _shuffled(nx.caveman_graph(1000, 3)),
}
