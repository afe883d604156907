"""`cutset.plot`."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, Any

from cutset.core.graph.foreign import is_from
from cutset.core.graph.foreign.values import as_list
from cutset.core.results.result import Result
from cutset.io.inputs import as_graph
from cutset.library.arguments import check_order, order_of
from cutset.plots import kinds

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    kind: str,
    result: Result,
    graph: Any = None,
    *,
    names: Any = None,
    positions: Any = None,
    colours: Any = None,
    **options: Any,
) -> Figure:
    """Draw a result as a Matplotlib figure. `kind` names the picture, such as "graph" or "adjacency".

    `graph` is what was partitioned, read with the same `options`. `names`, `positions` and `colours` are each
    the name of a vertex attribute, or a mapping or a Series by id. Positions may also be two attributes, such
    as ("x", "y"), or a point for each vertex in the graph's own order.
    """
    kinds.find_kind(kind)
    built = None if graph is None else as_graph(graph, **options)
    if built is not None and (own := order_of(graph, options, built)) is not None:
        if _is_in_order(positions, len(own)) and not isinstance(as_list(positions)[0], str):
            positions = dict(zip(own, as_list(positions), strict=True))
        for what, given in (("names", names), ("colours", colours)):
            if _is_in_order(given, len(own)):
                check_order(what, own, built)
    return kinds.plot(kind, result, built, names=names, positions=positions, colours=colours).figure()


def _is_in_order(given: Any, count: int) -> bool:
    """Tell whether there is a value for each of `count` vertices, without their ids."""
    has_ids = isinstance(given, str | Mapping) or is_from(given, "pandas", "Series")
    return not has_ids and isinstance(given, Sized) and len(given) == count
