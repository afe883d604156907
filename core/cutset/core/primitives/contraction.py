"""Contraction: each community becomes one vertex. `coarse_labels[labels]` is its inverse."""

import numpy as np

from cutset.core.graph.arrays import Floats, Indices, Network, Offsets
from cutset.core.primitives.community_weights import CACHED_VERTICES, LINK, gather, look_ahead
from cutset.core.runtime.jit import kernel
from cutset.core.runtime.threads import ALONE, Team, even_ranges


def contract(network: Network, labels: Indices, count: int, team: Team = ALONE) -> Network:
    """Return the network of the communities 0..count−1. Its rows are not sorted."""
    starts, members = group(labels, count, np.arange(len(labels), dtype=np.uint32))
    strength = np.zeros((count, 2))
    ranges = even_ranges(starts, team.worth(len(network.indices)))
    # Pages past the last entry written are never touched, so the generous bound costs no memory.
    bound = min(len(network.indices), count * count) + 1

    def fill(part: int) -> Network:
        first, end = ranges[part]
        entries = np.empty(bound, np.uint32), np.empty(bound, np.float32)
        rows = Network(np.zeros(end - first + 1, np.int64), *entries, strength[first:end], network.total)
        fill_coarse_rows(network, labels, starts[first : end + 1], members, first, np.zeros((count, 1)), rows)
        return rows

    whole, *later = team.map(fill, len(ranges))
    ends = [whole.indptr]
    for rows in later:
        ends.append(_append(whole, rows, ends[-1][-1], team))
    indptr = np.concatenate(ends) if later else whole.indptr
    return Network(indptr, whole.indices[: indptr[-1]], whole.weights[: indptr[-1]], strength, network.total)


def _append(whole: Network, rows: Network, at: int, team: Team) -> Offsets:
    """Copy the entries of `rows` into those of `whole`, from `at` on, and return where each row ends."""

    def copy(part: slice) -> None:
        whole.indices[at:][part], whole.weights[at:][part] = rows.indices[part], rows.weights[part]

    team.over_items(int(rows.indptr[-1]), copy)
    return rows.indptr[1:] + at


@kernel
def group(labels: Indices, count: int, vertices: Indices) -> tuple[Offsets, Indices]:
    """Sort `vertices` by label, stably. Return where each label's run starts, and the sorted vertices."""
    cursor = np.empty(count + 2, np.int64)
    for label in range(count + 2):
        cursor[label] = 0
    for label in labels:
        cursor[label + 2] += 1
    for label in range(count):
        cursor[label + 2] += cursor[label + 1]
    members = np.empty(labels.size, np.uint32)
    for vertex in vertices:
        slot = labels[vertex] + 1
        members[cursor[slot]] = vertex
        cursor[slot] += 1
    return cursor[: count + 1], members


@kernel
def renumber(labels: Indices, vertices: Indices) -> int:
    """Renumber labels below n from 0, in place, as they first occur along `vertices`. Return how many."""
    numbers = np.empty(labels.size, np.uint32)
    for label in range(labels.size):
        numbers[label] = labels.size
    count = 0
    for vertex in vertices:
        label = labels[vertex]
        if numbers[label] == labels.size:
            numbers[label] = count
            count += 1
    for vertex in range(labels.size):
        labels[vertex] = numbers[labels[vertex]]
    return count


@kernel
def fill_coarse_rows(
    network: Network,
    labels: Indices,
    starts: Offsets,
    members: Indices,
    first: int,
    ledger: Floats,
    coarse: Network,
) -> None:
    """Write a row of `coarse` for each run of `members`, the communities from `first` on.

    Its strengths and `ledger` start as zeros, and its entry arrays have a spare slot.
    """
    indptr, indices, weights, strength, _ = network
    touched = np.empty(len(ledger) + 1, np.uint32)
    entries = np.uint64(0)
    for community in range(starts.size - 1):
        count = 0
        for place in range(starts[community], starts[community + 1]):
            if labels.size > CACHED_VERTICES:
                look_ahead(indptr, indices, weights, strength, labels, ledger, members, place, members.size)
            vertex = members[place]
            count = gather(indptr, indices, weights, vertex, labels, ledger, touched, count)
            coarse.strength[community, 0] += strength[vertex, 0]
            coarse.strength[community, 1] += strength[vertex, 1]
        for slot in range(count):
            other = touched[slot]
            coarse.indices[entries] = other
            coarse.weights[entries] = ledger[other, LINK]
            ledger[other, LINK] = 0.0
            entries += np.uint64(other != first + community)
        coarse.indptr[community + 1] = entries
