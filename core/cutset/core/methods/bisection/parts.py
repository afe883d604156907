"""The parts of a graph that bisection works on, and how they are shared out among tasks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.executor import Context
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.bisection.params import TASK_EDGES
from cutset.core.primitives.heaps import fill_lightest_parts
from cutset.core.primitives.subnetworks import induced_subnetwork
from cutset.core.runtime.intrinsics import Random
from cutset.core.runtime.seeds import random_state

_CLUSTER_TASK_EDGES = 200_000
"""On a cluster, a task with fewer edges than this spends much of its time being sent and returned."""


class Subproblem(NamedTuple):
    """A part without its edges, which is the form in which it is sent between the driver and the tasks."""

    start: int
    """The part's first position in the vertex order. Its two sides divide its range of positions."""
    vertices: Indices

    @property
    def key(self) -> tuple[int, int]:
        """What identifies it among all the parts of the job."""
        return self.start, len(self.vertices)


@dataclass(frozen=True)
class Part:
    """Some vertices of the graph, with the edges among them."""

    context: Context
    seed: int
    start: int
    vertices: Indices
    """Their positions in the graph, in the order of `network`. They ascend unless `local_order` is set."""
    network: Network
    """The edges among them. The strengths and totals are still those of the whole graph."""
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

    def subpart(self, members: Indices, start: int) -> "Part":
        """Return the part made of `members`, which are positions in this one."""
        inner = induced_subnetwork(self.network, members, self.scratch)
        if inner is self.network:
            return self
        return replace(self, start=start, vertices=self.vertices[members], network=inner)


def whole_part(context: Context, network: Network, seed: int) -> Part:
    """Return the whole network as a part, from which `Part.subpart` takes others."""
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
    """Return how many vertices are worth one task. This affects where work is done, but never its answer."""
    edges = max(size.edges // 32, min(size.edges // 6, _CLUSTER_TASK_EDGES), TASK_EDGES)
    return max(size.vertices * edges // max(size.edges, 1), 2)


def batches(subproblems: list[Subproblem], limit: int) -> Iterator[list[Subproblem]]:
    """Group consecutive subproblems into batches of at most `limit` vertices. A larger one goes alone."""
    batch: list[Subproblem] = []
    batch_vertices = 0
    for subproblem in subproblems:
        if batch and batch_vertices + len(subproblem.vertices) > limit:
            yield batch
            batch, batch_vertices = [], 0
        batch.append(subproblem)
        batch_vertices += len(subproblem.vertices)
    if batch:
        yield batch
