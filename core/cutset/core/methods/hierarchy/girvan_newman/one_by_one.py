"""The removals of `girvan-newman` as they are asked for, for a caller that may want only the first few."""

from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np

from cutset.core.executor import Stop
from cutset.core.graph.graph import Graph
from cutset.core.methods.hierarchy.girvan_newman.edge_removal import (
    BetweennessSearch,
    Sampling,
    removal_blocks,
)
from cutset.core.methods.hierarchy.girvan_newman.subgraphs import Subgraph, whole_graph

Run = Iterator[tuple[float, int]]
"""The score and the number of each edge that is removed from one component, in order."""


def removed_edges(graph: Graph, stop: Stop) -> Iterator[tuple[int, int]]:
    """Yield the ends of every edge but the loops. Each has the highest score of those that are left."""
    whole = whole_graph(graph, "add")
    unstarted = whole.split_by_component(whole.edges)
    heads: list[tuple[float, int, Run]] = []

    def run(component: Subgraph) -> Run:
        removed = []
        for positions, scores in removal_blocks(BetweennessSearch(component, Sampling(None, 0)), stop):
            removed.append(positions)
            yield from zip(scores.tolist(), component.edges[positions].tolist(), strict=True)
        unstarted.extend(component.without(np.concatenate(removed)))

    def advance(removals: Run) -> None:
        if (head := next(removals, None)) is not None:
            heappush(heads, (-head[0], head[1], removals))

    while True:
        while unstarted:
            for component in unstarted.pop().components():
                advance(run(component))
        if not heads:
            return
        _, edge, removals = heappop(heads)
        yield int(whole.source[edge]), int(whole.target[edge])
        advance(removals)
