"""Adding up a graph's edges by community, with their exact weights. Every score follows from these sums."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Floats, Indices
from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.graph_source import EdgeBlock, EdgeRange
from cutset.core.blocks.stages import GraphStages
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph, Kind
from cutset.core.graph.network import SIGNS, part_of_sign
from cutset.core.runtime.threads import ALONE, SHARE, Team, even_ranges

_MOST_RANGES = 16


@dataclass(frozen=True)
class Tally:
    """Per-community sums of edge weight, from which every score follows.

    An undirected edge between two communities counts half as leaving and half as entering each.
    A bipartite edge runs from its row to its column. In a signed graph, negative edges subtract.
    """

    internal: Floats
    leaving: Floats
    entering: Floats
    directed: bool = False
    by_sign: "tuple[Tally, Tally] | None" = None
    """In a signed graph, the tally of the positive edges, and that of the negative ones' absolute weights."""

    @classmethod
    def from_sums(cls, sums: Floats, kind: Kind) -> Self:
        """Make a tally of the sums over all of a graph's edges, each taken as an arc.

        There are three rows, as `_add_up` gives them, or in a signed graph three for each sign.
        """
        if len(sums) > 3:
            positive, negative = cls.from_sums(sums[:3], kind), cls.from_sums(sums[3:], kind)
            return replace(cls.from_sums(sums[:3] - sums[3:], kind), by_sign=(positive, negative))
        internal, leaving, entering = sums
        if kind == "undirected":
            leaving = entering = (leaving + entering) / 2
        return cls(internal, leaving, entering, kind == "directed")

    @property
    def cut(self) -> float:
        """The total weight of the edges between communities."""
        return float(self.leaving.sum())

    @property
    def total(self) -> float:
        """The absolute weight of all the edges, m."""
        if self.by_sign:
            return sum(part.total for part in self.by_sign)
        return float(self.internal.sum()) + self.cut

    @property
    def positive(self) -> "Tally":
        """The tally of the positive edges."""
        return self.by_sign[0] if self.by_sign else self

    def coverage(self) -> float | None:
        """Return the share of the positive weight that is inside communities; None if there is none."""
        total = self.positive.total
        return float(self.positive.internal.sum()) / total if total else None

    def modularity(self, resolution: float = 1.0) -> float | None:
        """Return Q in the graph's own form (Newman's, Leicht and Newman's, or Barber's); None if m = 0.

        In a signed graph each sign has its own null model (Gómez, Jensen and Arenas 2009).
        """
        total = self.total
        if not total:
            return None
        return float(self.internal.sum() / total - resolution * self._expected(total).sum())

    def modularity_terms(self) -> Floats:
        """Return what each community adds to Q at resolution 1; NaN if m = 0."""
        total = self.total or np.nan
        return self.internal / total - self._expected(total)

    def _expected(self, total: float) -> Floats:
        """Return the weight that the null model expects inside each community, as a share of `total`."""
        if self.by_sign:
            positive, negative = (
                part._expected(part.total or 1.0) * (part.total / total) for part in self.by_sign
            )
            return positive - negative
        return ((self.internal + self.leaving) / total) * ((self.internal + self.entering) / total)

    def volume(self) -> Floats:
        """Return each community's sum of degrees: of out-degrees in a directed graph, as in networkx.

        Only positive edges count, here and in `conductance`.
        """
        sums = self.positive
        outgoing = sums.internal + sums.leaving
        return outgoing if self.directed else outgoing + sums.internal + sums.entering

    def conductance(self) -> Floats:
        """Return each community's boundary over its volume, or over that of the rest if that is less.

        The boundary has the arcs in both directions. The answer is NaN where either volume is 0.
        """
        boundary, volume = self.positive.leaving + self.positive.entering, self.volume()
        # The rest is added up, not subtracted from the whole, which would cancel beside a giant community.
        rest = np.append(0, np.cumsum(volume[:-1])) + np.append(np.cumsum(volume[:0:-1])[::-1], 0)
        smaller = np.minimum(volume, rest)
        return np.asarray(boundary / np.where(smaller > 0, smaller, np.nan))


class _RowBlock(NamedTuple):
    rows: Csr
    first: int
    """The vertex of the first row."""


