"""Reading an HDF5 file that may come from anyone.

HDF5 can point into other files, and can declare arrays far larger than it stores. So only what the file
itself holds is opened, and each array's memory is claimed before it is read.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.errors import CutsetError, InputError
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.sources.compression import check_unpacked_size
from cutset.io.read.sources.source import Source, size_of
from cutset.io.text.messages import shown

try:
    import h5py
except ImportError:
    raise InputError(
        "reading HDF5, such as AnnData's .h5ad, needs h5py: pip install 'cutset[h5ad]'"
    ) from None

COPIES = 4
"""How many times its size an array takes while it becomes part of a graph."""
_TEXT_BLOCK_BYTES = 2**27
_FEWEST_TEXTS, _MOST_TEXTS = 16, 2**14
_BYTES_PER_TEXT = 16


class CheckedFile:
    def __init__(self, root: Any, size: int, source: Source) -> None:
        self.root = root
        self._size, self._limits = size, source.limits
        self._unpacked = self._claimed = 0

    def claim(self, unpacked: int, memory: int | None = None) -> None:
        """Account for more bytes of data, which take `memory`, or else `COPIES` times their size."""
        self._unpacked += unpacked
        self._claimed += COPIES * unpacked if memory is None else memory
        check_unpacked_size(self._unpacked, self._size, self._limits)
        claim_memory("reading this h5ad file", self._claimed, "save it with fewer cells or columns")

    def numbers(self, dataset: Any) -> NDArray[Any]:
        if not holds_numbers(dataset):
            raise InputError(f"{shown(dataset.name)} does not hold numbers")
        self._claim_whole(dataset)
        values = np.asarray(dataset[()])
        return values.astype(np.float32 if values.dtype.char == "e" else values.dtype.newbyteorder("="))

    def texts(self, dataset: Any) -> pa.Array:
        """Read a column of text, or a single text."""
        self._claim_whole(dataset)
        if not dataset.shape:
            return pa.array([dataset[()]], pa.large_string())
        # Every row may point at one text that is as long as the file, so only a few are read between claims.
        step = min(max(_TEXT_BLOCK_BYTES // self._size, _FEWEST_TEXTS), _MOST_TEXTS)
        blocks = [pa.array([], pa.large_string())]
        for start in range(0, len(dataset), step):
            blocks.append(pa.array(dataset[start : start + step].tolist(), pa.large_string()))
            self.claim(blocks[-1].nbytes)
        return pa.concat_arrays(blocks)

    def _claim_whole(self, dataset: Any) -> None:
        # A chunk is unpacked whole, and may be larger than its array.
        items = max(prod(dataset.shape), prod(dataset.chunks or ()))
        self.claim(items * (_BYTES_PER_TEXT if dataset.dtype.kind == "O" else dataset.dtype.itemsize))


@contextmanager
def open_checked(source: Source) -> Iterator[CheckedFile]:
    with source.seekable() as file:
        try:
            with h5py.File(file, "r") as root:
                yield CheckedFile(root, size_of(file), source)
        except CutsetError:
            raise
        except (
            OSError,
            RuntimeError,
            LookupError,
            ValueError,
            TypeError,
            AttributeError,
            OverflowError,
        ) as error:
            raise InputError(
                f"this is not an h5ad file as anndata writes one, or is corrupt: {error}"
            ) from error


def member(group: Any, *path: str) -> Any:
    """Return the group or the array at a path, or None. Refuse one whose content is elsewhere."""
    found = group
    for name in path:
        if not is_group(found) or "/" in name or (link := found.get(name, getlink=True)) is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise InputError(f"{shown(name)} is a link, which may lead out of the file and is not followed")
        found = found[name]
        if isinstance(found, h5py.Dataset) and (found.external or found.is_virtual):
            raise InputError(f"{shown(name)} keeps its values in other files, which are not read")
    return found


def attribute(item: Any, name: str) -> Any:
    """Return an attribute that has one value or two, or None."""
    if name not in item.attrs or prod(item.attrs.get_id(name).shape) > 2:
        return None
    value = item.attrs[name]
    return value.decode() if isinstance(value, bytes) else value


def is_group(item: Any) -> bool:
    return isinstance(item, h5py.Group)


def holds_numbers(item: Any) -> bool:
    return isinstance(item, h5py.Dataset) and item.dtype.kind in "biuf"


def holds_text(item: Any) -> bool:
    return (
        isinstance(item, h5py.Dataset) and item.ndim < 2 and h5py.check_string_dtype(item.dtype) is not None
    )
