"""A partition under refinement: the loads of its parts, and each vertex's edge weight to each part.

A vertex's links are listed when they are first needed, so the cost follows the border and not the network.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import CutNetwork, Flags, Floats, Indices, Offsets
from cutset.core.methods.balanced.coarsening import signed
from cutset.core.runtime.intrinsics import stopped, weight_at
from cutset.core.runtime.jit import inline, kernel

_RESIDUE = 1e-12


class Links(NamedTuple):
    """Vertex v's links are `parts` and `sums` from `spans[v, 0]` to `spans[v, 1]`, its own part's first."""

    labels: Indices
    rooms: Floats
    """What each part can still take: negative if it is overloaded."""
    sizes: Offsets
    spans: Offsets
    """Zeros for a vertex whose links are not listed yet."""
    parts: Indices
    sums: Floats
    used: Offsets
    """One number: how much of `parts` and `sums` is given out."""
    slots: Offsets
    """Scratch for `list_links`: where each part was last listed. A hub may have links to them all."""


def open_links(network: CutNetwork, labels: Indices, limits: Floats) -> Links:
    """Return the state of `labels`, which the kernels will change in place."""
    order, count = network.order, len(limits)
    # Pages past the last link listed are never touched, so the generous bound costs no memory.
    bound = min(len(network.indices), order * count) + order + 1
    links = Links(
        labels,
        limits.copy(),
        np.zeros(count, np.int64),
        np.zeros((order, 2), np.int64),
        np.empty(bound, np.uint32),
        np.empty(bound),
        np.ones(1, np.int64),
        np.zeros(count, np.int64),
    )
    _weigh(network.vertex_weights, labels, links.rooms, links.sizes)
    return links


@kernel
def _weigh(vertex_weights: Floats, labels: Indices, rooms: Floats, sizes: Offsets) -> None:
    for vertex in range(labels.size):
        rooms[labels[vertex]] -= vertex_weights[vertex]
        sizes[labels[vertex]] += 1


@inline
def _find(links: Links, vertex: np.uint32, part: np.uint32) -> np.uint64:
    """Return the slot of the vertex's link to `part`, or the end of its list."""
    slot, end = np.uint64(links.spans[vertex, 0]), np.uint64(links.spans[vertex, 1])
    while slot < end and links.parts[slot] != part:
        slot += np.uint64(1)
    return slot


@inline
def _add(links: Links, vertex: np.uint32, part: np.uint32, weight: float, room: int) -> None:
    slot = _find(links, vertex, part)
    if signed(slot) < links.spans[vertex, 1]:
        links.sums[slot] += weight
    # Round-off between weights of very different size can leave dead links that fill the list.
    elif signed(slot) - links.spans[vertex, 0] < room:
        links.parts[slot], links.sums[slot] = part, weight
        links.spans[vertex, 1] += 1


@inline
def _room(network: CutNetwork, links: Links, vertex: np.uint32) -> int:
    room: int = min(network.indptr[vertex + np.uint32(1)] - network.indptr[vertex] + 1, links.rooms.size)
    return room


@inline
def list_links(network: CutNetwork, links: Links, vertex: np.uint32) -> None:
    """List the vertex's links, unless that is done."""
    if links.spans[vertex, 0]:
        return
    first, room, own = links.used[0], _room(network, links, vertex), links.labels[vertex]
    links.used[0] += room
    links.spans[vertex, 0], links.spans[vertex, 1] = first, first + 1
    links.parts[np.uint64(first)] = own
    inner = 0.0
    for entry in range(np.uint64(network.indptr[vertex]), np.uint64(network.indptr[vertex + np.uint32(1)])):
        part = links.labels[network.indices[entry]]
        if part == own:
            inner += weight_at(network.weights, entry)
            continue
        if links.slots[part] < first:
            slot = links.slots[part] = links.spans[vertex, 1]
            links.parts[np.uint64(slot)], links.sums[np.uint64(slot)] = part, 0.0
            links.spans[vertex, 1] += 1
        links.sums[np.uint64(links.slots[part])] += weight_at(network.weights, entry)
    links.sums[np.uint64(first)] = inner


@inline
def on_border(links: Links, vertex: np.uint32) -> bool:
    linked: bool = links.spans[vertex, 1] - links.spans[vertex, 0] > 1
    return linked


@inline
def gain_to(links: Links, vertex: np.uint32, part: np.uint32) -> float:
    """Return how much the cut would fall if the vertex moved to another part."""
    slot = _find(links, vertex, part)
    joined = links.sums[slot] if signed(slot) < links.spans[vertex, 1] else 0.0
    gain: float = joined - links.sums[np.uint64(links.spans[vertex, 0])]
    return gain


@inline
def _drop(links: Links, vertex: np.uint32, slot: np.uint64) -> None:
    links.spans[vertex, 1] -= 1
    last = np.uint64(links.spans[vertex, 1])
    links.parts[slot], links.sums[slot] = links.parts[last], links.sums[last]


@inline
def move(network: CutNetwork, links: Links, border: Flags, vertex: np.uint32, target: np.uint32) -> None:
    """Move a vertex whose links are listed to another part, and mark its neighbours in `border`."""
    own, weight = links.labels[vertex], network.vertex_weights[vertex]
    links.labels[vertex], border[vertex] = target, 1
    links.rooms[own] += weight
    links.rooms[target] -= weight
    links.sizes[own] -= 1
    links.sizes[target] += 1
    first, slot = np.uint64(links.spans[vertex, 0]), _find(links, vertex, target)
    left, joined = links.sums[first], 0.0
    if signed(slot) < links.spans[vertex, 1]:
        joined = links.sums[slot]
        _drop(links, vertex, slot)
    links.parts[first], links.sums[first] = target, joined
    if left > 0:
        _add(links, vertex, own, left, _room(network, links, vertex))
    for entry in range(np.uint64(network.indptr[vertex]), np.uint64(network.indptr[vertex + np.uint32(1)])):
        other, link = network.indices[entry], weight_at(network.weights, entry)
        border[other] = 1
        if links.spans[other, 0]:
            slot = _find(links, other, own)
            if signed(slot) < links.spans[other, 1]:
                links.sums[slot] -= link
                if links.sums[slot] <= _RESIDUE * link and signed(slot) > links.spans[other, 0]:
                    _drop(links, other, slot)
            _add(links, other, target, link, _room(network, links, other))


@kernel
def trim_border(network: CutNetwork, links: Links, border: Flags, flag: Flags) -> float:
    """Unmark the vertices of `border` that have no edge to another part, and return the cut."""
    cut = 0.0
    for position in range(border.size):
        if border[position] and not stopped(flag):
            vertex = np.uint32(position)
            list_links(network, links, vertex)
            border[vertex] = on_border(links, vertex)
            for slot in range(links.spans[vertex, 0] + 1, links.spans[vertex, 1]):
                cut += links.sums[np.uint64(slot)]
    return cut / 2
