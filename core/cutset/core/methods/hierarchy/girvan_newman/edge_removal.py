"""Removing edges from a piece. How it is done depends only on the piece, never on who runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutset.core.dendrogram.tree import groups_after
from cutset.core.errors import LimitError
from cutset.core.executor import Stop
from cutset.core.graph.arrays import Floats, Indices, Offsets
from cutset.core.methods.hierarchy.girvan_newman.betweenness_kernels import (
    Links,
    count_paths,
    highest_edges,
    link,
    prune_trees,
)
from cutset.core.methods.hierarchy.girvan_newman.betweenness_update_kernels import Pairs, remove_highest
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import Piece
from cutset.core.runtime.seeds import random_state

_REMOVALS_PER_REPORT = 64


class Removals(NamedTuple):
    """Edges in the order of their removal, and the score that each had then."""

    edges: Offsets
    scores: Floats


@dataclass(frozen=True)
class Rules:
    samples: int | None
    seed: int
    table_vertices: int
    """The largest component for which the distances of all pairs are held."""

    def samples_in(self, piece: Piece) -> int | None:
        """Return how many sources stand for the piece, or None if its betweenness is exact."""
        return self.samples if self.samples and self.samples < piece.order and not piece.is_small else None


class Survey:
    """A piece with its hanging trees scored and folded away, and the sources to search the rest from."""

    def __init__(self, piece: Piece, rules: Rules) -> None:
        self.piece = piece
        self.pruned, self.mass = prune_trees(piece.source, piece.target, piece.component)
        self.core = np.flatnonzero(self.pruned == 0)
        self.sources: Indices = np.flatnonzero(self.mass).astype(np.uint32)
        self.shares: Floats = self.mass[self.sources]
        samples = rules.samples_in(piece)
        if samples is not None and samples < len(self.sources):
            random = np.random.default_rng(random_state(rules.seed, int(piece.edges[0]), len(piece.edges)))
            drawn = random.choice(piece.order, samples, replace=False)
            sources, times = np.unique(
                np.searchsorted(np.cumsum(self.mass), drawn, "right"), return_counts=True
            )
            self.sources, self.shares = sources.astype(np.uint32), np.asarray(times * (piece.order / samples))

    def search(self, stop: Stop, block: slice = slice(None)) -> Floats:
        """Return what a block of the sources adds to the betweenness of the core's edges."""
        piece = self.piece
        links = link(piece.order, piece.source[self.core], piece.target[self.core])
        return _count(
            links, self.mass, self.sources[block].copy(), self.shares[block].copy(), _pairs(0), stop
        )

    def choose(self, searched: Floats) -> Removals:
        """Return each component's next removal, as a place in the piece, given the core's betweenness."""
        piece = self.piece
        scores = self.pruned.copy()
        scores[self.core] = searched
        scores *= piece.costs
        places = highest_edges(scores, piece.component[piece.source], int(piece.component.max()) + 1)
        return Removals(places, scores[places])


def keeps_table(survey: Survey, rules: Rules) -> bool:
    """Whether updating betweenness is possible, and cheaper than computing it afresh."""
    piece = survey.piece
    return (
        not piece.is_small
        and rules.samples_in(piece) is None
        and piece.order <= min(rules.table_vertices, 16 * len(survey.sources))
    )


def remove_next(survey: Survey, rules: Rules, stop: Stop, report: Callable[[int], None]) -> Removals:
    """Return some of the piece's next removals, as places in it. `report` takes the count of edges left."""
    piece = survey.piece
    size = len(piece.edges)
    stop.check()
    if size == piece.order - 1 and not piece.component.any() and survey.pruned.max() == size:
        # A star stays a star, all of whose edges have the same betweenness.
        return Removals(np.arange(size), piece.costs * np.arange(size, 0, -1))
    if keeps_table(survey, rules):
        return _remove_with_table(piece, stop, report)
    return survey.choose(survey.search(stop))


def _remove_with_table(piece: Piece, stop: Stop, report: Callable[[int], None]) -> Removals:
    """Remove edges until half are gone or the component has fallen apart.

    Starting afresh then clears the round-off, shrinks the table, and lets the parts go to other workers.
    """
    size = len(piece.edges)
    links, pairs = link(piece.order, piece.source, piece.target), _pairs(piece.order)
    ones = np.ones(piece.order)
    betweenness = _count(links, ones, np.arange(piece.order, dtype=np.uint32), ones, pairs, stop)
    costs = piece.costs.copy()
    places, scores = np.empty(size // 2, np.int64), np.full(size // 2, np.nan)
    for done in range(0, len(places), _REMOVALS_PER_REPORT):
        report(size - done)
        part = slice(done, done + _REMOVALS_PER_REPORT)
        remove_highest(
            links,
            piece.source,
            piece.target,
            costs,
            pairs,
            betweenness,
            places[part],
            scores[part],
            stop.flag,
        )
        _check(scores[part], stop)
        left = costs > 0
        if (
            np.bincount(groups_after(piece.order, piece.source[left], piece.target[left])).max()
            < 0.6 * piece.order
        ):
            return Removals(places[: part.stop], scores[: part.stop])
    return Removals(places, scores)


def _pairs(order: int) -> Pairs:
    return Pairs(np.empty((order, order), np.uint16), np.empty((order, order)))


def _count(links: Links, mass: Floats, sources: Indices, shares: Floats, pairs: Pairs, stop: Stop) -> Floats:
    betweenness = count_paths(links, mass, sources, shares, *pairs, stop.flag)
    _check(betweenness, stop)
    return betweenness


def _check(values: Floats, stop: Stop) -> None:
    stop.check()
    if not np.isfinite(values).all():
        raise LimitError(
            "girvan-newman cannot count over 1e308 shortest paths between two vertices; use leiden"
        )
