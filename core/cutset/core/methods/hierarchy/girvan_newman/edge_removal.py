"""Choosing the next edges to remove from a subgraph. The choice never depends on which task makes it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.dendrogram.tree import groups_after
from cutset.core.errors import LimitError
from cutset.core.executor import Stop
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import (
    EditableRows,
    edge_betweenness,
    editable_rows,
    highest_edges,
    prune_trees,
)
from cutset.core.methods.hierarchy.girvan_newman.betweenness_update_kernels import PathTable, remove_highest
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import Subgraph
from cutset.core.methods.hierarchy.params import TABLE_VERTICES
from cutset.core.runtime.seeds import random_state

_REMOVALS_PER_REPORT = 64


class Removals(NamedTuple):
    """Edges in the order of their removal, and the score that each had then."""

    edges: Offsets
    scores: Floats


class Sampling(NamedTuple):
    """How many sources estimate the betweenness, or None if it is exact, and the seed that draws them."""

    samples: int | None
    seed: int


class BetweennessSearch:
    """The betweenness of a subgraph's edges, set up so that blocks of sources can be searched apart.

    Trees that hang from the subgraph are scored directly and pruned. `core` lists the edges that are left,
    and `sources` the vertices to search them from, each of which counts `source_weights` times.
    """

    def __init__(self, subgraph: Subgraph, sampling: Sampling) -> None:
        self.subgraph = subgraph
        self.pruned, self.multiplicity = prune_trees(subgraph.source, subgraph.target, subgraph.component)
        self.core = np.flatnonzero(self.pruned == 0)
        self.sources: Indices = np.flatnonzero(self.multiplicity).astype(np.uint32)
        self.source_weights: Floats = self.multiplicity[self.sources]
        samples = sampling.samples or subgraph.order
        table_fits = subgraph.order <= min(TABLE_VERTICES, 16 * len(self.sources))
        self.updates_table = table_fits and samples >= subgraph.order and not subgraph.is_small
        """Whether updating a table of shortest paths is possible, and cheaper than searching afresh."""
        if samples < len(self.sources) and not subgraph.is_small:
            state = random_state(sampling.seed, int(subgraph.edges[0]), len(subgraph.edges))
            drawn = np.random.default_rng(state).choice(subgraph.order, samples, replace=False)
            # A vertex that was pruned is represented by the vertex that it was folded into.
            representatives = np.searchsorted(np.cumsum(self.multiplicity), drawn, "right")
            sources, times = np.unique(representatives, return_counts=True)
            self.sources = sources.astype(np.uint32)
            self.source_weights = np.asarray(times * (subgraph.order / samples))

    def betweenness(self, stop: Stop, block: slice = slice(None)) -> Floats:
        """Return what a block of the sources adds to the betweenness of the core's edges."""
        subgraph = self.subgraph
        rows = editable_rows(subgraph.order, subgraph.source[self.core], subgraph.target[self.core])
        sources, weights = self.sources[block].copy(), self.source_weights[block].copy()
        return _betweenness(rows, self.multiplicity, sources, weights, _empty_table(0), stop)

    def next_removals(self, core_betweenness: Floats) -> Removals:
        """Return each component's next removal, as a position in the subgraph."""
        subgraph = self.subgraph
        scores = self.pruned.copy()
        scores[self.core] = core_betweenness
        scores *= subgraph.inverse_weights
        components = int(subgraph.component.max()) + 1
        positions = highest_edges(scores, subgraph.component[subgraph.source], components)
        return Removals(positions, scores[positions])


def remove_next(search: BetweennessSearch, stop: Stop, report: Callable[[int], None]) -> Removals:
    """Return some of the subgraph's next removals, as positions in it.

    `report` is called with the number of edges that are left.
    """
    blocks, left = [], len(search.subgraph.edges)
    for block in removal_blocks(search, stop):
        blocks.append(block)
        report(left := left - len(block.edges))
    return concatenate(blocks)


def removal_blocks(search: BetweennessSearch, stop: Stop) -> Iterator[Removals]:
    """Yield what `remove_next` returns, a few removals at a time as they are found."""
    subgraph = search.subgraph
    size = len(subgraph.edges)
    stop.check()
    if size == subgraph.order - 1 and not subgraph.component.any() and search.pruned.max() == size:
        # A star stays a star, all of whose edges have the same betweenness.
        yield Removals(np.arange(size), subgraph.inverse_weights * np.arange(size, 0, -1))
    elif search.updates_table:
        yield from _remove_with_table(subgraph, stop)
    else:
        yield search.next_removals(search.betweenness(stop))


def concatenate(lists: list[Removals]) -> Removals:
    if len(lists) == 1:
        return lists[0]
    return Removals(*(np.concatenate(arrays) for arrays in zip(*lists, strict=True)))


def _remove_with_table(subgraph: Subgraph, stop: Stop) -> Iterator[Removals]:
    """Remove edges until half are gone or the component has fallen apart.

    Starting afresh then clears the round-off, shrinks the table, and lets other workers take the components.
    """
    size = len(subgraph.edges)
    rows = editable_rows(subgraph.order, subgraph.source, subgraph.target)
    table = _empty_table(subgraph.order)
    ones = np.ones(subgraph.order)
    betweenness = _betweenness(rows, ones, np.arange(subgraph.order, dtype=np.uint32), ones, table, stop)
    inverse_weights = subgraph.inverse_weights.copy()
    positions, scores = np.empty(size // 2, np.int64), np.full(size // 2, np.nan)
    for done in range(0, len(positions), _REMOVALS_PER_REPORT):
        steps = slice(done, done + _REMOVALS_PER_REPORT)
        remove_highest(
            rows,
            subgraph.source,
            subgraph.target,
            inverse_weights,
            table,
            betweenness,
            positions[steps],
            scores[steps],
            stop.flag,
        )
        _check_finite(scores[steps], stop)
        yield Removals(positions[steps], scores[steps])
        left = inverse_weights > 0
        component = groups_after(subgraph.order, subgraph.source[left], subgraph.target[left])
        if np.bincount(component).max() < 0.6 * subgraph.order:
            return


def _empty_table(order: int) -> PathTable:
    return PathTable(np.empty((order, order), np.uint16), np.empty((order, order)))


def _betweenness(
    rows: EditableRows,
    multiplicity: Floats,
    sources: Indices,
    source_weights: Floats,
    table: PathTable,
    stop: Stop,
) -> Floats:
    betweenness = edge_betweenness(rows, multiplicity, sources, source_weights, *table, stop.flag)
    _check_finite(betweenness, stop)
    return betweenness


def _check_finite(values: Floats, stop: Stop) -> None:
    stop.check()
    if not np.isfinite(values).all():
        raise LimitError(
            "girvan-newman cannot count over 1e308 shortest paths between two vertices; use leiden"
        )
