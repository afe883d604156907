"""Finding the vertices with more than `max_degree` neighbours, from rows that need not fit in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.errors import InputError
from cutset.io.read.draft import Draft
from cutset.io.text.messages import counted, listed

Mask = NDArray[np.bool_]
Pairs = NDArray[np.uint64]


def find_hubs(draft: Draft, max_degree: int) -> Mask:
    """Return which vertices are hubs, and report them. Direction, loops and repeats do not count."""
    rows = np.zeros(len(draft.ids), np.int64)
    for source, target in _links(draft):
        np.add.at(rows, source, 1)
        np.add.at(rows, target, 1)
    hubs, undecided = np.zeros(len(rows), bool), rows > max_degree
    while undecided.any():
        undecided &= ~_count_neighbours(draft, undecided.copy(), hubs, max_degree)
    if hubs.any():
        _report(draft, hubs, rows, max_degree)
    return hubs


def _links(draft: Draft) -> Iterator[tuple[Indices, Indices]]:
    for source, target, weights in draft.row_blocks():
        linked = source != target if weights is None else (source != target) & (weights != 0)
        yield (source, target) if linked.all() else (source[linked], target[linked])


def _count_neighbours(draft: Draft, watched: Mask, hubs: Mask, max_degree: int) -> Mask:
    """Mark the hubs among the `watched` vertices, in one pass. Return the vertices that it decided.

    A vertex's pairs are let go once it is known to be a hub. If too many are still held, the last
    vertices are left for another pass.
    """
    held, pending = np.empty(0, np.uint64), list[Pairs]()

    def merged() -> Pairs:
        pairs = np.concatenate([held, *pending])
        pending.clear()
        pairs.sort()
        pairs = pairs[np.concatenate([[True], pairs[1:] != pairs[:-1]])[: len(pairs)]]
        owners = (pairs >> np.uint64(32)).astype(np.uint32)
        found = owners[max_degree:][owners[max_degree:] == owners[:-max_degree]]
        hubs[found], watched[found] = True, False
        if len(rest := owners[watched[owners]]) > draft.spare_pairs:
            watched[rest[draft.spare_pairs] + 1 :] = False
        return np.asarray(pairs[watched[owners]])

    for ends in _links(draft):
        for own, other in (ends, ends[::-1]):
            chosen = np.flatnonzero(watched[own])
            pending.append(own.take(chosen).astype(np.uint64) << np.uint64(32) | other.take(chosen))
        if sum(map(len, pending)) > len(held):
            held = merged()
    merged()
    return watched | hubs


def _report(draft: Draft, hubs: Mask, rows: NDArray[np.int64], max_degree: int) -> None:
    dropped = sum(
        int(np.count_nonzero(hubs[source] | hubs[target])) for source, target, _ in draft.row_blocks()
    )
    if dropped == draft.rows:
        raise InputError(
            f"no row is left: all touch a vertex with over {counted(max_degree, 'neighbour')}; "
            "raise --max-degree"
        )
    places = np.flatnonzero(hubs)
    names = draft.ids.take(places[np.argsort(-rows[places], kind="stable")]).to_pylist()
    draft.report_fields |= {"hubs": len(places), "hub_rows": dropped}
    draft.notes.append(
        f"{counted(len(places), 'vertex', 'vertices')} with over {counted(max_degree, 'neighbour')} dropped, "
        f"with {counted(dropped, 'row')}: {listed(names)}"
    )
