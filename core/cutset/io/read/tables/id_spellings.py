"""What programs write in place of an id: marks for a missing value, and whole numbers as floats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.graph.ids import INTEGER_PATTERN, WITH_POINT_PATTERN
from cutset.io.read.faults import FaultLog
from cutset.io.read.tables.conversions import Lines
from cutset.io.text.arrays import concatenated_bytes, is_empty, is_text
from cutset.io.text.messages import shown

NEVER_IDS = (
    *("\\N", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#ERROR!", "#NV", "#N/D", "#N/B"),
)
"""The null of a database's dump, and the error cells of spreadsheets."""
_MISSING_AMONG_INTEGERS = (
    *("NA", "N/A", "n/a", "na", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "Null", "(null)"),
    *("None", "none", "nil", "undefined", "missing", "-", "?"),
)
"""Among text these are ids like any other: NA is Namibia."""
MISSING = frozenset(("", *NEVER_IDS, *_MISSING_AMONG_INTEGERS))
_SHORTENED = r"[1-9](?:\.\d{0,2}[1-9])?e\+(?:0\d|1[0-4])"
"""R writes a whole number in this way where that is shorter, and loses nothing."""
_ROUNDED = r"[1-9](?:[.,]\d{1,5})?[eE]\+(?:0[6-9]|[1-9]\d)"
"""Excel and C's %g keep only six digits."""
_FLOAT = rf"{WITH_POINT_PATTERN}|\d(?:\.\d+)?[eE]\+\d\d"
_WHOLE_NUMBER = re.compile(f"{INTEGER_PATTERN}|{_FLOAT}|{_ROUNDED}")
_ROLES = ("source", "target")


@dataclass
class _End:
    """What one end's column has held so far."""

    has_text: bool = False
    integers: int = 0
    marks: int = 0
    faults: FaultLog = field(default_factory=FaultLog)
    """The cells that are faults if the column proves to be one of integers."""


class IdSpellings:
    """Checks the ends of a table's rows, block by block, for cells that would become false vertices.

    `leaves_rows_out` says that the table may have rows with no id that never arrive here. One such row makes
    pandas write its whole column of integers as floats.
    """

    def __init__(self, *, bipartite: bool, leaves_rows_out: bool) -> None:
        self.notes: list[str] = []
        self._bipartite, self._leaves_rows_out = bipartite, leaves_rows_out
        self._ends = _End(), _End()

    def check(self, ends: Sequence[pa.Array], lines: Lines, faults: FaultLog) -> Sequence[pa.Array]:
        """Record the missing ends, and return the ends with each whole number spelled in one way."""
        are_plain = [not is_text(cells.type) or _are_digits(cells) for cells in ends]
        for cells, end, role, is_plain in zip(ends, self._ends, _ROLES, are_plain, strict=True):
            if is_plain:
                end.integers += len(cells)
                continue
            if _has_any(cells, b"#\\"):
                _record_missing(cells, NEVER_IDS, role, lines, faults)
            if not end.has_text:
                self._follow(cells, end, role, lines)
        return ends if all(are_plain) or faults else self._respelled(ends)

    def finish(self, faults: FaultLog) -> None:
        """Record the faults of each column that held only integers besides them."""
        beside_text = any(end.has_text for end in self._ends) or not any(end.integers for end in self._ends)
        for end in self._ends:
            if not end.has_text and (end.integers > end.marks or not beside_text):
                faults.update(end.faults)

    def _follow(self, cells: pa.Array, end: _End, role: str, lines: Lines) -> None:
        """Look at a block of a column that has so far held only numbers and marks."""
        # The first cells settle most columns of text, and the bytes most columns of numbers.
        first = cells[:16].drop_null().to_pylist()
        if not all(cell in MISSING or _WHOLE_NUMBER.fullmatch(cell) for cell in first):
            end.has_text = True
            return
        if _are_digits(cells, lowest="."):
            end.integers += len(cells)
            return
        is_number = _matches(cells, _WHOLE_NUMBER.pattern)
        if pc.is_in(cells.filter(pc.invert(is_number)), pa.array(MISSING)).false_count:
            end.has_text = True
            return
        end.integers += is_number.true_count
        end.marks += _record_missing(cells, _MISSING_AMONG_INTEGERS, role, lines, end.faults)
        rounded = np.flatnonzero(
            pc.and_not(_matches(cells, _ROUNDED), _matches(cells, _SHORTENED)).fill_null(False)
        )
        if len(rounded):
            cause = f"the {role} {shown(cells[rounded[0]].as_py())} has lost digits; save the ids in full"
            end.faults.add("rounded", int(lines[rounded[0]]), cause, len(rounded))

    def _respelled(self, ends: Sequence[pa.Array]) -> Sequence[pa.Array]:
        """Turn R's 1e+05 into an integer, and pandas' 7.0 where there is reason to take it for one."""
        if not self._bipartite and any(end.has_text for end in self._ends):
            return ends
        spellings = [f"{INTEGER_PATTERN}|{_SHORTENED}"]
        if self._leaves_rows_out:
            spellings.append(f"{INTEGER_PATTERN}|{_FLOAT}")
        elif not self._bipartite and not all(is_text(cells.type) for cells in ends):
            spellings.append(_FLOAT)
        return [
            self._as_integers(cells, spellings) if is_text(cells.type) and not end.has_text else cells
            for cells, end in zip(ends, self._ends, strict=True)
        ]

    def _as_integers(self, cells: pa.Array, spellings: list[str]) -> pa.Array:
        """Return the cells as integers if all have one of the `spellings`, and else unchanged."""
        if not _has_any(cells, b"eE.") or not any(
            all(not _matches(part, spelling).false_count for part in (cells[:16], cells))
            for spelling in spellings
        ):
            return cells
        numbers = cells.cast(pa.float64())
        if pc.max(pc.abs(numbers)).as_py() >= 2**53 or not pc.floor(numbers).equals(numbers):
            return cells
        self.notes = ["ids that are written as floats, such as 1e+05 or 7.0, are read as integers"]
        return numbers.cast(pa.int64())


