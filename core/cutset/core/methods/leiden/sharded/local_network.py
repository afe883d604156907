"""A piece as a small network of its own, on which the ordinary kernels run."""

from typing import NamedTuple

import numpy as np

from cutset.core.blocks.sharded_network import Rows
from cutset.core.graph.arrays import Flags, Indices, Network
from cutset.core.methods.leiden.sharded.kernels import number_marked, point_at_communities


class Local(NamedTuple):
    """The piece's vertices, then a stand-in for the rest of each community that they are in or beside.

    A stand-in has an empty row, and no strength until the caller gives it one.
    """

    network: Network
    labels: Indices
    names: Indices
    """Each community's label in the whole network, in rising order."""


def localise(
    rows: Rows,
    first: int,
    own: Indices,
    labels: Indices,
    count: int,
    total: float,
    kept: Flags | None = None,
    within: Indices | None = None,
) -> Local:
    """Give up `rows` for their local network. `own` labels the rows, and `labels` what the entries name.

    There are `count` communities. See `point_at_communities` for `kept` and `within`.
    """
    indptr, indices, weights, strength = rows
    vertices, marks = len(own), np.zeros(count // 64 + 1, np.uint64)
    kept = np.ones(vertices, np.uint8) if kept is None else kept
    within = labels[:0] if within is None else within
    point_at_communities(indptr, indices, weights, first, kept, labels, within, marks)
    entries, own = int(indptr[-1]), own.copy()
    names = np.empty(min(count, vertices + entries), np.uint32)
    near = number_marked(marks, own, indices[:entries], np.empty(len(marks), np.uint32), names)
    network = Network(
        np.full(vertices + near + 1, entries),
        indices[:entries],
        weights[:entries],
        np.zeros((vertices + near, 2)),
        total,
    )
    network.indptr[:vertices], network.strength[:vertices] = indptr[:-1], strength
    return Local(network, np.concatenate([own, np.arange(near, dtype=np.uint32)]), names[:near])
