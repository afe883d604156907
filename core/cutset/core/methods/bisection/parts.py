"""The parts of a graph that bisection works on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cutset.core.executor import Context
from cutset.core.graph.arrays import Floats, Indices, Network
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.bisection.params import TASK_EDGES
from cutset.core.primitives.heaps import fill_lightest_parts
from cutset.core.primitives.subnetworks import induced_subnetwork
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.seeds import random_state

_AMPLE_EDGES = 200_000
"""On a cluster, a task on fewer spends a noticeable share of its time on the way there and back."""


class Block(NamedTuple):
    """A part as it travels between the driver and tasks."""

    start: int
    """Its first place in the vertex order. A part's sides share out its run of places."""
    vertices: Indices

    @property
    def place(self) -> tuple[int, int]:
        """What tells it from every other part of the job, whichever task comes to it."""
        return self.start, len(self.vertices)


@dataclass(frozen=True)
class Part:
    """Some vertices of the graph, with the edges among them."""

    context: Context
    seed: int
    start: int
    vertices: Indices
    """Their positions in the graph, ascending unless `Plan.local_order`. `network` keeps this order."""
    network: Network
    """Its strengths and its total are still the whole graph's."""
    scratch: Indices
    """A zero per vertex of the graph, shared by the parts of one task."""

    @cached_property
    def is_component(self) -> bool:
        """Whether no edge of the graph leaves it."""
        indptr = self.context.graph.network.indptr
        return bool((indptr[1:][self.vertices] - indptr[self.vertices]).sum() == len(self.network.indices))

    def random_state(self) -> Random:
        """Return a stream that depends only on the job's seed and on which part this is."""
        return random_state(self.seed, "part", self.start, len(self.vertices))

    def within(self, members: Indices, start: int) -> "Part":
        """Return the part made of `members`, which are positions in this one."""
        inner = induced_subnetwork(self.network, members, self.scratch)
        if inner is self.network:
            return self
        return replace(self, start=start, vertices=self.vertices[members], network=inner)


def whole_part(context: Context, network: Network, seed: int) -> Part:
    """Return the whole network as a part, from which `Part.within` takes others."""
    vertices = np.arange(network.order, dtype=np.uint32)
    return Part(context, seed, 0, vertices, network, np.zeros(network.order, np.uint32))


def attach_to_lightest(loads: Floats, weights: Floats) -> Indices:
    """Give each of `weights`, heaviest first, to the part whose load is then least. Return their parts."""
    parts = np.empty(len(weights), np.uint32)
    if len(weights):
        order = np.argsort(-weights, kind="stable")
        parts[order] = fill_lightest_parts(loads.astype(np.float64), weights[order].astype(np.float64))
    return parts


def task_vertices(size: GraphSize) -> int:
    """Return how many vertices are worth one task. It decides where work is done, never its answer."""
    edges = max(size.edges // 32, min(size.edges // 6, _AMPLE_EDGES), TASK_EDGES)
    return max(size.vertices * edges // max(size.edges, 1), 2)


def batches(blocks: list[Block], limit: int) -> Iterator[list[Block]]:
    """Group consecutive blocks into batches of at most `limit` vertices. A larger block goes alone."""
    batch: list[Block] = []
    held = 0
    for block in blocks:
        if batch and held + len(block.vertices) > limit:
            yield batch
            batch, held = [], 0
        batch.append(block)
        held += len(block.vertices)
    if batch:
        yield batch
