"""Turning the user's `initial` partition into labels to start from."""

import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.assignment import align
from cutset.core.errors import InputError
from cutset.core.graph import Graph
from cutset.core.kernels.components import split_components


def starting_labels(
    graph: Graph, initial: pa.Table, *, connected: bool = True
) -> tuple[Indices, dict[str, int]]:
    """Return labels from 0, and details for the summary.

    Unknown ids are ignored, omitted vertices start alone, and if `connected`, a disconnected group is split.
    """
    aligned = align(graph.keys, initial)
    if not aligned.listed.any():
        raise InputError("no id in the initial partition is a vertex of the graph")
    labels = aligned.labels
    if connected:
        labels, _ = split_components(graph.network.indptr, graph.network.indices, labels)
    return labels, {"initial_unknown": aligned.unknown, "initial_missing": aligned.missing}
