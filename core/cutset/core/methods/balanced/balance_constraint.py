"""The balance constraint: the vertices' weights, and the most that a part may weigh."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats, Indices
from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.graph import Graph
from cutset.core.methods.balanced.params import BalancedParams

_MAX_TOTAL_UNITS = 2.0**50
"""The weights are scaled to whole numbers that add up to at most this, so that every sum is exact."""


@dataclass(frozen=True)
class BalanceConstraint:
    k: int
    column: str | None
    """The attribute that the weights come from, or None if every vertex counts as one."""
    weights: Floats
    """Each vertex's weight, as a whole number of units. `total` and `limit` are in units too."""
    unit: float
    """The size of a unit, in the user's own weights."""
    total: float
    limit: float
    """The most that a part may weigh."""

    def part_weights(self, labels: Indices) -> Floats:
        return np.bincount(labels, self.weights, self.k).astype(np.float64, copy=False)

    def imbalance_for(self, part_weight: float) -> str:
        """Return a value of `imbalance` that allows a part of this weight."""
        return f"{ceil((part_weight * self.k / self.total - 1) * 1e4 - 1e-9) / 1e4:.10g}"


def balance_constraint(graph: Graph, params: BalancedParams) -> BalanceConstraint:
    """Read the vertex weights, and refuse them if they are unusable or one is too heavy for any part."""
    column = _weight_column(graph, params.vertex_weight)
    weights, unit, rounding = np.ones(graph.order), 1.0, 0
    if column is not None:
        weights, unit, rounding = _in_units(_read_weights(graph, column))
    total = float(weights.sum())
    k = min(params.parts, graph.order)
    mean = total / k
    allowed = floor(mean * (1 + params.imbalance) * (1 + 1e-14)) + rounding
    balance = BalanceConstraint(k, column, weights, unit, total, float(min(max(allowed, ceil(mean)), total)))
    if column is not None and weights.max() > balance.limit:
        heaviest = int(weights.argmax())
        raise ParameterError(
            f"vertex {_vertex_id(graph, heaviest)!r} weighs {weights[heaviest] * unit:.10g}, "
            f"but with k={k} and imbalance={params.imbalance:g} "
            f"a part may weigh only {balance.limit * unit:.10g}: "
            f"lower k, or raise imbalance to at least {balance.imbalance_for(weights[heaviest])}"
        )
    return balance


def _weight_column(graph: Graph, asked: str | None) -> str | None:
    names: list[str] = [name for name in graph.vertices.column_names if name != "vertex"]
    if asked is None:
        return max((name for name in names if name.strip().lower() == "weight"), default=None)
    if asked == "none":
        return None
    if asked not in names:
        raise unknown_name("vertex attribute", asked, names)
    return asked


def _read_weights(graph: Graph, column: str) -> Floats:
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
                f"{graph.order:,} vertices, first {_vertex_id(graph, int(where.argmax()))!r}{advice}"
            )
    if not weights.any():
        raise InputError(f"the vertex attribute {column!r} is 0 for every vertex{advice}")
    return weights


def _in_units(weights: Floats) -> tuple[Floats, float, int]:
    """Return the weights as whole numbers, their unit, and how many units rounding may add to a sum."""
    largest = float(weights.max())
    shares = weights / largest
    finest = largest / _MAX_TOTAL_UNITS * float(shares.sum())
    for unit in (float(weights[weights > 0].min()), 1.0):
        if unit > finest:
            whole = np.rint(weights / unit)
            if np.allclose(whole, weights / unit, rtol=1e-14, atol=0):
                common = float(np.gcd.reduce(whole.astype(np.int64)))
                return whole / common, unit * common, 0
    return np.rint(shares * (_MAX_TOTAL_UNITS / shares.sum())), finest, len(weights)


def _vertex_id(graph: Graph, position: int) -> Any:
    return graph.ids[position : position + 1].tolist()[0]
