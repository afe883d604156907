"""Turning the user's `initial` partition into labels to start from."""

import pyarrow as pa

from cutset.core.errors import InputError
from cutset.core.graph.arrays import Indices
from cutset.core.graph.graph import Graph
from cutset.core.primitives.components import split_components
from cutset.core.results.assignment import align


def starting_labels(
    graph: Graph, initial: pa.Table, *, connected: bool = True
) -> tuple[Indices, dict[str, int]]:
    """Return labels from 0, and details for the summary.

    Unknown ids are ignored, omitted vertices start alone, and if `connected`, a disconnected group is split.
    """
    aligned = align(graph.keys, initial)
    details = starting_details(graph.order, aligned.missing, aligned.unknown)
    labels = aligned.labels
    if connected:
        labels, _ = split_components(graph.network.indptr, graph.network.indices, labels)
    return labels, details


def starting_details(order: int, missing: int, unknown: int) -> dict[str, int]:
    """Return the summary's details on an initial partition, or refuse one that names no vertex."""
    if missing == order:
        raise InputError("no id in the initial partition is a vertex of the graph")
    return {"initial_unknown": unknown, "initial_missing": missing}
