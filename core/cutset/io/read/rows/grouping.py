"""Numbering the groups of `group_by` as their rows are read, and keeping each one's bad rows apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Indices
from cutset.core.errors import InputError, LimitError, ParameterError
from cutset.io.group_keys import MAX_GROUPS, MAX_VALUE_LENGTH, GroupKey
from cutset.io.read.faults import FaultLog
from cutset.io.text.arrays import can_be_text
from cutset.io.text.messages import listed, shown


class Grouping:
    """Groups are numbered from 0 as they appear. Values are compared as text, so 007 is not 7."""

    def __init__(self, names: list[str], unit: str, *, typed: bool) -> None:
        if len(set(names)) < len(names):
            raise ParameterError(f"group_by names the column {shown(max(names, key=names.count))} twice")
        self.names = names
        self.types: list[pa.DataType | None] = [None] * len(names)
        """Each column's type, if the table has types."""
        self.faults: dict[int, FaultLog] = defaultdict(lambda: FaultLog(unit))
        self._typed = typed
        self._numbers: dict[tuple[str | None, ...], int] = {}

    @property
    def keys(self) -> list[GroupKey]:
        return [dict(zip(self.names, values, strict=True)) for values in self._numbers]

    def number(self, columns: Sequence[pa.Array]) -> Indices:
        """Return the number of each row's group."""
        if not len(columns[0]):
            return np.empty(0, np.uint32)
        for index, (name, cells) in enumerate(zip(self.names, columns, strict=True)):
            if not can_be_text(cells.type):
                raise InputError(f"the column {shown(name)} is {cells.type}, which cannot name a group")
            self.types[index] = cells.type if self._typed else None
        codes, count = _codes(columns[0])
        for cells in columns[1:]:
            own, values = _codes(cells)
            codes, count = _codes(pa.array(codes.astype(np.int64) * values + own))
        rows = np.empty(count, np.intp)
        rows[codes] = np.arange(len(codes))
        texts = (self.as_text(cells.take(rows)).to_pylist() for cells in columns)
        known = self._numbers
        numbers = [known.setdefault(values, len(known)) for values in zip(*texts, strict=True)]
        self._check_count(len(known))
        return np.array(numbers, np.uint32).take(codes)

    def as_text(self, cells: pa.Array) -> pa.Array:
        """Return values as they are in keys."""
        texts = cells.cast(pa.large_string())
        if (pc.max(pc.utf8_length(texts)).as_py() or 0) > MAX_VALUE_LENGTH:
            raise LimitError(f"a value of {listed(self.names)} has over {MAX_VALUE_LENGTH} characters")
        missing = pc.is_in(texts, pa.array([""] if self._typed else ["", "\\N"]))
        return pc.if_else(pc.or_(missing, cells.is_null(nan_is_null=True)), None, texts)

    def _check_count(self, count: int) -> None:
        if count > MAX_GROUPS:
            raise LimitError(
                f"grouping by {listed(self.names)} gives more than the limit of {MAX_GROUPS:,} groups; "
                "choose some of them with --where"
            )


def _codes(cells: pa.Array) -> tuple[Indices, int]:
    """Number the distinct values from 0, null among them, and count them."""
    encoded = cells.dictionary_encode("encode")
    return encoded.indices.to_numpy(), len(encoded.dictionary)
