"""Linkage on the dot products of sparse rows, without ever holding the matrix of all products.

That matrix has an entry for each pair of vertices with a common neighbour, so one hub can make it dense.
Each kernel here runs until it has made `until` merges, or has finished, and can be called again.
Every value, and every product of two, must be above 0.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.graph.arrays import Csr, Flags, Floats, Indices, Offsets
from cutset.core.methods.hierarchy.agglomerative.nearest_neighbour_chain import (
    MERGED,
    NONE,
    Chain,
    advance,
    next_group,
)
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel


class Sums(NamedTuple):
    """Each group's sum of rows, as a list of entries. The columns shrink as groups merge."""

    head: Offsets
    tail: Offsets
    following: Offsets
    column_ends: Offsets


class Minima(NamedTuple):
    """For groups of `threshold` rows or more: their least product with each row, where none is 0."""

    start: Offsets
    """Where a group's products begin, or −1. The extra place at the end is the first free one."""
    end: Offsets
    pending: Indices
    """The group's last row that its products account for."""
    rows: Indices
    values: Floats
    threshold: int


class Forest(NamedTuple):
    """Prim's algorithm. Each row outside the forest has its best product with a row inside."""

    best: Floats
    """−1 once the row is inside."""
    partner: Indices
    winners: Indices
    """A tournament over `best`: row r is the leaf n + r, and node 1 is the overall winner."""


@inline
def multiply(rows: Csr, columns: Csr, row: int, products: Floats, touched: Indices) -> int:
    """Add a row's products with all rows to zeroed `products`. List those rows, and return their count."""
    count = np.uint64(0)
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        column, value = rows.indices[entry], rows.weights[entry]
        for cell in range(np.uint64(columns.indptr[column]), np.uint64(columns.indptr[column + 1])):
            touched[count] = other = columns.indices[cell]
            count += np.uint64(products[other] == 0)
            products[other] += value * columns.weights[cell]
    return np.int64(count)  # type: ignore[return-value]


@kernel
def best_products(rows: Csr, columns: Csr, chosen: Offsets, flag: Flags) -> Floats:
    """Return each chosen row's greatest product with another row."""
    order = rows.indptr.size - 1
    products, touched = np.zeros(order, np.float64), np.empty(order + 1, np.uint32)
    best = np.zeros(chosen.size, np.float64)
    for place in range(chosen.size):
        if stopped(flag):
            break
        for other in touched[: multiply(rows, columns, chosen[place], products, touched)]:
            if other != chosen[place]:
                best[place] = max(best[place], products[other])
            products[other] = 0.0
    return best


@kernel
def link_average(chain: Chain, rows: Csr, columns: Csr, sums: Sums, until: int, flag: Flags) -> None:
    """Merge by mean product, which is the product of the groups' sums over that of their sizes.

    Overwrites the values of `rows`, and `columns`.
    """
    owner, size = chain.owner, chain.size
    head, tail, following, ends = sums
    starts, members, values = columns
    products, touched = np.zeros(owner.size, np.float64), np.empty(owner.size + 1, np.uint32)
    total = np.zeros(ends.size, np.float64)
    while chain.counters[MERGED] < until and not stopped(flag):
        group = next_group(chain)
        if group < 0:
            return
        entry = head[group]
        while entry >= 0:
            total[rows.indices[entry]] += rows.weights[entry]
            entry = following[entry]
        # Walk the list again, leaving one entry per column that another group also has.
        count, entry, head[group], tail[group] = np.uint64(0), head[group], -1, -1
        while entry >= 0:
            column = rows.indices[entry]
            value, total[column] = total[column], 0.0
            cell, end = np.uint64(starts[column]), np.uint64(ends[column] if value else 0)
            while cell < end:
                other = owner[members[cell]]
                if other == group:
                    end -= np.uint64(1)
                    members[cell], values[cell] = members[end], values[end]
                else:
                    touched[count] = other
                    count += np.uint64(products[other] == 0)
                    products[other] += value * values[cell]
                    cell += np.uint64(1)
            if end > np.uint64(starts[column]):
                members[end], values[end], ends[column] = group, value, np.int64(end) + 1
                rows.weights[entry] = value
                _append(head, tail, following, group, entry)
                tail[group] = entry
            entry = following[entry]
        if tail[group] >= 0:
            following[tail[group]] = -1
        nearest, best = -1, 0.0
        for other in touched[:count]:
            mean, products[other] = products[other] / size[other], 0.0
            if mean > best or (mean == best and other < nearest):
                nearest, best = other, mean
        if advance(chain, nearest, best / size[group]):
            kept, gone = chain.first[chain.counters[MERGED] - 1], chain.second[chain.counters[MERGED] - 1]
            if head[gone] >= 0:
                _append(head, tail, following, kept, head[gone])
                tail[kept] = tail[gone]


