"""`cutset.partition`."""

from collections.abc import Mapping
from typing import Any

from cutset.core import run
from cutset.core.executor import Progress, Stop, no_progress
from cutset.core.methods.registry import DEFAULT_METHOD, find_method
from cutset.core.results.result import Result
from cutset.io.inputs import as_graph, split_options
from cutset.library.arguments import partition_of


def partition(
    graph: Any,
    method: str = DEFAULT_METHOD,
    *,
    seed: int | None = 0,
    threads: int | None = None,
    initial: Any = None,
    align_to: Any = None,
    force: bool = False,
    options: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
    stop: Stop | None = None,
    **keywords: Any,
) -> Result:
    """Find the communities of a file, a networkx or igraph graph, an AnnData, a matrix, edges or a table.

    The other keywords are the method's parameters, such as `resolution`, and the options of `as_graph`, such
    as `weight`, `directed` and `where`. The latter may also be given as `options`.

    The same graph, parameters and seed give the same labels on any number of `threads`. `seed=None` draws a
    seed, which `result.summary.seed` reports. `initial` is a partition to start from, and `align_to` an
    earlier run whose stable ids are carried on. `force` runs a job that is estimated not to fit.

    >>> partition([("a", "b"), ("c", "d")], "leiden").to_dict()
    {'a': 0, 'b': 0, 'c': 1, 'd': 1}
    """
    reading, params = split_options(keywords, options)
    # A misspelt method or parameter is reported before a large graph is read.
    find_method(method).resolve(params)
    built = as_graph(graph, **reading)
    initial, align_to = (partition_of(given, built, graph, reading) for given in (initial, align_to))
    return run.partition(
        built,
        method,
        seed=seed,
        threads=threads,
        initial=initial,
        align_to=align_to,
        force=force,
        progress=progress,
        stop=stop,
        **params,
    )
