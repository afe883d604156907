"""Random graphs with planted groups, whose true labels are known and so can be used to judge a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Indices
from cutset.core.errors import LimitError, ParameterError
from cutset.core.graph.graph import Graph
from cutset.core.runtime.machine import usable_memory
from cutset.core.runtime.seeds import random_state

MAX_PLANTED_SIZE = 500_000_000
"""The most vertices, and the most expected edges, of a generated graph."""

Positions = NDArray[np.int64]


class PlantedGraph(NamedTuple):
    graph: Graph
    labels: Positions
    """Each vertex's true group, aligned with `graph.ids`."""


class Wiring(NamedTuple):
    """A graph as a model draws it, before its vertices get their ids."""

    source: Indices
    target: Indices
    member: NDArray[np.integer[Any]]
    """Each vertex in order, once for every group that it is in."""
    group: Positions


class GraphModel(ABC):
    """What `generate` and `evaluate` need of a kind of random graph with planted groups."""

    vertices: int
    degree: float
    directed: bool = False

    if TYPE_CHECKING:
        # A model has one of these as a field, and derives the other.

        @property
        def mixing(self) -> float:
            """The share of the edges that leave their group."""

        @property
        def z_out(self) -> float:
            """How many of a vertex's edges leave its group, on average."""

    @property
    def edges(self) -> float:
        """The expected number of edges."""
        return self.vertices * self.degree / (1 if self.directed else 2)

    def sample(self, seed: int = 0) -> PlantedGraph:
        """Draw a graph, in time linear in its size. Ids are 0..n−1, in an order that hides the groups."""
        return self.sample_with_memberships(seed)[0]

    def sample_with_memberships(self, seed: int = 0) -> tuple[PlantedGraph, pa.Table]:
        """Return `sample(seed)`, and a row of `vertex` and `community` for each group that a vertex is in.

        The first of a vertex's groups is its label.
        """
        needed, memory = 60 * self.edges + 100 * self.vertices, usable_memory()
        if needed > memory:
            raise LimitError(
                f"this graph needs {needed / 1e9:,.1f} GB to draw, and there is {memory / 1e9:,.1f} GB"
            )
        random = np.random.default_rng(random_state(seed, "planted"))
        shuffled_id = random.permutation(self.vertices).astype(np.uint32)
        source, target, member, group = self._wire(random)
        source, target, member = (shuffled_id[vertices] for vertices in (source, target, member))
        # Two vertices that share two groups may have been joined in both.
        graph = Graph.from_positions(
            pa.array(np.arange(self.vertices)), source, target, directed=self.directed, duplicates="max"
        )
        order = np.argsort(member, kind="stable")
        member, group = member[order].astype(np.int64), group[order]
        labels = group[np.diff(member, prepend=-1) > 0]
        return PlantedGraph(graph, labels), pa.table({"vertex": member, "community": group})

    @abstractmethod
    def describe(self) -> str:
        """Return the settings other than the mixing, for a caption."""

    @abstractmethod
    def _wire(self, random: np.random.Generator) -> Wiring: ...

    def _check_size(self) -> None:
        if self.vertices > MAX_PLANTED_SIZE or self.edges > MAX_PLANTED_SIZE:
            raise LimitError(f"a generated graph can have at most {MAX_PLANTED_SIZE:,} vertices and edges")


