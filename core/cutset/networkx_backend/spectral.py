"""The Fiedler vector and its eigenvalue, under networkx's conventions.

Those ignore loops and the signs of weights, list entries in the order of the nodes, and normalise the
Laplacian symmetrically.
"""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from cutset.core import Graph, InputError
from cutset.core.arrays import Floats
from cutset.core.executor import Context
from cutset.core.graph.network import row_sums
from cutset.core.methods.bisection.parts import whole_part
from cutset.core.methods.eigenvector.matrices import Laplacian
from cutset.core.primitives.components import split_components
from cutset.networkx_backend.arguments import Nodes, as_graph, reweighted

METHODS = ("tracemin", "tracemin_pcg", "tracemin_lu", "lanczos", "lobpcg")
"""networkx's solvers. Whichever is named, Cutset chooses its own, and draws no random numbers."""
ROUNDED_WEIGHTS_TOLERANCE = 1e-8
"""The least tolerance that the kernels' usual 32-bit weights can meet."""


def algebraic_connectivity(
    network: Any, weight: Any, normalized: bool, tol: float, method: str, seed: Any
) -> float:
    if (graph := _connected_graph(network, weight)) is None:
        return 0.0
    vector, matrix = _solve(graph, normalized, tol, method), graph.to_scipy().tocoo()
    if normalized:
        vector = vector / np.sqrt(matrix.sum(axis=1))
    # The Rayleigh quotient on the exact weights has twice the digits that the vector has.
    return float(matrix.data @ (vector[matrix.row] - vector[matrix.col]) ** 2 / 2)


def fiedler_vector(network: Any, weight: Any, normalized: bool, tol: float, method: str, seed: Any) -> Floats:
    """Return the vector of length 1 whose first entry other than zero is negative."""
    if (graph := _connected_graph(network, weight)) is None:
        raise nx.NetworkXError("graph is not connected.")
    if graph.order == 2:
        return np.array([1.0, -1.0])
    vector = _solve(graph, normalized, tol, method)
    return -vector if vector[vector != 0][0] > 0 else vector


def spectral_bisection(
    network: Any, weight: Any, normalized: bool, tol: float, method: str, seed: Any
) -> tuple[Nodes, Nodes]:
    if network.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    vector = fiedler_vector(network, weight, normalized, tol, method, seed)
    negative = {node for node, entry in zip(network, vector.tolist(), strict=True) if entry < 0}
    return negative, set(network) - negative


def _connected_graph(network: Any, weight: Any) -> Graph | None:
    """Return the graph with absolute weights and no loops, or None if that is not connected."""
    if len(network) < 2:
        raise nx.NetworkXError("graph has less than two nodes.")

    def absolute_weight(source: Any, target: Any, data: Any) -> float:
        edges = data.values() if network.is_multigraph() else [data]
        return sum(abs(edge.get(weight, 1.0)) for edge in edges) if source != target else 0.0

    try:
        graph = as_graph(network, weight)
    except InputError:
        # Parallel edges must lose their signs before they are added up.
        graph = reweighted(network, absolute_weight)
    _, components = split_components(*graph.adjacency[:2], np.zeros(graph.order, np.uint32))
    return replace(graph, loops=np.zeros(graph.order)) if components == 1 else None


def _solve(graph: Graph, normalized: bool, tolerance: float, method: str) -> Floats:
    if method not in METHODS and graph.order > 2:
        raise nx.NetworkXError(f"unknown method {method!r}.")
    network = graph.network
    if tolerance < ROUNDED_WEIGHTS_TOLERANCE and len(network.weights):
        exact: Any = graph.adjacency.weights / graph.weight_unit
        network = network._replace(weights=exact)
    part = whole_part(Context(graph), network, 0)
    vector: Floats = Laplacian(normalized=normalized).solve(part, 1, float(tolerance)).vectors[0]
    if normalized:
        vector = vector * np.sqrt(row_sums(network.indptr, network.weights))
    return vector / float(np.linalg.norm(vector))
