"""The ways in which a round makes a partition. Each returns connected communities, numbered from 0."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cutset.core.graph.arrays import Indices, Network
from cutset.core.methods.ensemble.consensus import overlay
from cutset.core.methods.ensemble.crossover_kernels import graft_communities
from cutset.core.methods.ensemble.params import Step
from cutset.core.methods.leiden.multilevel import Optimiser, find_communities, singletons
from cutset.core.primitives.community_weights import open_ledger
from cutset.core.primitives.contraction import contract, group, renumber
from cutset.core.primitives.local_moving import visiting_order

GRAFTING_PASSES = 2
GRAFTING_STEPS = 4
"""The work allowed to a pass of grafts, for each vertex and row entry of the whole network."""
FEWEST_GRAFTING_STEPS = 1_000_000
RESOLUTION_FACTORS = (0.5, 2.7)


def first(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    """Return the quickest good partition, from the user's own if there is one."""
    return find_communities(network, optimiser, 1, parents[0] if parents else None)


def run(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    """Return a partition that owes nothing to any other."""
    labels = find_communities(network, optimiser)
    optimiser.regroup(network, labels)
    return find_communities(network, optimiser, 1, labels)


def recombine(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    """Contract what the parents agree on, solve that afresh, and take back what each of them did better."""
    cells, count = overlay(network, parents)
    coarse = contract(network, cells, count)
    child = find_communities(coarse, optimiser)
    optimiser.regroup(coarse, child)
    for parent in parents:
        child = graft(coarse, optimiser, child, _on_cells(parent, cells, count), _budget(network))
    return find_communities(network, optimiser, 1, child.take(cells))


def mutate(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    """Split or join communities at another resolution, come back, and mend the damage from the parent."""
    factor = np.exp(np.random.default_rng(optimiser.random).uniform(*np.log(RESOLUTION_FACTORS)))
    shaken = replace(optimiser, resolution=float(optimiser.resolution * factor))
    child = find_communities(network, shaken, 1, parents[0].copy())
    child = find_communities(network, optimiser, 1, child)
    child = graft(network, optimiser, child, parents[0], _budget(network))
    return find_communities(network, optimiser, 1, child)


def cross(network: Network, optimiser: Optimiser, parents: Sequence[Indices]) -> Indices:
    """Give the parent what a new, independent run does better."""
    child = graft(network, optimiser, parents[0], find_communities(network, optimiser), _budget(network))
    return find_communities(network, optimiser, 1, child)


STEPS: dict[Step, Callable[[Network, Optimiser, Sequence[Indices]], Indices]] = {
    "first": first,
    "run": run,
    "recombine": recombine,
    "mutate": mutate,
    "cross": cross,
}


def graft(network: Network, optimiser: Optimiser, host: Indices, donor: Indices, budget: int) -> Indices:
    """Return `host` with those communities of `donor` that raise its Q. Labels are below n.

    Each community is judged on its own, so a donor that is worse as a whole still gives its best parts.
    """
    cells, count = overlay(network, [host, donor])
    coarse, visits = contract(network, cells, count), visiting_order(count, optimiser.random)
    labels, offered = _on_cells(host, cells, count), _on_cells(donor, cells, count)
    offers = int(offered.max()) + 1
    starts, members = group(offered, offers, visits)
    for _ in range(GRAFTING_PASSES):
        gain = graft_communities(
            coarse,
            labels,
            open_ledger(coarse, labels, count),
            starts,
            members,
            visiting_order(offers, optimiser.random),
            visits,
            optimiser.room(labels, count),
            optimiser.resolution,
            optimiser.margin,
            budget,
            optimiser.stop.flag,
        )
        optimiser.stop.check()
        if not gain:
            break
    return labels.take(cells)


def _budget(network: Network) -> int:
    return max(GRAFTING_STEPS * (network.order + len(network.indices)), FEWEST_GRAFTING_STEPS)


def _on_cells(labels: Indices, cells: Indices, count: int) -> Indices:
    """Return the label of each cell, renumbered from 0. No cell may hold two labels."""
    compact, above = labels.copy(), np.empty(count, np.uint32)
    renumber(compact, singletons(len(labels)))
    above[cells] = compact
    return above
