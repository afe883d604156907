"""The conditions of `where` and the window of time, as tests of one Arrow column each.

Only the operators that `conditions` knows reach Arrow's compute functions, and values reach them as scalars.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats
from cutset.core.errors import InputError, ParameterError
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.comparing import Mask, as_mask, compare
from cutset.io.read.rows.time_columns import DAY, is_time_type, read_times
from cutset.io.read.syntax.conditions import Comparison, Condition, Value, parse_where
from cutset.io.read.syntax.times import MICROSECOND, microseconds, parse_time, parse_until, parse_window
from cutset.io.read.tables.id_spellings import MISSING
from cutset.io.read.tables.weights import parse_numbers
from cutset.io.text.arrays import is_text
from cutset.io.text.messages import shown

Meaning = Literal["number", "time", "boolean", "text"]
_NUMBER = re.compile(r"[+-]?(?:\d{1,80}\.?\d{0,80}|\.\d{1,80})(?:e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_CODE = re.compile(r"0\d+|-?\d{16,}")
"""Digits that are equal only to the same digits: those of a padded id, or of one too long for a float."""
_BOOLEANS = {"true": 1, "false": 0}
_NULLS_IN_TEXT = ("", "\\N")
_MOST_VALUES_BOUNDED = 32


class Outcome(NamedTuple):
    passed: Mask
    unreadable: Mask
    """The cells that should be numbers or times, to be put in order, and are not."""
    values: pa.Array
    """The cells as they were compared."""


class Predicate:
    """Tests a column against one condition. A null, or a NaN, passes only `is null`.

    `typed` is false for a table in text, whose empty cells are its nulls, and which may have a `delimiter`.
    """

    def __init__(
        self,
        condition: Condition,
        options: ReadOptions,
        *,
        typed: bool,
        delimiter: str | None,
        date_shift: int | None = None,
    ) -> None:
        self.condition, self.column = condition, condition.column
        self.is_window = date_shift is not None
        self.values = [value for comparison in condition.comparisons for value in comparison.values]
        self._is_ordering = condition.comparisons[0].operator[0] in "<>"
        self._decimal, self._delimiter, self._typed = options.decimal, delimiter, typed
        self._date_shift = date_shift or 0

    @cached_property
    def meaning(self) -> Meaning:
        """What the condition's values are, and so what a column of text is read as."""
        if all(parse_time(value.text) for value in self.values):
            return "time"
        if any(value.quote for value in self.values):
            return "text"
        texts = [value.text for value in self.values]
        if all(map(_NUMBER.fullmatch, texts)) and (self._is_ordering or not any(map(_CODE.fullmatch, texts))):
            return "number"
        return "boolean" if all(text.lower() in _BOOLEANS for text in texts) else "text"

    def test(self, cells: pa.Array) -> Outcome:
        cells, none = self._with_nulls(cells), np.zeros(len(cells), bool)
        passed = present = as_mask(cells.is_valid()) if cells.null_count else ~none
        if not self.values:
            return Outcome(present ^ (self.condition.comparisons[0].operator == "is null"), none, cells)
        values = self._comparable(cells)
        for operator, given in self.condition.comparisons:
            found = compare(values, operator.removeprefix("not "), self._constants(given, cells.type))
            passed = passed & (~found if operator == "not in" else found)
        has_unreadable = self._is_ordering and values.null_count > cells.null_count
        return Outcome(passed, present & as_mask(values.is_null()) if has_unreadable else none, values)

    def may_pass(self, lowest: pa.Array, highest: pa.Array) -> Mask:
        """Return, for each pair of bounds, whether a cell between them could pass. Null is unknown."""
        kind, possible = lowest.type, np.ones(len(lowest), bool)
        if not self.values or (bounds := self._comparable_bounds(lowest, highest)) is None:
            return possible
        lowest, highest = bounds
        for operator, given in self.condition.comparisons:
            constants = self._constants(given, kind)
            if operator == "in":
                spans = [(constant, constant) for constant in constants]
                spans = [(min(constants), max(constants))] if len(spans) > _MOST_VALUES_BOUNDED else spans
                within = [
                    compare(lowest, "<=", [last]) & compare(highest, ">=", [first]) for first, last in spans
                ]
                possible &= np.any(within, axis=0)
            elif operator != "not in":
                possible &= compare(lowest if operator[0] == "<" else highest, operator, constants)
        return (
            possible | as_mask(lowest.is_null(nan_is_null=True)) | as_mask(highest.is_null(nan_is_null=True))
        )

    def must_pass(self, lowest: pa.Array, highest: pa.Array) -> Mask:
        """Return, for each pair of bounds, whether every cell between them passes."""
        kind, sure = lowest.type, np.ones(len(lowest), bool)
        # Bounds do not show a NaN, nor text that is not what it should be.
        is_plain = not pa.types.is_floating(kind) and is_text(kind) == (self.meaning == "text")
        if not (self.values and is_plain) or (bounds := self._comparable_bounds(lowest, highest)) is None:
            return ~sure
        for operator, given in self.condition.comparisons:
            if operator == "not in":
                return np.zeros(len(sure), bool)
            for bound in bounds:
                sure &= compare(bound, operator, self._constants(given, kind))
            if operator == "in":
                sure &= as_mask(pc.equal(*bounds))
        return sure

    def cause(self, cell: object) -> str:
        """Say what is wrong with an unreadable cell."""
        wanted = "a Unix time, or a date with its year first" if self.meaning == "time" else "a number"
        return f"{shown(cell)} in the column {shown(self.column)} is not {wanted}"

    def _with_nulls(self, cells: pa.Array) -> pa.Array:
        if pa.types.is_floating(cells.type):
            cells = cells.cast(pa.float32()) if cells.type == pa.float16() else cells
            absent = pc.is_nan(cells)
        elif is_text(cells.type) and self.values and self.meaning in ("number", "time"):
            absent = pc.is_in(cells, pa.array(MISSING))
        elif is_text(cells.type) and not self._typed:
            absent = pc.is_in(cells, pa.array(_NULLS_IN_TEXT))
        else:
            return cells
        return pc.if_else(absent, None, cells) if absent.true_count else cells

    def _comparable(self, cells: pa.Array) -> pa.Array:
        """Return the cells as numbers or text that `_constants` can be compared with."""
        kind = cells.type
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        if is_time_type(kind) or (self.meaning == "time" and (is_number or is_text(kind))):
            return read_times(cells, self._date_shift)
        if is_text(kind) and self.meaning == "number":
            return self._read_numbers(cells)
        if is_text(kind):
            return pc.utf8_lower(cells) if self.meaning == "boolean" else cells
        if is_number:
            return cells
        if pa.types.is_boolean(kind) and self.meaning != "time":
            return cells.cast(pa.int8())
        other = "a time" if self.meaning == "time" else shown(self.values[0].text)
        raise ParameterError(
            f"the column {shown(self.column)} holds {kind}, which cannot be compared with {other}"
        )

    def _comparable_bounds(self, lowest: pa.Array, highest: pa.Array) -> tuple[pa.Array, pa.Array] | None:
        """Convert bounds as cells are. Those that then no longer bound the cells become null, or None."""
        kind = lowest.type
        if is_text(kind) and self.meaning == "time":
            # Text sorts by its dates, and an offset moves a time by less than a day.
            dates = [pc.utf8_slice_codeunits(bound, 0, 10) for bound in (lowest, highest)]
            years = [pc.utf8_slice_codeunits(date, 0, 5) for date in dates]
            are_alike = pc.and_(pc.equal(*years), pc.ends_with(years[0], "-"))
            first, last = (read_times(pc.if_else(are_alike, date, None)) for date in dates)
            return pc.subtract(first, DAY), pc.add(last, 2 * DAY)
        if is_text(kind):
            return (lowest, highest) if self.meaning == "text" else None
        if self.meaning == "text" and self._is_ordering:
            # The column is text if any part's is, and text has another order.
            return None
        if self.meaning == "time" and not is_time_type(kind):
            first, last = (bound.cast(pa.float64(), safe=False) for bound in (lowest, highest))
            has_one_unit = pc.less_equal(last, pc.multiply(first, 4))
            lowest = pc.if_else(has_one_unit, lowest, None)
        return self._comparable(lowest), self._comparable(highest)

    def _constants(self, given: Sequence[Value], kind: pa.DataType) -> list[Any]:
        """Return values as `compare` takes them, for a column that is of this type before it is converted."""
        if is_time_type(kind) or self.meaning == "time":
            return [
                Decimal(microseconds(parse_time(text) or self._refuse(text, "times"))) for text, _ in given
            ]
        if is_text(kind) and self.meaning != "number":
            return [text.lower() if self.meaning == "boolean" else text for text, _ in given]
        # Whether ids are integers depends on which of them a table has, so other ids are no mistake.
        are_ids = pa.types.is_integer(kind) and not self._is_ordering
        numbers = []
        for text, quote in given:
            if text.lower() in _BOOLEANS:
                numbers.append(Decimal(_BOOLEANS[text.lower()]))
            elif _NUMBER.fullmatch(text) and not (are_ids and quote and re.match(r"0\d", text)):
                numbers.append(Decimal(text))
            elif not are_ids:
                self._refuse(text, "true or false" if pa.types.is_boolean(kind) else "numbers")
        return numbers

    def _refuse(self, text: str, held: str) -> datetime:
        raise ParameterError(
            f"the column {shown(self.column)} holds {held}, which cannot be compared with {shown(text)}"
        )

    def _read_numbers(self, cells: pa.Array) -> pa.Array:
        """Read text with the decimal mark that is given, or else with the one that fits it."""
        with suppress(pa.ArrowInvalid):
            cells.drop_null()[:8].cast(pa.int64())
            return cells.cast(pa.int64())
        numbers = parse_numbers(cells, self._decimal or ".")
        # Semicolons separate cells in locales with a decimal comma, where a point may separate thousands.
        if self._decimal is None and (self._delimiter == ";" or pc.match_substring(cells, ",").true_count):
            numbers = self._either_reading(cells, numbers, parse_numbers(cells, ","))
        return pa.array(numbers, mask=np.isnan(numbers))

    def _either_reading(self, cells: pa.Array, with_point: Floats, with_comma: Floats) -> Floats:
        """Settle cells such as 1,234 by those in the block that only one decimal mark can read."""
        no_point, no_comma = np.isnan(with_point), np.isnan(with_comma)
        needs_point, needs_comma = (no_comma & ~no_point).any(), (no_point & ~no_comma).any()
        if (
            needs_point == needs_comma
            and (differ := (with_point != with_comma) & ~no_point & ~no_comma).any()
        ):
            raise InputError(
                f"{shown(cells[int(differ.argmax())].as_py())} in the column {shown(self.column)} "
                "has two readings; set --decimal to . or ,"
            )
        return np.where(no_point | (needs_comma & ~no_comma), with_comma, with_point)


