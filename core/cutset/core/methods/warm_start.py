"""Turning the user's `initial` partition into labels to start from."""

import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.blocks.block_table import BlockTable
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.primitives.components import split_disconnected
from cutset.core.results.assignment import match_labels


def starting_labels(
    graph: Graph, initial: pa.Table, *, connected: bool = True
) -> tuple[Indices, dict[str, int]]:
    """Return labels from 0, and details for the summary.

    Unknown ids are ignored, omitted vertices start alone, and if `connected`, a disconnected group is split.
    """
    labels, details = initial_labels(graph.keys, initial)
    if connected:
        labels, _ = split_disconnected(graph.network, labels)
    return labels, details


def initial_labels(
    vertices: pa.Table | BlockTable, initial: pa.Table | BlockTable
) -> tuple[Indices, dict[str, int]]:
    """Like `starting_labels`, but from the graph's vertices alone, so that no group is split."""
    matched = match_labels(vertices, initial)
    if not matched.listed.any():
        raise InputError("no id in the initial partition is a vertex of the graph")
    return matched.labels, {"initial_unknown": matched.unknown, "initial_missing": matched.missing}
