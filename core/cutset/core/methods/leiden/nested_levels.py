"""Communities within communities: each one is clustered as a graph of its own, a whole level in one run.

`levels` divides every community, and `split_above` those that are too large. An objective can leave such a
community whole: modularity does so to a clique or a star, and at a low resolution to much else. So what is
too large and left nearly whole is tried again by plain modularity, and at last under a size limit, which
always ends it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.executor import Context
from cutset.core.graph.graph import Graph
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.leiden.subgraphs import community_subgraphs
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.modularity import Modularity
from cutset.core.primitives.size_limits import MEMBERS
from cutset.core.results.assignment import match_labels
from cutset.core.results.levels import MAX_LEVELS, name_at, rows_at
from cutset.core.results.numbering import by_falling_size

Labels = NDArray[np.int64]

NEARLY_WHOLE = 0.9
"""A part with more than this share of its parent is divided again at once, so that levels make progress."""
LIMITED_RESOLUTION = 0.5
"""The resolution under the size limit. It is low, so that the limit alone decides where the parts end."""


@dataclass(frozen=True)
class _Pending:
    """The communities that are still to be divided. All the work of a level is on their graph."""

    graph: Graph
    vertices: Labels
    """The position of each of its vertices in the whole graph."""

    def narrowed(self, labels: Labels, chosen: NDArray[np.bool_]) -> "_Pending | None":
        """Keep the communities whose vertices are `chosen`, if any. Both arrays are of these vertices."""
        kept = np.flatnonzero(chosen)
        if not len(kept):
            return None
        return _Pending(community_subgraphs(self.graph, labels, kept), self.vertices[kept])


def nested_levels(
    context: Context, params: LeidenParams, optimiser: SerialOptimiser, top: Indices, initial: pa.Table | None
) -> Iterator[Labels]:
    """Yield the labels of each level from the top down, numbered by falling size."""
    graph, labels = context.graph, by_falling_size(top)
    pending = _Pending(graph, np.arange(graph.order))
    for level in range(2, MAX_LEVELS + 2):
        yield labels
        largest_kept = 0 if level <= params.levels else params.split_above or graph.order
        own = labels[pending.vertices]
        if (chosen := pending.narrowed(own, np.bincount(own)[own] > largest_kept)) is None:
            return
        pending = chosen
        context.progress(f"level {level}", None)
        start = None
        if params.split_above and initial is not None and name_at(level) in initial.column_names:
            start = match_labels(graph.keys, rows_at(initial, level)).labels
        labels = by_falling_size(_divide(pending, labels, params, optimiser, start, level == MAX_LEVELS))


def _divide(
    pending: _Pending,
    parents: Labels,
    params: LeidenParams,
    optimiser: SerialOptimiser,
    start: Indices | None,
    is_last: bool,
) -> Labels:
    """Return the labels of the next level, with gaps in their numbers."""
    labels, parent_sizes = parents.copy(), np.bincount(parents)
    limit = params.split_above or len(parents)

    def cluster(left: _Pending, by: SerialOptimiser, start: Indices | None) -> _Pending | None:
        """Divide these communities, and return the parts that need another try."""
        communities = labels[left.vertices]
        network = by.objective.network_of_subgraphs(left.graph, communities.astype(np.uint32))
        if start is None:
            parts = by.find_communities(network)
        else:
            pairs = np.unique(communities << 32 | start[left.vertices], return_inverse=True)[1]
            parts = replace(by, group_margin=params.min_gain).find_communities(
                network, pairs.astype(np.uint32)
            )
        del network
        labels[left.vertices] = found = labels.max() + 1 + parts.astype(np.int64)
        sizes = np.bincount(parts)[parts]
        nearly_whole = sizes > NEARLY_WHOLE * parent_sizes[parents[left.vertices]]
        return left.narrowed(found, (sizes > limit) & (nearly_whole | is_last))

    left = cluster(pending, optimiser, start)
    plain = replace(optimiser, objective=Modularity())
    if left and start is not None:
        left = cluster(left, plain, start)
    if left:
        left = cluster(left, plain, None)
    if left:
        loads = np.zeros((left.graph.order, 2))
        loads[:, MEMBERS] = 1
        limited = replace(optimiser, objective=Modularity(LIMITED_RESOLUTION), loads=loads, max_size=limit)
        cluster(left, limited, None)
    return labels
