"""The driver of `hierarchical`: it chooses the rows to cluster, and turns their merges into an outcome."""

import numpy as np
from scipy.sparse import diags_array

from cutset.core.executor import Context, run_task
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import as_matrix
from cutset.core.graph.symmetrize import symmetric_rows
from cutset.core.methods.hierarchy.agglomerative.cosine import cosine_merges
from cutset.core.methods.hierarchy.agglomerative.dense import dense_merges
from cutset.core.methods.hierarchy.agglomerative.linkage_support import SparseMatrix
from cutset.core.methods.hierarchy.edge_lists import rounded_ratios
from cutset.core.methods.hierarchy.params import HierarchicalParams
from cutset.core.methods.hierarchy.tree_building import complete_tree, score_and_cut
from cutset.core.methods.method import Job, Outcome


def hierarchical(job: Job[HierarchicalParams]) -> Outcome:
    return run_task(job.executor, "tree", _cluster, job.params)


def _cluster(context: Context, params: HierarchicalParams) -> Outcome:
    graph = context.graph
    clustered = np.ones(graph.order, bool)
    if graph.row_vertices is not None:
        clustered = (np.arange(graph.order) < graph.row_vertices) == (params.side == "row")
    chosen = np.flatnonzero(clustered).astype(np.uint32)
    followers = np.flatnonzero(~clustered & (np.diff(graph.adjacency.indptr) > 0)).astype(np.uint32)
    matrix, unit = _rows(graph, params)
    if params.similarity == "cosine":
        merges, top = cosine_merges(context, matrix[chosen], chosen, params.linkage), 1.0
    else:
        merges = dense_merges(context, matrix[chosen], params.similarity, params.linkage, unit)
        top = merges.height.max(initial=0.0)
    merges = merges._replace(first=chosen[merges.first], second=chosen[merges.second])
    merges = complete_tree(graph.order, merges, top, leaving_out=followers)
    return score_and_cut(graph, merges, params, followers)


def _rows(graph: Graph, params: HierarchicalParams) -> tuple[SparseMatrix, float]:
    """Return A or A + I in units of the largest weight, and that unit.

    I stands for the mean weight of an edge, so that scaling the weights does not change the tree.
    """
    matrix = as_matrix(symmetric_rows(graph, params.symmetrize))
    loops = graph.loops * (2 if graph.directed else 1)
    unit = float(max(matrix.data.max(initial=0.0), loops.max())) or 1.0
    matrix.data = rounded_ratios(matrix.data, unit)
    diagonal = np.where(loops > 0, rounded_ratios(loops, unit), 0.0)
    if params.include_self:
        diagonal += matrix.data.mean() if matrix.nnz else 1.0
    matrix = (matrix + diags_array(diagonal)).tocsr()
    matrix.eliminate_zeros()
    return matrix, unit
