"""Splitting until no split raises modularity.

Every part is connected: a side that falls into pieces is taken as those pieces, which never lowers
modularity. Parts are then independent, so they run as tasks in any order.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cutset.core.executor import Context, run_task
from cutset.core.graph.arrays import Floats, Indices, Network
from cutset.core.methods.bisection.division import divide
from cutset.core.methods.bisection.layout import Layout, Pieces, find_components, find_pieces
from cutset.core.methods.bisection.parts import Block, Part, batches, task_vertices, whole_part
from cutset.core.methods.bisection.plan import Plan
from cutset.core.methods.method import Job


class Explored(NamedTuple):
    """What a task made of one block."""

    vertices: Indices
    layout: Layout
    pending: list[Block]
    """The parts of it that are left to other tasks."""


def split_exhaustively(job: Job[Any], plan: Plan) -> Layout:
    executor, limit = job.executor, task_vertices(job.size)
    components, divisible = run_task(executor, "components", _components, plan)
    layout = Layout.of(components.starts)
    roots = [components.block(piece) for piece in divisible]
    root_places = {block.place for block in roots}

    def submit(blocks: list[Block]) -> int:
        for batch in batches(blocks, limit):
            key = "split-{}-{}".format(*batch[0].place)
            executor.submit(key, _explore, plan, job.seed, batch, limit)
        return sum(len(block.vertices) for block in blocks)

    unsettled = submit(roots)
    for _, answers in executor.as_completed():
        for vertices, inner, pending in answers:
            place = int(inner.starts.min()), len(vertices)
            if place in root_places:
                layout.top[vertices] = layout.values[vertices] = inner.top
                if place[0] == 0:
                    layout.details = inner.details
            if inner.added:
                layout.starts[vertices], layout.values[vertices] = inner.starts, inner.values
                layout.moved[vertices] |= inner.moved
                layout.added += inner.added
            unsettled += submit(pending) - len(vertices)
        executor.progress("splitting", 1 - unsettled / job.size.vertices)
    return layout


def _components(context: Context, plan: Plan) -> tuple[Pieces, list[int]]:
    """Return the components, and those to solve. The heaviest is solved in any case, for its vector."""
    network, components = plan.rule.network(context.graph), find_components(context, plan)
    heaviest = [0] * bool(components.bounds[1] > 1)
    return components, sorted({*heaviest, *divisible_pieces(network, components, plan.objective.resolution)})


def divisible_pieces(network: Network, pieces: Pieces, resolution: float) -> list[int]:
    """Return the pieces in which a split could gain more than the lightest edge that it might cut."""
    lightest: Floats | float = 1.0
    if len(network.weights):
        filled = np.flatnonzero(np.diff(network.indptr))
        per_vertex = np.full(network.order, np.inf)
        per_vertex[filled] = np.minimum.reduceat(network.weights, network.indptr[filled])
        lightest = np.minimum.reduceat(per_vertex[pieces.members], pieces.bounds[:-1])
    most = resolution * pieces.sums[:, 0] * pieces.sums[:, 1] / network.total
    chosen: list[int] = np.flatnonzero((most > lightest) & (np.diff(pieces.bounds) > 1)).tolist()
    return chosen


def _explore(context: Context, plan: Plan, seed: int, blocks: list[Block], limit: int) -> list[Explored]:
    """Finish each block of at most `limit` vertices, and split each larger one once."""
    whole = whole_part(context, plan.rule.network(context.graph), seed)
    return [_explore_part(whole.within(block.vertices, block.start), plan, limit) for block in blocks]


def _explore_part(root: Part, plan: Plan, limit: int) -> Explored:
    order = root.network.order
    layout = Layout.of(np.full(order, root.start))

    def split(part: Part, members: Indices) -> Iterator[Block]:
        division = divide(part, plan)
        if part is root:
            layout.top, layout.details = division.vector, dict(division.details)
        if division.gain > 0:
            pieces = find_pieces(part.network, division.sides.astype(np.uint32))
            layout.accept(members, division, part.start + pieces.starts)
            for piece in divisible_pieces(part.network, pieces, plan.objective.resolution):
                offset, inner = pieces.block(piece)
                yield Block(part.start + offset, members[inner])

    stack = list(split(root, np.arange(order, dtype=np.uint32)))
    if order > limit:
        return Explored(root.vertices, layout, [Block(start, root.vertices[inner]) for start, inner in stack])
    while stack:
        start, members = stack.pop()
        stack += split(root.within(members, start), members)
    return Explored(root.vertices, layout, [])
