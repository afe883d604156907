"""The operators by which a round makes a partition. Each returns connected communities, numbered from 0."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cutset.core.arrays import Indices, Network, singletons
from cutset.core.methods.ensemble.consensus import overlay
from cutset.core.methods.ensemble.crossover_kernels import adopt_communities
from cutset.core.methods.ensemble.params import Step
from cutset.core.multilevel.serial import SerialOptimiser
from cutset.core.objectives.gains import community_totals
from cutset.core.primitives.contraction import contract, group_by_label, renumber, restrict
from cutset.core.primitives.local_moving import visiting_order
from cutset.core.primitives.size_limits import NO_LIMITS

ADOPTION_PASSES = 2
ADOPTION_STEPS = 4
"""The work allowed to a pass of `adopt`, for each vertex and row entry of the whole network."""
MIN_ADOPTION_STEPS = 1_000_000
RESOLUTION_FACTORS = (0.5, 2.7)
"""The range of the factor by which a mutation changes the resolution."""


def first(network: Network, optimiser: SerialOptimiser, parents: Sequence[Indices]) -> Indices:
    """Return the quickest good partition, from the user's own if there is one."""
    return optimiser.find_communities(network, parents[0] if parents else None)


def run(network: Network, optimiser: SerialOptimiser, parents: Sequence[Indices]) -> Indices:
    """Return a partition that is independent of all the others."""
    labels = optimiser.find_communities(network)
    optimiser.leiden_cycle(network, labels)
    return optimiser.find_communities(network, labels)


def recombine(network: Network, optimiser: SerialOptimiser, parents: Sequence[Indices]) -> Indices:
    """Contract what the parents agree on, solve that afresh, and take back what each of them did better."""
    cells, count = overlay(network, parents)
    coarse = contract(network, cells, count)
    child = optimiser.find_communities(coarse)
    optimiser.leiden_cycle(coarse, child)
    for parent in parents:
        child = adopt(coarse, optimiser, child, _on_cells(parent, cells, count), _budget(network))
    return optimiser.find_communities(network, child.take(cells))


def mutate(network: Network, optimiser: SerialOptimiser, parents: Sequence[Indices]) -> Indices:
    """Optimise at a random resolution and then at the true one, and take back what the parent did better."""
    factor = np.exp(np.random.default_rng(optimiser.random).uniform(*np.log(RESOLUTION_FACTORS)))
    perturbed = replace(optimiser, objective=optimiser.objective.scaled(float(factor)))
    child = perturbed.find_communities(network, parents[0].copy())
    child = optimiser.find_communities(network, child)
    child = adopt(network, optimiser, child, parents[0], _budget(network))
    return optimiser.find_communities(network, child)


def cross(network: Network, optimiser: SerialOptimiser, parents: Sequence[Indices]) -> Indices:
    """Give the parent what a new, independent run does better."""
    child = adopt(network, optimiser, parents[0], optimiser.find_communities(network), _budget(network))
    return optimiser.find_communities(network, child)


STEPS: dict[Step, Callable[[Network, SerialOptimiser, Sequence[Indices]], Indices]] = {
    "first": first,
    "run": run,
    "recombine": recombine,
    "mutate": mutate,
    "cross": cross,
}


def adopt(
    network: Network, optimiser: SerialOptimiser, recipient: Indices, donor: Indices, budget: int
) -> Indices:
    """Return `recipient` with those communities of `donor` that raise its Q. Labels are below n.

    Each community is judged on its own, so a donor that is worse as a whole still gives its best ones.
    """
    cells, count = overlay(network, [recipient, donor])
    coarse, visits = contract(network, cells, count), visiting_order(count, optimiser.random)
    labels, offered = _on_cells(recipient, cells, count), _on_cells(donor, cells, count)
    offers = int(offered.max()) + 1
    starts, members = group_by_label(offered, offers, visits)
    for _ in range(ADOPTION_PASSES):
        gain = adopt_communities(
            coarse,
            labels,
            community_totals(coarse, labels, count),
            starts,
            members,
            visiting_order(offers, optimiser.random),
            visits,
            NO_LIMITS,
            optimiser.objective.penalty(coarse.null_total),
            optimiser.margin,
            budget,
            optimiser.stop.flag,
        )
        optimiser.stop.check()
        if not gain:
            break
    return labels.take(cells)


def _budget(network: Network) -> int:
    return max(ADOPTION_STEPS * (network.order + len(network.indices)), MIN_ADOPTION_STEPS)


def _on_cells(labels: Indices, cells: Indices, count: int) -> Indices:
    """Return the label of each cell, renumbered from 0. No cell may hold two labels."""
    compact = labels.copy()
    renumber(compact, singletons(len(labels)))
    return restrict(compact, cells, count)
