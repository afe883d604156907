"""From networkx's arguments to Cutset's, and from labels back to sets of nodes."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from cutset.core import Graph, ParameterError
from cutset.core.arrays import Indices
from cutset.core.graph.edges import check_weights
from cutset.core.graph.foreign.libraries import list_networkx

Nodes = set[Hashable]


def as_graph(network: Any, weight: Any) -> Graph:
    """Convert a graph without its nodes' attributes, and with its vertices in the order of its nodes.

    Nodes may be any objects, and what they print as must not bear on the answer. So they are only the `ids`
    of a graph whose vertices go by number.
    """
    if callable(weight):
        raise ParameterError("weight must name an attribute, and cannot be a function")
    listed, order = list_networkx(network, weight=weight, attributes=False), len(network)
    if listed.weights is not None:
        check_weights(listed.weights, listed.edge_name, signed=False)
    graph = Graph.from_listed(replace(listed, sides=[range(order)], attributes={}))
    return replace(graph, objects=np.fromiter(network, object, order))


def reweighted(network: Any, weigh: Callable[[Any, Any, Any], float | None]) -> Graph:
    """Convert an undirected graph with the weights that `weigh` gives. An edge that gets None is left out.

    `weigh` takes two nodes and what ``network[u][v]`` holds, as networkx's weight functions do.
    """
    weighed = nx.Graph()
    weighed.add_nodes_from(network)
    for source, target in network.edges():
        if (weight := weigh(source, target, network[source][target])) is not None:
            weighed.add_edge(source, target, weight=weight)
    return as_graph(weighed, "weight")


def draw_seed(random: Any) -> int:
    """Draw a seed from the generator into which networkx has turned the argument `seed`."""
    return int(random.random() * 2**53)


def as_sets(graph: Graph, labels: NDArray[np.integer[Any]], count: int = 0) -> list[Nodes]:
    """Return the nodes of each label, in at least `count` sets."""
    nodes = iter(graph.ids[np.argsort(labels, kind="stable")].tolist())
    return [set(islice(nodes, size)) for size in np.bincount(labels, minlength=count).tolist()]


def as_labels(graph: Graph, groups: Sequence[Collection[Hashable]]) -> Indices | None:
    """Return the number of each vertex's group, or None unless every vertex is in exactly one."""
    sizes = list(map(len, groups))
    numbers = np.repeat(np.arange(len(groups)), sizes).tolist()
    number_of = dict(zip(chain.from_iterable(groups), numbers, strict=True))
    if sum(sizes) != graph.order:
        return None
    try:
        return np.fromiter(map(number_of.__getitem__, graph.ids.tolist()), np.uint32, graph.order)
    except KeyError:
        return None
