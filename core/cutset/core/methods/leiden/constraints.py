"""`leiden` with `k`, size limits or pins. A request is refused only if no partition meets it.

Each pinned group becomes one vertex. The usual optimisation then runs within `max_size`, groups are
merged down to a count that the limits allow, vertices are shifted until every size is legal, and
the result is optimised again by moves that keep it so. None of these steps keeps a community connected,
so a last one mends that as far as the size limits allow.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices, Network, singletons
from cutset.core.errors import ParameterError
from cutset.core.executor import Context
from cutset.core.graph.graph import Graph
from cutset.core.methods.connectivity import connected_pieces, count_disconnected
from cutset.core.methods.leiden.constraint_kernels import best_partners, merge_partners, shift_vertices
from cutset.core.methods.leiden.params import LeidenParams, Pin
from cutset.core.multilevel.presets import PRESETS
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.gains import community_totals
from cutset.core.objectives.objective import GraphTotals
from cutset.core.primitives.contraction import contract, contract_rows, renumber
from cutset.core.primitives.size_limits import MEMBERS, PINS
from cutset.core.results.assignment import match_labels

RESOLUTION_STEP, RESOLUTION_TRIES = 1.5, 12
"""To find more communities, the resolution is raised by growing powers of this step, up to this often."""
CONNECTING_COST = 0.005
"""The share of the objective's score that may be given up for fewer disconnected communities."""
TIE_BREAKING = 1e-9
"""A factor on the resolution at which any neighbour is a better partner than any other community."""


def constrained_communities(
    context: Context, params: LeidenParams, optimiser: SerialOptimiser, start: Indices | None
) -> Indices:
    network = optimiser.objective.network(context.graph)
    units, pinned = _merge_pins(context.graph, params.pins or [])
    loads = np.zeros((int(units.max()) + 1, 2))
    loads[:, MEMBERS], loads[:pinned, PINS] = np.bincount(units), 1
    min_size, max_size = params.min_size or 1, params.max_size or network.order
    counts = _possible_counts(network.order, loads[:pinned, MEMBERS], min_size, max_size, params.k)
    if pinned:
        network = contract(network, units, len(loads))
    optimiser = replace(optimiser, loads=loads, max_size=max_size)
    if start is not None:
        start = _within_limits(network, optimiser, start[np.unique(units, return_index=True)[1]])
    labels = optimiser.find_communities(network, start, context.progress)
    context.progress("meeting constraints", None)
    if labels.max() + 1 < counts.start:
        natural = optimiser.objective.natural_resolution(GraphTotals.of(context.graph))
        labels = _at_higher_resolution(network, optimiser, counts.start, natural)
    labels = _meet_limits(network, optimiser, labels, counts, min_size)
    within_limits = replace(optimiser, parts=int(labels.max()) + 1, min_size=min_size)
    within_limits.move_vertices(network, labels)
    for _ in range(optimiser.preset.cycles):
        within_limits.leiden_cycle(network, labels)
    if params.k or not (params.min_size or params.max_size):
        return labels[units]
    pieces = connected_pieces(network, labels)
    if min_size == 1 or pieces.max() == labels.max():
        return pieces[units]
    score = optimiser.objective.score(context.graph, labels[units])
    for mended in _with_pieces_regrouped(network, optimiser, pieces, min_size):
        mended = _meet_limits(network, optimiser, mended, counts, min_size)
        loss = score - optimiser.objective.score(context.graph, mended[units])
        fewer = count_disconnected(network, mended) < count_disconnected(network, labels)
        if fewer and loss <= CONNECTING_COST * abs(score):
            return mended[units]
    return labels[units]


def _meet_limits(
    network: Network, optimiser: SerialOptimiser, labels: Indices, counts: range, min_size: int
) -> Indices:
    """Return a number of communities among `counts`, all of legal size, from at least that many."""
    # Undersized communities are merged first, then any within `max_size`, and as a last resort any at all.
    labels = _merge_down(network, optimiser, labels, counts.start, below=min_size)
    labels = _merge_down(network, optimiser, labels, counts[-1])
    labels = _merge_down(network, replace(optimiser, max_size=np.inf), labels, counts[-1])
    _fix_sizes(network, replace(optimiser, min_size=min_size), labels)
    return labels


def _with_pieces_regrouped(
    network: Network, optimiser: SerialOptimiser, pieces: Indices, min_size: int
) -> Iterator[Indices]:
    """Yield partitions in which each undersized piece has joined a neighbour, if one has room for it.

    The others are stranded: they are small components, or lie beside full communities, as a hub's leaves do.
    The first partition packs them into few communities of their own, and the second leaves them alone.
    """
    by_links = replace(optimiser, objective=optimiser.objective.scaled(TIE_BREAKING))
    pieces = _merge_down(network, by_links, pieces, 1, below=min_size, gaining=0.0)
    count = int(pieces.max()) + 1
    held = optimiser.limits(pieces, count).community_loads
    stranded = np.flatnonzero((held[:, MEMBERS] < min_size) & (held[:, PINS] == 0))
    if len(stranded):
        # Pieces that lie beside the same community are packed together.
        indptr, indices, _ = contract_rows(network.rows, pieces, count)
        beside = np.where(np.diff(indptr) > 0, np.append(indices, count)[indptr[:-1]], count)
        stranded = stranded[np.argsort(beside[stranded], kind="stable")]
        ends, packed, first = np.append(0, np.cumsum(held[stranded, MEMBERS])), singletons(count), 0
        while first < len(stranded):
            end = int(ends.searchsorted(ends[first] + optimiser.max_size, side="right")) - 1
            packed[stranded[first:end]], first = stranded[first], end
        renumber(packed, singletons(count))
        yield packed[pieces]
    yield pieces


