"""The gain table of a partition under refinement, from which the gain of any move can be read.

A *link* is the weight of a vertex's edges to one part. A vertex's links are listed when they are first
needed, so the cost follows the size of the boundary and not that of the network.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import CutNetwork, Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.casts import int64
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_ROUND_OFF = 1e-12


class GainTable(NamedTuple):
    """Vertex v's links are `parts` and `sums` from `spans[v, 0]` to `spans[v, 1]`, its own part first."""

    labels: Indices
    slacks: Floats
    """The weight that each part can still take. It is negative if the part is overloaded."""
    sizes: Offsets
    """The number of vertices in each part."""
    spans: Offsets
    """Zeros for a vertex whose links are not listed yet."""
    parts: Indices
    sums: Floats
    used: Offsets
    """A single number: how much of `parts` and `sums` has been allocated to vertices."""
    slots: Offsets
    """Scratch for `list_links`: where each part was last listed. A hub may have links to them all."""


def new_gain_table(network: CutNetwork, labels: Indices, limits: Floats) -> GainTable:
    """Return the gain table of `labels`, which the kernels will change in place."""
    order, count = network.order, len(limits)
    # Pages past the last link listed are never touched, so the generous bound costs no memory.
    bound = min(len(network.indices), order * count) + order + 1
    table = GainTable(
        labels,
        limits.copy(),
        np.zeros(count, np.int64),
        np.zeros((order, 2), np.int64),
        np.empty(bound, np.uint32),
        np.empty(bound),
        np.ones(1, np.int64),
        np.zeros(count, np.int64),
    )
    _add_up_parts(network.vertex_weights, labels, table.slacks, table.sizes)
    return table


@kernel
def _add_up_parts(vertex_weights: Floats, labels: Indices, slacks: Floats, sizes: Offsets) -> None:
    for vertex in range(labels.size):
        slacks[labels[vertex]] -= vertex_weights[vertex]
        sizes[labels[vertex]] += 1


@inline
def _find(table: GainTable, vertex: np.uint32, part: np.uint32) -> np.uint64:
    """Return the slot of the vertex's link to `part`, or the end of its list."""
    slot, end = np.uint64(table.spans[vertex, 0]), np.uint64(table.spans[vertex, 1])
    while slot < end and table.parts[slot] != part:
        slot += np.uint64(1)
    return slot


@inline
def _add(table: GainTable, vertex: np.uint32, part: np.uint32, weight: float, max_links: int) -> None:
    slot = _find(table, vertex, part)
    if int64(slot) < table.spans[vertex, 1]:
        table.sums[slot] += weight
    # Round-off between weights of very different size can leave dead links that fill the list.
    elif int64(slot) - table.spans[vertex, 0] < max_links:
        table.parts[slot], table.sums[slot] = part, weight
        table.spans[vertex, 1] += 1


@inline
def _max_links(network: CutNetwork, table: GainTable, vertex: np.uint32) -> int:
    most: int = min(network.indptr[vertex + np.uint32(1)] - network.indptr[vertex] + 1, table.slacks.size)
    return most


@inline
def list_links(network: CutNetwork, table: GainTable, vertex: np.uint32) -> None:
    """List the vertex's links, unless that is done."""
    if table.spans[vertex, 0]:
        return
    first, max_links, own = table.used[0], _max_links(network, table, vertex), table.labels[vertex]
    table.used[0] += max_links
    table.spans[vertex, 0], table.spans[vertex, 1] = first, first + 1
    table.parts[np.uint64(first)] = own
    inner = 0.0
    for entry in range(np.uint64(network.indptr[vertex]), np.uint64(network.indptr[vertex + np.uint32(1)])):
        part = table.labels[network.indices[entry]]
        if part == own:
            inner += weight_at(network.weights, entry)
            continue
        if table.slots[part] < first:
            slot = table.slots[part] = table.spans[vertex, 1]
            table.parts[np.uint64(slot)], table.sums[np.uint64(slot)] = part, 0.0
            table.spans[vertex, 1] += 1
        table.sums[np.uint64(table.slots[part])] += weight_at(network.weights, entry)
    table.sums[np.uint64(first)] = inner


@inline
def on_boundary(table: GainTable, vertex: np.uint32) -> bool:
    linked: bool = table.spans[vertex, 1] - table.spans[vertex, 0] > 1
    return linked


@inline
def gain_to(table: GainTable, vertex: np.uint32, part: np.uint32) -> float:
    """Return how much the cut would fall if the vertex moved to another part."""
    slot = _find(table, vertex, part)
    joined = table.sums[slot] if int64(slot) < table.spans[vertex, 1] else 0.0
    gain: float = joined - table.sums[np.uint64(table.spans[vertex, 0])]
    return gain


@inline
def _drop(table: GainTable, vertex: np.uint32, slot: np.uint64) -> None:
    table.spans[vertex, 1] -= 1
    last = np.uint64(table.spans[vertex, 1])
    table.parts[slot], table.sums[slot] = table.parts[last], table.sums[last]


@inline
def move(
    network: CutNetwork, table: GainTable, boundary: Flags, vertex: np.uint32, target: np.uint32
) -> None:
    """Move a vertex whose links are listed to another part, and mark its neighbours in `boundary`."""
    own, weight = table.labels[vertex], network.vertex_weights[vertex]
    table.labels[vertex], boundary[vertex] = target, 1
    table.slacks[own] += weight
    table.slacks[target] -= weight
    table.sizes[own] -= 1
    table.sizes[target] += 1
    first, slot = np.uint64(table.spans[vertex, 0]), _find(table, vertex, target)
    left, joined = table.sums[first], 0.0
    if int64(slot) < table.spans[vertex, 1]:
        joined = table.sums[slot]
        _drop(table, vertex, slot)
    table.parts[first], table.sums[first] = target, joined
    if left > 0:
        _add(table, vertex, own, left, _max_links(network, table, vertex))
    for entry in range(np.uint64(network.indptr[vertex]), np.uint64(network.indptr[vertex + np.uint32(1)])):
        other, link = network.indices[entry], weight_at(network.weights, entry)
        boundary[other] = 1
        if table.spans[other, 0]:
            slot = _find(table, other, own)
            if int64(slot) < table.spans[other, 1]:
                table.sums[slot] -= link
                if table.sums[slot] <= _ROUND_OFF * link and int64(slot) > table.spans[other, 0]:
                    _drop(table, other, slot)
            _add(table, other, target, link, _max_links(network, table, other))


@kernel
def trim_boundary(network: CutNetwork, table: GainTable, boundary: Flags, flag: Flags) -> float:
    """Unmark the vertices of `boundary` that have no edge to another part, and return the cut."""
    cut = 0.0
    for position in range(boundary.size):
        if boundary[position] and not stopped(flag):
            vertex = np.uint32(position)
            list_links(network, table, vertex)
            boundary[vertex] = on_boundary(table, vertex)
            for slot in range(table.spans[vertex, 0] + 1, table.spans[vertex, 1]):
                cut += table.sums[np.uint64(slot)]
    return cut / 2
