"""The ends of an igraph graph's edges, as two arrays.

igraph's own `get_edgelist` makes a tuple for each edge, which takes longer than partitioning does. igraph
also gives the address of its C structure, for use with ctypes. The ends are copied from there if the build is
one whose structure is known, and every other build takes the slower way.
"""

import ctypes
import sys
from itertools import chain
from typing import Any

import numpy as np

from cutset.core.arrays import Indices

KNOWN_RELEASES = frozenset([*(f"0.10.{patch}" for patch in range(17)), "1.0.0"])
"""The releases of igraph's C library whose structure starts as `_Start` does."""


class _Vector(ctypes.Structure):
    _fields_ = (("start", ctypes.c_size_t), ("room_end", ctypes.c_size_t), ("end", ctypes.c_size_t))


class _Start(ctypes.Structure):
    _fields_ = (("order", ctypes.c_int64), ("directed", ctypes.c_bool), ("ends", _Vector * 2))


def edge_ends(graph: Any) -> list[Indices]:
    """Return the sources and the targets, in the order of the edges' attributes."""
    # No other thread has the copy, so none can free its edges while they are being read.
    if _has_known_structure(graph) and (copied := _from_structure(graph.copy())) is not None:
        return copied
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.uint32)
    return [ends[::2].copy(), ends[1::2].copy()]


def _has_known_structure(graph: Any) -> bool:
    igraph = sys.modules["igraph"]
    return (
        type(graph) is igraph.Graph
        and hasattr(graph, "_raw_pointer")
        and getattr(igraph, "__igraph_version__", None) in KNOWN_RELEASES
        # igraph can be built with integers of 32 bits, which moves every field.
        and getattr(sys.modules.get("igraph._igraph"), "INTEGER_SIZE", None) == 64
        and ctypes.sizeof(ctypes.c_void_p) == 8
        and sys.implementation.name == "cpython"
    )


def _from_structure(graph: Any) -> list[Indices] | None:
    """Copy the ends, unless the structure lies outside the Python object or does not have its counts."""
    address, count = graph._raw_pointer(), graph.ecount()
    if not (count and 0 < address - id(graph) <= type(graph).__basicsize__ - ctypes.sizeof(_Start)):
        return None
    start = _Start.from_address(address)
    sizes = [vector.end - vector.start for vector in start.ends]
    if (start.order, start.directed, sizes) != (graph.vcount(), graph.is_directed(), [8 * count] * 2):
        return None
    arrays = ((ctypes.c_int64 * count).from_address(vector.start) for vector in start.ends)
    return [np.frombuffer(array, np.int64).astype(np.uint32) for array in arrays]