class MissingIds:
    """Finds the cells of one end's column that hold no id, for a reader that skips them as it goes."""

    def __init__(self) -> None:
        self._has_text = self._has_integers = False

    def find(self, cells: pa.Array) -> NDArray[np.bool_]:
        """Take the next block. A mark such as NA is missing while all else has been a whole number."""
        missing = cells.is_null(nan_is_null=True)
        if is_text(cells.type):
            if not self._has_text and _are_digits(cells):
                self._has_integers |= bool(len(concatenated_bytes(cells)))
            elif not self._has_text:
                others = cells.filter(pc.invert(pc.is_in(cells, pa.array(MISSING))))
                self._has_text = bool(_matches(others, _WHOLE_NUMBER.pattern).false_count)
                self._has_integers |= len(others) > others.null_count
            among_integers = self._has_integers and not self._has_text
            if not among_integers and not _has_any(cells, b"#\\"):
                return np.asarray(missing.to_numpy(zero_copy_only=False) | is_empty(cells))
            marks = MISSING if among_integers else ("", *NEVER_IDS)
            missing = pc.or_(missing, pc.is_in(cells, pa.array(marks)))
        return np.asarray(missing.to_numpy(zero_copy_only=False))


def _are_digits(cells: pa.Array, lowest: str = "0") -> bool:
    """Whether cells hold only digits, or if the `lowest` character is a point, only those and points."""
    data = concatenated_bytes(cells)
    return not len(data) or ord(lowest) <= data.min() <= data.max() <= ord("9")


def _has_any(cells: pa.Array, characters: bytes) -> bool:
    data = concatenated_bytes(cells)
    return any((data == character).any() for character in characters)


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _record_missing(cells: pa.Array, marks: Sequence[str], role: str, lines: Lines, faults: FaultLog) -> int:
    rows = np.flatnonzero(pc.is_in(cells, pa.array(marks)))
    if len(rows):
        cause = f"the row has no {role}: {shown(cells[rows[0]].as_py())} marks a missing value"
        faults.add("missing", int(lines[rows[0]]), cause, len(rows))
    return len(rows)
