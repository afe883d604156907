"""From cells of text to ids and numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.graph.arrays import Floats
from cutset.io.read.bad_lines import Faults, shown

Lines = Sequence[int] | NDArray[np.int64]
"""The line that each cell of a column came from."""

_PLAIN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)"
_GAPS = " '’\u00a0\u202f"
_NUMBER = re.compile(
    rf"{_PLAIN}|[+\-−]?(?:\d{{1,3}}(?:[.,{_GAPS}]\d{{3}})+(?:[.,]\d+)?|\d*[.,]?\d+(?:e[+-]?\d+)?) ?%?",
    re.IGNORECASE | re.ASCII,
)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under some convention for decimals and thousands."""
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def can_be_text(kind: pa.DataType) -> bool:
    """Whether each value of a type has a plain form as text."""
    if pa.types.is_dictionary(kind):
        return can_be_text(kind.value_type)
    tests = (pa.types.is_primitive, pa.types.is_decimal, pa.types.is_string_view, is_text)
    return any(test(kind) for test in tests) and not pa.types.is_interval(kind)


def as_ids(cells: pa.Array) -> pa.Array:
    """Return text cells as int64 if that loses nothing of how each is written, and otherwise unchanged."""
    if not len(cells) or cells.null_count:
        return cells
    offsets, data = _buffers(cells)
    # Arrow would also take 0x1F, +7, 007 and -0.
    if offsets[0] == offsets[-1] or data[offsets[0] : offsets[-1]].max() > ord("9"):
        return cells
    try:
        numbers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells
    odd = np.flatnonzero(data[offsets[:-1]] <= ord("0"))
    if len(odd) and not numbers.take(odd).cast(cells.type).equals(cells.take(odd)):
        return cells
    return numbers


def as_attribute(cells: pa.Array) -> pa.Array:
    """Return text cells as integers or floats if all are plainly such. Empty cells become null."""
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    filled = cells.drop_null()
    if pa.types.is_integer(as_ids(filled).type):
        return cells.cast(pa.int64())
    decimal = pc.match_substring_regex(filled, r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?$")
    return cells.cast(pa.float64()) if len(filled) and not decimal.false_count else cells


def is_empty(cells: pa.Array) -> NDArray[np.bool_]:
    offsets, _ = _buffers(cells)
    empty: NDArray[np.bool_] = offsets[1:] == offsets[:-1]
    return empty


def joined(cells: pa.Array) -> NDArray[np.uint8]:
    """Return the bytes of text cells end to end, without a copy."""
    offsets, data = _buffers(cells)
    return data[offsets[0] : offsets[-1]]


def check_ids(columns: Sequence[pa.Array], roles: Sequence[str], lines: Lines, faults: Faults) -> None:
    """Record the rows that lack an id."""
    seen = np.zeros(len(lines), bool)
    for cells, role in zip(columns, roles, strict=True):
        if is_text(cells.type) or cells.null_count:
            missing = is_empty(cells) if is_text(cells.type) else seen
            if cells.null_count:
                missing = missing | cells.is_null().to_numpy(zero_copy_only=False)
            if len(rows := np.flatnonzero(missing & ~seen)):
                faults.add("id", int(lines[rows[0]]), f"the row has no {role}", len(rows))
                seen = seen | missing


def as_positions(cells: pa.Array, count: int, lines: Lines, faults: Faults) -> NDArray[np.uint32]:
    """Return vertex numbers from 1 to `count` as positions from 0, recording those that are not."""
    try:
        numbers = cells.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(cells, r"^\d{1,18}$"), cells, "0")
        numbers = numbers.cast(pa.int64()).to_numpy()
    bad = np.flatnonzero((numbers < 1) | (numbers > count))
    if len(bad):
        cause = f"expected a vertex number from 1 to {count:,}, not {shown(cells[bad[0]].as_py())}"
        faults.add("id", int(lines[bad[0]]), cause, _distinct(lines, bad))
    return np.asarray(numbers - 1).astype(np.uint32)


