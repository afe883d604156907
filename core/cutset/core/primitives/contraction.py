"""Contraction: each community becomes one vertex. `coarse_labels[labels]` is its inverse."""

from collections.abc import Callable
from typing import cast

import numpy as np
from numba import njit

from cutset.core.arrays import Csr32, Floats, Indices, Network, Offsets, Weights, singletons
from cutset.core.objectives.gains import LINK, community_strengths
from cutset.core.primitives.neighbour_communities import CACHED_VERTICES, prefetch_visits, sum_links
from cutset.core.runtime.jit import kernel
from cutset.core.runtime.threads import ALONE, Team, even_ranges


def contract(network: Network, labels: Indices, count: int, team: Team = ALONE) -> Network:
    """Return the network of the communities 0..count−1."""
    rows = contract_rows(network.rows, labels, count, team)
    strength = community_strengths(network.strength, labels, count)
    return Network(*rows, strength, network.total, network.null_total)


def restrict(labels: Indices, clusters: Indices, count: int) -> Indices:
    """Return the label of each of the clusters 0..count−1, whose members must all have the same one."""
    coarse_labels = np.empty(count, np.uint32)
    coarse_labels[clusters] = labels
    return coarse_labels


def contract_rows(rows: Csr32, labels: Indices, count: int, team: Team = ALONE) -> Csr32:
    """Return the symmetric rows among the communities 0..count−1, without loops."""
    starts, members = group_by_label(labels, count, singletons(len(labels)))
    ranges = even_ranges(starts, team.worth(len(rows.indices)))
    whole, *later = team.map(
        lambda number: contract_range(*rows, labels, starts, members, *ranges[number]), len(ranges)
    )
    ends = [whole.indptr]
    for following in later:
        ends.append(_append(whole, following, ends[-1][-1], team))
    indptr = np.concatenate(ends) if later else whole.indptr
    return Csr32(indptr, whole.indices[: indptr[-1]], whole.weights[: indptr[-1]])


def contract_range(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    labels: Indices,
    starts: Offsets,
    members: Indices,
    first: int,
    end: int,
) -> Csr32:
    """Return the rows of the communities first..end−1, which `group_by_label` has listed.

    The arrays of entries are not trimmed: they are long enough for the rows of all the communities.
    """
    count = starts.size - 1
    # Pages past the last entry written are never touched, so the generous capacity costs no memory.
    capacity = min(indices.size, count * count) + 1
    coarse = Csr32(
        np.zeros(end - first + 1, np.int64), np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
    )
    _fill_coarse_rows(indptr, indices, weights, labels, starts, members, first, np.zeros((count, 1)), coarse)
    return coarse


contract_range_in_kernel = cast(Callable[..., Csr32], njit(inline="always")(contract_range))
"""The same function for kernels to call. Python calls the plain one, as only NumPy asks for huge pages."""


def _append(whole: Csr32, rows: Csr32, at: int, team: Team) -> Offsets:
    """Copy the entries of `rows` into those of `whole`, from `at` on, and return where each row ends."""

    def copy(span: slice) -> None:
        whole.indices[at:][span], whole.weights[at:][span] = rows.indices[span], rows.weights[span]

    team.over_items(int(rows.indptr[-1]), copy)
    return rows.indptr[1:] + at


@kernel
def group_by_label(labels: Indices, count: int, vertices: Indices) -> tuple[Offsets, Indices]:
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
def _fill_coarse_rows(
    indptr: Offsets,
    indices: Indices,
    weights: Weights,
    labels: Indices,
    starts: Offsets,
    members: Indices,
    first: int,
    links: Floats,
    coarse: Csr32,
) -> None:
    """Fill the rows of `coarse`, which are those of the communities from `first` on.

    `links` starts as zeros, and the arrays of entries have a spare slot.
    """
    touched = np.empty(len(links) + 1, np.uint32)
    entries = np.uint64(0)
    for row in range(coarse.indptr.size - 1):
        community, count = first + row, 0
        for place in range(starts[community], starts[community + 1]):
            if labels.size > CACHED_VERTICES:
                prefetch_visits(indptr, indices, weights, labels, links, members, place, members.size)
            vertex = members[place]
            count = sum_links(indptr, indices, weights, vertex, labels, links, touched, np.int64(count))
        for slot in range(count):
            other = touched[slot]
            coarse.indices[entries] = other
            coarse.weights[entries] = links[other, LINK]
            links[other, LINK] = 0.0
            entries += np.uint64(other != community)
        coarse.indptr[row + 1] = entries
