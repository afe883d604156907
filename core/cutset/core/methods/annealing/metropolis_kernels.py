"""Random moves of single vertices, accepted by the Metropolis rule."""

import numpy as np

from cutset.core.graph.arrays import Flags, Floats, Indices, Network
from cutset.core.primitives.community_weights import SIZE, book, expected
from cutset.core.runtime.intrinsics import Random, random_below, random_unit, stopped, weight_at
from cutset.core.runtime.jit import kernel

LEAPS = 16
"""One proposal in this many is not a neighbour's community: it is a new one, or any of the k."""


@kernel
def attempt_moves(
    network: Network,
    labels: Indices,
    ledger: Floats,
    attempts: int,
    temperature: float,
    resolution: float,
    may_open: bool,
    state: Random,
    stop: Flags,
) -> float:
    """Propose random moves; accept a gain always, and a loss with probability exp(ΔQ / temperature).

    Changes `labels` and `ledger`, which is as in `move_vertices`. Returns the mean loss in Q of the
    proposals that lose, from which a caller can choose its temperatures.
    """
    indptr, indices, weights, strength, total = network
    penalty, heat = resolution / total, temperature * total
    lost, losses, vacant = 0.0, 0, 0
    for _ in range(attempts):
        vertex = np.uint32(random_below(state, labels.size))
        own, first, last = labels[vertex], indptr[vertex], indptr[vertex + np.uint32(1)]
        alone = ledger[own, SIZE] == 1
        if first < last and random_below(state, LEAPS):
            target = labels[indices[np.uint64(first + random_below(state, last - first))]]
        elif not may_open:
            target = np.uint32(random_below(state, len(ledger)))
        elif alone:
            continue
        else:
            while ledger[vacant, SIZE] > 0:
                vacant = (vacant + 1) % len(ledger)
            target = np.uint32(vacant)
        if stopped(stop):
            break
        if target == own or (alone and not may_open):
            continue
        gain = 0.0
        if weights.size:
            for entry in range(np.uint64(first), np.uint64(last)):
                label = labels[indices[entry]]
                gain += weight_at(weights, entry) * (np.int64(label == target) - np.int64(label == own))
        else:
            # Integers add up several times faster than floats, which must be added in order.
            links = np.int64(0)
            for entry in range(np.uint64(first), np.uint64(last)):
                label = labels[indices[entry]]
                links += np.int64(label == target) - np.int64(label == own)
            gain += links
        outgoing, incoming = strength[vertex, 0], strength[vertex, 1]
        leaving = expected(ledger, own, outgoing, incoming) - 2 * outgoing * incoming
        gain -= penalty * (expected(ledger, target, outgoing, incoming) - leaving)
        if gain < 0:
            lost -= gain
            losses += 1
            if gain < -20 * heat or random_unit(state) >= np.exp(gain / heat):
                continue
        book(ledger, own, outgoing, incoming, -1.0)
        book(ledger, target, outgoing, incoming, 1.0)
        labels[vertex] = target
    return lost / max(losses, 1) / total
