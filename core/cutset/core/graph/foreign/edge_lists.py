"""Lists and arrays of edges."""

from collections.abc import Hashable, Iterable, Mapping, Sized
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.errors import InputError
from cutset.core.graph.foreign import is_from
from cutset.core.graph.foreign.listed import ListedGraph, as_weights
from cutset.core.graph.foreign.values import is_missing
from cutset.core.graph.ids import number_ids


def list_edges(
    edges: Iterable[Any],
    *,
    vertices: Iterable[Hashable] = (),
    directed: bool | None = None,
    bipartite: bool = False,
) -> ListedGraph:
    """Take rows of a source, a target, and perhaps a weight or networkx's dict of attributes."""
    if isinstance(edges, np.ndarray) and edges.dtype != object and edges.shape[1:] in ((2,), (3,)):
        return _from_array(np.asarray(edges), list(vertices), directed=bool(directed), bipartite=bipartite)
    if is_from(edges, "networkx.classes.reportviews", "OutMultiEdgeView"):
        # The third item of each of a multigraph's `edges` is its key, and no weight.
        edges = (edge[:2] for edge in edges)
    rows, listed = list(edges), list(vertices)
    try:
        widths = set(map(len, rows))
        ends = [list(map(itemgetter(end), rows)) for end in (0, 1)]
        groups = [chain(listed, ends[0]), ends[1]] if bipartite else [chain(listed, *ends)]
        sides = [list(dict.fromkeys(group)) for group in groups]
    except (TypeError, LookupError):
        raise _bad_row(rows) from None
    if widths - {2, 3} or any(map(is_missing, chain(*sides))):
        raise _bad_row(rows)
    places = [dict(zip(side, range(len(side)), strict=True)) for side in sides]
    source, target = (
        np.fromiter(map(own.__getitem__, items), np.uint32, len(rows))
        for own, items in ((places[0], ends[0]), (places[-1], ends[1]))
    )
    target += np.uint32(len(sides[0]) * bipartite)
    weights = None
    if 3 in widths:
        values = [row[2] if len(row) == 3 else 1 for row in rows]
        if any(issubclass(kind, Mapping) for kind in set(map(type, values))):
            values = [value.get("weight", 1) if isinstance(value, Mapping) else value for value in values]
        weights = as_weights(values)
    return ListedGraph(sides, source, target, weights, bool(directed), has_rows=True)


def _from_array(edges: NDArray[Any], listed: list[Any], *, directed: bool, bipartite: bool) -> ListedGraph:
    if bipartite:
        rows, (source, _) = number_ids([edges[:, 0], listed])
        columns, (target,) = number_ids([edges[:, 1]])
        sides, target = [rows, columns], target + np.uint32(len(rows))
    else:
        ids, (source, target, _) = number_ids([edges[:, 0], edges[:, 1], listed])
        sides = [ids]
    weights = as_weights(edges[:, 2]) if edges.shape[1] == 3 else None
    return ListedGraph(sides, source, target, weights, directed, has_rows=True)


def _bad_row(rows: list[Any]) -> InputError:
    for number, row in enumerate(rows, 1):
        is_row = isinstance(row, Sized) and hasattr(row, "__getitem__") and not isinstance(row, Mapping)
        if not (is_row and len(row) in (2, 3) and _is_id(row[0]) and _is_id(row[1])):
            return InputError(
                f"row {number}: expected (source, target) and perhaps a weight, not {repr(row)[:200]}"
            )
    return InputError("a vertex's id must be hashable, and not None or NaN")


def _is_id(item: object) -> bool:
    return isinstance(item, Hashable) and not is_missing(item)
