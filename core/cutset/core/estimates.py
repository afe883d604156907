"""Predicting what a job needs, and refusing one that cannot finish."""

from typing import Any

from cutset.core.errors import LimitError
from cutset.core.graph import GraphSize
from cutset.core.method import Estimate, Method, Params
from cutset.core.registry import DEFAULT_METHOD, METHODS

MAX_SECONDS = 24 * 3600.0


def estimate(method: Method[Any], size: GraphSize, params: Params) -> Estimate:
    """Return the job's memory, the loaded graph included, and its time on one core."""
    own = method.estimate(size, params)
    entries = size.edges * (1 if size.kind == "directed" else 2)
    graph_bytes = entries * (12 if size.weighted else 4) + 48 * size.vertices
    return Estimate(graph_bytes + own.memory_bytes, own.seconds)


def check_feasible(method: Method[Any], size: GraphSize, params: Params, *, memory_bytes: float) -> None:
    """Refuse a job estimated to need more than `memory_bytes` or a day, and name a method that would do."""
    excess = _excess(estimate(method, size, params), memory_bytes)
    if excess is None:
        return
    fitting = [
        other.name
        for other in sorted(METHODS.values(), key=lambda other: other.name != DEFAULT_METHOD)
        if size.kind in other.takes and not _excess(estimate(other, size, other.resolve({})), memory_bytes)
    ]
    advice = f"{fitting[0]} with its defaults would fit" if fitting else "no method would fit"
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
