"""The steps after the splitting: placing leftover components, ordering the vertices, and refining."""

from math import fsum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Network
from cutset.core.executor import Context
from cutset.core.methods.bisection.parts import attach_to_lightest
from cutset.core.methods.bisection.recursion_state import RecursionState
from cutset.core.methods.bisection.refinement.passes import refine_groups
from cutset.core.methods.bisection.sorted_groups import ranks_in
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.methods.method import Outcome
from cutset.core.results.tally import tally

Labels = NDArray[np.integer[Any]]


def finish(context: Context, settings: BisectionSettings, state: RecursionState) -> Outcome:
    network = settings.rule.network(context.graph)
    labels = final_labels(network, state.starts, settings.k)
    order = ranks_in(np.lexsort((state.last_vector, state.starts, labels))).astype(np.int64)
    refined, details = labels, state.details
    if settings.refine_result:
        objective, keep_count, stop = settings.objective, settings.k is not None, context.stop
        refined = refine_groups(network, labels, objective=objective, keep_count=keep_count, stop=stop)
    if settings.refine_result or settings.refine_splits:
        details = details | describe_refinement(context, labels, refined, state)
    return Outcome(refined, details, {"vector": state.first_vector, "order": order})


def describe_refinement(
    context: Context, before: Labels, after: Labels, earlier: RecursionState | None = None
) -> dict[str, Any]:
    """Return the summary's details about a refinement. `earlier` adds the refinements of the splits."""
    modularity, moved = tally(context.graph, before).modularity(), _moved(before, after)
    if earlier is not None and modularity is not None:
        modularity -= fsum(earlier.refinement_gains)
        moved |= earlier.moved
    return {"modularity_before_refinement": modularity, "moved": int(np.count_nonzero(moved))}


def final_labels(network: Network, starts: Labels, k: int | None) -> Indices:
    """Turn the parts' starts into labels from 0. With `k`, any further parts join the first k."""
    labels = without_gaps(starts)
    if k is None:
        return labels
    return reduce_to_k(k, np.bincount(labels, network.strength.sum(axis=1)).astype(float))[labels]


def reduce_to_k(k: int, loads: Floats) -> Indices:
    """Return each group's part, where the first k groups are the parts and the others join the lightest."""
    return np.concatenate([np.arange(k, dtype=np.uint32), attach_to_lightest(loads[:k], loads[k:])])


def without_gaps(labels: Labels) -> Indices:
    """Renumber labels from 0, keeping their order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.uint32)[labels]


def _moved(before: Labels, after: Labels) -> NDArray[np.bool_]:
    """Return which vertices changed group. Two groups count as one if each is the other's largest overlap."""
    pairs, pair, overlaps = np.unique(
        before.astype(np.int64) << 32 | after.astype(np.int64), return_inverse=True, return_counts=True
    )
    ranked = np.argsort(-overlaps, kind="stable")
    votes = np.zeros(len(pairs), np.int64)
    for groups in (pairs >> 32, pairs & 0xFFFFFFFF):
        votes[ranked[np.unique(groups[ranked], return_index=True)[1]]] += 1
    moved: NDArray[np.bool_] = votes[pair] < 2
    return moved
