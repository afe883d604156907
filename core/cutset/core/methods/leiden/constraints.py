"""`leiden` with `k`, size limits or pins. A request is refused only if no partition meets it.

Each pinned group becomes one vertex. The usual optimisation then runs within `max_size`, groups are
merged down to a count that the limits allow, vertices are shifted until every size is legal, and
the result is optimised again by moves that keep it so.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cutset.core.errors import ParameterError
from cutset.core.executor import Context
from cutset.core.graph.arrays import Indices, Network
from cutset.core.graph.graph import Graph
from cutset.core.methods.leiden.constraint_kernels import best_partners, merge_partners, shift_vertices
from cutset.core.methods.leiden.multilevel import Optimiser, find_communities, singletons
from cutset.core.methods.leiden.params import LeidenParams, Pin
from cutset.core.primitives.community_weights import open_ledger
from cutset.core.primitives.contraction import contract, renumber
from cutset.core.primitives.size_limits import MEMBERS, PINS
from cutset.core.results.assignment import align

RESOLUTION_STEP = 1.5
RESOLUTION_TRIES = 12


def constrained_communities(
    context: Context, params: LeidenParams, optimiser: Optimiser, cycles: int, start: Indices | None
) -> Indices:
    network = context.graph.network
    units, pinned = _pinned_units(context.graph, params.pins or [])
    loads = np.zeros((int(units.max()) + 1, 2))
    loads[:, MEMBERS], loads[:pinned, PINS] = np.bincount(units), 1
    fewest, most = params.min_size or 1, params.max_size or network.order
    counts = _possible_counts(network.order, loads[:pinned, MEMBERS], fewest, most, params.k)
    if pinned:
        network = contract(network, units, len(loads))
    optimiser = replace(optimiser, loads=loads, most=most)
    if start is not None:
        start = _within_limits(network, optimiser, start[np.unique(units, return_index=True)[1]])
    labels = find_communities(network, optimiser, cycles, start, context.progress)
    context.progress("meeting constraints", None)
    if labels.max() + 1 < counts.start:
        labels = _finer(network, optimiser, counts.start)
    labels = _merged(network, optimiser, labels, counts.start, below=fewest)
    labels = _merged(network, optimiser, labels, counts[-1])
    labels = _merged(network, replace(optimiser, most=np.inf), labels, counts[-1])
    optimiser = replace(optimiser, parts=int(labels.max()) + 1, fewest=fewest)
    _resize(network, optimiser, labels)
    optimiser.settle(network, labels)
    for _ in range(cycles):
        optimiser.regroup(network, labels)
    return labels[units]


def _pinned_units(graph: Graph, pins: list[Pin]) -> tuple[Indices, int]:
    """Number the pinned groups from 0 and then each other vertex. Return that, and how many groups."""
    if not pins:
        return singletons(graph.order), 0
    table = pa.Table.from_pylist([dict(pin) for pin in pins])
    if table["side"].null_count:
        table = table.drop_columns("side")
    aligned = align(graph.keys, table)
    if aligned.unknown:
        known = set(graph.keys["vertex"].filter(aligned.listed).cast(pa.string()).to_pylist())
        first = next((pin.vertex for pin in pins if pin.vertex not in known), "a vertex on the wrong side")
        raise ParameterError(f"{aligned.unknown} pinned ids are not in the graph, such as {first!r}")
    return aligned.labels, len(aligned.names)


def _possible_counts(order: int, pinned: np.ndarray, fewest: int, most: int, parts: int | None) -> range:
    """Return the numbers of communities at which all the limits can be met, or refuse."""
    if len(pinned) and pinned.max() > most:
        raise ParameterError(f"a pinned group has {pinned.max():.0f} vertices, more than max_size={most}")
    spare = order - int(np.maximum(pinned, fewest).sum())
    counts = range(max(len(pinned), -(-order // most)), len(pinned) + spare // fewest + 1)
    limits = f"communities of {fewest:,} to {max(most, fewest):,} vertices"
    if len(pinned):
        limits += f" that keep {len(pinned):,} pinned groups apart"
    if not counts:
        raise ParameterError(f"{order:,} vertices cannot be divided into {limits}")
    if parts is not None and parts not in counts:
        raise ParameterError(
            f"{order:,} vertices cannot be divided into k={parts} {limits}: "
            f"k can be from {counts.start:,} to {counts[-1]:,}"
        )
    return counts if parts is None else range(parts, parts + 1)


def _within_limits(network: Network, optimiser: Optimiser, labels: Indices) -> Indices:
    """Break up the communities of a starting partition that are too large or hold two pinned groups."""
    held = optimiser.room(labels, 0).held
    broken = ((held[:, MEMBERS] > optimiser.most) | (held[:, PINS] > 1))[labels]
    if broken.any():
        fresh = find_communities(network, replace(optimiser, group_margin=0.0))
        labels = np.where(broken, fresh + np.uint32(len(held)), labels)
    return np.unique(labels, return_inverse=True)[1].astype(np.uint32)


def _finer(network: Network, optimiser: Optimiser, count: int) -> Indices:
    """Return at least `count` communities, found at a higher resolution."""
    resolution = max(optimiser.resolution, 0.1)
    for attempt in range(RESOLUTION_TRIES):
        resolution *= RESOLUTION_STEP ** (attempt + 1)
        labels = find_communities(network, replace(optimiser, resolution=resolution, group_margin=0.0))
        if labels.max() + 1 >= count:
            return labels
    return singletons(network.order)


def _merged(
    network: Network, optimiser: Optimiser, labels: Indices, count: int, below: float = np.inf
) -> Indices:
    """Merge communities of fewer than `below` members, cheapest first, until `count` are left or none can."""
    present = int(labels.max()) + 1
    if present <= count or below == 1:
        return labels
    steps = [labels]
    while present > count:
        optimiser.stop.check()
        network, optimiser = contract(network, labels, present), optimiser.contracted(labels, present)
        labels = singletons(present)
        room = optimiser.room(labels, present)
        # Pinned groups come last, so that the strangers whom a light group tries are ones it may join.
        by_strength = np.lexsort((network.strength.sum(axis=1), room.loads[:, PINS])).astype(np.uint32)
        ledger = open_ledger(network, labels, present)
        partners, gains = best_partners(network, ledger, room, by_strength, optimiser.resolution)
        offers = np.flatnonzero((gains > -np.inf) & (room.loads[:, MEMBERS] < below))
        movers = offers[np.argsort(-gains[offers], kind="stable")].astype(np.uint32)
        # Only the better offers are taken in one round: the rest may improve once these are merged.
        quota = max(1, min(present - count, len(movers)) // 4)
        if not merge_partners(network, labels, ledger, room, movers[: 2 * quota], partners, quota):
            break
        present = renumber(labels, singletons(present))
        steps.append(labels)
    above = steps.pop()
    while steps:
        above = above[steps.pop()]
    return above


def _resize(network: Network, optimiser: Optimiser, labels: Indices) -> None:
    """Shift vertices until every community has a legal size."""
    count = int(labels.max()) + 1
    room, ledger = optimiser.room(labels, count), open_ledger(network, labels, count)
    sizes = room.held[:, MEMBERS]
    for size, broken in ((room.most, sizes.max() > room.most), (room.fewest, sizes.min() < room.fewest)):
        if broken:
            shift_vertices(network, labels, ledger, room, size, optimiser.resolution, optimiser.stop.flag)
            optimiser.stop.check()
