"""The interface of an objective: the weight inside communities, less what a null model expects there.

An objective reaches the kernels only as numbers, which are a network's strengths and a penalty. So a new
one needs no kernel of its own, and runs serially, on threads and in shards. To add one, subclass
`Objective` in this folder, and offer it in `cutset.core.methods.objective_params`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.results.tally import Tally, tally


class GraphTotals(NamedTuple):
    """What a null model may know of the whole graph. A sharded run knows no more than this."""

    vertices: int
    weight: float
    """The absolute weight of all the edges, m, in the network's units."""
    unit: float
    """The weight in the graph that is 1 in the network."""
    negative: float = 0.0
    """The part of `weight` that is in negative edges."""

    @classmethod
    def of(cls, graph: Graph, network: Network | None = None) -> "GraphTotals":
        """Return the totals of a graph. `network` is `Graph.network`, if the caller has an uncached one."""
        network = network or graph.network
        negative = float(network.strength[:, 2].sum()) if network.signed else 0.0
        return cls(graph.order, network.total, graph.weight_unit, negative)

    @property
    def positive(self) -> float:
        return self.weight - self.negative


@dataclass(frozen=True)
class Objective(ABC):
    """A quality of partitions that has the form given in `Network`. It is sent to tasks, so it pickles."""

    name: ClassVar[str]
    """The value of the parameter `objective`."""
    resolution: float = 1.0
    """The factor on the expected weight. A higher one gives smaller communities."""

    @abstractmethod
    def null_strength(self, strength: Floats, totals: GraphTotals) -> Floats:
        """Return `Network.strength` for some of the graph's vertices, given their real strengths.

        The answer must depend on each vertex alone, since a sharded run asks for one piece at a time. There,
        an unsigned, undirected graph gives one column for its two equal ones, and the answer may do the same.
        A signed graph gives four columns, and the answer has four too.
        """

    @abstractmethod
    def null_total(self, totals: GraphTotals) -> float:
        """Return `Network.null_total`."""

    @abstractmethod
    def natural_resolution(self, totals: GraphTotals) -> float:
        """Return the resolution at which the null model expects as much weight as the graph has."""

    @abstractmethod
    def quality(self, sums: Tally, labels: NDArray[np.integer[Any]]) -> float | None:
        """Return the objective's value for labels from 0 and their tally, or None if it is not defined."""

    def score(self, graph: Graph, labels: Indices) -> float:
        """Return the quality of labels from 0, from the graph's exact weights."""
        return self.quality(tally(graph, labels), labels) or 0.0

    def rounded(self, quality: float, graph: Graph) -> float:
        """Round a quality, so that round-off does not choose between equally good partitions."""
        return round(quality, 10)

    def network(self, graph: Graph, *, cache: bool = True) -> Network:
        """Return the graph's network under this null model. Optimisers of this objective need that one."""
        network = graph.network if cache else graph.network_without_caching()
        return self.applied_to(network, GraphTotals.of(graph, network))

    def applied_to(self, network: Network, totals: GraphTotals) -> Network:
        """Like `network`, for a caller that has `Graph.network` and its totals already."""
        strength = self.null_strength(network.strength, totals)
        return Network(*network.rows, strength, network.total, self.null_total(totals))

    def network_of_subgraphs(self, graph: Graph, labels: Indices) -> Network:
        """Return a network in which each community of `labels` counts as a graph of its own.

        No edge of `graph` joins two communities. A null model that depends on the graph's totals
        overrides this.
        """
        return self.network(graph)

    def penalty(self, null_total: float) -> float:
        """Return the factor by which kernels turn a product of strengths into a cost in edge weight."""
        return self.resolution / null_total

    def scaled(self, factor: float) -> Self:
        """Return the objective at `factor` times the resolution. It works on the same networks."""
        return replace(self, resolution=self.resolution * factor)
