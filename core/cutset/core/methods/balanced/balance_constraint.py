"""What is to be balanced, and how much a part may hold."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.arrays import Floats, Indices
from cutset.core.graph.graph import Graph
from cutset.core.methods.balanced.params import BalancedParams

_UNITS = 2.0**50
"""The most that the weights add up to. Every sum of them is then exact."""


@dataclass(frozen=True)
class Goal:
    k: int
    column: str | None
    """The attribute that the weights come from, or None if every vertex counts as one."""
    weights: Floats
    """Whole numbers of `unit`."""
    unit: float
    total: float
    limit: float
    """The most that a part may weigh."""

    def loads(self, labels: Indices) -> Floats:
        return np.bincount(labels, self.weights, self.k).astype(np.float64, copy=False)

    def imbalance_for(self, load: float) -> str:
        """Return a value of `imbalance` that allows a part of this weight."""
        return f"{ceil((load * self.k / self.total - 1) * 1e4 - 1e-9) / 1e4:.10g}"


def find_goal(graph: Graph, params: BalancedParams) -> Goal:
    """Read the vertex weights, and refuse them if they are unusable or one is too heavy for any part."""
    column = _weight_column(graph, params.vertex_weight)
    weights, unit, rounding = np.ones(graph.order), 1.0, 0
    if column is not None:
        weights, unit, rounding = _in_units(_read(graph, column))
    total = float(weights.sum())
    k = min(params.parts, graph.order)
    mean = total / k
    allowed = floor(mean * (1 + params.imbalance) * (1 + 1e-14)) + rounding
    goal = Goal(k, column, weights, unit, total, float(min(max(allowed, ceil(mean)), total)))
    if column is not None and weights.max() > goal.limit:
        heaviest = int(weights.argmax())
        raise ParameterError(
            f"vertex {_id(graph, heaviest)!r} weighs {weights[heaviest] * unit:.10g}, but with k={k} and "
            f"imbalance={params.imbalance:g} a part may weigh only {goal.limit * unit:.10g}: "
            f"lower k, or raise imbalance to at least {goal.imbalance_for(weights[heaviest])}"
        )
    return goal


def _weight_column(graph: Graph, asked: str | None) -> str | None:
    names: list[str] = [name for name in graph.vertices.column_names if name != "vertex"]
    if asked is None:
        return max((name for name in names if name.strip().lower() == "weight"), default=None)
    if asked == "none":
        return None
    if asked not in names:
        raise unknown_name("vertex attribute", asked, names)
    return asked


def _read(graph: Graph, column: str) -> Floats:
    cells = graph.vertices[column]
    advice = "; set vertex_weight=none to count vertices instead"
    try:
        weights = np.array(pc.cast(cells, pa.float64(), safe=False).to_numpy(), np.float64)
    except pa.ArrowException as error:
        raise InputError(f"the vertex attribute {column!r} must hold numbers ({error}){advice}") from None
    faults = {"missing": np.isnan(weights), "negative": weights < 0, "infinite": np.isinf(weights)}
    for fault, where in faults.items():
        if where.any():
            raise InputError(
                f"the vertex attribute {column!r} is {fault} for {np.count_nonzero(where):,} of the "
                f"{graph.order:,} vertices, first {_id(graph, int(where.argmax()))!r}{advice}"
            )
    if not weights.any():
        raise InputError(f"the vertex attribute {column!r} is 0 for every vertex{advice}")
    return weights


def _in_units(weights: Floats) -> tuple[Floats, float, int]:
    """Return the weights as whole numbers, their unit, and how many units rounding may add to a sum."""
    largest = float(weights.max())
    shares = weights / largest
    finest = largest / _UNITS * float(shares.sum())
    for unit in (float(weights[weights > 0].min()), 1.0):
        if unit > finest:
            whole = np.rint(weights / unit)
            if np.allclose(whole, weights / unit, rtol=1e-14, atol=0):
                common = float(np.gcd.reduce(whole.astype(np.int64)))
                return whole / common, unit * common, 0
    return np.rint(shares * (_UNITS / shares.sum())), finest, len(weights)


def _id(graph: Graph, position: int) -> Any:
    return graph.ids[position : position + 1].tolist()[0]
