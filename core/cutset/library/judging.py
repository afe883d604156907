"""`cutset.score` and `cutset.compare`."""

from typing import Any

from cutset.core import comparison, metrics
from cutset.core.results.assignment import Side
from cutset.io.inputs import as_graph
from cutset.library.arguments import as_partition, partition_of


def score(
    graph: Any, partition: Any, *, resolution: float = 1.0, objective: str = "modularity", **options: Any
) -> metrics.Scores:
    """Score a partition of any graph that `cutset.partition` takes, which is read with `options`.

    The partition is a result, a mapping or a Series from id to label, a list of communities, a table or its
    path, or the name of an attribute of the vertices.

    >>> score([("a", "b"), ("c", "d")], [{"a", "b"}, {"c", "d"}]).modularity
    0.5
    """
    built = as_graph(graph, **options)
    labels = partition_of(partition, built, graph, options)
    return metrics.score(built, labels, resolution=resolution, objective=objective)


def compare(first: Any, second: Any, *, side: Side | None = None) -> comparison.Comparison:
    """Compare two partitions over the vertices that both have. Each is in a form that `score` takes.

    `side` compares only the rows or only the columns of a bipartite graph.
    """
    return comparison.compare(as_partition(first), as_partition(second), side=side)
