"""Linkage on the dot products of sparse rows, without ever holding the matrix of all products.

That matrix has an entry for each pair of vertices with a common neighbour, so one hub can make it dense.
Each kernel here runs until it has made `until` merges, or has finished, and can be called again.
Every value, and every product of two, must be above 0.
"""

from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Csr, Flags, Floats, Indices, Offsets
from cutset.core.methods.hierarchy.agglomerative.nearest_neighbour_chain import (
    MERGED,
    NONE,
    NeighbourChain,
    advance,
    next_group,
)
from cutset.core.runtime.intrinsics import stopped
from cutset.core.runtime.jit import inline, kernel


class GroupSums(NamedTuple):
    """The sum of each group's rows, as a linked list of entries. The columns get shorter as groups merge."""

    head: Offsets
    tail: Offsets
    next_entry: Offsets
    column_ends: Offsets


class MinimumProducts(NamedTuple):
    """A cache for complete linkage: a group's least product with each other row, where that is above 0.

    It is kept only for groups of at least `threshold` rows, which bounds its memory.
    """

    start: Offsets
    """Where a group's products begin, or −1. An extra item at the end is the first free position."""
    end: Offsets
    last_counted: Indices
    """The last of the group's rows that its cached products take into account."""
    rows: Indices
    values: Floats
    threshold: int


class PrimForest(NamedTuple):
    """The state of Prim's algorithm. Each row outside the forest has its best product with a row inside."""

    best: Floats
    """That product, or −1 once the row is inside."""
    partner: Indices
    """The row inside that gives that product."""
    winners: Indices
    """A tournament over `best`: row r is the leaf n + r, and node 1 is the overall winner."""


@inline
def row_products(rows: Csr, columns: Csr, row: int, products: Floats, touched: Indices) -> int:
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
    for position in range(chosen.size):
        if stopped(flag):
            break
        for other in touched[: row_products(rows, columns, chosen[position], products, touched)]:
            if other != chosen[position]:
                best[position] = max(best[position], products[other])
            products[other] = 0.0
    return best


@kernel
def link_average(
    chain: NeighbourChain, rows: Csr, columns: Csr, sums: GroupSums, until: int, flag: Flags
) -> None:
    """Merge by mean product, which is the product of two groups' sums divided by that of their sizes.

    It overwrites `columns` and the values of `rows`.
    """
    group_of, size = chain.group_of, chain.size
    head, tail, next_entry, ends = sums
    starts, members, values = columns
    products, touched = np.zeros(group_of.size, np.float64), np.empty(group_of.size + 1, np.uint32)
    total = np.zeros(ends.size, np.float64)
    while chain.counters[MERGED] < until and not stopped(flag):
        group = next_group(chain)
        if group < 0:
            return
        entry = head[group]
        while entry >= 0:
            total[rows.indices[entry]] += rows.weights[entry]
            entry = next_entry[entry]
        # Walk the list again, leaving one entry per column that another group also has.
        count, entry, head[group], tail[group] = np.uint64(0), head[group], -1, -1
        while entry >= 0:
            column = rows.indices[entry]
            value, total[column] = total[column], 0.0
            cell, end = np.uint64(starts[column]), np.uint64(ends[column] if value else 0)
            while cell < end:
                other = group_of[members[cell]]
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
                _append(head, tail, next_entry, group, entry)
                tail[group] = entry
            entry = next_entry[entry]
        if tail[group] >= 0:
            next_entry[tail[group]] = -1
        nearest, best = -1, 0.0
        for other in touched[:count]:
            mean, products[other] = products[other] / size[other], 0.0
            if mean > best or (mean == best and other < nearest):
                nearest, best = other, mean
        if advance(chain, nearest, best / size[group]):
            kept, absorbed = chain.first[chain.counters[MERGED] - 1], chain.second[chain.counters[MERGED] - 1]
            if head[absorbed] >= 0:
                _append(head, tail, next_entry, kept, head[absorbed])
                tail[kept] = tail[absorbed]


@inline
def _append(head: Offsets, tail: Offsets, next_entry: Offsets, group: int, entry: int) -> None:
    if tail[group] < 0:
        head[group] = entry
    else:
        next_entry[tail[group]] = entry


@kernel
def link_complete(
    chain: NeighbourChain, rows: Csr, columns: Csr, minima: MinimumProducts, until: int, flag: Flags
) -> None:
    """Merge by least product, for as long as that is above 0. Every size must start at 1."""
    group_of, size = chain.group_of, chain.size
    start, end, last_counted, others, values, threshold = minima
    order = group_of.size
    products, touched = np.zeros(order, np.float64), np.empty(order + 1, np.uint32)
    reached = np.zeros(order, np.int64)
    while chain.counters[MERGED] < until:
        group = next_group(chain)
        if group < 0:
            return
        is_new = start[group] < 0
        low = start[order] if is_new else start[group]
        high = low if is_new else end[group]
        row = np.uint32(group) if is_new else chain.next_row[last_counted[group]]
        while row != NONE and (high > low or row == group):
            if stopped(flag):
                return
            count = row_products(rows, columns, row, products, touched)  # type: ignore[arg-type]
            if row == group:
                for other in touched[:count]:
                    others[high], values[high] = other, products[other]
                    high += 1
            else:
                listed, high = high, low
                for position in range(low, listed):
                    other = others[position]
                    others[high], values[high] = other, min(values[position], products[other])
                    high += values[high] > 0
            for other in touched[:count]:
                products[other] = 0.0
            row = chain.next_row[row]
        if size[group] >= threshold:
            start[group], end[group], last_counted[group] = low, high, chain.last[group]
            start[order] = max(start[order], high)
        # The least product with another group is above 0 only if that with each of its rows is.
        nearest, best = -1, 0.0
        for position in range(low, high):
            other = group_of[others[position]]
            products[other] = min(products[other], values[position]) if reached[other] else values[position]
            reached[other] += 1
            is_better = products[other] > best or (products[other] == best and other < nearest)
            if is_better and reached[other] == size[other] and other != group:
                nearest, best = other, products[other]
        for position in range(low, high):
            products[group_of[others[position]]], reached[group_of[others[position]]] = 0.0, 0
        advance(chain, nearest, best)


@kernel
def link_single(forest: PrimForest, rows: Csr, columns: Csr, found: Floats, steps: int, flag: Flags) -> None:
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
        for other in touched[: row_products(rows, columns, row, products, touched)]:
            if 0 <= best[other] < products[other]:
                best[other], partner[other] = products[other], row
                node = (order + other) // 2
                while node and (winners[node] == other or best[winners[node]] < best[other]):
                    winners[node] = other
                    node //= 2
            products[other] = 0.0
