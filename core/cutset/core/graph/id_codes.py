"""Numbering a stream of ids with memory for the distinct ones only."""

from secrets import randbits

import numpy as np
import pyarrow as pa

from cutset.core.arrays import Indices
from cutset.core.graph.ids import check_count, sort_ids
from cutset.core.graph.integer_hash_table import encode_integers
from cutset.core.graph.text_codes import TextCodes

_BATCH = 2**16
_TEXT_CAPACITY = 2**29


class IdCodes:
    """Gives each id a code as it arrives, and its position at the end. The order is that of `Numbering`."""

    def __init__(self) -> None:
        self._table: _IntegerCodes | TextCodes = _IntegerCodes()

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
        if isinstance(self._table, _IntegerCodes) and not self._table.admit(chunk):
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
        dictionary, self._table = self._table.dictionary(), _IntegerCodes()
        # Memory that reading left in Arrow's pool would add to the peak during the sort.
        pa.default_memory_pool().release_unused()
        return sort_ids(dictionary)


class _IntegerCodes:
    """The counterpart of `TextCodes` for integers."""

    def __init__(self) -> None:
        # A random seed keeps a file from being crafted to collide. The codes do not depend on it.
        self._seed = np.uint64(randbits(64))
        self._slots, self._words = np.zeros(2 * _BATCH, np.uint32), np.empty(_BATCH, np.uint64)
        self._negative = self._unsigned = False
        self.count = 0

    def admit(self, chunk: pa.Array) -> bool:
        """Tell whether one 64-bit type holds the chunk and the ids so far. If so, remember which."""
        if not pa.types.is_integer(chunk.type):
            return False
        values = chunk.to_numpy()
        negative = self._negative or int(values.min()) < 0
        unsigned = self._unsigned or int(values.max()) >= 2**63
        if negative and unsigned:
            return False
        self._negative, self._unsigned = negative, unsigned
        return True

    def encode(self, integers: pa.Array) -> Indices:
        values = integers.to_numpy().astype(np.uint64)
        codes = np.empty(len(values), np.uint32)
        for start in range(0, len(values), _BATCH):
            if self.count + _BATCH > len(self._words):
                self._grow()
            span = slice(start, start + _BATCH)
            self.count = encode_integers(
                values[span], self._seed, self._slots, self._words, self.count, codes[span]
            )
        return codes

    def dictionary(self) -> pa.Array:
        return pa.array(self._words[: self.count].view(np.uint64 if self._unsigned else np.int64))

    def _grow(self) -> None:
        known, capacity = self._words[: self.count], 2 * len(self._words)
        self._slots = np.zeros(min(2 * capacity, 2**32), np.uint32)
        self._words = np.empty(capacity, np.uint64)
        codes = np.empty(_BATCH, np.uint32)
        for start in range(0, len(known), _BATCH):
            encode_integers(known[start : start + _BATCH], self._seed, self._slots, self._words, start, codes)
