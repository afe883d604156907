"""Matrices: sparse, dense, labelled by pandas, or the neighbour graph of an AnnData."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cutset.core.arrays import Csr
from cutset.core.errors import InputError, unknown_name
from cutset.core.graph.edges import is_symmetric
from cutset.core.graph.foreign import is_from, type_name
from cutset.core.graph.foreign.libraries import names_or_numbers
from cutset.core.graph.foreign.listed import ListedGraph
from cutset.core.graph.foreign.values import Wanted, as_list, vertex_attributes
from cutset.core.graph.ids import as_text


def is_sparse(given: object) -> bool:
    return hasattr(type(given), "tocsr")


def is_anndata(given: object) -> bool:
    return is_from(given, "anndata", "AnnData")


def is_labelled_matrix(given: Any) -> bool:
    """Tell a pandas matrix from a table of edges: both axes have the same labels, or both have a name."""
    if not is_from(given, "pandas", "DataFrame"):
        return False
    if given.index.name is not None and given.columns.name is not None:
        return True
    is_square = len(given) == len(given.columns) > 0
    # Three edges with weights are a square too, if both axes only count.
    only_counts = is_square and len(given) <= 3 and list(given.columns) == list(range(len(given)))
    return is_square and not only_counts and set(given.index) == set(_column_labels(given))


def _column_labels(frame: Any) -> list[Any]:
    """Return a frame's column labels, spelt as the rows' are: `read_csv` gives 7 there and "7" here."""
    rows = {as_text(label): label for label in frame.index.tolist()}
    return [rows.get(as_text(label), label) for label in frame.columns.tolist()]


def as_adjacency(matrix: Any) -> Csr | None:
    """Return a copy of a matrix's rows if they are an undirected graph's as they stand, as scanpy's are.

    That takes sparse rows that are exactly symmetric, with positive weights and no loops.
    """
    if not (
        is_sparse(matrix) and matrix.format == "csr" and matrix.dtype.kind in "biuf" and matrix.ndim == 2
    ):
        return None
    rows = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    weights = rows.data.astype(np.float64)
    if not (len(weights) and 0 < weights.min() <= weights.max() < np.inf and rows.has_canonical_format):
        return None
    columns = rows.tocsc()
    arrays = ("indptr", "indices", "data")
    if rows.diagonal().any() or not all(
        np.array_equal(getattr(rows, name), getattr(columns, name)) for name in arrays
    ):
        return None
    weights = np.empty(0) if (weights == 1).all() else weights
    return Csr(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), weights)


def list_matrix(
    matrix: Any, *, ids: Any = None, directed: bool | None = None, bipartite: bool = False
) -> ListedGraph:
    from scipy.sparse import csr_array

    # SciPy would go through anything else item by item, and takes a pair of numbers for a shape.
    if not (is_sparse(matrix) or isinstance(matrix, list | tuple) or hasattr(matrix, "__array__")):
        raise InputError(f"expected a matrix, not a {type_name(matrix)}")
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = matrix.filled(0)
    try:
        entries = csr_array(matrix, dtype=np.float64, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"this {type_name(matrix)} is not a matrix of numbers: {error}") from error
    if entries.ndim != 2:
        raise InputError(f"expected a matrix, not an array of shape {entries.shape}")
    entries.sum_duplicates()
    height, width = entries.shape
    source = np.repeat(np.arange(height, dtype=np.uint32), np.diff(entries.indptr))
    target, weights = entries.indices.astype(np.uint32), entries.data
    if bipartite or height != width:
        if ids is not None and (len(ids) != 2 or any(isinstance(side, str | int) for side in ids)):
            raise InputError(
                "the ids of a bipartite matrix are a pair: those of its rows, and of its columns"
            )
        rows, columns = (None, None) if ids is None else ids
        sides = [_ids(rows, height, "rows"), _ids(columns, width, "columns")]
        return ListedGraph(sides, source, target + np.uint32(height), weights, bool(directed))
    if not directed and is_symmetric(entries):
        upper = source <= target
        source, target, weights, directed = source[upper], target[upper], weights[upper], False
    return ListedGraph([_ids(ids, height, "rows")], source, target, weights, directed is None or directed)


def list_labelled_matrix(frame: Any, *, directed: bool | None = None, bipartite: bool = False) -> ListedGraph:
    """Take a pandas matrix. As in a file, an empty cell is no edge, and different labels are two sides."""
    rows, columns = frame.index.tolist(), _column_labels(frame)
    shared = set(rows) & set(columns)
    if bipartite or not shared:
        sides = rows, frame.columns.tolist()
        return list_matrix(frame.fillna(0), ids=sides, directed=directed, bipartite=True)
    if not len(shared) == len(rows) == len(columns):
        raise InputError(
            "the rows and the columns of this matrix must have the same labels, each once; "
            "set bipartite if they are separate sets of vertices"
        )
    places = {label: place for place, label in enumerate(columns)}
    in_order = frame.iloc[:, [places[label] for label in rows]]
    return list_matrix(in_order.fillna(0), ids=rows, directed=directed)


def list_anndata(
    data: Any,
    *,
    obsp: str | None = None,
    neighbors_key: str | None = None,
    directed: bool | None = None,
    attributes: Wanted = True,
) -> ListedGraph:
    """Take the neighbour graph of the observations, with `obs` and the 2-D embeddings as attributes."""
    matrix = neighbour_matrix(data, obsp=obsp, neighbors_key=neighbors_key)
    ids = anndata_ids(data)
    listed = list_matrix(matrix, ids=ids, directed=directed)
    values = {"name": data.obs_names} if isinstance(ids, range) else {}
    for name, points in data.obsm.items():
        if isinstance(points, np.ndarray) and points.shape[1:] == (2,) and points.dtype.kind in "iuf":
            values[name] = points
    values |= dict(data.obs.items())
    return replace(listed, attributes=vertex_attributes(values, values.__getitem__, attributes, None))


def neighbour_matrix(data: Any, *, obsp: str | None = None, neighbors_key: str | None = None) -> Any:
    """Return the matrix of an AnnData that scanpy's two keywords choose."""
    if not is_anndata(data):
        raise InputError(f"expected an AnnData, not a {type_name(data)}")
    if obsp is not None and neighbors_key is not None:
        raise InputError("obsp and neighbors_key both choose the graph: set only one")
    if neighbors_key is not None:
        if neighbors_key not in data.uns:
            raise unknown_name("neighbors_key", neighbors_key, data.uns)
        obsp = data.uns[neighbors_key].get("connectivities_key", f"{neighbors_key}_connectivities")
    if obsp is None and "connectivities" not in data.obsp:
        others = f", or set obsp to one of {', '.join(data.obsp)}" if len(data.obsp) else ""
        raise InputError(f"this AnnData has no neighbour graph: run scanpy.pp.neighbors first{others}")
    if obsp is not None and obsp not in data.obsp:
        raise unknown_name("obsp", obsp, data.obsp)
    return data.obsp[obsp or "connectivities"]


def anndata_ids(data: Any) -> Sequence[Hashable]:
    return names_or_numbers(data.obs_names.tolist())


def _ids(given: Any, count: int, axis: str) -> Sequence[Hashable]:
    if given is None or (isinstance(given, range) and given == range(count)):
        return range(count)
    # A set has no order, and a dict could go from id to row or from row to id.
    if isinstance(given, set | frozenset | dict) or not isinstance(given, Iterable):
        raise InputError(f"ids must list the matrix's {axis} in order, which a {type_name(given)} does not")
    ids: list[Hashable] = as_list(given)
    if len(ids) != count:
        raise InputError(f"the matrix has {count:,} {axis}, but there are {len(ids):,} ids for them")
    return ids
