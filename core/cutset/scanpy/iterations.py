"""What scanpy's `n_iterations` means to `leiden`."""

from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core import Graph, ParameterError
from cutset.core.executor import Context
from cutset.core.methods.leiden.driver import solve
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.method import MAX_RESOLUTION
from cutset.core.multilevel.presets import PRESETS
from cutset.core.results.assignment import as_assignment
from cutset.core.results.numbering import by_falling_size
from cutset.core.results.tally import tally
from cutset.core.run import PreparedJob, prepare

LEAST_GAIN = 1e-5
"""A cycle that raises Q by less is the last."""
SETTLING_CYCLES = 6
"""Clear clusters settle within this many cycles. Overlapping ones go on gaining a little for dozens more."""
SPLITTING_RESOLUTION = 2.5
"""Splitting those at this multiple of the resolution, and merging them again, gains more in less time."""


def iterate(graph: Graph, iterations: int, **options: Any) -> NDArray[np.int64]:
    """Return the labels after up to this many cycles of `leiden`. A negative number goes on while it pays."""
    if not isinstance(iterations, Integral) or not iterations:
        raise ParameterError(f"n_iterations must be a whole number other than 0, not {iterations!r}")
    names = [name for name in ("seed", "threads", "initial", "force") if name in options]
    settings = {name: options.pop(name) for name in names}
    job = prepare(graph, "leiden", options, **settings)
    params = job.params
    assert isinstance(params, LeidenParams)
    labels, settled = _run(job, params, SETTLING_CYCLES if iterations < 0 else int(iterations), job.initial)
    if iterations > 0 or settled or params.constrained:
        return labels
    merging = params.model_copy(update={"min_gain": 0})
    finer = min(SPLITTING_RESOLUTION * params.resolution, MAX_RESOLUTION)
    split, _ = _run(job, merging.model_copy(update={"resolution": finer}), 2, as_assignment(labels, graph))
    merged, _ = _run(job, merging, SETTLING_CYCLES, as_assignment(split, graph))
    objective = params.make_objective()
    return max(labels, merged, key=lambda found: objective.quality(tally(graph, found), found) or 0.0)


def _run(
    job: PreparedJob, params: LeidenParams, cycles: int, initial: pa.Table | None
) -> tuple[NDArray[np.int64], bool]:
    """Return the labels, and whether the gains ended before the cycles did."""
    begun: set[float | None] = set()
    context = Context(job.graph, progress=lambda _, done: begun.add(done), threads=job.threads)
    preset = PRESETS[params.effort]._replace(cycles=cycles, min_cycle_gain=LEAST_GAIN)
    return by_falling_size(solve(context, params, job.seed, initial, preset).labels), len(begun) < cycles
