"""The neighbour graph of an AnnData file: a matrix of `obsp`, with the names and the columns of `obs`.

The measurements in `X`, which are most of such a file, are never read.
"""

from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csc_array, csr_array

from cutset.core.errors import InputError, unknown_name
from cutset.io.read.builders.matrix import sparse_matrix_draft
from cutset.io.read.builders.node_link import check_attribute_count
from cutset.io.read.builders.vertex_attributes import add_vertices, use_labels
from cutset.io.read.draft import Draft
from cutset.io.read.formats.hdf5.checked_file import (
    CheckedFile,
    attribute,
    holds_numbers,
    holds_text,
    is_group,
    member,
    open_checked,
)
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, check_vertices
from cutset.io.text.arrays import as_ids, is_text
from cutset.io.text.messages import shown

_BYTES_PER_ENTRY = 90
_BYTES_PER_CELL = 250
_SPARSE_LAYOUTS = {"csr_matrix": csr_array, "csc_matrix": csc_array}


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    if options.bipartite:
        raise InputError("a neighbour graph joins cells to cells, so it cannot be bipartite")
    with open_checked(source) as file:
        key, stored = _choose_matrix(file, options)
        cells, memory = _size(stored, source)
        file.claim(0, memory)
        draft = sparse_matrix_draft(_matrix(file, stored, cells), options)
        draft.notes.append(f"the graph is the matrix {shown(key)} of obsp; --weight-column names another")
        _add_cells(file, draft, options)
    return draft


def import_bytes(source: Source, options: ReadOptions) -> int:
    """Return the memory that the graph takes to build. The columns of `obs` are claimed as they are read."""
    with open_checked(source) as file:
        return _size(_choose_matrix(file, options)[1], source)[1]


def _choose_matrix(file: CheckedFile, options: ReadOptions) -> tuple[str, Any]:
    """Return the key and the group or array of the matrix that the user names, or else of scanpy's."""
    if (table := member(file.root, "obs")) is None:
        raise InputError("this is an HDF5 file, but not AnnData's .h5ad, the only kind that Cutset reads")
    if not is_group(table):
        raise InputError("this h5ad file is from before anndata 0.7; read it with anndata and write it again")
    matrices = member(file.root, "obsp")
    keys = list(matrices) if is_group(matrices) else []
    if not keys:
        raise InputError(
            "this h5ad file has no neighbour graph in obsp; run scanpy.pp.neighbors and write it again"
        )
    if (key := options.weight_column) is None:
        candidates = [key for key in keys if key.endswith("connectivities")]
        if "connectivities" not in keys and len(candidates) != 1:
            raise InputError(
                f"obsp has no matrix 'connectivities'; set --weight-column to one of {shown(', '.join(keys))}"
            )
        key = "connectivities" if "connectivities" in keys else candidates[0]
    if key not in keys:
        raise unknown_name("matrix of obsp", key, keys)
    return key, member(matrices, key)


def _size(stored: Any, source: Source) -> tuple[int, int]:
    """Return the cells that a matrix declares, and the memory that its graph takes to build."""
    height, width = map(int, attribute(stored, "shape") if is_group(stored) else stored.shape)
    if height != width or height < 0:
        raise InputError(f"a matrix of obsp must be square, and this one is {height:,} by {width:,}")
    check_vertices(height, source.limits)
    entries = prod((member(stored, "data") if is_group(stored) else stored).shape)
    return height, _BYTES_PER_ENTRY * entries + _BYTES_PER_CELL * height


def _matrix(file: CheckedFile, stored: Any, cells: int) -> Any:
    if not is_group(stored):
        return coo_array(file.numbers(stored))
    layout: Any = _SPARSE_LAYOUTS[attribute(stored, "encoding-type")]
    arrays = tuple(file.numbers(member(stored, name)) for name in ("data", "indices", "indptr"))
    matrix = layout(arrays, shape=(cells, cells))
    matrix.check_format(full_check=True)
    return coo_array(matrix)


def _add_cells(file: CheckedFile, draft: Draft, options: ReadOptions) -> None:
    """Give the vertices the names of `obs` as ids, and its columns as attributes."""
    table = member(file.root, "obs")
    check_attribute_count(len(table) - 1)
    columns = {name: _column(file, table, name) for name in table if name != "__categories"}
    if any(column is not None and len(column) != len(draft.ids) for column in columns.values()):
        raise InputError(f"obs does not have a row for each of the graph's {len(draft.ids):,} cells")
    attributes = {name: column for name, column in columns.items() if column is not None}
    if unread := ", ".join(sorted(columns.keys() - attributes.keys())):
        draft.notes.append(f"obs columns that are neither text nor numbers are left out: {shown(unread)}")
    names = attributes.pop(attribute(table, "_index")).cast(pa.large_string())
    if use_labels(names, options, preferred=True):
        draft.ids = as_ids(names)
    else:
        attributes.setdefault("name", names)
        if options.vertex_ids is None:
            draft.warnings.append("some cells have the same name or none, so ids are row numbers from 0")
    add_vertices(draft, draft.ids, attributes)


def _column(file: CheckedFile, group: Any, name: str) -> pa.Array | None:
    """Read a plain, nullable or categorical column. Return None for one of any other kind."""
    stored = member(group, name)
    if not is_group(stored):
        # anndata 0.7 kept the categories apart from their codes.
        categories = _values(file, member(group, "__categories", name))
        return _values(file, stored) if categories is None else _decoded(file, stored, categories)
    if (codes := member(stored, "codes")) is not None:
        categories = _values(file, member(stored, "categories"))
        return None if categories is None else _decoded(file, codes, categories)
    return _values(file, stored)


def _values(file: CheckedFile, stored: Any) -> pa.Array | None:
    mask = member(stored, "mask")
    stored = stored if mask is None else member(stored, "values")
    if holds_text(stored):
        values = file.texts(stored)
    elif holds_numbers(stored) and stored.ndim == 1:
        values = pa.array(file.numbers(stored), from_pandas=True)
    else:
        return None
    return values if mask is None else pc.if_else(file.numbers(mask).astype(bool), None, values)


def _decoded(file: CheckedFile, stored_codes: Any, categories: pa.Array) -> pa.Array:
    numbers = file.numbers(stored_codes)
    codes = pa.array(numbers, mask=np.asarray(numbers < 0))
    lengths = pc.binary_length(categories).take(codes) if is_text(categories.type) else None
    file.claim(8 * len(codes) + (0 if lengths is None else pc.sum(lengths).as_py() or 0))
    return categories.take(codes)
