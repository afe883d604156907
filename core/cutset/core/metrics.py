"""Scores of a partition, from the graph's exact weights."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.graph import Graph, Kind
from cutset.core.results.assignment import align, as_assignment
from cutset.core.runtime.threads import ALONE, SHARE, Team, even_ranges


class Scores(BaseModel):
    """How good a partition of a graph is. A score is null where the graph has no edges to define it."""

    model_config = ConfigDict(frozen=True)

    vertices: int
    edges: int
    communities: int
    modularity: float | None
    modularity_form: Kind
    resolution: float
    cut: float = Field(description="The total weight of the edges between communities.")
    coverage: float | None = Field(description="The share of the weight that is inside communities.")
    conductance: float | None = Field(description="That of the worst community.")
    mean_conductance: float | None = Field(description="The mean over the communities.")
    balance: float = Field(description="The largest community's size over the mean size: 1 if all are equal.")
    missing: int = Field(description="Vertices that the partition omits. Each is scored as alone.")
    unknown: int = Field(description="Ids in the partition that are not in the graph.")


@dataclass(frozen=True)
class Tally:
    """Per-community sums of edge weight, from which every score follows.

    An undirected edge between two communities counts half as leaving and half as entering each.
    A bipartite edge runs from its row to its column.
    """

    internal: Floats
    leaving: Floats
    entering: Floats
    directed: bool = False

    @property
    def cut(self) -> float:
        """The total weight of the edges between communities."""
        return float(self.leaving.sum())

    @property
    def total(self) -> float:
        return float(self.internal.sum()) + self.cut

    def modularity(self, resolution: float = 1.0) -> float | None:
        """Return Q in the graph's own form (Newman's, Leicht and Newman's, or Barber's); None if m = 0."""
        total = self.total
        if not total:
            return None
        return float(self.internal.sum() / total - resolution * self._expected(total).sum())

    def modularity_terms(self) -> Floats:
        """Return what each community adds to Q at resolution 1; NaN if m = 0."""
        total = self.total or np.nan
        return self.internal / total - self._expected(total)

    def _expected(self, total: float) -> Floats:
        return ((self.internal + self.leaving) / total) * ((self.internal + self.entering) / total)

    def volume(self) -> Floats:
        """Return each community's sum of degrees: of out-degrees in a directed graph, as in networkx."""
        outgoing = self.internal + self.leaving
        return outgoing if self.directed else outgoing + self.internal + self.entering

    def conductance(self) -> Floats:
        """Return each community's boundary over its volume, or over that of the rest if that is less.

        The boundary has the arcs in both directions. The answer is NaN where either volume is 0.
        """
        boundary, volume = self.leaving + self.entering, self.volume()
        # The rest is added up, not subtracted from the whole, which would cancel beside a giant community.
        rest = np.append(0, np.cumsum(volume[:-1])) + np.append(np.cumsum(volume[:0:-1])[::-1], 0)
        smaller = np.minimum(volume, rest)
        return np.asarray(boundary / np.where(smaller > 0, smaller, np.nan))


def tally(graph: Graph, labels: NDArray[np.integer[Any]], team: Team = ALONE) -> Tally:
    """Add up the graph's edges by community. `labels` holds one number from 0 per vertex."""
    from cutset.core.graph import row_kernels

    if labels.shape != (graph.order,) or labels.min() < 0:
        raise InputError(f"expected {graph.order} labels from 0, one per vertex")
    count = int(labels.max()) + 1
    own: Indices = np.require(labels, np.uint32, ["C", "W"])
    # Only the rows' side of a bipartite graph is walked, so that each edge is one arc.
    walked = graph.order if graph.row_vertices is None else graph.row_vertices
    indptr, mirrored = graph.adjacency.indptr[: walked + 1], graph.kind == "undirected"
    # The ranges do not depend on the team, and so neither does the order of the sums.
    ranges = even_ranges(indptr, max(1, min(16, int(indptr[-1]) // (3 * SHARE), graph.order // count)))
    parts = team.map(
        lambda part: row_kernels.tally(graph.adjacency, *ranges[part], own, count, mirrored), len(ranges)
    )
    sums = [reduce(np.add, column) for column in zip(*parts, strict=True)]
    inside, leaving, entering = (part / 2 for part in sums) if mirrored else sums
    return Tally(inside + np.bincount(own, graph.loops, count), leaving, entering, graph.directed)


def modularity(graph: Graph, labels: Any, *, resolution: float = 1.0) -> float | None:
    """Return the modularity of any labels, one per vertex; None if the graph has no edges."""
    return tally(graph, np.unique(labels, return_inverse=True)[1]).modularity(resolution)


def score(graph: Graph, partition: Any, *, resolution: float = 1.0) -> Scores:
    """Score a result, a mapping from id to label, a table of `vertex` and `community`, or aligned labels.

    >>> score(Graph.from_edges([("a", "b"), ("c", "d")]), {"a": 0, "b": 0, "c": 1, "d": 1}).modularity
    0.5
    """
    if not 0 <= resolution < np.inf:
        raise ParameterError(f"resolution must be a number from 0, not {resolution:g}")
    aligned = align(graph.keys, as_assignment(partition, graph))
    if not aligned.listed.any():
        raise InputError("the partition names no vertex of the graph")
    sums = tally(graph, aligned.labels)
    sizes = np.bincount(aligned.labels)
    conductance = sums.conductance()
    conductance = conductance[~np.isnan(conductance)]
    return Scores(
        vertices=graph.order,
        edges=graph.size.edges,
        communities=len(sizes),
        modularity=sums.modularity(resolution),
        modularity_form=graph.kind,
        resolution=resolution,
        cut=sums.cut,
        coverage=float(sums.internal.sum()) / sums.total if sums.total else None,
        conductance=float(conductance.max()) if len(conductance) else None,
        mean_conductance=float(conductance.mean()) if len(conductance) else None,
        balance=float(sizes.max() / sizes.mean()),
        missing=aligned.missing,
        unknown=aligned.unknown,
    )
