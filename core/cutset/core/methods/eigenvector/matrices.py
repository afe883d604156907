"""The matrix of each method, and its eigenvectors on a connected part of a graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from cutset.core.arrays import Csr32, Floats, Network
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import as_matrix, row_sums, scaled_weights
from cutset.core.graph.symmetrize import mutual_arcs
from cutset.core.linalg.eigenpairs import with_canonical_sign
from cutset.core.linalg.operator import Operator
from cutset.core.linalg.symmetric import largest
from cutset.core.methods.bisection.parts import Part
from cutset.core.primitives.subnetworks import induced_rows
from cutset.core.primitives.traversal import depths, strongly_connected

_ROUND_OFF = 1e-14


class MatrixInputs:
    """What the matrices need of a graph. All weights here are the graph's divided by `unit`."""

    def __init__(self, graph: Graph) -> None:
        self.network, self.unit = graph.network, graph.weight_unit
        weights, self.loops = scaled_weights(graph.adjacency, graph.loops, self.unit)
        self.arcs = Csr32(graph.adjacency.indptr, graph.adjacency.indices, weights)
        """The rows as they are stored, which in a directed graph are not symmetric."""


_cached_inputs: WeakKeyDictionary[Graph, dict[bool, MatrixInputs]] = WeakKeyDictionary()


class Spectrum(NamedTuple):
    """The eigenvectors that tell a part's vertices apart, the method's own first."""

    vectors: Floats
    """Rows of length 1."""
    magnitudes: Floats
    """Their eigenvalues' distances from the end of the spectrum."""
    trivial_vector: Floats
    """The eigenvector that comes before them in the spectrum, or else the constant vector."""
    details: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class GraphMatrix(ABC):
    """A matrix that is derived from a graph, and whose eigenvectors split it."""

    symmetrize: str = "add"

    def inputs(self, graph: Graph) -> MatrixInputs:
        """Return the inputs of the graph, or of its two-way arcs. All the tasks of a process share them."""
        mutual = graph.directed and self.symmetrize == "mutual"
        known = _cached_inputs.setdefault(graph, {})
        if mutual not in known:
            known[mutual] = MatrixInputs(replace(graph, adjacency=mutual_arcs(graph)) if mutual else graph)
        return known[mutual]

    @property
    def disassortative(self) -> bool:
        """Whether the vectors show groups with few edges inside, so that the aim is low modularity."""
        return False

    @abstractmethod
    def solve(self, part: Part, count: int, tolerance: float) -> Spectrum:
        """Return `count` vectors, which must be fewer than the part's vertices."""


@dataclass(frozen=True, kw_only=True)
class Laplacian(GraphMatrix):
    """D − A, or I − P if `normalized`, of the part as a graph of its own."""

    normalized: bool
    epsilon: float | None = None
    walk: bool = False
    """Whether to report the eigenvalue of P in place of that of I − P."""

    def solve(self, part: Part, count: int, tolerance: float) -> Spectrum:
        inputs = self.inputs(part.context.graph)
        directed = part.context.graph.directed and self.symmetrize == "none"
        solve = self._solve_directed if directed else self._solve_symmetric
        values, vectors, residual, epsilon = solve(part, inputs, count, tolerance)
        unit = 1.0 if self.normalized else inputs.unit
        value = complex(1 - values[0] if self.walk else unit * values[0])
        details = {"eigenvalue": value.real, "residual": unit * residual, "epsilon": epsilon}
        if directed:
            details["eigenvalue_imaginary"] = abs(value.imag)
        return Spectrum(vectors, np.abs(values), _constant(part.network.order), details)

    def _solve_symmetric(
        self, part: Part, inputs: MatrixInputs, count: int, tolerance: float
    ) -> tuple[Any, Floats, float, float]:
        network, loops = part.network, inputs.loops[part.vertices]
        edge_weights, constant = row_sums(network.indptr, network.weights), _constant(network.order)
        jump = 0.0
        if self.epsilon:
            edges = len(network.indices) / 2 + np.count_nonzero(loops)
            jump = self.epsilon * (edge_weights.sum() / 2 + loops.sum()) / edges
        degrees = edge_weights + 2 * loops + jump if self.normalized else np.ones(network.order)
        roots = np.sqrt(degrees)
        operator = Operator(network.rows, -(edge_weights + jump) / degrees)
        if self.normalized:
            operator = operator._replace(scale=1 / roots)
        if jump:
            jump_vector = (constant / roots)[None]
            operator = operator._replace(left=jump * jump_vector, right=jump_vector)
        known = (roots / np.sqrt(degrees.sum()))[None]
        values, vectors, residuals = largest(
            operator, count, known=known, tolerance=_ROUND_OFF, relative=tolerance, stop=part.context.stop
        )
        if self.normalized:
            for vector, value, residual in zip(vectors, values, residuals, strict=True):
                _scale_back(network, degrees, 1 + value - 2 * loops / degrees, vector, residual)
                vector[:] = with_canonical_sign(vector / np.sqrt((vector * vector).sum()))
        return -values, vectors, float(residuals[0]), self.epsilon or 0.0

    def _solve_directed(
        self, part: Part, inputs: MatrixInputs, count: int, tolerance: float
    ) -> tuple[Any, Floats, float, float]:
        from cutset.core.linalg.markov_chains import MarkovChain, slowest_modes

        arcs, loops = inputs.arcs, inputs.loops[part.vertices]
        if part.network.order < arcs.order:
            arcs = Csr32(*induced_rows(*arcs, part.vertices, part.scratch))
        leaving = row_sums(arcs.indptr, arcs.weights)
        epsilon = self.epsilon
        if epsilon is None:
            irreducible = leaving.all() and strongly_connected(arcs.indptr, arcs.indices)
            epsilon = 0.0 if irreducible else 1.0
        jump = epsilon * (leaving.sum() + loops.sum()) / (len(arcs.indices) + np.count_nonzero(loops))
        degrees = leaving + loops + jump if self.normalized else np.ones(arcs.order)
        # A row of zeros in I − P is a sink with a loop.
        degrees[degrees == 0] = 1.0
        chain = MarkovChain(arcs, 1 / degrees, jump / degrees, part.network.rows)
        modes = slowest_modes(chain, count, relative=tolerance, stop=part.context.stop)
        return modes.values, modes.vectors, float(modes.residuals[0]), epsilon


