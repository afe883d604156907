"""Bisection with sides of fixed sizes, which is what networkx means by Kernighan–Lin."""

from typing import Any

import networkx as nx
import numpy as np

from cutset.core import Graph, ParameterError
from cutset.core.arrays import Indices
from cutset.core.executor import Stop
from cutset.core.methods.balanced.params import BalancedParams
from cutset.core.methods.balanced.recursive_bipartitioning import cut_network
from cutset.core.methods.balanced.refinement.two_way_fm import refine_two_way
from cutset.core.run import partition
from cutset.networkx_backend.arguments import Nodes, as_graph, as_labels, as_sets, draw_seed, reweighted


def kernighan_lin_bisection(
    network: Any, start: Any, max_iter: int, weight: Any, seed: Any
) -> tuple[Nodes, Nodes]:
    """Return what became of the second set of `start`, and then of its first, as networkx does."""
    if len(network) < 2 or (start is None and max_iter < 1):
        raise ParameterError("there is nothing to improve, with under two nodes or max_iter=0")
    graph = reweighted(network, weight) if callable(weight) else as_graph(network, weight)
    if start is None:
        sides = partition(graph, "balanced", imbalance=0, seed=draw_seed(seed)).labels
        first, second = as_sets(graph, sides)
    else:
        first, second = as_sets(graph, _improve(graph, _as_sides(graph, start), max_iter), 2)
    return first, second


def _as_sides(graph: Graph, start: Any) -> Indices:
    try:
        first, second = start
    except (TypeError, ValueError) as error:
        raise nx.NetworkXError("partition must be two sets") from error
    if (sides := as_labels(graph, [second, first])) is None:
        raise nx.NetworkXError("partition invalid")
    return sides


def _improve(graph: Graph, sides: Indices, passes: int) -> Indices:
    """Exchange vertices between the sides. No pass raises the cut or changes a side's size."""
    if passes > 0:
        network = cut_network(graph, BalancedParams.model_validate({}), np.ones(graph.order))
        first_size, second_size = np.bincount(sides, minlength=2).astype(float).tolist()
        everyone = np.ones(graph.order, np.uint8)
        refine_two_way(network, sides, everyone, first_size, second_size, graph.order, passes, Stop().flag)
    return sides