@inline
def _append(head: Offsets, tail: Offsets, following: Offsets, group: int, entry: int) -> None:
    if tail[group] < 0:
        head[group] = entry
    else:
        following[tail[group]] = entry


@kernel
def link_complete(chain: Chain, rows: Csr, columns: Csr, minima: Minima, until: int, flag: Flags) -> None:
    """Merge by least product, for as long as that is above 0. Every size must start at 1."""
    owner, size = chain.owner, chain.size
    start, end, pending, others, values, threshold = minima
    order = owner.size
    products, touched = np.zeros(order, np.float64), np.empty(order + 1, np.uint32)
    reached = np.zeros(order, np.int64)
    while chain.counters[MERGED] < until:
        group = next_group(chain)
        if group < 0:
            return
        is_new = start[group] < 0
        low = start[order] if is_new else start[group]
        high = low if is_new else end[group]
        row = np.uint32(group) if is_new else chain.following[pending[group]]
        while row != NONE and (high > low or row == group):
            if stopped(flag):
                return
            count = multiply(rows, columns, row, products, touched)  # type: ignore[arg-type]
            if row == group:
                for other in touched[:count]:
                    others[high], values[high] = other, products[other]
                    high += 1
            else:
                listed, high = high, low
                for place in range(low, listed):
                    others[high], values[high] = others[place], min(values[place], products[others[place]])
                    high += values[high] > 0
            for other in touched[:count]:
                products[other] = 0.0
            row = chain.following[row]
        if size[group] >= threshold:
            start[group], end[group], pending[group] = low, high, chain.last[group]
            start[order] = max(start[order], high)
        # Another group is within reach only if every one of its rows is.
        nearest, best = -1, 0.0
        for place in range(low, high):
            other = owner[others[place]]
            products[other] = min(products[other], values[place]) if reached[other] else values[place]
            reached[other] += 1
            is_better = products[other] > best or (products[other] == best and other < nearest)
            if is_better and reached[other] == size[other] and other != group:
                nearest, best = other, products[other]
        for place in range(low, high):
            products[owner[others[place]]], reached[owner[others[place]]] = 0.0, 0
        advance(chain, nearest, best)


@kernel
def link_single(forest: Forest, rows: Csr, columns: Csr, found: Floats, steps: int, flag: Flags) -> None:
    """Add `steps` rows to a maximum spanning forest. `found` gets each one's product with its partner."""
    best, partner, winners = forest
    order = best.size
    products, touched = np.zeros(order, np.float64), np.empty(order + 1, np.uint32)
    for _ in range(steps):
        if stopped(flag):
            return
        row = winners[1]
        found[row], best[row] = best[row], -1.0
        node = (order + row) // 2
        while node:
            left, right = winners[2 * node], winners[2 * node + 1]
            winners[node] = left if best[left] >= best[right] else right
            node //= 2
        for other in touched[: multiply(rows, columns, row, products, touched)]:
            if 0 <= best[other] < products[other]:
                best[other], partner[other] = products[other], row
                node = (order + other) // 2
                while node and (winners[node] == other or best[winners[node]] < best[other]):
                    winners[node] = other
                    node //= 2
            products[other] = 0.0
