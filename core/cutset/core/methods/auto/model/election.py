"""From the sampler's votes to each vertex's community and its confidence."""

import numpy as np

from cutset.core.arrays import Floats, Indices
from cutset.core.methods.auto.model.sampler import SLOTS, Votes
from cutset.core.methods.auto.model.ties import IN, INSIDE, OUT, Ties
from cutset.core.results.contingency import contingency
from cutset.core.runtime.jit import kernel

SWEEPS = {"fast": (2, 12), "standard": (4, 18)}
"""For each effort: the sweeps that only let the sampler forget its start, and those whose votes count."""
REGULAR, MIN_BOOST, MAX_BOOST = 0.24, 0.8, 2.0
"""The odds that the votes give are multiplied by the first over the irregularity, within these bounds.

The winner of a short vote tends to have a little more than its due. But the model takes it that ties land
inside a community by chance, so where every vertex has nearly the same share inside, the votes are timid.
"""
LOYALTY = 4.0
"""In a warm start, a vertex leaves its earlier community only for one with this many times its votes."""


def schedule(burn_in: int, counted: int) -> list[int]:
    """Return `resample`'s argument `counted` for each sweep."""
    return [0] * burn_in + list(range(counted, 0, -1))


def successors(earlier: Indices, labels: Indices) -> Indices:
    """Return, for each vertex, the label that most members of its `earlier` community now have."""
    cells = contingency(earlier, labels)
    order = np.lexsort((cells.counts, cells.rows))
    largest = order[np.diff(cells.rows[order], append=-1) != 0]
    successor = np.zeros(int(earlier.max()) + 1, np.uint32)
    successor[cells.row_labels] = cells.column_labels[cells.columns[largest]]
    return successor[earlier]


def count_votes(votes: Votes, preferred: Indices | None) -> Indices:
    """Return each vertex's community with the most votes. Those for its `preferred` one weigh more."""
    return _most_voted(votes, np.empty(0, np.uint32) if preferred is None else preferred)


def rest_unless_stranded(ties: Ties, votes: Votes) -> bool:
    """Let only the vertices with no tie inside their community take the next sweep. Tell whether any has."""
    np.logical_or(ties[:, 0, INSIDE], ties[:, 0, OUT] + ties[:, 0, IN] == 0, out=votes.rest.view(np.bool_))
    return not votes.rest.all()


@kernel
def _most_voted(votes: Votes, preferred: Indices) -> Indices:
    labels = np.empty(votes.rest.size, np.uint32)
    for row in range(labels.size):
        most = -1.0
        for slot in range(SLOTS):
            weight, community = np.float64(votes.weights[row, slot]), votes.communities[row, slot]
            if preferred.size and preferred[row] == community:
                weight *= LOYALTY
            if weight > most:
                most, labels[row] = weight, community
    return labels


def confidence_in(labels: Indices, votes: Votes, effort: str, irregularity: float) -> Floats:
    """Return the probability that each vertex's label is right, to three places."""
    boost = min(max(REGULAR / max(irregularity, 1e-9), MIN_BOOST), MAX_BOOST)
    return _vote_shares(labels, votes, SWEEPS[effort][1], boost)


@kernel
def _vote_shares(labels: Indices, votes: Votes, sweeps: int, boost: float) -> Floats:
    shares = np.empty(labels.size)
    for row in range(labels.size):
        share = 0.0
        for slot in range(SLOTS):
            if votes.communities[row, slot] == labels[row]:
                share += votes.weights[row, slot] / sweeps
        shares[row] = np.rint(1000 * boost * share / (boost * share + max(1 - share, 0.0))) / 1000
    return shares
