"""Turning a method's merges into its outcome: completing the tree, scoring every level and choosing one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Floats, Indices
from cutset.core.dendrogram.merge_kernels import (
    Moves,
    expected_gains,
    follow_heaviest,
    joining_steps,
    leaf_order,
)
from cutset.core.dendrogram.tree import Dendrogram, groups_after
from cutset.core.graph.graph import Graph
from cutset.core.methods.hierarchy.entries import row_of_entries, weights_of
from cutset.core.methods.method import Outcome

_ROUND_OFF = 1e-12


class Merges(NamedTuple):
    """A list of steps, each of which joins the groups that hold the vertices `first` and `second`."""

    first: Indices
    second: Indices
    height: Floats


def concatenate(*lists: Merges) -> Merges:
    first, second, height = (np.concatenate(arrays) for arrays in zip(*lists, strict=True))
    return Merges(first.astype(np.uint32), second.astype(np.uint32), height)


def complete_tree(order: int, merges: Merges, height: float, *, leaving_out: Indices | None = None) -> Merges:
    """Join the groups that are left, at `height`. Small ones join first, so a cut separates the largest."""
    groups = groups_after(order, merges.first, merges.second)
    _, representatives, sizes = np.unique(groups, return_index=True, return_counts=True)
    members = representatives[np.argsort(-sizes, kind="stable")[::-1]].astype(np.uint32)
    if leaving_out is not None:
        members = members[~np.isin(members, leaving_out)]
    return concatenate(merges, Merges(members[1:], members[:-1], np.full(len(members) - 1, height)))


def score_and_cut(
    graph: Graph,
    merges: Merges,
    *,
    k: int | None,
    resolution: float,
    details: Mapping[str, Any],
    followers: Indices | None = None,
) -> Outcome:
    """Score a complete tree on the graph's own edges, and cut it at `k` or else at the best Q.

    If only one side of a bipartite graph was clustered, `followers` are the vertices of the other side that
    have edges. They are not in `merges`, and each is put with the group that holds most of its weight.
    """
    source, target, weights = _edges(graph)
    if followers is None or not len(followers):
        attached = 0
        moves = Moves(np.empty(0, np.int64), *np.empty((3, 0), np.uint32))
        steps = joining_steps(graph.order, merges.first, merges.second, source, target)
        gains: Floats = np.bincount(steps, weights, graph.order - 1).astype(np.float64)
    else:
        attached = len(followers)
        merges, moves, gains = _attach_followers(graph, merges, followers)
    # Index s of the following arrays describes the level after s merges.
    cut = np.append(np.cumsum(gains[::-1])[::-1], 0.0)
    total = weights.sum() + graph.loops.sum()
    if total:
        strength = np.column_stack([np.bincount(ends, weights, graph.order) for ends in (source, target)])
        if graph.kind == "undirected":
            strength = np.repeat(strength.mean(axis=1, keepdims=True), 2, axis=1)
        strength = (strength + graph.loops[:, None]) / total
        alone = (strength[:, 0] * strength[:, 1]).sum()
        expected = np.cumsum(np.append(alone, expected_gains(merges.first, merges.second, strength, moves)))
        coverage = 1 - cut / total
        modularity = pa.array((coverage - expected)[::-1])
        best = graph.order - _best_level(coverage - resolution * expected, cut, attached)
    else:
        modularity, best = pa.nulls(graph.order, pa.float64()), graph.order
    heights = pa.array(merges.height, mask=np.arange(graph.order - 1) < attached)
    tree = Dendrogram(
        graph.keys,
        pa.table({"first": merges.first, "second": merges.second, "height": heights}),
        pa.table({"communities": np.arange(1, graph.order + 1), "modularity": modularity, "cut": cut[::-1]}),
        pa.table({"step": moves.step, "vertex": moves.vertex, "leader": moves.leader}),
    )
    return Outcome(tree.labels(k or best), {**details, "best_k": best}, tables=tree.tables)


def _edges(graph: Graph) -> tuple[Indices, Indices, Floats]:
    """Return each edge but the loops once. A bipartite edge runs from its row."""
    source, target = row_of_entries(graph.adjacency), graph.adjacency.indices
    once = (source < target) | graph.directed
    return source[once], target[once], weights_of(graph.adjacency)[once]


def _best_level(quality: Floats, cut: Floats, lowest: int) -> int:
    """Return the level of best quality, from `lowest` on. Of those that tie, take the first that cuts least.

    Groups with no edge between them then stay apart, and those with an edge are joined.
    """
    top = quality[lowest:].max()
    tied = lowest + np.flatnonzero(quality[lowest:] >= top - _ROUND_OFF * max(1.0, abs(top)))
    return int(tied[cut[tied].argmin()])


def _attach_followers(graph: Graph, merges: Merges, followers: Indices) -> tuple[Merges, Moves, Floats]:
    """Add the followers to the tree.

    Return its merges, their moves and the internal weight each step adds.
    """
    rows = graph.adjacency
    follower = row_of_entries(rows)
    entries = np.flatnonzero(np.isin(follower, followers))
    # With a follower's neighbours sorted in the tree's order of leaves, only adjacent groups can merge.
    position = leaf_order(graph.order, merges.first, merges.second)
    entries = entries[np.lexsort((position[rows.indices[entries]], follower[entries]))]
    follower, neighbour, weights = follower[entries], rows.indices[entries], weights_of(rows)[entries]
    gaps = np.flatnonzero(follower[1:] == follower[:-1])
    steps = joining_steps(graph.order, merges.first, merges.second, neighbour[gaps], neighbour[gaps + 1])
    by_step = np.argsort(steps, kind="stable")
    heaviest, moves, gains = follow_heaviest(
        graph.order, follower, neighbour, weights, gaps[by_step], steps[by_step] + len(followers)
    )
    gains[: len(followers)] = weights[heaviest[followers]]
    attaching = Merges(followers, neighbour[heaviest[followers]], np.zeros(len(followers)))
    return concatenate(attaching, merges), moves, gains
