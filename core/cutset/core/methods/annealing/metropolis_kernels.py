"""Random moves of single vertices, accepted by the Metropolis rule."""

import numpy as np

from cutset.core.arrays import Flags, Floats, Indices, Network
from cutset.core.objectives.gains import (
    SIZE,
    move_vertex,
    null_change,
    strength_of,
)
from cutset.core.runtime.intrinsics import Random, random_below, random_unit, stopped, weight_at
from cutset.core.runtime.jit import kernel

JUMP_INTERVAL = 16
"""One proposal in this many is not for a neighbour's community, but for a new one or any of the k."""


@kernel
def attempt_moves(
    network: Network,
    labels: Indices,
    totals: Floats,
    attempts: int,
    temperature: float,
    penalty: float,
    may_open: bool,
    state: Random,
    stop: Flags,
) -> float:
    """Propose random moves; accept a gain always, and a loss with probability exp(ΔQ / temperature).

    Changes `labels` and `totals`, which is as in `move_vertices`. Returns the mean loss in Q of the
    proposals that lose, from which a caller can choose its temperatures.
    """
    indptr, indices, weights, strength, total, _ = network
    scaled_temperature = temperature * total
    lost, losses, empty_label = 0.0, 0, 0
    for _ in range(attempts):
        vertex = np.uint32(random_below(state, labels.size))
        own, first, last = labels[vertex], indptr[vertex], indptr[vertex + np.uint32(1)]
        alone = totals[own, SIZE] == 1
        if first < last and random_below(state, JUMP_INTERVAL):
            target = labels[indices[np.uint64(first + random_below(state, last - first))]]
        elif not may_open:
            target = np.uint32(random_below(state, len(totals)))
        elif alone:
            continue
        else:
            while totals[empty_label, SIZE] > 0:
                empty_label = (empty_label + 1) % len(totals)
            target = np.uint32(empty_label)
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
        own_strength = strength_of(strength, vertex)
        gain -= penalty * null_change(totals, own, target, own_strength)
        if gain < 0:
            lost -= gain
            losses += 1
            if gain < -20 * scaled_temperature or random_unit(state) >= np.exp(gain / scaled_temperature):
                continue
        move_vertex(labels, totals, vertex, own_strength, target)
    return lost / max(losses, 1) / total
