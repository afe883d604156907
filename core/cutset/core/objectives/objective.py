"""The interface of an objective: the weight inside communities, less what a null model expects there.

An objective reaches the kernels only as numbers, which are a network's strengths and a penalty. So a new
one needs no kernel of its own, and runs serially, on threads and in shards. To add one, subclass
`Objective` in this folder, and return it from `ObjectiveParams.make_objective`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.graph.graph import Graph


class GraphTotals(NamedTuple):
    """What a null model may know of the whole graph. A sharded run knows no more than this."""

    vertices: int
    weight: float
    """The weight of all the edges, m, in the network's units."""
    unit: float
    """The weight in the graph that is 1 in the network."""


@dataclass(frozen=True)
class Objective(ABC):
    """A quality of partitions that has the form given in `Network`. It is sent to tasks, so it pickles."""

    resolution: float = 1.0
    """The factor on the expected weight. A higher one gives smaller communities."""

    @abstractmethod
    def null_strength(self, strength: Floats, totals: GraphTotals) -> Floats:
        """Return `Network.strength` for some of the graph's vertices, given their real strengths.

        The answer must depend on each vertex alone, since a sharded run asks for one piece at a time. There,
        an undirected graph gives one column for its two equal ones, and the answer may do the same.
        """

    @abstractmethod
    def null_total(self, totals: GraphTotals) -> float:
        """Return `Network.null_total`."""

    @abstractmethod
    def score(self, graph: Graph, labels: Indices) -> float:
        """Return the quality of labels from 0, from the graph's exact weights."""

    def network(self, graph: Graph, *, cache: bool = True) -> Network:
        """Return the graph's network under this null model. Optimisers of this objective need that one."""
        network = graph.network if cache else graph.network_without_caching()
        totals = GraphTotals(graph.order, network.total, graph.weight_unit)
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
