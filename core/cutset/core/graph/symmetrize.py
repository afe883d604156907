"""Making a directed graph symmetric, for the methods that need it."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from cutset.core.arrays import Csr
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import as_matrix

Symmetrization = Literal["add", "mutual"]
SYMMETRIZE_HELP = "On a directed graph, `add` sums the two directions and `mutual` keeps only two-way pairs."
Symmetrize = Annotated[Symmetrization, Field(description=SYMMETRIZE_HELP)]


def symmetric_rows(graph: Graph, symmetrize: Symmetrization) -> Csr:
    """Return the rows of C + Cᵀ without loops; `mutual` keeps only pairs with an arc each way.

    A graph that is not directed comes back as it is.
    """
    if not graph.directed:
        return graph.adjacency
    arcs = as_matrix(mutual_arcs(graph) if symmetrize == "mutual" else graph.adjacency)
    return _as_rows(arcs + arcs.T)


def mutual_arcs(graph: Graph) -> Csr:
    """Return the arcs whose reverse is an arc too."""
    arcs = as_matrix(graph.adjacency)
    return _as_rows(arcs.multiply(arcs.T > 0))


def _as_rows(matrix: Any) -> Csr:
    rows = matrix.tocsr()
    rows.sort_indices()
    return Csr(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data)


def symmetrize_details(graph_is_directed: bool, symmetrize: str) -> dict[str, str | None]:
    """Return the entry for a result's details, which is null where there was nothing to symmetrize."""
    return {"symmetrize": symmetrize if graph_is_directed else None}
