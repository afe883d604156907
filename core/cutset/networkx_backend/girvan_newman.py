"""Girvan–Newman: networkx's own loop, with Cutset choosing each edge."""

from collections.abc import Callable, Iterator
from typing import Any

import networkx as nx

from cutset.core import ParameterError
from cutset.core.executor import Stop
from cutset.core.methods.hierarchy.girvan_newman.one_by_one import removed_edges
from cutset.networkx_backend.arguments import Nodes, as_graph


def girvan_newman(
    network: Any, most_valuable_edge: Callable[[Any], Any] | None
) -> Iterator[tuple[Nodes, ...]]:
    if most_valuable_edge is None and len(network):
        most_valuable_edge = _by_betweenness(network)
    levels: Iterator[tuple[Nodes, ...]] = nx.community.girvan_newman(
        network, most_valuable_edge, backend="networkx"
    )
    return levels


def _by_betweenness(network: Any) -> Callable[[Any], Any]:
    """Return a function that gives the next edge to remove, each time that it is called."""
    if network.is_multigraph():
        raise ParameterError("networkx shares the betweenness out among parallel edges, which Cutset merges")
    graph = as_graph(network.to_undirected(as_view=True) if network.is_directed() else network, None)
    nodes = graph.ids.tolist()
    edges = ((nodes[source], nodes[target]) for source, target in removed_edges(graph, Stop()))
    return lambda _: next(edges)