@dataclass(frozen=True, kw_only=True)
class Adjacency(GraphMatrix):
    which: Literal["second-largest", "second-smallest", "smallest"]

    @property
    def disassortative(self) -> bool:
        return self.which != "second-largest"

    def solve(self, part: Part, count: int, tolerance: float) -> Spectrum:
        inputs, network = self.inputs(part.context.graph), part.network
        loops = 2 * inputs.loops[part.vertices]
        degrees = row_sums(network.indptr, network.weights) + loops
        skipped = int(self.which != "smallest")
        # A two-colourable graph has a symmetric spectrum. Solve for its top, where multigrid can help.
        colours = _two_colours(network) if self.disassortative and not loops.any() else None
        sign = -1.0 if self.disassortative and colours is None else 1.0
        # Shifted by the largest degree, a mesh's eigenvalues are as small as the gaps between them, so a
        # relative tolerance separates them.
        values, vectors, residuals = largest(
            Operator(network.rows, sign * loops - degrees.max(), factor=sign),
            count + skipped,
            tolerance=_ROUND_OFF,
            relative=tolerance * degrees.mean() / degrees.max(),
            stop=part.context.stop,
        )
        value = float(sign * values[skipped] + sign * degrees.max())
        if colours is not None:
            value, vectors = -value, np.array([with_canonical_sign(colours * vector) for vector in vectors])
        details = {"eigenvalue": inputs.unit * value, "residual": inputs.unit * float(residuals[skipped])}
        trivial_vector = vectors[0] if skipped else _constant(network.order)
        return Spectrum(vectors[skipped:], np.abs(values[skipped:]), trivial_vector, details)


def _scale_back(network: Network, degrees: Floats, factors: Floats, vector: Floats, residual: float) -> None:
    """Turn an eigenvector of the symmetric form into one of the random walk, in place.

    That divides by the square root of the degree, which would magnify the error at a vertex with only very
    light edges. Such a vertex's entry is computed from its neighbours: their mean is `factors` times it.
    """
    light = np.flatnonzero(degrees < 1e-6 * degrees.mean())
    vector[light] *= np.abs(vector[light]) > 1000 * residual + 1e-12
    vector /= np.sqrt(degrees)
    light = light[np.abs(factors[light]) > 0.5]
    if len(light):
        rows: Any = as_matrix(network)[light]
        for _ in range(10):
            vector[light] = rows @ vector / (degrees[light] * factors[light])


def _two_colours(network: Network) -> Floats | None:
    """Return ±1 for each vertex so that every edge joins opposite signs, if that can be done."""
    odd = depths(network.indptr, network.indices) % 2 == 1
    proper = (np.repeat(odd, np.diff(network.indptr)) != odd[network.indices]).all()
    return np.where(odd, -1.0, 1.0) if proper else None


def _constant(order: int) -> Floats:
    return np.full(order, order**-0.5)
