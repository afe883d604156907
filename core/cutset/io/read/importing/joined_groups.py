"""Numbering and merging the rows of many small groups in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.graph.edges import Merging, assemble, check_weights, distinct_edges
from cutset.core.graph.graph import check_shape, key_table
from cutset.core.graph.ids import number_ids
from cutset.core.graph.joined import JoinedGraphs
from cutset.io.read.draft import Draft
from cutset.io.read.importing.graphs import apply_options
from cutset.io.read.importing.groups import SplitTable
from cutset.io.read.importing.report_builder import lookalike_warnings, may_be_arcs
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sinks import MemorySink
from cutset.io.read.sources.source import check_id_lengths, check_vertices

Mask = NDArray[np.bool_]


class JoinedGroups(NamedTuple):
    graphs: JoinedGraphs
    keys: pa.Table
    """Every graph's `Graph.keys`, end to end."""
    places: NDArray[np.int64]
    """Where each graph's group is among those that were given."""
    exact: Mask
    """Which graphs are what their groups would be alone. The others are of no use."""
    may_warn: Mask
    """Which groups may have warnings when they are built alone."""


def join_groups(
    table: SplitTable, numbers: Sequence[int], options: ReadOptions, limits: ReadLimits
) -> JoinedGroups | None:
    """Return the graphs of some groups, or None if each must be built alone.

    Raises if any of them would, though the message names no group, and also for a negative weight.
    """
    rows, row_owners = table.mixed(numbers)
    if table.find_vertices is not None or "undirected" in next(iter(rows.batches())).schema.names:
        return None
    draft = rows.draft(MemorySink)
    ids, row_ids = draft.ids, draft.row_vertices
    check_vertices(len(ids), limits)
    check_id_lengths(ids, limits)
    # A vertex is a pair of a group and an id. As a number, that sorts by group and then as in a graph.
    offsets = row_owners * len(ids)
    draft.ids, (draft.source, draft.target) = number_ids([offsets + draft.source, offsets + draft.target])
    directed = apply_options(draft, options)
    check_shape(len(draft.ids), directed=directed, row_vertices=row_ids)
    if draft.weights is not None:
        check_weights(draft.weights, signed=False)
    owners, positions = np.divmod(draft.ids.to_numpy(), len(ids))
    first, second, weights, merging = distinct_edges(
        draft.source, draft.target, draft.weights, directed, options.duplicates, str
    )
    adjacency, loops = assemble(len(owners), first, second, weights, directed=directed)
    starts = np.flatnonzero(np.diff(owners, prepend=-1, append=len(numbers)))
    graphs = JoinedGraphs(
        starts, adjacency, loops, directed, None if row_ids is None else positions < row_ids
    )
    exact, may_warn = _merged_as_alone(draft, graphs, merging, options)
    keys = key_table(ids, row_ids, draft.integer_sides).take(positions)
    places, has_bad_rows = owners[starts[:-1]], [number in table.grouping.faults for number in numbers]
    may_warn |= np.take(has_bad_rows, places) | bool(lookalike_warnings(ids))
    return JoinedGroups(graphs, keys, places, exact, may_warn)


def _merged_as_alone(
    draft: Draft, graphs: JoinedGraphs, merging: Merging, options: ReadOptions
) -> tuple[Mask, Mask]:
    """Tell which graphs have the weights that they would alone, and which would warn of their direction.

    Alone, an edge counts once if all are listed in both directions. Joined, it does only if that holds for
    every graph.
    """

    def per_graph(vertices: Indices) -> NDArray[np.intp]:
        return np.bincount(graphs.owners[vertices], minlength=len(graphs.starts) - 1)

    # A graph of which `max_degree` has left no row is an error.
    exact = per_graph(draft.source) > 0
    if merging.mirrored or not merging.reciprocal:
        return exact, np.zeros_like(exact)
    is_link = (draft.source != draft.target) & (True if draft.weights is None else draft.weights != 0)
    source, target = draft.source[is_link], draft.target[is_link]
    arcs = per_graph(distinct_edges(source, target, None, True, "max", str)[0])
    reciprocal = arcs - np.diff(graphs.adjacency.indptr[graphs.starts]) // 2
    if options.duplicates is None:
        exact &= (reciprocal == 0) | (2 * reciprocal < per_graph(source))
    return exact, (reciprocal > 0) & may_be_arcs(draft, options)
