"""`leiden`, with the arguments and the effects of ``scanpy.tl.leiden``."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cutset.core import Graph, InputError, ParameterError
from cutset.core.errors import unknown_name
from cutset.core.graph.foreign.matrices import neighbour_matrix
from cutset.core.run import partition
from cutset.scanpy.annotations import as_categorical, restriction
from cutset.scanpy.iterations import iterate

_OBJECTIVES = {
    "modularity": "modularity",
    "cpm": "cpm",
    "rbconfigurationvertexpartition": "modularity",
    "modularityvertexpartition": "modularity",
    "cpmvertexpartition": "cpm",
}
"""By igraph's `objective_function` and the name of leidenalg's `partition_type`."""
_RENAMED = {"initial_membership": "initial", "max_comm_size": "max_size"}


class Neighbours(NamedTuple):
    graph: Graph
    cpm_factor: float
    """What turns scanpy's resolution into Cutset's under the constant Potts model."""


def leiden(
    adata: Any,
    resolution: float | Literal["auto"] | None = 1,
    *,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    random_state: Any = 0,
    key_added: str = "leiden",
    adjacency: Any = None,
    directed: bool | None = None,
    use_weights: bool = True,
    n_iterations: int = -1,
    partition_type: type | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    copy: bool = False,
    flavor: Literal["leidenalg", "igraph"] | None = None,
    **clustering_args: Any,
) -> Any:
    """Cluster the cells of an AnnData by their neighbour graph, into ``adata.obs[key_added]``.

    With `resolution` "auto", the method `auto` chooses it, and `uns` records its choice. None stands for 1.
    `flavor` only sets the default of `directed`, as it does in scanpy. Further keywords are
    `objective_function`, `initial_membership`, `max_comm_size`, `threads`, and the method's own parameters,
    such as `k` and `min_size`. It returns the annotated copy if `copy` is set, and otherwise None.
    """
    if flavor not in (None, "leidenalg", "igraph"):
        raise unknown_name("flavor", flavor, ["leidenalg", "igraph"])
    matrix = (
        neighbour_matrix(adata, obsp=obsp, neighbors_key=neighbors_key) if adjacency is None else adjacency
    )
    matrix = matrix if getattr(matrix, "format", None) == "csr" else csr_array(matrix)
    if matrix.shape != (adata.n_obs, adata.n_obs):
        raise InputError(f"the adjacency has the shape {matrix.shape}, and there are {adata.n_obs:,} cells")
    within = None if restrict_to is None else restriction(adata.obs, *restrict_to)
    if within is not None:
        matrix = matrix[within.chosen][:, within.chosen]
        key_added = "leiden_R" if key_added == "leiden" else key_added
    neighbours = _as_graph(
        matrix if use_weights else matrix != 0, directed=flavor != "igraph" if directed is None else directed
    )
    options = _own_options(clustering_args, partition_type) | {"seed": _as_seed(random_state)}
    factor = neighbours.cpm_factor if options["objective"] == "cpm" else 1
    if isinstance(resolution, str):
        if resolution != "auto":
            raise ParameterError(f"resolution must be a number or 'auto', not {resolution!r}")
        result = partition(neighbours.graph, "auto", **options)
        clusters, resolution = result.labels, result.summary.details["resolution"] / factor
        for warning in result.summary.warnings:
            warnings.warn(warning, stacklevel=2)
    else:
        scaled = factor * (1 if resolution is None else resolution)
        clusters = iterate(neighbours.graph, n_iterations, resolution=scaled, **options)
    annotated = adata.copy() if copy else adata
    annotated.obs[key_added] = as_categorical(clusters, within)
    params = {"resolution": resolution, "random_state": random_state, "n_iterations": n_iterations}
    annotated.uns[key_added] = {"params": params}
    return annotated if copy else None


def _as_graph(matrix: Any, *, directed: bool) -> Neighbours:
    """Return a graph with the communities of scanpy's, which has an arc or an edge for every entry."""
    graph = Graph.from_scipy(matrix)
    if not graph.directed:
        # Each edge here stands for two entries, and so weighs half of what it does there. So must a loop.
        return Neighbours(replace(graph, loops=graph.loops / 2), 1.0 if directed else 0.5)
    return Neighbours(graph, 2.0) if directed else Neighbours(Graph.from_scipy(matrix, directed=False), 1.0)


def _own_options(clustering_args: dict[str, Any], partition_type: type | None) -> dict[str, Any]:
    """Translate the keywords that scanpy hands on to igraph or leidenalg into those of `partition`."""
    options = {_RENAMED.get(name, name): value for name, value in clustering_args.items()}
    objective = options.pop("objective_function", options.get("objective", "modularity"))
    objective = str(objective if partition_type is None else partition_type.__name__)
    if objective.lower() not in _OBJECTIVES:
        raise ParameterError(f"Cutset maximises modularity or the constant Potts model, not {objective}")
    if options.get("max_size") == 0:
        del options["max_size"]
    if options.get("initial") is not None:
        # Labels are in the order of the cells, whatever index a Series has. No group is held back.
        options = {"min_gain": 0, **options, "initial": np.asarray(options["initial"])}
    return options | {"objective": _OBJECTIVES[objective.lower()]}


def _as_seed(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**53)
    return random_state
