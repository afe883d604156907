"""Numbering a stream of ids with memory for the distinct ones only."""

from secrets import randbits

import numpy as np
import pyarrow as pa

from cutset.core.graph.arrays import Indices
from cutset.core.graph.ids import check_count, sort_ids
from cutset.core.graph.integer_hash_table import intern_words
from cutset.core.graph.text_codes import TextCodes

_STEP = 2**16
_TEXT_ROOM = 2**29


class IdCodes:
    """Gives each id a code at once, and its position at the end. The ids come out as from `Numbering`."""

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
            earlier, self._table = self._table.dictionary(), TextCodes(_TEXT_ROOM)
            for start in range(0, len(earlier), _STEP):
                self._table.encode(earlier.slice(start, _STEP).cast(pa.large_string()))
        codes = self._table.encode(
            chunk.cast(pa.large_string()) if isinstance(self._table, TextCodes) else chunk
        )
        check_count(self.count)
        return codes

    def finish(self) -> tuple[pa.Array, Indices]:
        """Return the ids in sorted order, and the position of each code."""
        dictionary, self._table = self._table.dictionary(), _IntegerCodes()
        # What reading left in Arrow's pool would add to the peak that sorting makes.
        pa.default_memory_pool().release_unused()
        return sort_ids(dictionary)


class _IntegerCodes:
    def __init__(self) -> None:
        # The codes do not depend on the seed, which keeps a file from being built to collide.
        self._seed = np.uint64(randbits(64))
        self._slots, self._words = np.zeros(2 * _STEP, np.uint32), np.empty(_STEP, np.uint64)
        self._negative = self._unsigned = False
        self.count = 0

    def admit(self, chunk: pa.Array) -> bool:
        """Take note of a chunk's range, unless no 64-bit type holds both it and the ids so far."""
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
        for start in range(0, len(values), _STEP):
            if self.count + _STEP > len(self._words):
                self._grow()
            part = slice(start, start + _STEP)
            self.count = intern_words(
                values[part], self._seed, self._slots, self._words, self.count, codes[part]
            )
        return codes

    def dictionary(self) -> pa.Array:
        return pa.array(self._words[: self.count].view(np.uint64 if self._unsigned else np.int64))

    def _grow(self) -> None:
        known, room = self._words[: self.count], 2 * len(self._words)
        self._slots, self._words = np.zeros(min(2 * room, 2**32), np.uint32), np.empty(room, np.uint64)
        codes = np.empty(_STEP, np.uint32)
        for start in range(0, len(known), _STEP):
            intern_words(known[start : start + _STEP], self._seed, self._slots, self._words, start, codes)
