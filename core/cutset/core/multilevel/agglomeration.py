"""The levels by which Louvain's method builds up communities that are already known."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices, Network, singletons
from cutset.core.executor import Stop
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.components import split_disconnected
from cutset.core.primitives.contraction import contract
from cutset.core.runtime.seeds import random_state


def levels_within(
    network: Network, communities: NDArray[np.integer[Any]], objective: Objective, seed: int
) -> Iterator[Indices]:
    """Yield ever coarser partitions into connected groups, each of which lies within one of `communities`.

    A level moves the groups of the level before until none gains, so each has a higher quality than the last.
    """
    optimiser = SerialOptimiser(objective, random_state(seed, "levels"), Stop())
    level, labels = _without_cut_edges(network, communities), singletons(network.order)
    while True:
        moved, _ = optimiser.move_vertices(level, singletons(level.order))
        groups, count = split_disconnected(level, moved)
        if count == level.order:
            return
        yield (labels := groups[labels])
        level = contract(level, groups, count)


def _without_cut_edges(network: Network, labels: NDArray[np.integer[Any]]) -> Network:
    """Drop the edges between communities. The strengths stay, and so do the gains of moves within one."""
    inside = np.repeat(labels, np.diff(network.indptr)) == labels[network.indices]
    return network._replace(
        indptr=np.append(0, np.cumsum(inside))[network.indptr],
        indices=network.indices[inside],
        weights=network.weights[inside] if len(network.weights) else network.weights,
    )
