"""What networkx's dispatcher calls.

With the backend in its priority list, networkx asks this module about every call of any algorithm. So the
rest of Cutset is imported only once a call is taken.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any

from cutset.networkx_backend import FUNCTIONS

_LIST_ORDER = "it expects the communities in the order in which networkx's seeded shuffle leaves them"
EXCUSED_TESTS = {
    "test_louvain.py::test_karate_club_partition": f"{_LIST_ORDER}, and at that run's local optimum",
    "test_louvain.py::test_undirected_selfloops": f"{_LIST_ORDER}, and at that run's local optimum",
    "test_louvain.py::test_none_weight_param": f"{_LIST_ORDER}, and at that run's local optimum",
    "test_louvain.py::test_directed_partition": _LIST_ORDER,
    "test_louvain.py::test_multigraph": "it expects one answer for two graphs whose best partitions differ, "
    "which networkx gives only where its shuffle misses one of them",
}
"""The tests of networkx that pin its own random stream, and how each does."""


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise AttributeError(f"the backend cutset has no function {name!r}")
    return partial(_call, name)


def _call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Run a function. What Cutset refuses, such as a negative weight, is declined and so left to networkx."""
    from cutset.core.errors import CutsetError

    try:
        return resolve_name(f"{__package__}.{FUNCTIONS[name][0]}:{name}")(*args, **kwargs)
    except CutsetError as error:
        raise NotImplementedError(f"cutset declines this call: {error}") from error


def should_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
    """Return True if the call is worth taking, and otherwise the reason that it is not."""
    graph, fewest_edges = args[0] if args else kwargs["G"], FUNCTIONS[name][1]
    if name == "girvan_newman" and (args[1] if len(args) > 1 else kwargs.get("most_valuable_edge")):
        return "the time goes into most_valuable_edge"
    # Counting stops early, since `number_of_edges` would take a noticeable share of the whole call.
    entries_left = fewest_edges * (1 if graph.is_directed() else 2)
    for _, neighbours in graph.adjacency():
        if (entries_left := entries_left - len(neighbours)) <= 0:
            break
    return entries_left <= 0 or f"the graph has fewer than {fewest_edges:,} edges"


def convert_from_nx(graph: Any, **_: Any) -> Any:
    """Return the graph as it is, and keep networkx from caching it. Each function converts it afresh.

    networkx's cache misses a change such as ``G[u][v]["weight"] = 2``, and warns of that whenever it is used.
    """
    (getattr(graph, "__networkx_cache__", None) or {}).get("backends", {}).pop("cutset", None)
    return graph


def convert_to_nx(result: Any, **_: Any) -> Any:
    return result


def on_start_tests(items: Sequence[Any]) -> None:
    """Mark the tests that cannot pass, when networkx's suite runs with `NETWORKX_TEST_BACKEND=cutset`."""
    import pytest

    for item in items:
        if reason := EXCUSED_TESTS.get(f"{item.path.name}::{item.name}"):
            item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
