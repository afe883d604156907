"""Linkage on the distances of all pairs. Unlike SciPy's, it can be stopped, and needs no second copy."""

import numpy as np

from cutset.core.arrays import Csr, Flags, Floats
from cutset.core.methods.hierarchy.agglomerative.cosine_kernels import row_products
from cutset.core.methods.hierarchy.agglomerative.nearest_neighbour_chain import (
    FINISHED,
    MERGED,
    NeighbourChain,
    advance,
    next_group,
)
from cutset.core.runtime.intrinsics import prefetch, stopped
from cutset.core.runtime.jit import inline, kernel

AVERAGE, SINGLE, COMPLETE = 0, 1, 2
_PREFETCH_DISTANCE = 24


@inline
def _cell(order: int, one: int, other: int) -> np.uint64:
    """Return a pair's position in the condensed matrix, which lists the upper triangle row by row."""
    low, high = min(one, other), max(one, other)
    return np.uint64((low * (2 * order - 3 - low) >> 1) + high - 1)


@kernel
def fill_distances(rows: Csr, columns: Csr, terms: Floats, euclidean: bool, flag: Flags) -> Floats:
    """Return √(tᵢ + tⱼ − 2 xᵢ·xⱼ) if `euclidean`, and otherwise 1 + tᵢtⱼ − xᵢ·xⱼ, for the `terms` t."""
    order = terms.size
    distances = np.empty(order * (order - 1) // 2, np.float64)
    products, touched = np.zeros(order, np.float64), np.empty(order + 1, np.uint32)
    for row in range(order):
        if stopped(flag):
            break
        count = row_products(rows, columns, row, products, touched)
        cell, own = _cell(order, row, row + 1), terms[row]
        for other in range(row + 1, order):
            if euclidean:
                distances[cell] = np.sqrt(max(own + terms[other] - 2 * products[other], 0.0))
            else:
                distances[cell] = max(1 + own * terms[other] - products[other], 0.0)
            cell += np.uint64(1)
        for position in range(count):
            products[touched[position]] = 0.0
    return distances


@kernel
def link_dense(chain: NeighbourChain, distances: Floats, linkage: int, until: int, flag: Flags) -> None:
    """Merge the nearest groups until there are `until` merges. A similarity is a distance negated."""
    order = chain.size.size
    live, count = np.zeros(order + _PREFETCH_DISTANCE, np.int64), 0
    for group in range(order):
        live[count] = group
        count += chain.state[group] != FINISHED
    while chain.counters[MERGED] < until and not stopped(flag):
        group = next_group(chain)
        if group < 0:
            return
        nearest, least = -1, np.inf
        for position in range(count):
            prefetch(distances, _cell(order, group, live[position + _PREFETCH_DISTANCE]))
            if live[position] != group and distances[_cell(order, group, live[position])] < least:
                nearest, least = live[position], distances[_cell(order, group, live[position])]
        if advance(chain, nearest, -least):
            merge = chain.counters[MERGED] - 1
            kept, absorbed = chain.first[merge], chain.second[merge]
            share = chain.size[absorbed] / chain.size[kept]
            listed, count = count, 0
            for position in range(listed):
                live[count] = other = live[position]
                count += other != absorbed
                if other != kept and other != absorbed:
                    cell, theirs = _cell(order, kept, other), distances[_cell(order, absorbed, other)]
                    if linkage == AVERAGE:
                        distances[cell] += share * (theirs - distances[cell])
                    elif (theirs < distances[cell]) == (linkage == SINGLE):
                        distances[cell] = theirs
