"""Turning a method's merges into its outcome: completing the tree, scoring every level and choosing one."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Floats, Indices
from cutset.core.dendrogram.merge_kernels import (
    FollowerMoves,
    expected_gains,
    follow_heaviest,
    joining_steps,
    leaf_order,
)
from cutset.core.dendrogram.tree import Dendrogram, groups_after
from cutset.core.graph.graph import Graph
from cutset.core.graph.symmetrize import symmetrize_details
from cutset.core.methods.hierarchy.edge_lists import edge_list
from cutset.core.methods.hierarchy.params import GirvanNewmanParams, HierarchicalParams
from cutset.core.methods.method import Outcome

_ROUND_OFF = 1e-12
_NO_VERTICES = np.empty(0, np.uint32)


class Merges(NamedTuple):
    """A list of steps, each of which joins the groups that hold the vertices `first` and `second`."""

    first: Indices
    second: Indices
    height: Floats


def concatenate(*lists: Merges) -> Merges:
    first, second, height = (np.concatenate(arrays) for arrays in zip(*lists, strict=True))
    return Merges(first.astype(np.uint32), second.astype(np.uint32), height)


def complete_tree(order: int, merges: Merges, height: float, leaving_out: Indices = _NO_VERTICES) -> Merges:
    """Join the groups that are left, at `height`. Small ones join first, so a cut separates the largest."""
    groups = groups_after(order, merges.first, merges.second)
    _, representatives, sizes = np.unique(groups, return_index=True, return_counts=True)
    members = representatives[np.argsort(-sizes, kind="stable")[::-1]].astype(np.uint32)
    members = members[~np.isin(members, leaving_out)]
    return concatenate(merges, Merges(members[1:], members[:-1], np.full(len(members) - 1, height)))


def score_and_cut(
    graph: Graph,
    merges: Merges,
    params: GirvanNewmanParams | HierarchicalParams,
    followers: Indices = _NO_VERTICES,
) -> Outcome:
    """Score a complete tree on the graph's own edges, and cut it at `k` or else at the best Q.

    If only one side of a bipartite graph was clustered, `followers` are the vertices of the other side that
    have edges. They are not in `merges`, and each is put with the group that holds most of its weight.
    """
    # A bipartite edge is listed from its row, since rows come first.
    source, target, weights = edge_list(graph.adjacency, directed=graph.directed)
    attached = len(followers)
    if attached:
        merges, moves, gains = _attach_followers(graph, merges, followers)
    else:
        moves = FollowerMoves(np.empty(0, np.int64), _NO_VERTICES, _NO_VERTICES, _NO_VERTICES)
        steps = joining_steps(graph.order, merges.first, merges.second, source, target)
        gains = np.bincount(steps, weights, graph.order - 1).astype(np.float64)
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
        best = graph.order - _best_level(coverage - params.resolution * expected, cut, attached)
    else:
        modularity, best = pa.nulls(graph.order, pa.float64()), graph.order
    heights = pa.array(merges.height, mask=np.arange(graph.order - 1) < attached)
    tree = Dendrogram(
        graph.keys,
        pa.table({"first": merges.first, "second": merges.second, "height": heights}),
        pa.table({"communities": np.arange(1, graph.order + 1), "modularity": modularity, "cut": cut[::-1]}),
        pa.table({"step": moves.step, "vertex": moves.vertex, "leader": moves.leader}),
    )
    details = {**symmetrize_details(graph.directed, params.symmetrize), "best_k": best}
    return Outcome(tree.labels(params.k or best), details, tables=tree.tables)


def _best_level(quality: Floats, cut: Floats, lowest: int) -> int:
    """Return the level of best quality, from `lowest` on. Of those that tie, take the first that cuts least.

    Groups with no edge between them then stay apart, and those with an edge are joined.
    """
    top = quality[lowest:].max()
    tied = lowest + np.flatnonzero(quality[lowest:] >= top - _ROUND_OFF * max(1.0, abs(top)))
    return int(tied[cut[tied].argmin()])


def _attach_followers(
    graph: Graph, merges: Merges, followers: Indices
) -> tuple[Merges, FollowerMoves, Floats]:
    """Add the followers to the tree. Return its merges, their moves, and each step's internal weight."""
    follower, neighbour, weights = edge_list(graph.adjacency, directed=True)
    entries = np.flatnonzero(np.isin(follower, followers))
    # With a follower's neighbours sorted in the tree's order of leaves, only adjacent groups can merge.
    position = leaf_order(graph.order, merges.first, merges.second)
    entries = entries[np.lexsort((position[neighbour[entries]], follower[entries]))]
    follower, neighbour, weights = follower[entries], neighbour[entries], weights[entries]
    gaps = np.flatnonzero(follower[1:] == follower[:-1])
    steps = joining_steps(graph.order, merges.first, merges.second, neighbour[gaps], neighbour[gaps + 1])
    by_step = np.argsort(steps, kind="stable")
    heaviest, moves, gains = follow_heaviest(
        graph.order, follower, neighbour, weights, gaps[by_step], steps[by_step] + len(followers)
    )
    gains[: len(followers)] = weights[heaviest[followers]]
    attaching = Merges(followers, neighbour[heaviest[followers]], np.zeros(len(followers)))
    return concatenate(attaching, merges), moves, gains
