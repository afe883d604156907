"""Finding the vertices of a program's own graph, and writing their communities onto it."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import InputError
from cutset.core.graph.foreign import type_name
from cutset.core.graph.foreign.libraries import igraph_ids, is_igraph, is_networkx
from cutset.core.graph.foreign.matrices import anndata_ids, is_anndata, is_labelled_matrix
from cutset.core.graph.foreign.values import as_list
from cutset.core.graph.ids import as_text
from cutset.core.graph.sides import has_side


def own_vertices(given: Any) -> Sequence[Hashable] | None:
    """Return the ids of an object's vertices in its own order, if it has one. A range stands for no names."""
    if is_networkx(given):
        return list(given)
    if is_igraph(given):
        return igraph_ids(given)
    if is_anndata(given):
        return anndata_ids(given)
    return given.index.tolist() if is_labelled_matrix(given) else None


def listed_ids(given: Any) -> list[Any]:
    """Return a list, an array or a series of ids as a list. A table, a matrix or a single id is refused."""
    is_flat = len(getattr(given, "shape", ())) < 2 and not isinstance(given, str)
    if not (is_flat and isinstance(given, Iterable)):
        raise InputError(
            f"expected a list of ids, a networkx or igraph graph or an AnnData, not a {type_name(given)}"
        )
    return as_list(given)


def places_of(ids: Sequence[Hashable], vertices: pa.Table) -> NDArray[np.int64]:
    """Return the row of each Python id in a table of `vertex` and any `side`, or −1. Ids match as text."""
    known, wanted = vertices["vertex"].cast(pa.large_string()).to_pylist(), list(map(as_text, ids))
    if "side" in vertices.column_names and all(map(has_side, ids)):
        known = [f"{side}:{text}" for side, text in zip(vertices["side"].to_pylist(), known, strict=True)]
        pairs: Sequence[Any] = ids
        wanted = [f"{side}:{as_text(item)}" for side, item in pairs]
    places = dict(zip(known, range(len(known)), strict=True))
    if len(places) < len(known):
        raise InputError("rows and columns of this graph share ids, so give each vertex as (side, id)")
    return np.fromiter(map(places.get, wanted, repeat(-1)), np.int64, len(wanted))


def check_writable(given: Any) -> None:
    if not (is_networkx(given) or is_igraph(given) or is_anndata(given)):
        raise InputError(
            f"labels can be written to a networkx graph, an igraph graph or an AnnData, and not to a "
            f"{type_name(given)}: see labels_for, to_dict and to_pandas"
        )


def write_labels(given: Any, name: str, labels: list[int]) -> None:
    """Set an attribute of `own_vertices`. A vertex whose label is negative is left without it."""
    if is_networkx(given):
        for (_, values), label in zip(given.nodes(data=True), labels, strict=True):
            if label < 0:
                values.pop(name, None)
            else:
                values[name] = label
    elif is_igraph(given):
        given.vs[name] = [None if label < 0 else label for label in labels]
    else:
        from pandas import Categorical

        # scanpy's plots and tests expect clusters as categories of text.
        names = list(map(str, range(max(labels) + 1)))
        given.obs[name] = Categorical.from_codes(labels, names).remove_unused_categories()
