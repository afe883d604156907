"""Scores of a partition, from the graph's exact weights."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from cutset.core.errors import ParameterError, unknown_name
from cutset.core.graph.graph import Graph, Kind, check_is_graph
from cutset.core.methods.objective_params import OBJECTIVES
from cutset.core.results.assignment import match_partition
from cutset.core.results.tally import tally


class Scores(BaseModel):
    """How good a partition of a graph is. A score is null where the graph has no edges to define it."""

    model_config = ConfigDict(frozen=True)

    vertices: int
    edges: int
    communities: int
    modularity: float | None
    modularity_form: Kind
    resolution: float
    objective: str
    quality: float | None = Field(description="The value of `objective` at the resolution.")
    cut: float = Field(description="The total weight of the edges between communities.")
    coverage: float | None = Field(description="The share of the positive weight that is inside communities.")
    conductance: float | None = Field(description="That of the worst community.")
    mean_conductance: float | None = Field(description="The mean over the communities.")
    balance: float = Field(description="The largest community's size over the mean size: 1 if all are equal.")
    missing: int = Field(description="Vertices that the partition omits. Each is scored as alone.")
    unknown: int = Field(description="Ids in the partition that are not in the graph.")


def modularity(graph: Graph, labels: Any, *, resolution: float = 1.0) -> float | None:
    """Return the modularity of any labels, one per vertex; None if the graph has no edges."""
    return tally(graph, np.unique(labels, return_inverse=True)[1]).modularity(resolution)


def score(graph: Graph, partition: Any, *, resolution: float = 1.0, objective: str = "modularity") -> Scores:
    """Score a result, a mapping from id to label, a table of `vertex` and `community`, or a label per vertex.

    >>> score(Graph.from_edges([("a", "b"), ("c", "d")]), {"a": 0, "b": 0, "c": 1, "d": 1}).modularity
    0.5
    """
    check_is_graph(graph, "score")
    if not 0 <= resolution < np.inf:
        raise ParameterError(f"resolution must be a number from 0, not {resolution:g}")
    if objective not in OBJECTIVES:
        raise unknown_name("objective", objective, OBJECTIVES)
    matched = match_partition(graph, partition)
    sums = tally(graph, matched.labels)
    sizes = np.bincount(matched.labels)
    conductance = sums.conductance()
    conductance = conductance[~np.isnan(conductance)]
    return Scores(
        vertices=graph.order,
        edges=graph.size.edges,
        communities=len(sizes),
        modularity=sums.modularity(resolution),
        modularity_form=graph.kind,
        resolution=resolution,
        objective=objective,
        quality=OBJECTIVES[objective](resolution).quality(sums, matched.labels),
        cut=sums.cut,
        coverage=sums.coverage(),
        conductance=float(conductance.max()) if len(conductance) else None,
        mean_conductance=float(conductance.mean()) if len(conductance) else None,
        balance=float(sizes.max() / sizes.mean()),
        missing=matched.missing,
        unknown=matched.unknown,
    )
