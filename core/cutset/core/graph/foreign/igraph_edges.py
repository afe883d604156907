"""The ends of an igraph graph's edges, as two arrays.

igraph's own `get_edgelist` makes a tuple for each edge, which takes longer than partitioning does. igraph
also gives the address of its C structure, for use with ctypes, and the ends are copied from there.
"""

import ctypes
import sys
from itertools import chain
from typing import Any

import numpy as np

from cutset.core.arrays import Indices

KNOWN_VERSIONS = ("0.10.", "1.0.")
"""The versions of igraph's C library whose structure starts as `_Start` does."""


class _Vector(ctypes.Structure):
    _fields_ = (("start", ctypes.c_size_t), ("room_end", ctypes.c_size_t), ("end", ctypes.c_size_t))


class _Start(ctypes.Structure):
    _fields_ = (("order", ctypes.c_int64), ("directed", ctypes.c_bool), ("ends", _Vector * 2))


def edge_ends(graph: Any) -> list[Indices]:
    """Return the sources and the targets, in the order of the edges' attributes."""
    count = graph.ecount()
    if count and sys.modules["igraph"].__igraph_version__.startswith(KNOWN_VERSIONS):
        start = _Start.from_address(graph._raw_pointer())
        # No pointer is followed unless every count is where it should be, as it is not in a 32-bit build.
        sizes = [vector.end - vector.start for vector in start.ends]
        if start.order == graph.vcount() and sizes == [8 * count] * 2:
            arrays = ((ctypes.c_int64 * count).from_address(vector.start) for vector in start.ends)
            return [np.frombuffer(array, np.int64).astype(np.uint32) for array in arrays]
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.uint32, 2 * count)
    return [ends[::2].copy(), ends[1::2].copy()]
