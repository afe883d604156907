"""The partitions that the functions of `import cutset` take beside a graph."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from cutset.core.errors import InputError
from cutset.core.graph.foreign import is_from
from cutset.core.graph.foreign.labelling import own_vertices
from cutset.core.graph.foreign.tables import as_table, is_table
from cutset.core.graph.foreign.values import as_list
from cutset.core.graph.graph import Graph
from cutset.core.results.assignment import is_dict_of_columns, is_label_list, settled
from cutset.core.results.result import Result


def as_partition(given: Any, graph: Graph | None = None) -> Any:
    """Return a partition for the core. It may also be a path, any table, or a vertex attribute's name."""
    if given is None or isinstance(given, Result):
        return given
    if graph is not None and isinstance(given, str) and given in graph.vertices.column_names:
        return graph.keys.append_column("community", graph.vertices[given])
    if isinstance(given, str | os.PathLike):
        from cutset.io.earlier_runs import read_earlier_run

        if graph is not None and not os.path.lexists(given):
            known = ", ".join(graph.vertices.column_names[graph.keys.num_columns :]) or "none"
            raise InputError(
                f"{os.fspath(given)!r} is neither a file nor a vertex attribute (known: {known})"
            )
        return read_earlier_run(given)
    given = settled(given)
    is_by_id = isinstance(given, Mapping) and not is_dict_of_columns(given)
    if is_by_id or is_from(given, "pandas", "Series") or not is_table(given):
        return given
    if {"vertex", "community"} <= {*(table := as_table(given)).column_names}:
        return table
    from cutset.io.read.importing.partitions import assignment_in

    return assignment_in(table)


def order_of(source: Any, options: Mapping[str, Any], graph: Graph) -> Sequence[Hashable] | None:
    """Return the ids in the order of the object that `graph` was made from, if that has one."""
    if options.get("ids") is None:
        return own_vertices(source)
    if graph.row_vertices is None:
        return as_list(options["ids"])
    return [item for side in options["ids"] for item in as_list(side)]


def partition_of(given: Any, graph: Graph | None, source: Any, options: Mapping[str, Any]) -> Any:
    """Do what `as_partition` does for a `graph` that was made from `source` with `options`.

    Labels without ids are refused if they could follow either of two orders.
    """
    partition = as_partition(given, graph)
    if graph is not None and is_label_list(partition):
        check_order("labels", order_of(source, options, graph), graph)
    return partition


def check_order(what: str, own: Sequence[Hashable] | None, graph: Graph) -> None:
    """Refuse a list with a value for each vertex, if the user's object has them in another order."""
    if own is not None and list(own) != graph.ids.tolist():
        raise InputError(
            f"a list of {what} could follow this graph's own order of vertices, or the sorted order that a "
            f"result has; give them by id, as in dict(zip(graph, {what})) or result.to_dict()"
        )
