"""`leiden` on many small graphs in one kernel call, with the labels that each would get alone."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutset.core.executor import Stop
from cutset.core.graph.joined import JoinedGraphs
from cutset.core.graph.network import total_weight
from cutset.core.methods.leiden.driver import make_optimiser
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.method import Params
from cutset.core.multilevel.compiled import find_in_each, repays_compiling
from cutset.core.multilevel.threaded import MIN_LEVEL_ENTRIES
from cutset.core.objectives.objective import GraphTotals
from cutset.core.results.numbering import by_falling_size_within
from cutset.core.runtime.threads import ALONE

MAX_EDGES = (MIN_LEVEL_ENTRIES - 1) // 2
"""A larger graph may take the threaded steps, which the kernel lacks."""


def takes_joined(params: Params, graphs: int) -> bool:
    """Tell whether so many small graphs are to be joined, in a run with any method's parameters."""
    is_plain = type(params) is LeidenParams and not (params.whole_graph_options or params.sharded)
    return is_plain and repays_compiling(graphs)


def leiden_on_joined(graphs: JoinedGraphs, params: LeidenParams, seed: int, stop: Stop) -> NDArray[np.int64]:
    """Return each graph's `Result.labels`, end to end."""
    optimiser, network = make_optimiser(params, seed, stop, ALONE), graphs.network()
    objective, totals = optimiser.objective, []
    for (first, end), unit in zip(
        pairwise(graphs.starts.tolist()), graphs.weight_units.tolist(), strict=True
    ):
        strength = network.strength[first:end]
        own = GraphTotals(end - first, total_weight(strength), unit)
        strength[:] = objective.null_strength(strength, own)
        totals.append((own.weight, objective.null_total(own)))
    return by_falling_size_within(find_in_each(optimiser, network, graphs.starts, totals), graphs.starts)
