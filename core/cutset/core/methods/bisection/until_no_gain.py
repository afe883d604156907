"""Splitting until no split raises modularity.

Every part is connected: a side that is not is replaced by its components, which never lowers modularity. The
parts are then independent, so they can run as tasks in any order.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.executor import Context, run_task
from cutset.core.methods.bisection.division import divide
from cutset.core.methods.bisection.parts import Part, Subproblem, batches, task_vertices, whole_part
from cutset.core.methods.bisection.recursion_state import RecursionState
from cutset.core.methods.bisection.sorted_groups import Groups, components_of_sides, find_components
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.methods.method import Job


class SubproblemAnswer(NamedTuple):
    """What a task made of one subproblem."""

    vertices: Indices
    state: RecursionState
    pending: list[Subproblem]
    """The parts of it that are left for other tasks to split."""


def split_until_no_gain(job: Job[Any], settings: BisectionSettings) -> RecursionState:
    executor, limit = job.executor, task_vertices(job.size)
    components, divisible = run_task(executor, "components", _components, settings)
    state = RecursionState.of(components.starts)
    roots = [components.subproblem(group) for group in divisible]
    root_keys = {subproblem.key for subproblem in roots}

    def submit(subproblems: list[Subproblem]) -> int:
        for batch in batches(subproblems, limit):
            task_key = "split-{}-{}".format(*batch[0].key)
            executor.submit(task_key, _split_subproblems, settings, job.seed, batch, limit)
        return sum(len(subproblem.vertices) for subproblem in subproblems)

    unsettled = submit(roots)
    for _, answers in executor.as_completed():
        for vertices, inner, pending in answers:
            key = int(inner.starts.min()), len(vertices)
            if key in root_keys:
                state.set_first_vector(vertices, inner.first_vector)
                if key[0] == 0:
                    state.details = inner.details
            if inner.refinement_gains:
                state.starts[vertices], state.last_vector[vertices] = inner.starts, inner.last_vector
                state.moved[vertices] |= inner.moved
                state.refinement_gains += inner.refinement_gains
            unsettled += submit(pending) - len(vertices)
        executor.progress("splitting", 1 - unsettled / job.size.vertices)
    return state


def _components(context: Context, settings: BisectionSettings) -> tuple[Groups, list[int]]:
    """Return the components, and the numbers of those to solve."""
    network, components = settings.rule.network(context.graph), find_components(context, settings)
    return components, components_to_solve(network, components, settings.objective.resolution)


def components_to_solve(network: Network, components: Groups, resolution: float) -> list[int]:
    """Return the components that a split might improve, and the heaviest, whose vector the result keeps."""
    heaviest = [0] * bool(components.bounds[1] > 1)
    return sorted({*heaviest, *divisible_groups(network, components, resolution)})


def divisible_groups(network: Network, groups: Groups, resolution: float) -> list[int]:
    """Return the groups in which a split could gain more than the lightest edge that it might cut."""
    lightest: Floats | float = 1.0
    if len(network.weights):
        filled = np.flatnonzero(np.diff(network.indptr))
        per_vertex = np.full(network.order, np.inf)
        per_vertex[filled] = np.minimum.reduceat(network.weights, network.indptr[filled])
        lightest = np.minimum.reduceat(per_vertex[groups.members], groups.bounds[:-1])
    most = resolution * groups.strengths[:, 0] * groups.strengths[:, 1] / network.total
    chosen: list[int] = np.flatnonzero((most > lightest) & (np.diff(groups.bounds) > 1)).tolist()
    return chosen


def _split_subproblems(
    context: Context, settings: BisectionSettings, seed: int, subproblems: list[Subproblem], limit: int
) -> list[SubproblemAnswer]:
    """Finish each subproblem of at most `limit` vertices, and split each larger one once."""
    whole = whole_part(context, settings.rule.network(context.graph), seed)
    return [_split_part(whole.subpart(vertices, start), settings, limit) for start, vertices in subproblems]


def _split_part(root: Part, settings: BisectionSettings, limit: int) -> SubproblemAnswer:
    order = root.network.order
    state = RecursionState.of(np.full(order, root.start))

    def split(part: Part, members: Indices) -> Iterator[Subproblem]:
        division = divide(part, settings)
        if part is root:
            state.first_vector, state.details = division.vector, dict(division.details)
        if division.gain > 0:
            groups = components_of_sides(part.network, division.sides.astype(np.uint32))
            state.accept(members, division, part.start + groups.starts)
            for group in divisible_groups(part.network, groups, settings.objective.resolution):
                offset, inner = groups.subproblem(group)
                yield Subproblem(part.start + offset, members[inner])

    stack = list(split(root, np.arange(order, dtype=np.uint32)))
    while stack and order <= limit:
        start, members = stack.pop()
        stack += split(root.subpart(members, start), members)
    pending = [Subproblem(start, root.vertices[inner]) for start, inner in stack]
    return SubproblemAnswer(root.vertices, state, pending)
