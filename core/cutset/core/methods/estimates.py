"""Predicting what a job needs, and refusing one that cannot finish."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from cutset.core.blocks.shard_sizes import fewest_shards
from cutset.core.errors import LimitError
from cutset.core.graph.graph import Graph, GraphSize
from cutset.core.graph.hubs import size_with_hubs
from cutset.core.methods.method import Estimate, Method, Params
from cutset.core.methods.registry import DEFAULT_METHOD, METHODS

MAX_SECONDS = 24 * 3600.0
VERTEX_TABLE_COPIES = 5
"""Loading a table of vertices takes three times its bytes, and matching a partition to its ids takes more."""


def estimate(method: Method[Any], size: GraphSize, params: Params, *, any_graph: bool = True) -> Estimate:
    """Return the job's memory, the loaded graph included, and its time on one core.

    The memory of a sharded job is that of one task. With `any_graph`, it is enough even for a random graph.
    A worker that others share needs that much, but it is no reason to refuse a run in the caller's process.
    """
    own = method.estimate(size, params)
    if params.sharded:
        return own
    entries = size.edges * (1 if size.kind == "directed" else 2)
    graph_bytes = entries * (12 if size.weighted else 4) + 48 * size.vertices
    graph_bytes += VERTEX_TABLE_COPIES * (size.id_bytes + size.attribute_bytes)
    memory = graph_bytes + own.memory_bytes + params.objective_bytes(size)
    return Estimate(memory + any_graph * own.unstructured_bytes, own.seconds, graph_bytes)


def size_with_shape(graph: Graph) -> GraphSize:
    """Return a graph's size with its components and its hubs, for the estimates that depend on them."""
    from cutset.core.primitives.components import split_components

    labels, count = split_components(*graph.network[:2], np.zeros(graph.order, np.uint32))
    return replace(size_with_hubs(graph), components=count, largest_component=int(np.bincount(labels).max()))


def tasks_that_fit(need: Estimate, memory_bytes: float) -> int:
    """Return how many of a job's tasks may run at once. They share the graph, and each needs the rest."""
    spare = max(memory_bytes - need.memory_bytes, 0)
    return 1 + int(spare // max(need.memory_bytes - need.graph_bytes, 1))


def fit_shards(
    method: Method[Any], size: GraphSize, params: Params, memory_bytes: float, *, beside: float = 0
) -> Params:
    """Return the parameters with `shards` resolved, if it is unset and the job needs more memory.

    `beside` is further memory that only a run on the whole graph takes.
    """
    if not method.sharded_driver or getattr(params, "shards", None) or params.whole_graph_options:
        return params
    whole = estimate(method, size, params).memory_bytes + beside
    if whole <= memory_bytes:
        return params
    return params.model_copy(update={"shards": fewest_shards(size, memory_bytes)})


def check_feasible(
    method: Method[Any],
    size: GraphSize,
    params: Params,
    *,
    memory_bytes: float,
    may_shard: bool = False,
    any_graph: bool = True,
) -> Estimate:
    """Return a job's estimate. Past `memory_bytes` or a day, refuse it and name a method that would fit."""
    need = estimate(method, size, params, any_graph=any_graph)
    excess = _excess(need, memory_bytes)
    if excess is None:
        return need

    def fits(other: Method[Any]) -> bool:
        defaults = fit_shards(other, size, other.resolve({}), memory_bytes if may_shard else inf)
        other_need = estimate(other, size, defaults, any_graph=any_graph)
        return size.kind in other.takes and not _excess(other_need, memory_bytes)

    others = sorted(METHODS.values(), key=lambda other: other.name != DEFAULT_METHOD)
    fitting = next(filter(fits, others), None)
    advice = f"{fitting.name} with its defaults would fit" if fitting else "no method would fit"
    if may_shard and (names := params.whole_graph_options):
        advice = f"{names[0]} needs the whole graph on one worker, and {advice}"
    raise LimitError(
        f"{method.name} on {size.vertices:,} vertices and {size.edges:,} edges is estimated to need "
        f"{excess}; {advice}. Set force to run it anyway"
    )


def _excess(need: Estimate, memory_bytes: float) -> str | None:
    if need.memory_bytes > memory_bytes:
        return f"{need.memory_bytes / 1e9:,.2f} GB of memory, and there is {memory_bytes / 1e9:,.2f} GB"
    if need.seconds > MAX_SECONDS:
        return f"{need.seconds / 86400:,.1f} days on one core"
    return None