class WeightParser:
    """Reads the chunks of a column of weights, all under one convention for decimals and thousands.

    Unless `decimal` is given, the first chunk that only one convention can read settles it. A column
    that stays readable both ways, as "1,234" is, gets a fault from `finish`.
    """

    def __init__(self, decimal: str | None = None, *, delimiter: str | None = None) -> None:
        self.decimal = decimal
        # Semicolons separate cells where the comma is the decimal mark, so a point there is in doubt.
        self._doubt_points = delimiter == ";"
        self._doubtful: list[tuple[Floats, pa.Array, Lines]] = []

    def parse(self, cells: pa.Array, lines: Lines, faults: Faults) -> Floats:
        """Return the weights and record the bad ones. Doubtful values are filled in by `finish`."""
        if not is_text(cells.type):
            weights = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif self.decimal is None and self._is_doubtful(cells):
            weights = np.empty(len(cells))
            self._doubtful.append((weights, cells, lines))
            return weights
        else:
            weights = _numbers(cells, self.decimal or ".")
        _check_weights(weights, cells, lines, faults)
        return np.asarray(weights)

    def settle(self, faults: Faults) -> bool:
        """Fill in the doubtful values if the convention is known by now. Return whether none are left."""
        if self.decimal is not None:
            self.finish(faults)
        return not self._doubtful

    def finish(self, faults: Faults) -> None:
        doubtful, self._doubtful = self._doubtful, []
        for weights, cells, lines in doubtful:
            if self.decimal is None:
                row = pc.index(pc.match_substring_regex(cells, "[.,]"), True).as_py()
                cause = f"the weight {shown(cells[row].as_py())} has two readings; set --decimal to . or ,"
                faults.add(
                    "doubt", int(lines[row]), cause, pc.match_substring_regex(cells, "[.,]").true_count
                )
            else:
                weights[:] = self.parse(cells, lines, faults)

    def _is_doubtful(self, cells: pa.Array) -> bool:
        data = joined(cells)
        commas, points = (data == ord(",")).any(), (data == ord(".")).any()
        if not commas and not (points and self._doubt_points):
            if points and not self._doubtful:
                self.decimal = "."
            elif not points:
                return False
        if self.decimal is None:
            with_point, with_comma = (np.isnan(_numbers(cells, mark)).sum() for mark in ".,")
            if with_point != with_comma:
                self.decimal = "." if with_point < with_comma else ","
            elif with_point:
                self.decimal = "."
        return self.decimal is None


def _numbers(cells: pa.Array, decimal: str) -> Floats:
    """Return text as floats, with NaN for each cell that is no number under this decimal mark."""
    if decimal == ".":
        try:
            return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            pass
    separators = f"[{',' if decimal == '.' else '.'}{_GAPS}]"
    if pc.match_substring_regex(cells, separators).true_count:
        grouped = pc.match_substring_regex(
            cells, rf"^[+-]?[1-9]\d{{0,2}}({separators}\d{{3}})+([{decimal}]\d*)?$"
        )
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, separators, ""), cells)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    percent = pc.ends_with(cells, "%").fill_null(False)
    if percent.true_count:
        cells = pc.replace_substring_regex(cells, " ?%$", "")
    cells = pc.if_else(pc.match_substring_regex(cells, f"^(?:{_PLAIN})$", ignore_case=True), cells, "nan")
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.asarray(np.where(percent.to_numpy(zero_copy_only=False), numbers / 100, numbers))


def _check_weights(weights: Floats, cells: pa.Array, lines: Lines, faults: Faults) -> None:
    bad = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))
    if len(bad):
        value, cell = weights[bad[0]], cells[bad[0]].as_py()
        cause = "negative" if value < 0 else "infinite" if value > 0 else "not a number"
        cause = "the weight is empty" if cell in ("", None) else f"the weight {shown(cell)} is {cause}"
        advice = "weights must be finite and not negative"
        faults.add("weight", int(lines[bad[0]]), f"{cause}; {advice}", _distinct(lines, bad))


def _distinct(lines: Lines, rows: NDArray[Any]) -> int:
    return len(rows) if isinstance(lines, range) else len(np.unique(np.asarray(lines)[rows]))


def _buffers(cells: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Return a text array's offsets and bytes."""
    _, offsets, data = cells.buffers()
    kind = np.dtype(np.int32 if cells.type == pa.string() else np.int64)
    if not len(cells):
        return np.zeros(1, kind), np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, kind, len(cells) + 1, cells.offset * kind.itemsize)
    return bounds, np.frombuffer(data or b"", np.uint8)