def predicates_of(
    options: ReadOptions, *, typed: bool = True, delimiter: str | None = None
) -> list[Predicate]:
    """Return a test for each condition of `where`, and then one for any window."""
    conditions = parse_where(options.where) if options.where else []
    predicates = [Predicate(condition, options, typed=typed, delimiter=delimiter) for condition in conditions]
    options = options.with_fixed_window()
    if options.time_column is not None and options.until is not None:
        end = parse_until(options.until)
        bounds = {">=": end - parse_window(options.window), "<": end} if options.window else {"<": end}
        comparisons = tuple(Comparison(sign, (Value(time.isoformat()),)) for sign, time in bounds.items())
        text = " and ".join(
            f"{options.time_column} {sign} {time.isoformat()}" for sign, time in bounds.items()
        )
        # A date stands for its last moment where `until` is, so a window takes only days that have ended.
        shift = DAY - 1 - (end.utcoffset() or 0 * MICROSECOND) // MICROSECOND
        window = Condition(options.time_column, comparisons, text)
        predicates.append(Predicate(window, options, typed=typed, delimiter=delimiter, date_shift=shift))
    return predicates


def described(predicates: Sequence[Predicate]) -> str:
    """Return the conditions for a message."""
    texts = (predicate.condition.text for predicate in predicates)
    return " and ".join(text if len(text) <= 200 else f"{text[:199]}…" for text in texts)