def _merge_pins(graph: Graph, pins: list[Pin]) -> tuple[Indices, int]:
    """Label the pinned groups from 0, and then each other vertex alone. Also return how many groups."""
    if not pins:
        return singletons(graph.order), 0
    table = pa.Table.from_pylist([dict(pin) for pin in pins])
    if table["side"].null_count:
        table = table.drop_columns("side")
    matched = match_labels(graph.keys, table)
    if matched.unknown:
        known = set(graph.keys["vertex"].filter(matched.listed).cast(pa.string()).to_pylist())
        first = next((pin.vertex for pin in pins if pin.vertex not in known), "a vertex on the wrong side")
        raise ParameterError(f"{matched.unknown} pinned ids are not in the graph, such as {first!r}")
    return matched.labels, len(matched.names)


def _possible_counts(
    order: int, pinned: np.ndarray, min_size: int, max_size: int, parts: int | None
) -> range:
    """Return the numbers of communities at which all the limits can be met, or refuse."""
    if len(pinned) and pinned.max() > max_size:
        raise ParameterError(f"a pinned group has {pinned.max():.0f} vertices, more than max_size={max_size}")
    spare = order - int(np.maximum(pinned, min_size).sum())
    counts = range(max(len(pinned), -(-order // max_size)), len(pinned) + spare // min_size + 1)
    limits = f"communities of {min_size:,} to {max(max_size, min_size):,} vertices"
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


def _within_limits(network: Network, optimiser: SerialOptimiser, labels: Indices) -> Indices:
    """Break up the communities of a starting partition that are too large or hold two pinned groups."""
    held = optimiser.limits(labels, 0).community_loads
    broken = ((held[:, MEMBERS] > optimiser.max_size) | (held[:, PINS] > 1))[labels]
    if broken.any():
        fresh = _from_scratch(network, optimiser)
        labels = np.where(broken, fresh + np.uint32(len(held)), labels)
    return np.unique(labels, return_inverse=True)[1].astype(np.uint32)


def _at_higher_resolution(
    network: Network, optimiser: SerialOptimiser, count: int, natural: float
) -> Indices:
    """Return at least `count` communities, found at a higher resolution. `natural` gives its scale."""
    resolution = max(optimiser.objective.resolution, 0.1 * natural)
    for attempt in range(RESOLUTION_TRIES):
        resolution *= RESOLUTION_STEP ** (attempt + 1)
        finer = replace(optimiser.objective, resolution=resolution)
        labels = _from_scratch(network, replace(optimiser, objective=finer))
        if labels.max() + 1 >= count:
            return labels
    return singletons(network.order)


def _from_scratch(network: Network, optimiser: SerialOptimiser) -> Indices:
    """Return communities from one quick cycle, without the margin of a warm start."""
    return replace(optimiser, preset=PRESETS["fast"], group_margin=0.0).find_communities(network)


def _merge_down(
    network: Network,
    optimiser: SerialOptimiser,
    labels: Indices,
    count: int,
    below: float = np.inf,
    gaining: float = -np.inf,
) -> Indices:
    """Merge communities with under `below` members, cheapest first, until `count` are left or none can.

    A merge must gain more than `gaining`.
    """
    present = int(labels.max()) + 1
    if present <= count or below == 1:
        return labels
    steps, penalty = [labels], optimiser.objective.penalty(network.null_total)
    while present > count:
        optimiser.stop.check()
        network, optimiser = contract(network, labels, present), optimiser.for_contraction(labels, present)
        labels = singletons(present)
        limits = optimiser.limits(labels, present)
        # Pinned groups come last, so that a light group may join the non-neighbours that it tries.
        by_volume = np.lexsort((network.strength.sum(axis=1), limits.vertex_loads[:, PINS])).astype(np.uint32)
        totals = community_totals(network, labels, present)
        partners, gains = best_partners(network, totals, limits, by_volume, penalty)
        candidates = np.flatnonzero((gains > gaining) & (limits.vertex_loads[:, MEMBERS] < below))
        movers = candidates[np.argsort(-gains[candidates], kind="stable")].astype(np.uint32)
        # Only the better merges are made in one round: the rest may improve once these are merged.
        quota = max(1, min(present - count, len(movers)) // 4)
        if not merge_partners(network, labels, totals, limits, movers[: 2 * quota], partners, quota):
            break
        present = renumber(labels, singletons(present))
        steps.append(labels)
    merged = steps.pop()
    while steps:
        merged = merged[steps.pop()]
    return merged


def _fix_sizes(network: Network, optimiser: SerialOptimiser, labels: Indices) -> None:
    """Shift vertices until every community has a legal size."""
    count = int(labels.max()) + 1
    limits, totals = optimiser.limits(labels, count), community_totals(network, labels, count)
    sizes, penalty = limits.community_loads[:, MEMBERS], optimiser.objective.penalty(network.null_total)
    for size, broken in (
        (limits.max_size, sizes.max() > limits.max_size),
        (limits.min_size, sizes.min() < limits.min_size),
    ):
        if broken:
            shift_vertices(network, labels, totals, limits, size, penalty, optimiser.stop.flag)
            optimiser.stop.check()
