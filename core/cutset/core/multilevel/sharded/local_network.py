"""A piece as a small network of its own, on which the ordinary kernels run."""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Csr32, Flags, Floats, Indices, singletons
from cutset.core.multilevel.sharded.kernels import number_marked, point_at_communities
from cutset.core.multilevel.sharded.network import StoredRows


class LocalNetwork(NamedTuple):
    """The piece's vertices, followed by a ghost for each community that they are in or beside.

    A ghost is one vertex that stands for its community's members outside the piece. It has an empty row,
    and no strength until the caller gives it one.
    """

    rows: Csr32
    strength: Floats
    labels: Indices
    """Each vertex's community, numbered from 0 within the piece."""
    global_labels: Indices
    """Each of those communities' label in the whole network, in rising order."""


def with_ghosts(
    rows: StoredRows,
    first: int,
    own: Indices,
    labels: Indices,
    count: int,
    kept: Flags | None = None,
    within: Indices | None = None,
) -> LocalNetwork:
    """Return the local network of the rows of the vertices from `first` on, reusing their arrays.

    `own` labels the rows and `labels` the vertices that their entries name, with labels below `count`.
    See `point_at_communities` for `kept` and `within`.
    """
    indptr, indices, weights, strength = rows
    vertices, marks = len(own), np.zeros(count // 64 + 1, np.uint64)
    kept = np.ones(vertices, np.uint8) if kept is None else kept
    within = labels[:0] if within is None else within
    point_at_communities(indptr, indices, weights, first, kept, labels, within, marks)
    entries, own = int(indptr[-1]), own.copy()
    global_labels = np.empty(min(count, vertices + entries), np.uint32)
    ghosts = number_marked(marks, own, indices[:entries], np.empty(len(marks), np.uint32), global_labels)
    local_rows = Csr32(np.full(vertices + ghosts + 1, entries), indices[:entries], weights[:entries])
    local_strength = np.zeros((vertices + ghosts, rows.network_columns))
    local_rows.indptr[:vertices], local_strength[:vertices] = indptr[:-1], strength
    local_labels = np.concatenate([own, singletons(ghosts)])
    return LocalNetwork(local_rows, local_strength, local_labels, global_labels[:ghosts])
