"""The names, positions and colours that a user chooses for the vertices in a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.errors import InputError, ParameterError, unknown_name
from cutset.core.graph.foreign import is_from
from cutset.core.graph.foreign.labelling import places_of
from cutset.core.graph.foreign.values import as_list, typed_column
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.io.text.arrays import can_be_text
from cutset.plots.style import PALETTE


@dataclass(frozen=True)
class Colouring:
    """What the colours of the vertices show: groups, or else numbers on a scale."""

    title: str
    groups: NDArray[np.int64]
    """Each vertex's group, numbered by falling size, or −1 if it has none."""
    names: list[str] = field(default_factory=list)
    """The names of the groups that get a colour of their own."""
    numbers: Floats | None = None


def by_community(result: Result) -> Colouring:
    count = min(result.summary.communities, len(PALETTE))
    return Colouring("Community", result.labels, list(map(str, range(count))))


def colouring_of(given: Any, result: Result, graph: Graph) -> Colouring:
    """Colour text and a few whole numbers as groups, and other numbers on a scale."""
    title = given if isinstance(given, str) else "Value"
    values = _single_values(given, "colours", result, graph)
    is_measure = pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)
    if is_measure or (pa.types.is_integer(values.type) and pc.count_distinct(values).as_py() > len(PALETTE)):
        numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return Colouring(title, np.full(len(values), -1), numbers=np.ma.masked_invalid(numbers))
    texts = values.cast(pa.large_string())
    counts = pa.Table.from_struct_array(texts.drop_null().value_counts())
    distinct = counts.sort_by([("counts", "descending"), ("values", "ascending")])["values"].combine_chunks()
    groups = pc.index_in(texts, distinct).fill_null(-1).to_numpy().astype(np.int64)
    return Colouring(title, groups, distinct[: len(PALETTE)].to_pylist())


def with_names(given: Any, result: Result, graph: Graph | None) -> Result:
    """Return a result for drawing, whose ids are the names to show. A vertex that has none shows its id."""
    ids = result.vertices["vertex"].cast(pa.large_string())
    if given is False:
        names = pa.repeat("", len(ids))
    else:
        names = pc.coalesce(_single_values(given, "names", result, graph).cast(pa.large_string()), ids)
    return replace(result, vertices=result.vertices.set_column(0, "vertex", names))


def points_of(given: Any, result: Result, graph: Graph) -> Floats:
    """Return each vertex's x and y. They may be given as two attributes: ("x", "y") or "x,y"."""
    if isinstance(given, str) and given not in graph.vertices.column_names and given.count(",") == 1:
        given = [name.strip() for name in given.split(",")]
    is_pair = isinstance(given, list | tuple) and len(given) == 2 and all(isinstance(x, str) for x in given)
    try:
        if is_pair:
            axes = (_values(name, "positions", result, graph) for name in given)
            points = np.column_stack([np.array(axis, np.float64) for axis in axes])
        else:
            points = _as_points(_values(given, "positions", result, graph))
    except InputError:
        raise
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"each position must be two numbers: {error}") from error
    if len(unplaced := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        first = result.vertices["vertex"][int(unplaced[0])].as_py()
        raise InputError(f"{len(unplaced):,} of the vertices have no position, such as {first!r}")
    return points


def _as_points(values: Any) -> Floats:
    if not isinstance(values, pa.Array):
        values = pa.array(
            [None if value is None else as_list(value) for value in values], pa.list_(pa.float64())
        )
    pairs = values.cast(pa.list_(pa.float64(), 2))
    points = np.full((len(pairs), 2), np.nan)
    points[np.flatnonzero(pairs.is_valid())] = pairs.flatten().to_numpy(zero_copy_only=False).reshape(-1, 2)
    return points


def _single_values(given: Any, role: str, result: Result, graph: Graph | None) -> pa.Array:
    values = _values(given, role, result, graph)
    values = values if isinstance(values, pa.Array) else typed_column(values)
    if not (can_be_text(values.type) or pa.types.is_null(values.type)):
        raise InputError(f"{role} must be text or numbers, not {values.type}")
    return values


def _values(given: Any, role: str, result: Result, graph: Graph | None) -> Any:
    """Return a value for each vertex, from a name, a mapping by id, or a list that is in their order."""
    if isinstance(given, str):
        return _named_column(given, result, graph)
    if isinstance(given, Result):
        given = given.to_dict()
    if isinstance(given, Mapping) or is_from(given, "pandas", "Series"):
        by_id, values = dict(given.items()), [None] * len(result.labels)
        places = places_of(list(by_id), result.vertices)
        if not (places >= 0).any():
            raise InputError(f"the {role} are given for no vertex of the graph")
        for place, value in zip(places.tolist(), by_id.values(), strict=True):
            if place >= 0:
                values[place] = value
        return values
    if not hasattr(given, "__len__") or len(given) != len(result.labels):
        raise ParameterError(
            f"{role} must be an attribute's name, a mapping from id to value, or a value for each vertex"
        )
    return as_list(given)


def _named_column(name: str, result: Result, graph: Graph | None) -> pa.Array:
    """Return a vertex attribute, or else a column of the result such as `confidence`."""
    if graph is not None and name in graph.vertices.column_names:
        return graph.vertices[name].combine_chunks()
    if name in (own := ["community", *result.columns, *result.attributes]):
        return result.to_arrow([] if name == "community" else [name])[name].combine_chunks()
    raise unknown_name(
        "vertex attribute", name, {*own, *([] if graph is None else graph.vertices.column_names)}
    )
