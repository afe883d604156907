"""The table `memberships`: each community that a vertex has more ties to than chance explains."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.blocks.exchange import MemoryScratch, TaskIO
from cutset.core.blocks.graph_source import MemoryGraphSource
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.core.graph.graph import Graph
from cutset.core.memberships.rounds import find_in_stages, membership_blocks, shards_in_one_process
from cutset.core.results.assignment import match_partition
from cutset.core.results.tables import FindMemberships


def memberships(graph: Graph, partition: Any) -> pa.Table:
    """Return a row of `vertex`, `community` and `share` for each community that a vertex belongs to.

    `partition` is a result, a mapping from id to label, a table of `vertex` and `community`, or a label per
    vertex. A vertex's own community comes first, and `share` is the part of its edges' weight that goes to
    the community. A vertex that the partition omits is alone, in a community with no name.

    >>> from itertools import combinations
    >>> graph = Graph.from_edges([*combinations("abcde", 2), *combinations("efghi", 2)])
    >>> memberships(graph, [list("abcde"), list("fghi")]).slice(4, 2).to_pydict()
    {'vertex': ['e', 'e'], 'community': [0, 1], 'share': [0.5, 0.5]}
    """
    matched = match_partition(graph, partition)
    table = _memberships_of_labels(graph, matched.labels)
    numbers = table["community"].to_numpy()
    names = _as_written(matched.names).take(pa.array(numbers, mask=numbers >= len(matched.names)))
    return table.set_column(1, "community", names)


def membership_finder(graph: Graph) -> FindMemberships:
    """Return what a result of this graph keeps, to find its memberships if it is asked for them."""
    # The copy shares the edges, and leaves the graph's attributes and cached network free to go.
    return partial(_memberships_of_labels, replace(graph, vertices=graph.keys))


def _as_written(names: pa.Array) -> pa.Array:
    """Return the names of communities as integers if that changes none of them, and otherwise as text."""
    text = names.cast(pa.string())
    with suppress(pa.ArrowInvalid):
        if (numbers := text.cast(pa.int64())).cast(pa.string()).equals(text):
            return numbers
    return text


def _memberships_of_labels(graph: Graph, labels: NDArray[np.integer[Any]]) -> pa.Table:
    context, scratch = Context.without_graph(), MemoryScratch()
    task_io = TaskIO(scratch, "labels", context.stop)
    source, shards = MemoryGraphSource(graph), shards_in_one_process(graph.size)
    stages = GraphStages(InlineExecutor(context), scratch, source, shards)
    found = find_in_stages(stages, task_io.keep(labels.astype(np.uint32)))
    return pa.concat_tables(membership_blocks(task_io, found, graph.keys.take)).combine_chunks()
