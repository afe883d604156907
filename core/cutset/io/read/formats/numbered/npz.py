"""Sparse matrices saved by `scipy.sparse.save_npz`."""

import math
import zipfile
from typing import IO

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic
from scipy.sparse import coo_array, load_npz

from cutset.core.errors import InputError
from cutset.io.read.builders.matrix import sparse_matrix_draft
from cutset.io.read.draft import Draft
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.compression import UNPACKING_ERRORS, zip_members
from cutset.io.read.sources.source import Source


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    with source.seekable() as file:
        try:
            matrix = _load(source, file)
        except InputError:
            raise
        except (*UNPACKING_ERRORS, AttributeError, LookupError, TypeError) as error:
            raise InputError(
                "this is not a sparse matrix as scipy.sparse.save_npz writes one, or is corrupt"
            ) from error
    return sparse_matrix_draft(matrix, options)


def _load(source: Source, file: IO[bytes]) -> "coo_array[np.float64, tuple[int, int]]":
    """Load the matrix, after checking the sizes that it declares against the file and the limits."""
    for member in zip_members(file, source.limits):
        # NumPy allocates what an array's header declares before it reads any of it.
        with zipfile.ZipFile(file).open(member) as array:
            if read_magic(array) == (1, 0):
                shape, _, kind = read_array_header_1_0(array)
            else:
                shape, _, kind = read_array_header_2_0(array)
        if math.prod(shape) * max(kind.itemsize, 1) > member.file_size:
            raise InputError("an array in the file declares more than it holds")
    file.seek(0)
    height, width = map(int, np.load(file)["shape"])
    source.check_vertices(height if height == width else height + width)
    file.seek(0)
    matrix = load_npz(file)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return coo_array(matrix)