def tally(graph: Graph, labels: NDArray[np.integer[Any]], team: Team = ALONE) -> Tally:
    """Return the tally of a graph in memory. `labels` holds one number from 0 per vertex."""
    if labels.shape != (graph.order,) or labels.min() < 0:
        raise InputError(f"expected {graph.order} labels from 0, one per vertex")
    count = int(labels.max()) + 1
    own: Indices = np.require(labels, np.uint32, ["C", "W"])
    # Only the rows' side of a bipartite graph is walked, so that each edge is one arc.
    walked = graph.order if graph.row_vertices is None else graph.row_vertices
    indptr, mirrored = graph.adjacency.indptr[: walked + 1], graph.kind == "undirected"
    # The ranges do not depend on the team, and so neither does the order of the sums.
    parts = max(1, min(_MOST_RANGES, int(indptr[-1]) // (3 * SHARE), graph.order // count))
    blocks = [
        _RowBlock(graph.adjacency._replace(indptr=indptr[start : end + 1]), start)
        for start, end in even_ranges(indptr, parts)
    ]
    signed = graph.size.signed
    sums = reduce(
        np.add, team.map(lambda part: _add_up([blocks[part]], own, count, mirrored, signed), len(blocks))
    )
    if signed:
        sums[::3] += [np.bincount(own, part_of_sign(graph.loops, sign), count) for sign in SIGNS]
    else:
        sums[0] += np.bincount(own, graph.loops, count)
    return Tally.from_sums(sums, graph.kind)


def tally_shards(stages: GraphStages, labels: ArrayRef) -> list[ArrayFile]:
    """Add up each shard's edges in a task. `Tally.from_sums` takes `add_records` of the files."""
    return stages.map(_tally_shard, [(span, labels) for span in stages.spans(1)])


def add_records(task_io: TaskIO, files: Sequence[ArrayFile]) -> Floats:
    """Return a row with the sum of the files' first records, a row with that of their second, and so on."""
    sums = np.stack([task_io.load(record)[0] for record in files[0]])
    for file in files[1:]:
        for total, record in zip(sums, file, strict=True):
            total += task_io.load(record)[0]
    return sums


def _tally_shard(task_io: TaskIO, span: EdgeRange, stored_labels: ArrayRef) -> ArrayFile:
    (labels,) = task_io.load(stored_labels)
    blocks = (_as_rows(block) for block in task_io.edges(span) if len(block[0]))
    sums = _add_up(blocks, labels, int(labels.max()) + 1, False, span.graph.size.signed)
    return task_io.save([row] for row in sums)


def _as_rows(edges: EdgeBlock) -> _RowBlock:
    source, target, weights = edges
    indptr = np.append(0, np.cumsum(np.bincount(source - source[0])))
    # Arrays that were read from Parquet are read-only, for which the kernel would be compiled again.
    indices = np.require(target, requirements="W")
    values = np.empty(0) if weights is None else np.require(weights, requirements="W")
    return _RowBlock(Csr(indptr, indices, values), int(source[0]))


def _add_up(blocks: Iterable[_RowBlock], labels: Indices, count: int, mirrored: bool, signed: bool) -> Floats:
    """Return the weight inside, leaving and entering each community: three rows, or three for each sign.

    `mirrored` rows hold each edge twice.
    """
    from cutset.core.results.tally_kernel import tally_rows

    sums = np.zeros((1 + signed, 3, count))
    for rows, first in blocks:
        for place, sign in enumerate(SIGNS[: len(sums)]):
            tally_rows(_edges_of_sign(rows, sign) if signed else rows, first, labels, mirrored, sums[place])
    if mirrored:
        sums[:, 2] = sums[:, 1]
        sums /= 2
    return sums.reshape(-1, count)


def _edges_of_sign(rows: Csr, sign: int) -> Csr:
    """Return a block's rows with the weights of `part_of_sign`. The block may be part of larger arrays."""
    span = slice(rows.indptr[0], rows.indptr[-1])
    weights = rows.weights[span] if len(rows.weights) else np.ones(span.stop - span.start)
    return Csr(rows.indptr - span.start, rows.indices[span], part_of_sign(weights, sign))
