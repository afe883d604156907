"""A grid of settings, as a batch, `partition_many` and `--grid` take it."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from numbers import Integral
from typing import Any, NamedTuple

from cutset.core.errors import LimitError, ParameterError
from cutset.core.runtime.seeds import MAX_SEED

MAX_POINTS = 1_000_000


class GridPoint(NamedTuple):
    """One combination of a grid's values, and the job that it stands for."""

    values: dict[str, Any]
    params: dict[str, Any]
    """The fixed parameters with the point's values, except for the seed."""
    seed: int


def grid_points(grid: Mapping[str, Iterable[Any]], params: Mapping[str, Any], seed: int) -> list[GridPoint]:
    """Return every combination of the values, with the last name varying fastest.

    The grid names parameters, or `seed`. An empty grid has one point.
    """
    if not isinstance(grid, Mapping):
        raise ParameterError(f"the grid must map names to lists of values, not be a {type(grid).__name__}")
    if both := params.keys() & grid.keys():
        raise ParameterError(f"{min(both)!r} is in both the params and the grid")
    axes = [_axis(name, values) for name, values in grid.items()]
    if (size := prod(map(len, axes))) > MAX_POINTS:
        raise LimitError(f"the grid has {size:,} points, and the limit is {MAX_POINTS:,}")
    points = []
    for combination in product(*axes):
        values = dict(zip(grid, combination, strict=True))
        varied = {name: value for name, value in values.items() if name != "seed"}
        points.append(GridPoint(values, {**params, **varied}, _checked_seed(values.get("seed", seed))))
    return points


def _axis(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ParameterError(f"the grid needs a list of values for {name!r}, not {values!r}")
    if not (listed := list(values)):
        raise ParameterError(f"the grid has no values for {name!r}")
    return listed


def _checked_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise ParameterError(f"a seed must be a whole number from 0 to {MAX_SEED}, not {seed!r}")
    return int(seed)