@dataclass(frozen=True, kw_only=True)
class PlantedModel(GraphModel):
    """Equal groups, in which a vertex has `degree` edges on average and `z_out` of them leave its group.

    Each pair of vertices is joined independently. If `directed`, the counts are of arcs out of a vertex.
    The defaults are the benchmark of Danon, Duch, Díaz-Guilera and Arenas (2005).
    """

    vertices: int = 128
    groups: int = 4
    degree: float = 16.0
    z_out: float = 4.0
    directed: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.groups <= self.vertices:
            raise ParameterError(f"groups must be from 1 to the {self.vertices} vertices, not {self.groups}")
        if not (isfinite(self.degree) and self.degree >= 0):
            raise ParameterError(f"degree must be a number from 0, not {self.degree:g}")
        if not 0 <= self.z_out <= self.degree:
            raise ParameterError(f"z_out must be from 0 to the degree, {self.degree:g}, not {self.z_out:g}")
        self._check_size()
        for where, (neighbours, candidates) in zip(
            ("inside", "outside"), self._neighbours_and_candidates(), strict=True
        ):
            if neighbours > candidates * (1 + 1e-12):
                raise ParameterError(
                    f"a vertex cannot have {neighbours:g} neighbours {where} its group: "
                    f"there are only {candidates:g}"
                )

    @property
    def mixing(self) -> float:
        return self.z_out / self.degree if self.degree else 0.0

    def describe(self) -> str:
        degree = "out-degree" if self.directed else "degree"
        return f"{self.vertices:,} vertices in {self.groups:,} groups, mean {degree} {self.degree:g}"

    def _wire(self, random: np.random.Generator) -> Wiring:
        p_in, p_out = (
            neighbours / candidates if neighbours else 0.0
            for neighbours, candidates in self._neighbours_and_candidates()
        )
        vertex = np.arange(self.vertices)
        group = vertex * self.groups // self.vertices
        bounds = np.concatenate([[0], np.cumsum(np.bincount(group))])
        start, end = bounds[group], bounds[group + 1]
        # Each vertex is tried against the later vertices of its own group, and then of the later groups.
        spans = [(vertex + 1, end, p_in), (end, np.full_like(end, self.vertices), p_out)]
        if self.directed:
            spans += [(start, vertex, p_in), (np.zeros_like(start), start, p_out)]
        source, target = np.hstack([_random_edges(random, *span).astype(np.uint32) for span in spans])
        return Wiring(source, target, vertex, group)

    def _neighbours_and_candidates(self) -> list[tuple[float, float]]:
        """Return a vertex's mean number of neighbours and of possible neighbours: inside its group, then
        outside.
        """
        size, larger_groups = divmod(self.vertices, self.groups)
        others_in_group = size - 1 + larger_groups * (size + 1) / self.vertices
        return [
            (self.degree - self.z_out, others_in_group),
            (self.z_out, self.vertices - 1 - others_in_group),
        ]


def planted_partition(
    z_out: float, *, vertices: int = 128, groups: int = 4, degree: float = 16.0, seed: int = 0
) -> PlantedGraph:
    """Draw an undirected graph of `PlantedModel`: by default, the 128-vertex benchmark.

    >>> graph, labels = planted_partition(6, seed=1)
    """
    return PlantedModel(vertices=vertices, groups=groups, degree=degree, z_out=z_out).sample(seed)


def directed_blocks(
    mixing: float, *, vertices: int = 2000, groups: int = 2, degree: float = 20.0, seed: int = 0
) -> PlantedGraph:
    """Draw a directed graph of mean out-degree `degree`, with the share `mixing` of arcs between blocks."""
    z_out = mixing_to_z_out(mixing, degree)
    return PlantedModel(vertices=vertices, groups=groups, degree=degree, z_out=z_out, directed=True).sample(
        seed
    )


def mixing_to_z_out(mixing: float, degree: float) -> float:
    """Turn the share of edges that leave a group into their mean count per vertex."""
    if not 0 <= mixing <= 1:
        raise ParameterError(f"mixing must be a share from 0 to 1, not {mixing:g}")
    return mixing * degree


def _random_edges(
    random: np.random.Generator, start: Positions, end: Positions, probability: float
) -> Positions:
    """Join each vertex v to each of start[v]..end[v]−1 with this probability. Return sources and targets."""
    offsets = np.concatenate([[0], np.cumsum(end - start)])
    hits = _successes(random, int(offsets[-1]), min(probability, 1.0))
    source = np.repeat(np.arange(len(start)), np.diff(np.searchsorted(hits, offsets)))
    return np.stack([source, start[source] + hits - offsets[source]])


def _successes(random: np.random.Generator, trials: int, probability: float) -> Positions:
    """Return which of many independent trials succeed, by drawing the gaps between successes."""
    batches, last = [np.empty(0, np.int64)], -1
    while probability and last < trials - 1:
        gaps = random.geometric(probability, int((trials - last) * probability) + 8)
        # Any gap that goes past the last trial ends the draw, so capping it is safe, and avoids overflow.
        batches.append(last + np.cumsum(np.minimum(gaps, trials + 1)))
        last = int(batches[-1][-1])
    hits = np.concatenate(batches)
    return hits[hits < trials]
