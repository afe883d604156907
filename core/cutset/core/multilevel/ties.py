"""Merging communities that tie in the objective, for the methods that do not run the multilevel loop."""

import numpy as np

from cutset.core.arrays import Indices, Network
from cutset.core.executor import Stop
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.objective import Objective
from cutset.core.primitives.contraction import contract
from cutset.core.primitives.neighbour_communities import TIE
from cutset.core.runtime.seeds import random_state

_UNREACHABLE_MARGIN = 1e30
"""No move gains this much, so an optimiser with this margin makes only the merges that tie."""


def merge_ties(network: Network, labels: Indices, count: int, objective: Objective, stop: Stop) -> Indices:
    """Return labels from 0 in which neighbouring communities that tie are one. The network is unsigned."""
    coarse = contract(network, labels, count)
    own, other = coarse.strength.repeat(np.diff(coarse.indptr), axis=0), coarse.strength[coarse.indices]
    expected = objective.penalty(coarse.null_total) * (own * other[:, ::-1]).sum(axis=1)
    # Ties are rare, and without one the optimiser's kernels need not be compiled.
    if not (np.abs(coarse.weights - expected) < TIE * expected).any():
        return labels
    optimiser = SerialOptimiser(objective, random_state(0), stop, margin=_UNREACHABLE_MARGIN)
    return optimiser.find_communities(coarse)[labels]
