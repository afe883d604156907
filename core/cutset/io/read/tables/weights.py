"""Parsing a column of weights, whichever marks it uses for decimals and thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutset.core.arrays import Floats
from cutset.core.graph.edges import bad_weights, weight_rule
from cutset.io.read.faults import FaultLog
from cutset.io.read.tables.conversions import FLOAT_PATTERN, THOUSANDS_GAPS, Lines, count_lines
from cutset.io.text.arrays import concatenated_bytes, is_text
from cutset.io.text.messages import shown


class WeightParser:
    """Parses a column of weights block by block, under one convention for decimals and thousands.

    Unless `decimal` is given, the first block that only one convention can read decides it. Until then, the
    weights of ambiguous blocks, such as "1,234", are pending. If it is never decided, `finish` records a
    fault.

    `signed` is the reading option for the weights of edges. It is None for those of vertices, which no option
    allows to be negative.
    """

    def __init__(
        self, decimal: str | None = None, *, delimiter: str | None = None, signed: bool | None
    ) -> None:
        self.decimal = decimal
        self._signed = signed
        # Semicolons separate cells in locales with a decimal comma, where a point may separate thousands.
        self._points_are_ambiguous = delimiter == ";"
        self._pending: list[tuple[Floats, pa.Array, Lines]] = []

    def parse(self, cells: pa.Array, lines: Lines, faults: FaultLog) -> Floats:
        """Return the weights and record the bad ones. If they are ambiguous, the array is filled in later."""
        if not is_text(cells.type):
            weights = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif self.decimal is None and self._is_ambiguous(cells):
            weights = np.empty(len(cells))
            self._pending.append((weights, cells, lines))
            return weights
        else:
            weights = parse_numbers(cells, self.decimal or ".")
        _check_weights(weights, cells, lines, faults, signed=self._signed)
        return np.asarray(weights)

    def resolve_pending(self, faults: FaultLog) -> bool:
        """Fill in the pending weights if the decimal mark is known by now. Return whether none are left."""
        if self.decimal is not None:
            self.finish(faults)
        return not self._pending

    def finish(self, faults: FaultLog) -> None:
        """Fill in the pending weights, or record a fault for them if the decimal mark is still unknown."""
        pending, self._pending = self._pending, []
        for weights, cells, lines in pending:
            if self.decimal is None:
                marked = pc.match_substring_regex(cells, "[.,]")
                row = pc.index(marked, True).as_py()
                cause = f"the weight {shown(cells[row].as_py())} has two readings; set --decimal to . or ,"
                faults.add("ambiguous", int(lines[row]), cause, marked.true_count)
            else:
                weights[:] = self.parse(cells, lines, faults)

    def _is_ambiguous(self, cells: pa.Array) -> bool:
        """Whether both decimal marks read these cells. If only one does, it becomes `decimal`."""
        data = concatenated_bytes(cells)
        commas, points = (data == ord(",")).any(), (data == ord(".")).any()
        if not commas and not (points and self._points_are_ambiguous):
            if points and not self._pending:
                self.decimal = "."
            elif not points:
                return False
        if self.decimal is None:
            with_point, with_comma = (np.isnan(parse_numbers(cells, mark)).sum() for mark in ".,")
            if with_point != with_comma:
                self.decimal = "." if with_point < with_comma else ","
            elif with_point:
                self.decimal = "."
        return self.decimal is None


def parse_numbers(cells: pa.Array, decimal: str) -> Floats:
    """Return text as floats, with NaN for each cell that is no number under this decimal mark."""
    if decimal == ".":
        try:
            return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            pass
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    separators = f"[{',' if decimal == '.' else '.'}{THOUSANDS_GAPS}]"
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
    cells = pc.if_else(
        pc.match_substring_regex(cells, f"^(?:{FLOAT_PATTERN})$", ignore_case=True), cells, "nan"
    )
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.asarray(np.where(percent.to_numpy(zero_copy_only=False), numbers / 100, numbers))


def weight_fault(value: float, cell: object) -> str:
    """Say what is wrong with a bad weight, which was read from `cell`."""
    cause = "not a number" if np.isnan(value) else "infinite" if np.isinf(value) else "negative"
    return "the weight is empty" if cell in ("", None) else f"the weight {shown(cell)} is {cause}"


def _check_weights(
    weights: Floats, cells: pa.Array, lines: Lines, faults: FaultLog, *, signed: bool | None
) -> None:
    bad = bad_weights(weights, signed=bool(signed))
    if len(bad):
        cause = weight_fault(weights[bad[0]], cells[bad[0]].as_py())
        advice = weight_rule(weights[bad[0]], signed=signed)
        faults.add("weight", int(lines[bad[0]]), f"{cause}; {advice}", count_lines(lines, bad))
