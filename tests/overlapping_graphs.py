"""A block model in which some vertices belong to two groups, to judge the table `memberships` by."""

import numpy as np
import pyarrow as pa

from cutset.core import Graph


def overlapping_blocks(vertices, groups, degree, mixing, overlap, *, seed=0, kind="plain"):
    """Return a graph, a label for each vertex, and the set of all true pairs of a vertex and a group.

    The share `overlap` of the vertices has a second group. Each end of an inside edge picks one of its
    vertex's groups at random, and degrees are Poisson. The `kind` is one of:

    - `ring`: the second group is always the next one, so that two groups share many vertices;
    - `hubs`: expected degrees have a heavy tail;
    - `weighted`: weights are log-normal, and say nothing of the groups;
    - `directed`: half of the arcs also have their reverse;
    - `bipartite`: the first half of the vertices are rows.
    """
    random = np.random.default_rng(seed)
    first = np.arange(vertices) % groups
    step = 1 if kind == "ring" else random.integers(1, groups, vertices)
    second = np.where(random.random(vertices) < overlap, (first + step) % groups, first)
    activity = random.pareto(2.5, vertices) + 1 if kind == "hubs" else np.ones(vertices)
    activity *= degree / activity.mean()
    rows = vertices // 2 if kind == "bipartite" else None

    def pair(rate, choose_group):
        ends = random.permutation(np.repeat(np.arange(vertices), random.poisson(rate * activity)))
        group = choose_group(ends)
        pairs = []
        for own in np.split(ends[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1]):
            one, other = np.array_split(own, 2) if rows is None else (own[own < rows], own[own >= rows])
            pairs.append(np.column_stack([one[: len(other)], other[: len(one)]]))
        return np.vstack(pairs)

    inside = pair(
        1 - mixing, lambda ends: np.where(random.random(len(ends)) < 0.5, first[ends], second[ends])
    )
    outside = pair(mixing * groups / (groups - 1), np.zeros_like)
    edges = np.vstack([inside, outside[first[outside[:, 0]] != first[outside[:, 1]]]])
    if kind == "directed":
        edges = np.vstack([edges, edges[random.random(len(edges)) < 0.5, ::-1]])
    graph = Graph.from_positions(
        pa.array(np.arange(vertices)),
        *edges.T.astype(np.uint32),
        random.lognormal(size=len(edges)) if kind == "weighted" else None,
        directed=kind == "directed",
        row_vertices=rows,
        duplicates="max",
    )
    return graph, first, {*enumerate(first.tolist()), *enumerate(second.tolist())}
