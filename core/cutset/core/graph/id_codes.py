"""Numbering a stream of ids with memory for the distinct ones only."""

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.graph.ids import check_count, sort_ids
from cutset.core.graph.integer_codes import IntegerCodes
from cutset.core.graph.text_codes import TextCodes

_BATCH = 2**16
_TEXT_CAPACITY = 2**29


class IdCodes:
    """Gives each id a code as it arrives, and its position at the end. The order is that of `Numbering`."""

    def __init__(self) -> None:
        self._table: IntegerCodes | TextCodes = IntegerCodes()

    @property
    def count(self) -> int:
        return self._table.count

    @property
    def peak_bytes(self) -> int:
        """The most memory that the ids so far take, while the table grows or while they are sorted."""
        if isinstance(self._table, TextCodes):
            return 2 * self._table.text_bytes + 32 * self.count
        return 36 * self.count

    def encode(self, chunk: pa.Array) -> Indices:
        """Return the codes of ids without nulls. Unless one 64-bit type holds all, they are text."""
        if not len(chunk):
            return np.empty(0, np.uint32)
        if isinstance(self._table, IntegerCodes) and not self._table.admit(chunk):
            earlier, self._table = self._table.dictionary(), TextCodes(_TEXT_CAPACITY)
            for start in range(0, len(earlier), _BATCH):
                self._table.encode(earlier.slice(start, _BATCH).cast(pa.large_string()))
        codes = self._table.encode(
            chunk.cast(pa.large_string()) if isinstance(self._table, TextCodes) else chunk
        )
        check_count(self.count)
        return codes

    def finish(self) -> tuple[pa.Array, Indices]:
        """Return the ids in sorted order, and the position of each code."""
        dictionary, self._table = self._table.dictionary(), IntegerCodes()
        # Memory that reading left in Arrow's pool would add to the peak during the sort.
        pa.default_memory_pool().release_unused()
        return sort_ids(dictionary)
